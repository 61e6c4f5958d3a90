import { createGoppi } from "goppi";
import { identity } from "./identity.ts";
import { noteDelete, noteList } from "./tools.ts";

export { GrantObject, OperationObject, UsageObject } from "goppi";

export default createGoppi({
  name: "Notes",
  tools: [noteList, noteDelete], // Agents see only those that GOPPI_TOOLS names, in wrangler.toml.
  scopes: { "notes:read": "See your notes", "notes:delete": "Delete notes" },
  identity,
}).worker();
