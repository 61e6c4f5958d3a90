import * as z from "zod";
import { backend } from "../../../src/app/backend.ts";
import { options } from "../../../src/app/options.ts";
import { createGoppi, defineTool, Refusal } from "../../../src/index.ts";

export * from "../../../src/app/worker.ts";

/** The tools that the conformance scenarios call by name, as a user of goppi would define them. */
const fixture = (name, definition = {}) =>
  defineTool({
    backend,
    name,
    description: "A fixture for the conformance scenarios.",
    risk: "READ",
    scopes: [],
    input: z.strictObject({}),
    output: z.object({ text: z.string() }),
    execute: () => ({ text: "Some text." }),
    ...definition,
  });

const tools = [
  fixture("test_simple_text"),
  fixture("test_logging_tool"),
  fixture("test_input_required_result_elicitation"),
  fixture("test_streaming_elicitation"),
  fixture("test_error_handling", {
    execute() {
      throw new Refusal("CONFLICT", "This tool always refuses.");
    },
  }),
  fixture("test_custom_headers", { input: z.strictObject({ region: z.string().meta({ "x-mcp-header": "Region" }) }) }),
];

export default createGoppi({ ...options, tools }).worker();
