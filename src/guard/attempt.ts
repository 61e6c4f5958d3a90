import { shortName } from "../audit/names.ts";
import type { Ending, Running } from "../operation/operation.ts";
import { sameRevisions } from "../tool/backend.ts";
import type { Done } from "../tool/context.ts";
import { errorIn, type WriteTool } from "../tool/define-tool.ts";
import { canonical } from "../tool/digest.ts";
import { Fault, logFault } from "../tool/fault.ts";
import { type JsonObject, Refusal, UNAVAILABLE } from "../tool/outcome.ts";
import { principalOf, type Request } from "./call.ts";
import { withCapability } from "./capability.ts";
import { CHANGED_MEANWHILE } from "./failures.ts";
import type { Subject } from "./load.ts";
import { investigate, receiptOf } from "./recover.ts";

/** An ending, with the result in full even if it is too big to store. */
export type Attempted = Ending & { result?: JsonObject };

const STALE: Attempted = { as: "released", failure: CHANGED_MEANWHILE };

export interface Work {
  request: Request;
  tool: WriteTool;
  subject: Subject;
  operation: Running;
}

async function act({ tool, subject, operation }: Work, writer: unknown): Promise<Done<unknown>> {
  const info = { id: operation.id, targets: operation.run.targets };
  try {
    return await tool.execute({ ...subject.context, writer, operation: info });
  } catch (error) {
    if (!(error instanceof Refusal && tool.backend.mayHaveActed?.(writer, error))) throw error;
    throw new Fault(`It was refused with ${error.failure.code} after a write, so part of it may have happened.`);
  }
}

async function stillEntitled({ request }: Work): Promise<boolean> {
  const { guard, caller } = request.call;
  return canonical(await guard.authenticate(principalOf(caller))) === canonical(caller);
}

async function commit(work: Work, writer: unknown, effect: Done<unknown>): Promise<Attempted> {
  const { request, tool, operation } = work;
  const { guard, caller } = request.call;
  const { id: operationId, attempt, run } = operation;
  const parsed = tool.output.safeParse(effect.result);
  if (!parsed.success) {
    if (run.ledgered) throw parsed.error;
    logFault(`shaping the result of ${tool.name}`, parsed.error);
  }
  const receipt = receiptOf(effect, parsed.data);
  const provided = run.ledgered ? { targets: run.targets, stillEntitled: caller.stillEntitled } : undefined;
  const { ledger } = tool.backend;
  const unchecked = run.ledgered && !ledger?.checksRights && run.approvedAt !== undefined;
  if (unchecked && !(await stillEntitled(work))) return STALE;
  const committed = await ledger?.commit(writer, { operationId, attempt, provided, receipt }, guard.env);
  if (committed === "stale") return STALE;
  const [first] = effect.left;
  const targetName = first && "name" in first ? shortName(String(first.name)) : undefined;
  return { as: "succeeded", receipt, result: parsed.data, targetName, reason: errorIn(tool, parsed.data) };
}

/** A ledger checks in the change's own transaction. Without one, the best that can be done is to look again, last thing. */
async function stillAsChecked(work: Work): Promise<boolean> {
  const { targets } = work.operation.run;
  const [entitled, current = targets] = await Promise.all([
    stillEntitled(work),
    work.tool.backend.current?.(work.subject.context.reader, targets),
  ]);
  return entitled && sameRevisions(targets, current);
}

/** `undefined` if it began and then failed in a way that says nothing about its effect. */
async function tryOnce(work: Work, lookAgain: boolean): Promise<Attempted | undefined> {
  const { request, tool, operation } = work;
  const { guard, caller } = request.call;
  let began = false;
  try {
    if (lookAgain && !(await stillAsChecked(work))) return STALE;
    const made = tool.backend.writer(caller.user, guard.env, { operationId: operation.id, attempt: operation.attempt });
    return await withCapability(made, async (writer) => {
      if ((await tool.backend.ledger?.begin?.(writer, operation.run)) === "stale") return STALE;
      began = true;
      return commit(work, writer, await act(work, writer));
    });
  } catch (error) {
    if (error instanceof Refusal)
      return { as: error.failure.code === "UNAVAILABLE" ? "released" : "failed", failure: error.failure };
    logFault(`executing ${tool.name}`, error);
    return began ? undefined : { as: "released", failure: UNAVAILABLE };
  }
}

/** Runs the tool, and finds out what became of it if it fails. */
export async function attempt(work: Work): Promise<Attempted> {
  const { request, tool, operation } = work;
  const first = await tryOnce(work, !operation.run.ledgered && operation.run.approvedAt !== undefined);
  if (first) return first;
  const found = await investigate(request.call.guard, operation);
  if (found.as !== "unknown" || tool.retry !== "deduplicated" || tool.risk === "DESTRUCTIVE") return found;
  // A refusal of the second try says nothing about the first, so only success settles it.
  const second = await tryOnce(work, true);
  return second?.as === "succeeded" ? second : found;
}
