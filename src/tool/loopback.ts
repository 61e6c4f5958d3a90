export function isLoopback(url: URL): boolean {
  return ["localhost", "127.0.0.1", "[::1]"].includes(url.hostname);
}

/** Whether what is sent there can't be read on the way: it is https, or stays on this machine. */
export function isSecure(url: URL | null): url is URL {
  return url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(url));
}
