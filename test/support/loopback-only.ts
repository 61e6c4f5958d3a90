const { fetch } = globalThis;

// Whatever URL a test provokes the Worker into fetching, nothing leaves this machine, not even a name lookup.
globalThis.fetch = async (input, init) => {
  const { hostname } = new URL(input instanceof Request ? input.url : input);
  if (!["localhost", "127.0.0.1", "[::1]"].includes(hostname)) throw new TypeError("Tests reach loopback only.");
  return fetch(input, init);
};
