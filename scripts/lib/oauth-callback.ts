import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

export interface Callback {
  /** The redirect URI to register. */
  url: string;
  /** The URL that the browser comes back to. Requests with another `state` are turned away. */
  receive(state: string): Promise<URL>;
  close(): void;
}

/** Listens on loopback for the end of an OAuth authorization, as a native app does (RFC 8252 §7.3). */
export async function listenForCallback(): Promise<Callback> {
  const waiting = new Map<string | null, (url: URL) => void>();
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  // A TCP server's address is never a pipe's name.
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`;

  server.on("request", (request, response) => {
    const visited = URL.parse(request.url ?? "", url);
    const deliver = visited && waiting.get(visited.searchParams.get("state"));
    response.writeHead(deliver ? 200 : 400, { "Content-Type": "text/plain; charset=utf-8", Connection: "close" });
    if (deliver) response.end("The agent has your answer. Go back to the terminal.", () => deliver(visited));
    else response.end("This is not the answer that the agent is waiting for.");
  });

  return {
    url,
    receive: (state) => new Promise((resolve) => waiting.set(state, resolve)),
    close: () => void server.close().closeAllConnections(),
  };
}
