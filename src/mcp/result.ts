import { type CallToolResult, INVALID_PARAMS, ProtocolError } from "@modelcontextprotocol/server";
import type { Outcome } from "../tool/outcome.ts";

/** Some clients show only the text and some only the structure, so each is complete. An error is text only. */
export function toolResult(outcome: Outcome): CallToolResult {
  const { code, reason, approvalUrl, operationId, replayed } = outcome;
  const _meta = { "goppi/outcome": { code, reason, approvalUrl, operationId, replayed } };
  if (outcome.code === "UNKNOWN_TOOL") throw new ProtocolError(INVALID_PARAMS, outcome.message);
  if (outcome.code !== "OK")
    return { isError: true, content: [{ type: "text", text: `${code}: ${outcome.message}` }], _meta };
  const texts = [JSON.stringify(outcome.result), ...(outcome.notice ? [outcome.notice] : [])];
  return { content: texts.map((text) => ({ type: "text", text })), structuredContent: outcome.result, _meta };
}
