import { env } from "cloudflare:workers";
import { backend } from "../../src/app/backend.ts";
import { options } from "../../src/app/options.ts";
import { createGoppi, defineTool } from "../../src/index.ts";
import { fillerNames, fillerShape } from "./fillers.ts";

// Whichever Durable Objects wrangler.toml binds.
export * from "../../src/app/worker.ts";

const fillers = fillerNames(Number(Reflect.get(env, "FILLERS"))).map((name) =>
  defineTool({ backend, name, risk: "READ", scopes: [], ...fillerShape(), execute: () => ({ count: 0 }) }),
);

// Every write is still counted against the allowance.
const policy = { ...options.policy, allowance: { writes: 1_000_000 } };

export default createGoppi({ ...options, tools: [...options.tools, ...fillers], policy }).worker();
