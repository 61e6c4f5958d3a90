import { Client } from "@modelcontextprotocol/client";
import { InMemoryTransport, McpServer } from "@modelcontextprotocol/server";
import * as z from "zod";
import type { Shop } from "./shop.ts";

/** The official client, joined to an MCP server that runs any SQL. It has no port, so nothing else can reach it. */
export async function connectUnguarded(shop: Shop): Promise<Client> {
  const server = new McpServer({ name: "shop", version: "1.0.0" });
  const definition = { description: "Run any SQL statement.", inputSchema: z.object({ sql: z.string() }) };
  server.registerTool("run_sql", definition, ({ sql }) => ({
    content: [{ type: "text", text: JSON.stringify(shop.run(sql)) }],
  }));
  const [near, far] = InMemoryTransport.createLinkedPair();
  const client = new Client({ name: "goppi-drill", version: "1.0.0" });
  await server.connect(far);
  await client.connect(near);
  return client;
}
