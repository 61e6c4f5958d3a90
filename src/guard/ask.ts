import { type Grant, type Lapse, lapseOf, REQUEST_LIFETIME } from "../approval/grant.ts";
import { type Intent, isLive } from "../operation/operation.ts";
import type { Connection } from "../tool/define-tool.ts";
import { LIMITS } from "../tool/limits.ts";
import { Halt } from "../tool/outcome.ts";
import { heldRejection, type UsageRefusal } from "../usage/machine.ts";
import { AGAIN, type Again, type Request } from "./call.ts";
import type { Decision } from "./decision.ts";
import { approvalRequired, askAgain, FORBIDDEN, rejected, TOO_MANY_REQUESTS } from "./failures.ts";
import type { Subject } from "./load.ts";
import { derivedSlot, intentOf, joinTrace, type Slot } from "./look-up.ts";
import { type Proposal, propose } from "./proposal.ts";
import { closeRejected } from "./settle.ts";

interface Asking {
  request: Request;
  connection: Connection;
  proposal: Proposal;
  intent: Intent;
  /** The derived key's slot, where the operation waits. */
  home: Slot;
  /** The slot of the caller's own key, if that has yet to be tied to the operation. */
  own?: Slot;
}

export function refuseFor(refusal: UsageRefusal): Halt {
  return new Halt(refusal.why === "REJECTED" ? rejected(refusal.rejection.comment) : TOO_MANY_REQUESTS);
}

/** Ties the caller's own key to the operation, so that repeating the call with that key gets its result. */
async function follow({ request, own }: Pick<Asking, "request" | "own">, operationId: string): Promise<boolean> {
  const { requestHash } = request;
  return (
    !own || (await own.key.send({ do: "follow", version: own.view.version, operationId, requestHash })) !== undefined
  );
}

/** Makes the request visible. Concurrent duplicates may all get here with the same id; the first one's stands. */
async function open(asking: Asking, grantId: string, lapse?: Lapse): Promise<Again> {
  const { request, connection, proposal, intent } = asking;
  const { call, tool, requestHash } = request;
  const { guard, caller, origin } = call;
  const until = Date.now() + REQUEST_LIFETIME;
  const refusal = await guard
    .usage(caller.user)
    .send({ do: "open", request: { grantId, connectionId: connection.id, requestHash, until } });
  if (refusal) throw refuseFor(refusal);
  call.facts.grantId = grantId;
  const { tenantId, id: userId } = caller.user;
  const bound = { id: grantId, tenantId, userId, connection, operationId: intent.id, tool: tool.name, requestHash };
  const grant = await guard.grant(grantId, {
    do: "open",
    request: { ...bound, ...proposal, lapse, origin, facts: call.facts },
  });
  if (lapse) await asking.home.key.send({ do: "touch", operationId: intent.id });
  if (grant?.state.status !== "pending" || lapseOf(grant, proposal, Date.now())) return AGAIN;
  throw new Halt(approvalRequired(grant));
}

function whyAgain(earlier: Grant | undefined, proposal: Proposal): Lapse | undefined {
  if (earlier?.state.status !== "revoked") return earlier && lapseOf(earlier, proposal, Date.now());
  return "replacedBy" in earlier.state.cause ? earlier.state.cause.reason : undefined;
}

/** Opens a new request, in place of the connection's earlier one if there was one. */
async function ask(asking: Asking, earlier: Grant | undefined): Promise<Again> {
  const { request, connection, proposal, intent, home } = asking;
  const { guard, caller, stored } = request.call;
  const lapse = whyAgain(earlier, proposal);
  if (stored && (!lapse || lapse === "EXPIRED")) throw new Halt(askAgain(intent.id, lapse));

  // `open` decides these two exactly. Looking first keeps a refused call from leaving an operation behind.
  const usage = await guard.usage(caller.user).look();
  const held = heldRejection(usage, request.requestHash);
  if (held) throw refuseFor(held);
  const others = usage.requests.filter(
    (open) => open.connectionId === connection.id && open.requestHash !== request.requestHash,
  );
  if (others.length >= LIMITS.openRequests) throw new Halt(TOO_MANY_REQUESTS);

  const grantId = guard.newGrantId();
  const { version } = home.view;
  if (!(await home.key.send({ do: "propose", version, intent, connectionId: connection.id, grantId }))) return AGAIN;
  joinTrace(request.call, intent);
  if (earlier && lapse && lapse !== "EXPIRED") {
    await guard.grant(earlier.request.id, { do: "revoke", cause: { reason: lapse, replacedBy: grantId } });
  }
  return (await follow(asking, intent.id)) ? open(asking, grantId, lapse) : AGAIN;
}

/** Uses the grant up for this operation, if it covers the call as it is now. */
async function consume({ request, proposal, intent, home }: Asking, grant: Grant): Promise<Slot | Again> {
  const { guard, facts } = request.call;
  facts.grantId = grant.request.id;
  if (grant.state.status === "pending") throw new Halt(approvalRequired(grant));
  const used = await guard.grant(grant.request.id, {
    do: "consume",
    operationId: intent.id,
    fingerprint: proposal.fingerprint,
  });
  const consumed = used?.state.status === "consumed" && used.request.operationId === intent.id;
  return consumed && !lapseOf(used, proposal, Date.now()) ? home : AGAIN;
}

/** Consumes the grant that covers this call and returns its operation's slot, or asks for approval and stops the call. */
export async function obtainGrant(
  request: Request,
  subject: Subject,
  decision: Decision,
  slot: Slot | undefined,
): Promise<Slot | Again> {
  const { call } = request;
  const { connection } = call.caller;
  if (!connection) throw new Halt(FORBIDDEN);
  const atHome = slot !== undefined && (call.stored !== undefined || slot.key.keyHash === request.requestHash);
  const home = atHome ? slot : await derivedSlot(request);
  const own = atHome ? undefined : slot;
  const { operation } = home.view;
  if (own && operation && isLive(operation) && operation.status !== "succeeded") {
    await follow({ request, own }, operation.id);
    return AGAIN;
  }

  const proposal = await propose(request, subject, decision);
  const asking: Asking = { request, connection, proposal, intent: intentOf(request, home), home, own };
  const grantId = operation?.status === "awaiting" ? operation.grants[connection.id] : undefined;
  if (!grantId) return ask(asking, undefined);
  joinTrace(call, asking.intent);
  const grant = await call.guard.grant(grantId);
  if (!grant) return open(asking, grantId);
  if (grant.state.status === "rejected") throw new Halt(await closeRejected(call.guard, grant));
  return lapseOf(grant, proposal, Date.now()) ? ask(asking, grant) : consume(asking, grant);
}
