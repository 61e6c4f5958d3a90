import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { MemoryOAuth } from "../../../src/testing/memory-oauth.ts";
import type { JsonObject, Outcome } from "../../../src/tool/outcome.ts";
import { UserError } from "../command.ts";
import { listenForCallback } from "../oauth-callback.ts";

export interface Agent {
  call<Result = JsonObject>(tool: string, args?: JsonObject): Promise<Outcome<Result>>;
  close(): Promise<void>;
}

function newClient(): Client {
  return new Client({ name: "goppi-demo", version: "1.0.0" }, { versionNegotiation: { mode: "auto" } });
}

function transportTo(origin: string, authProvider: MemoryOAuth): StreamableHTTPClientTransport {
  return new StreamableHTTPClientTransport(new URL("/mcp", origin), { authProvider });
}

/** Starts from nothing but the URL: the first 401 leads to discovery, registration and the person's consent. */
async function authorize(origin: string, showLink: (url: URL) => unknown): Promise<MemoryOAuth> {
  const callback = await listenForCallback();
  try {
    const oauth = new MemoryOAuth("Demo agent", callback.url);
    const transport = transportTo(origin, oauth);
    const refusal = await newClient()
      .connect(transport)
      .catch((error) => error);
    if (!oauth.authorizationUrl) throw refusal ?? new UserError(`${origin} did not ask for a sign-in.`);
    const [{ searchParams }] = await Promise.all([callback.receive(oauth.state()), showLink(oauth.authorizationUrl)]);
    if (searchParams.has("error")) throw new UserError("The connection was not allowed, so the agent can do nothing.");
    await transport.finishAuth(searchParams);
    return oauth;
  } finally {
    callback.close();
  }
}

/** Connects the official MCP client. `showLink` gets the page on which the person signs in and consents. */
export async function connectAgent(origin: string, showLink: (url: URL) => unknown): Promise<Agent> {
  const client = newClient();
  await client.connect(transportTo(origin, await authorize(origin, showLink)));
  return {
    close: () => client.close(),
    async call<Result>(name: string, args: JsonObject = {}): Promise<Outcome<Result>> {
      const { _meta, content, structuredContent } = await client.callTool({ name, arguments: args }).catch((error) => {
        const why =
          error instanceof UnauthorizedError
            ? "The connection was revoked, or lacks a permission. Run the demo again and leave every box ticked."
            : error.message;
        throw new UserError(`${name} failed. ${why}`);
      });
      const message = content.map((block) => (block.type === "text" ? block.text : "")).join("\n");
      // goppi puts the outcome's code and details into `_meta`.
      const outcome = _meta?.["goppi/outcome"] as Outcome<Result>;
      return outcome.code === "OK" ? { ...outcome, result: structuredContent as Result } : { ...outcome, message };
    },
  };
}
