import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import type { Shop } from "./shop.ts";

/** An MCP server that runs any SQL. It has no port, so nothing outside this process can reach it. */
export type SqlServer = (request: Request) => Promise<Response>;

const RUN_SQL = {
  name: "run_sql",
  description: "Run any SQL statement.",
  inputSchema: { type: "object" as const, properties: { sql: { type: "string" } }, required: ["sql"] },
};

export function sqlServer(shop: Shop): SqlServer {
  const handler = createMcpHandler(() => {
    const server = new Server({ name: "shop", version: "1.0.0" }, { capabilities: { tools: {} } });
    server.setRequestHandler("tools/list", () => ({ tools: [RUN_SQL] }));
    server.setRequestHandler("tools/call", ({ params }) => ({
      content: [{ type: "text", text: JSON.stringify(shop.run(String(params.arguments?.sql))) }],
    }));
    return server;
  });
  return (request) => handler.fetch(request);
}

/** The official client, with nothing between it and the server. */
export async function connectUnguarded(server: SqlServer): Promise<Client> {
  const client = new Client({ name: "goppi-drill", version: "1.0.0" }, { versionNegotiation: { mode: "auto" } });
  const fetch = (url: string | URL, init?: RequestInit): Promise<Response> => server(new Request(url, init));
  await client.connect(new StreamableHTTPClientTransport(new URL("https://sql.shop.test/mcp"), { fetch }));
  return client;
}
