import { Halt } from "../tool/outcome.ts";
import { obtainGrant, refuseFor } from "./ask.ts";
import { AGAIN, type Again, type Request } from "./call.ts";
import { type Decision, decideOn } from "./decision.ts";
import type { Subject } from "./load.ts";
import { intentOf, type Slot } from "./look-up.ts";

/** Leave to run. */
export interface Permit {
  slot?: Slot;
  approved: boolean;
}

/** Counts the operation against the user's allowance. False if it doesn't fit. */
async function reserve(request: Request, { slot, approved }: Permit): Promise<boolean> {
  const { call, tool, requestHash } = request;
  if (!slot || tool.risk === "READ" || !call.caller.connection) return true;
  const refusal = await call.guard.usage(call.caller.user).send({
    do: "reserve",
    operationId: intentOf(request, slot).id,
    requestHash,
    cost: tool.cost ?? 0,
    allowance: call.guard.config.allowance,
    approved,
  });
  if (refusal && refusal.why !== "ALLOWANCE") throw refuseFor(refusal);
  return !refusal;
}

/** Meets each of the decision's obligations, or stops the call. */
export async function fulfil(
  request: Request,
  subject: Subject,
  decision: Decision,
  slot: Slot | undefined,
): Promise<Permit | Again> {
  if (decision.effect === "DENY") {
    const message = "Policy allows this for one target at a time. Nothing ran. Make one call for each.";
    throw new Halt({ code: "POLICY_DENIED", reason: decision.reason, message });
  }
  // What a person approved runs only as they saw it, even if it would now need no approval.
  if (decision.effect === "ALLOW" && !request.call.stored) {
    const permit = { slot, approved: false };
    return (await reserve(request, permit)) ? permit : fulfil(request, subject, decideOn(request, subject, true), slot);
  }
  const granted = await obtainGrant(request, subject, decision, slot);
  if (granted === AGAIN) return AGAIN;
  const permit = { slot: granted, approved: true };
  await reserve(request, permit);
  return permit;
}
