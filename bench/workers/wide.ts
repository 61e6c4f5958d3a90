import { options } from "../../src/app/options.ts";
import { padded } from "./padded.ts";

export { GrantObject, OperationObject, UsageObject } from "../../src/index.ts";

export default padded(500 - options.tools.length, 0);
