import type { Queued, Running, Succeeded, Unknown } from "../operation/operation.ts";
import { needsStepUpToSee } from "../policy/defaults.ts";
import { sameRevisions, type TargetState, targetKey, UNSEEN } from "../tool/backend.ts";
import { isBatch } from "../tool/define-tool.ts";
import { DERIVED_WINDOW } from "../tool/limits.ts";
import { Halt, type Success, unlessRefused } from "../tool/outcome.ts";
import { AGAIN, type Again, type Call, isUnattended, type Request } from "./call.ts";
import { decideOn } from "./decision.ts";
import { alreadyDone, inProgress, outcomeUnknown, repeatOrDuplicate } from "./failures.ts";
import { emptySubject, loadVisible, type Subject } from "./load.ts";
import { joinTrace, type Slot } from "./look-up.ts";
import { INLINE_WAIT } from "./queued.ts";
import { recover } from "./recover.ts";
import { shape } from "./shape.ts";

/** Waits for an attempt to end, or settles it if it has gone silent. Returns when there may be news. */
export async function awaitEnd(
  call: Call,
  { key, view }: Slot,
  operation: Queued | Running | Unknown,
  until: number,
): Promise<void> {
  if (operation.status !== "queued" && (await recover(call.guard, key, operation))) return;
  if (operation.status === "unknown") throw new Halt(outcomeUnknown(operation.id));
  const now = Date.now();
  if (now >= until) throw new Halt(inProgress(operation.id));
  await key.watch(view.version, Math.min(until, operation.status === "running" ? operation.leaseUntil : until) - now);
}

/** Loads afresh: what the call loaded before it saw the operation may be older than the operation. */
function reload(request: Request, reader: unknown): Promise<Subject | undefined> {
  // A batch's result is only counts, and selecting again would find other targets.
  if (isBatch(request.tool)) return Promise.resolve(emptySubject(request, reader));
  return loadVisible(request, reader).catch(unlessRefused);
}

/** Whether the targets are still as the operation left them. `undefined` if there are none, or some can't be looked up. */
async function stillHolds(
  { tool }: Request,
  reader: unknown,
  reloading: Promise<Subject | undefined>,
  left: TargetState[],
): Promise<boolean | undefined> {
  const found =
    (await tool.backend.current?.(reader, left)) ??
    (await reloading)?.targets ??
    left.map((target) => ({ ...target, revision: null }));
  const known = left.filter(({ revision }) => revision !== UNSEEN);
  if (!sameRevisions(known, found, true)) return false;
  if (known.length < left.length) return undefined;
  const seen = new Set(found.map(targetKey));
  return (left.length > 0 && left.every((target) => seen.has(targetKey(target)))) || undefined;
}

async function wroteSince({ guard, caller }: Call, { id, receipt }: Succeeded): Promise<boolean> {
  const { writes } = await guard.usage(caller.user).look();
  return writes.some(({ operationId, at }) => operationId !== id && at >= receipt.at);
}

function noticeFor(operation: Succeeded, holds: boolean | undefined, news: boolean): string {
  const changed = holds === false ? "has changed" : "may have changed";
  const since = holds ? "" : ` The target ${changed} since, so read it again before you rely on this.`;
  if (news) return `This has now run, as operation ${operation.id}.${since} Do not send it again.`;
  return `This is the stored result of operation ${operation.id}; nothing ran again.${since} To repeat the action on purpose, send a new idempotencyKey.`;
}

/** A stored body goes only to a caller who could be given it now. */
async function storedResult(
  request: Request,
  reader: unknown,
  visible: Subject | undefined,
  operation: Succeeded,
): Promise<Success> {
  const { call, tool } = request;
  const { result, left } = operation.receipt;
  const subject =
    visible ?? (left.some(({ revision }) => revision === null) ? emptySubject(request, reader) : undefined);
  if (!result || !subject) throw new Halt(alreadyDone(operation.id));
  const decision = await decideOn(request, subject);
  const { connection } = call.caller;
  const unapproved =
    needsStepUpToSee(tool, subject, call.guard.config.policy.settings) &&
    connection &&
    connection.id !== operation.connectionId;
  const shown =
    decision.effect !== "DENY" && !unapproved && (await tool.resultVisible?.({ ...subject.context, result })) !== false;
  if (!shown) throw new Halt(alreadyDone(operation.id));
  return shape(request, decision, { code: "OK", result, operationId: operation.id, replayed: true });
}

async function replayFinished(
  request: Request,
  reader: unknown,
  slot: Slot,
  operation: Succeeded,
): Promise<Success | undefined> {
  const { call, tool } = request;
  const connectionId = call.caller.connection?.id;
  const untold = connectionId !== undefined && operation.untold.includes(connectionId);
  const pinned = slot.named || untold || call.joined === operation.id;
  const selectedNothing = isBatch(tool) && operation.receipt.left.length === 0;
  if (!pinned && (selectedNothing || Date.now() >= operation.changedAt + DERIVED_WINDOW)) return undefined;
  const reloading = reload(request, reader);
  const [subject, holds] = await Promise.all([
    reloading,
    stillHolds(request, reader, reloading, operation.receipt.left),
  ]);
  // A duplicate must never claim a state that no longer holds, unless running it again would send or cost twice.
  const mustHold = !pinned && !tool.external && !tool.cost;
  if (mustHold && holds === false) return undefined;
  joinTrace(call, operation);
  // Set A, set B, set A looks just like add A, add B and a late duplicate of add A. Only the caller knows which it is.
  if (mustHold && !holds && (await wroteSince(call, operation))) throw new Halt(repeatOrDuplicate(operation.id));
  if (untold && !isUnattended(call)) await slot.key.send({ do: "tell", operationId: operation.id, connectionId });
  return { ...(await storedResult(request, reader, subject, operation)), notice: noticeFor(operation, holds, untold) };
}

/** Answers from the operation in the slot, if that is this call's. `undefined` lets the call go on. */
export async function replay(request: Request, reader: unknown, slot: Slot): Promise<Success | Again | undefined> {
  const { call } = request;
  const { operation } = slot.view;
  if (operation?.status === "succeeded") return replayFinished(request, reader, slot, operation);
  if (!operation || !("nudgeAt" in operation)) return undefined;
  joinTrace(call, operation);
  const queued = operation.status === "queued";
  if (queued && call.stored?.to === "run") return undefined;
  if (queued || (operation.status === "running" && Date.now() < operation.leaseUntil)) call.joined = operation.id;
  // "Nothing ran" would be untrue here: the duplicate may have.
  await awaitEnd(call, slot, operation, queued ? call.startedAt + INLINE_WAIT : call.deadline).catch((error) => {
    throw error instanceof Halt ? error : new Halt(outcomeUnknown(operation.id));
  });
  return AGAIN;
}
