import { shortName } from "../audit/names.ts";
import type { Ending, Run, Running } from "../operation/operation.ts";
import { sameRevisions, stateOf } from "../tool/backend.ts";
import { type Done, isLedgered, type WriteTool } from "../tool/define-tool.ts";
import { canonical, randomId } from "../tool/digest.ts";
import { logFault } from "../tool/fault.ts";
import { MINUTE, SECOND } from "../tool/limits.ts";
import { Halt, type JsonObject, Refusal, SetupError, type Success, UNAVAILABLE } from "../tool/outcome.ts";
import { AGAIN, type Again, principalOf, type Request } from "./call.ts";
import { withCapability } from "./capability.ts";
import { alreadyDone, CHANGED_MEANWHILE, inProgress, outcomeUnknown } from "./failures.ts";
import type { Permit } from "./fulfil.ts";
import type { Subject } from "./load.ts";
import { intentOf, joinTrace, type Slot } from "./look-up.ts";
import { investigate, receiptOf } from "./recover.ts";
import { settle } from "./settle.ts";

/** Fencing is safe at any time, so a ledgered attempt is given up on soon. Any other gets as long as it can live. */
const LEDGERED_LEASE = 10 * SECOND;
const LEASE = MINUTE;

/** An ending, with the result in full even if it is too big to store. */
type Attempted = Ending & { result?: JsonObject };

const STALE: Attempted = { as: "released", failure: CHANGED_MEANWHILE };

interface Work {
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
    if (!(error instanceof Refusal && tool.backend.mayHaveActed?.(writer))) throw error;
    throw new SetupError(`It was refused with ${error.failure.code} after a write, so part of it may have happened.`);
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
  return { as: "succeeded", receipt, result: parsed.data, targetName };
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

async function attempt(work: Work): Promise<Attempted> {
  const { request, tool, operation } = work;
  const first = await tryOnce(work, !operation.run.ledgered && operation.run.approvedAt !== undefined);
  if (first) return first;
  const found = await investigate(request.call.guard, operation);
  if (found.as !== "unknown" || tool.retry !== "deduplicated" || tool.risk === "DESTRUCTIVE") return found;
  // A refusal of the second try says nothing about the first, so only success settles it.
  const second = await tryOnce(work, true);
  return second?.as === "succeeded" ? second : found;
}

function answer({ tool, operation }: Work, ending: Attempted): Success | Again {
  const { id: operationId } = operation;
  if (ending.as === "unknown") throw new Halt(outcomeUnknown(operationId));
  if (ending.as === "succeeded") {
    const result = ending.result ?? ending.receipt.result;
    if (!result) throw new Halt({ ...alreadyDone(operationId), replayed: undefined });
    return { code: "OK", result, operationId };
  }
  if (ending.failure === CHANGED_MEANWHILE) return AGAIN;
  const retried = ending.as === "released" && operation.run.approvedAt !== undefined && tool.risk !== "DESTRUCTIVE";
  throw new Halt(retried ? inProgress(operationId) : { ...ending.failure, operationId });
}

/** Records the intent, makes one attempt, and records how it ended. */
export async function execute(
  request: Request,
  tool: WriteTool,
  subject: Subject,
  { decision, approval }: Permit,
  slot: Slot,
): Promise<Success | Again> {
  const { call } = request;
  const { guard, caller } = call;
  const intent = intentOf(request, slot);
  joinTrace(call, intent);
  const ledgered = isLedgered(tool);
  const run: Run = {
    claimId: randomId(),
    user: caller.user,
    targets: subject.targets.map(stateOf),
    risk: decision.attributes.action.risk,
    undoes: request.undo ? tool.name : undefined,
    approvedAt: approval?.at,
    ledgered,
    leaseMs: ledgered ? LEDGERED_LEASE : LEASE,
    facts: call.facts,
  };
  const operation = (await slot.key.send({ do: "claim", version: slot.view.version, intent, run }))?.current;
  if (operation?.status !== "running") {
    call.joined = intent.id;
    return AGAIN;
  }

  const work = { request, tool, subject, operation };
  const ending = await attempt(work).catch((error): never => {
    logFault(`finding out what became of ${tool.name}`, error);
    throw new Halt(outcomeUnknown(operation.id));
  });
  const { result: _, ...stored } = ending;
  const told = call.stored ? undefined : caller.connection?.id;
  try {
    await settle(guard, slot.key, operation, stored.as === "succeeded" ? { ...stored, told } : stored);
    call.recorded = true;
  } catch (error) {
    // The lease runs out, and recovery records it.
    logFault(`recording the end of ${tool.name}`, error);
    call.recorded = ending.as === "succeeded";
  }
  return answer(work, ending);
}
