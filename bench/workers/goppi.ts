import { env } from "cloudflare:workers";
import { padded } from "./padded.ts";

export { GrantObject, OperationObject, UsageObject } from "../../src/index.ts";

export default padded(Number(Reflect.get(env, "FILLERS")), Number(Reflect.get(env, "RULES") ?? 0));
