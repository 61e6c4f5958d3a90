import * as z from "zod";
import { isOpen } from "../approval/grant.ts";
import type { Operation } from "../operation/operation.ts";
import { defineTool } from "../tool/define-tool.ts";
import { LIMITS, SECOND } from "../tool/limits.ts";
import { type Failure, NOT_FOUND, type Outcome, UNAVAILABLE } from "../tool/outcome.ts";
import { reauthenticate } from "./admit.ts";
import type { Builtin, Call } from "./call.ts";
import { alreadyDone, approvalRequired, askAgain, inProgress, rejected } from "./failures.ts";
import { joinTrace, type Slot, slotById, slotsByKey } from "./look-up.ts";
import { runCall } from "./pipeline.ts";
import { awaitEnd } from "./replay.ts";
import { awaitsRetry } from "./resume.ts";

const MAX_WAIT = LIMITS.holdMs / SECOND;

const input = z
  .strictObject({
    operationId: z.string().max(100).optional(),
    idempotencyKey: z.string().max(LIMITS.keyCharacters).optional().describe("The key that the original call carried."),
    waitSeconds: z
      .number()
      .min(0)
      .max(MAX_WAIT)
      .default(MAX_WAIT)
      .describe("How long to wait for a decision or an end."),
  })
  .refine(
    (given) => (given.operationId === undefined) !== (given.idempotencyKey === undefined),
    "give either operationId or idempotencyKey",
  );

async function find(call: Call, { operationId, idempotencyKey }: z.infer<typeof input>): Promise<Slot | undefined> {
  if (idempotencyKey === undefined) return slotById(call.guard, call.caller.user, operationId ?? "");
  const [own, joined] = await slotsByKey(call, idempotencyKey);
  return joined ?? own;
}

/** Fetches the result through the pipeline, so that it leaves only under the original tool's checks. */
async function collect(call: Call, { id: operationId, tool, args, status }: Operation): Promise<Outcome> {
  const caller = await reauthenticate(call);
  const outcome = await runCall(call, { caller, toolName: tool, args, stored: { operationId, to: "collect" } });
  if (outcome.code !== "OK") return status === "succeeded" ? alreadyDone(operationId) : outcome;
  return { ...outcome, operationId, result: { operationId, tool, status: "succeeded", result: outcome.result } };
}

/** How an operation that awaits approval stands for this connection, and whether that may change by waiting. */
async function awaiting(call: Call, operation: Operation): Promise<[Outcome, "final" | "wait"]> {
  const grantId = operation.grants[call.caller.connection?.id ?? ""];
  const grant = grantId === undefined ? undefined : await call.guard.grant(grantId);
  // A grant is named a moment before it is opened.
  if (!grant) return [askAgain(operation.id), grantId ? "wait" : "final"];
  const { state } = grant;
  if (state.status === "rejected") return [rejected(state.comment), "final"];
  if (state.status === "revoked") {
    return state.cause.reason === "REFUSED" ? [state.cause.failure, "final"] : [askAgain(operation.id), "wait"];
  }
  if (!isOpen(grant, Date.now())) return [askAgain(operation.id, "EXPIRED"), "final"];
  if (state.status === "pending") return [approvalRequired(grant), grant.openedAt > call.startedAt ? "final" : "wait"];
  if (call.guard.config.registry.get(operation.tool)?.tool.risk === "READ")
    return [await collect(call, operation), "final"];
  return awaitsRetry(grant, operation) ? [UNAVAILABLE, "final"] : [inProgress(operation.id), "wait"];
}

/** These three end a call outside its result, which would be wrong for a call that only asks about another. */
function asResult(failure: Failure): Failure {
  const outside = ["UNAUTHENTICATED", "INSUFFICIENT_SCOPE", "UNKNOWN_TOOL"].includes(failure.code);
  return outside
    ? {
        code: "POLICY_DENIED",
        reason: failure.code,
        message: "The tool is no longer open to this connection. Nothing ran.",
      }
    : failure;
}

async function follow(call: Call, query: z.infer<typeof input>): Promise<Outcome> {
  const until = call.startedAt + query.waitSeconds * SECOND;
  for (;;) {
    const slot = await find(call, query);
    const operation = slot?.view.operation;
    if (!operation) return NOT_FOUND;
    joinTrace(call, operation);
    switch (operation.status) {
      case "succeeded":
        return collect(call, operation);
      case "failed":
      case "cancelled":
        return operation.failure;
      case "awaiting": {
        const [outcome, next] = await awaiting(call, operation);
        if (next === "final" || Date.now() >= until) return outcome;
        await slot.key.watch(slot.view.version, until - Date.now());
        break;
      }
      default:
        await awaitEnd(call, slot, operation, until);
    }
  }
}

export const operationGet: Builtin = {
  tool: defineTool({
    backend: { reader: () => undefined, writer: () => undefined },
    name: "operation_get",
    title: "Follow an operation",
    description: `Get the state or result of an earlier call that answered APPROVAL_REQUIRED, IN_PROGRESS or OUTCOME_UNKNOWN. Waits up to ${MAX_WAIT} seconds for the person's decision or for the end. It never repeats an action.`,
    risk: "READ",
    scopes: [],
    input,
    output: z.object({
      operationId: z.string(),
      tool: z.string(),
      status: z.literal("succeeded"),
      result: z.looseObject({}),
    }),
    execute: (): never => {
      throw new TypeError("A built-in tool is run by the guard.");
    },
  }),
  neededBy: (tool) => tool.risk !== "READ" || tool.load !== undefined || tool.approval !== undefined,
  async run({ call, args }) {
    const outcome = await follow(call, input.parse(args));
    return outcome.code === "OK" ? outcome : { ...asResult(outcome), operationId: call.facts.operationId };
  },
};
