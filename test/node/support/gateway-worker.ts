import { env } from "cloudflare:workers";
import { options } from "../../../src/app/options.ts";
import { gatewayTools } from "../../../src/gateway/index.ts";
import { createGoppi } from "../../../src/index.ts";

export * from "../../../src/app/worker.ts";

const outside = `!onlyInFolder(action.args.path, ${JSON.stringify(env.FOLDER)})`;

export default createGoppi({
  ...options,
  tools: [...options.tools, ...gatewayTools(JSON.parse(env.REGISTRY))],
  policy: { rules: [{ id: "docs-only", when: `action.provider == "files" && ${outside}`, effect: "DENY" }] },
}).worker();
