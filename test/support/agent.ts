import { Client as V2Client, StreamableHTTPClientTransport as V2Transport } from "@modelcontextprotocol/client";
import { Client as V1Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as V1Transport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/cfworker";
import { MemoryOAuth } from "../../scripts/lib/memory-oauth.ts";

const INFO = { name: "test-agent", version: "1.0.0" };

/** The official clients, and the protocol era that each speaks. */
const KINDS = {
  "v1 (2025)": {
    client: () => new V1Client(INFO, { jsonSchemaValidator: new CfWorkerJsonSchemaValidator() }),
    Transport: V1Transport,
    finish: (transport, callback) => transport.finishAuth(callback.searchParams.get("code")),
  },
  "v2 (2025)": {
    client: () => new V2Client(INFO),
    Transport: V2Transport,
    finish: (transport, callback) => transport.finishAuth(callback.searchParams),
  },
  "v2 (2026-07-28)": {
    client: (capabilities) => new V2Client(INFO, { capabilities, versionNegotiation: { mode: "auto" } }),
    Transport: V2Transport,
    finish: (transport, callback) => transport.finishAuth(callback.searchParams),
  },
};

export const CLIENTS = Object.keys(KINDS);

/**
 * Connects a real MCP client from nothing but the URL: 401, discovery, registration, consent, token.
 * `consent` takes the authorization URL and returns the URL that the person's browser was sent back to.
 */
export async function connectAgent({
  origin,
  consent,
  fetch = globalThis.fetch,
  kind = "v2 (2026-07-28)",
  name = "Test Agent",
  capabilities = undefined,
  redirectUrl = "http://127.0.0.1:1/callback",
}) {
  const { client: newClient, Transport, finish } = KINDS[kind];
  const oauth = new MemoryOAuth(name, redirectUrl);
  const transport = () => new Transport(new URL("/mcp", origin), { authProvider: oauth, fetch });
  const first = transport();
  await newClient()
    .connect(first)
    .catch((error) => {
      if (!oauth.authorizationUrl) throw error;
    });
  await finish(first, await consent(oauth.authorizationUrl));
  const client = newClient(capabilities);
  await client.connect(transport());
  // From here on, the client checks results against the tools' output schemas.
  await client.listTools();

  return {
    client,
    oauth,
    get token() {
      return oauth.tokens().access_token;
    },
    /** Returns `_meta["goppi/outcome"]`, with the structured `result` and all the `text`. */
    async call(tool, args = {}, _meta = undefined) {
      const raw = await client.callTool({ name: tool, arguments: args, _meta });
      const text = raw.content.map((block) => block.text).join("\n");
      return { ...raw._meta["goppi/outcome"], result: raw.structuredContent, text, raw };
    },
  };
}
