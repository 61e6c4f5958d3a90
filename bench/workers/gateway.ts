import { env } from "cloudflare:workers";
import * as z from "zod";
import { options } from "../../src/app/options.ts";
import { gatewayTools } from "../../src/gateway/index.ts";
import { createGoppi, defineTool } from "../../src/index.ts";

// Whichever Durable Objects wrangler.toml binds.
export * from "../../src/app/worker.ts";

/** What the guard costs with no upstream behind it. */
const ownEcho = defineTool({
  backend: { reader: () => undefined, writer: () => undefined },
  name: "own_echo",
  description: "Echo a message.",
  risk: "READ",
  scopes: ["meetings:read"],
  input: z.strictObject({ message: z.string() }),
  output: z.object({ text: z.string() }),
  execute: ({ input }) => ({ text: `Echo: ${input.message}` }),
});

const upstream = gatewayTools(JSON.parse(Reflect.get(env, "REGISTRY")));

export default createGoppi({ ...options, tools: [...options.tools, ownEcho, ...upstream] }).worker();
