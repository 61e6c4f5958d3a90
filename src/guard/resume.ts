import { type Grant, isOpen, STEP_UP_WINDOW } from "../approval/grant.ts";
import type { Operation } from "../operation/operation.ts";
import type { Failure, FailureCode } from "../tool/outcome.ts";
import type { Scene } from "./call.ts";
import { UNAUTHENTICATED } from "./failures.ts";
import type { Guard } from "./guard.ts";
import { slotById } from "./look-up.ts";
import { runCall } from "./pipeline.ts";
import { closeRejected, ownerOf } from "./settle.ts";

/** The signed-in person on goppi's page. */
export interface Approver {
  userId: string;
  /** When they last proved who they are. */
  authTime: number;
}

/** After these the approval stands: the operation ran, is running, or can be started again. */
const NOT_REFUSED: readonly FailureCode[] = [
  "UNAVAILABLE",
  "IN_PROGRESS",
  "OUTCOME_UNKNOWN",
  "ALREADY_DONE",
  "APPROVAL_REQUIRED",
];

export function hasSteppedUp({ authTime }: Approver, now: number): boolean {
  return now - authTime <= STEP_UP_WINDOW;
}

export async function operationOf(guard: Guard, grant: Grant): Promise<Operation | undefined> {
  return (await slotById(guard, ownerOf(grant), grant.request.operationId))?.view.operation;
}

/** Whether an approved operation waits for someone to ask again. A deletion is never retried on its own. */
export function awaitsRetry({ request }: Grant, operation: Operation): boolean {
  return operation.status === "awaiting" && operation.attempt > 0 && request.demand.risk === "DESTRUCTIVE";
}

/** Lets an agent that waits in `operation_get` know that the grant has changed. */
async function wakeWaiters(guard: Guard, grant: Grant): Promise<void> {
  const { requestHash, operationId } = grant.request;
  await guard.key(ownerOf(grant), requestHash).send({ do: "touch", operationId });
}

async function voidGrant(guard: Guard, grant: Grant, failure: Failure): Promise<void> {
  await guard.grant(grant.request.id, { do: "revoke", cause: { reason: "REFUSED", failure } });
  await wakeWaiters(guard, grant);
}

/** Starts an approved operation through the pipeline, as the agent that asked. That repeats every check. */
export async function start(guard: Guard, ctx: Scene["ctx"], grant: Grant, by: "person" | "recovery"): Promise<void> {
  if (!("approval" in grant.state) || !isOpen(grant, Date.now())) return;
  const { id, userId, tenantId, connection, operationId, origin } = grant.request;
  const operation = await operationOf(guard, grant);
  if (operation?.status === "running") return;
  if (operation?.status !== "awaiting" || operation.grants[connection.id] !== id) {
    await guard.grant(id, { do: "close" });
    return;
  }
  if (by === "recovery" && awaitsRetry(grant, operation)) return;

  const caller = await guard.authenticate({ userId, tenantId, connection });
  if (!caller) return voidGrant(guard, grant, UNAUTHENTICATED);
  const { tool: toolName, args } = operation;
  const outcome = await runCall(
    { guard, ctx, origin },
    { caller, toolName, args, stored: { operationId, to: "start" } },
  );
  if (outcome.code !== "OK") {
    if (!NOT_REFUSED.includes(outcome.code)) await voidGrant(guard, grant, outcome);
  } else if (guard.config.registry.get(toolName)?.tool.risk === "READ") {
    await guard.grant(id, { do: "close" });
    await wakeWaiters(guard, grant);
  }
}

/** Approve means it happens. `fingerprint` is the one that the person was shown. */
export async function approve(
  { guard, ctx }: Scene,
  approver: Approver,
  grantId: string,
  fingerprint: string,
): Promise<void> {
  const { userId } = approver;
  const grant = await guard.grant(grantId, {
    do: "approve",
    userId,
    fingerprint,
    stepUp: hasSteppedUp(approver, Date.now()),
  });
  if (!grant || grant.state.status === "pending" || grant.request.userId !== userId) return;
  await Promise.all([
    guard.usage(ownerOf(grant)).send({ do: "close", grantIds: [grantId] }),
    start(guard, ctx, grant, "person"),
  ]);
}

export async function reject(guard: Guard, { userId }: Approver, grantId: string, comment?: string): Promise<void> {
  const before = await guard.grant(grantId);
  const grant = before?.state.status === "pending" && (await guard.grant(grantId, { do: "reject", userId, comment }));
  if (grant && grant.state.status === "rejected") await closeRejected(guard, grant);
}
