import { type AuditEvent, sendEvents } from "../audit/event.ts";
import { orderedId } from "../tool/digest.ts";
import { logFault } from "../tool/fault.ts";
import { type Outcome, UNAVAILABLE } from "../tool/outcome.ts";
import type { Call } from "./call.ts";
import { alreadyDone } from "./failures.ts";

/** Audits the call. Data leaves only once the Queue has accepted the event that says so. */
export async function record(call: Call, outcome: Outcome): Promise<Outcome> {
  // The grant and the operation record what becomes of an approval.
  if (call.recorded || call.stored?.to === "start") return outcome;
  const at = Date.now();
  const { code, reason, replayed } = outcome;
  const event: AuditEvent = { id: orderedId(at), at, type: "call", outcome: code, reason, replayed, ...call.facts };
  try {
    await sendEvents(call.guard.env.GOPPI_AUDIT, [event]);
    return outcome;
  } catch (error) {
    logFault("auditing a call", error);
    if (outcome.code !== "OK") return outcome;
    return outcome.replayed && outcome.operationId ? alreadyDone(outcome.operationId) : UNAVAILABLE;
  }
}
