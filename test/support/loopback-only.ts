import { expect } from "vitest";
import { runtimeFetch } from "./worker.ts";

// Whatever URL a test provokes the Worker into fetching, nothing leaves this machine, not even a name lookup. The
// fuzzer can name any port as well, so it gets no network at all. This lasts for the file, since jobs outlive a test.
const fuzzing = expect.getState().testPath.includes("/fuzz/");

globalThis.fetch = async (input, init) => {
  if (fuzzing) return new Response("The fuzzer has no network.", { status: 502 });
  const { hostname } = new URL(input instanceof Request ? input.url : input);
  if (!["localhost", "127.0.0.1", "[::1]"].includes(hostname)) throw new TypeError("Tests reach loopback only.");
  return runtimeFetch(input, init);
};
