import { type Grant, isPending, isTurnOf } from "../approval/grant.ts";
import { listedInInbox, removeFromInbox } from "../approval/inbox.ts";
import type { Caller, Principal } from "../tenant/entitlement.ts";
import { demandedRoles, type Matter, seenBy, seesAll, unlessRefused } from "./approvers.ts";
import { newCall, type Scene } from "./call.ts";
import type { Guard } from "./guard.ts";
import { operationOf } from "./resume.ts";
import { validate } from "./validate.ts";

/** A person's place at a request. Having one is what lets them see it and decide. */
export interface Seat {
  grant: Grant;
  caller: Caller;
  /** The request was made by them or their agent. */
  own: boolean;
  /** For another approver, the demanded roles that they hold. */
  roles: string[];
}

/** Loads the stored call's targets as they are now. It runs nothing. */
async function matterOf(scene: Scene, grant: Grant): Promise<Matter | undefined> {
  const { guard } = scene;
  const { userId, tenantId, connection, tool: toolName, batch, demand } = grant.request;
  const entry = guard.config.registry.get(toolName);
  const [operation, caller] = await Promise.all([
    operationOf(guard, grant),
    guard.authenticate({ userId, tenantId, connection }),
  ]);
  if (!entry || !operation || !caller) return undefined;
  const valid = validate(newCall(scene, { caller, toolName, args: operation.args }), entry);
  // An undo is the only built-in tool that has targets, and the others act when they are run.
  const resolved = toolName === "operation_undo" ? await guard.config.builtins.get(toolName)?.run(valid) : valid;
  if (!resolved || "code" in resolved) return undefined;
  const request = { ...resolved, selection: batch && grant };
  const subject = await seenBy(request, caller);
  return subject && { request, subject, demand };
}

function tookPart({ soFar, state }: Grant, userId: string): boolean {
  return (state.status === "rejected" && state.by === userId) || !!soFar?.others?.some((one) => one.userId === userId);
}

/** Holding the link gives nothing. Others get a seat only once the request's own person has approved. */
export async function seatAt(scene: Scene, grant: Grant | undefined, userId: string): Promise<Seat | undefined> {
  const own = grant?.request.userId === userId;
  if (!grant || !(own || grant.soFar)) return undefined;
  const caller = await scene.guard.authenticate({ userId, tenantId: grant.request.tenantId });
  if (!caller) return undefined;
  const seat = { grant, caller, own, roles: own ? [] : demandedRoles(grant.request.demand, caller) };
  if (own) return seat;
  if (seat.roles.length === 0) return undefined;
  // The target may be gone because of their decision, and they still get to see how it ended.
  if (tookPart(grant, userId)) return seat;
  const matter = await matterOf(scene, grant).catch(unlessRefused);
  return matter && (await seesAll(matter, caller)) ? seat : undefined;
}

/** Whether the request waits for this person's decision. */
export function awaitsDecision({ grant, caller, roles }: Seat): boolean {
  return isPending(grant, Date.now()) && isTurnOf(grant, caller.user.id, roles);
}

/** The person's own requests that wait for their decision, the oldest first. */
export async function ownPending(guard: Guard, { userId, tenantId }: Principal): Promise<Grant[]> {
  const { requests } = await guard.usage({ id: userId, tenantId }).look();
  const grants = await Promise.all(requests.map(({ grantId }) => guard.grant(grantId)));
  return grants.flatMap((grant) => (grant && isPending(grant, Date.now()) && !grant.soFar ? [grant] : []));
}

/** Other people's requests that wait for this person's decision, the oldest first. */
export async function inboxOf(scene: Scene, { userId, tenantId }: Principal): Promise<Grant[]> {
  const db = scene.guard.env.GOPPI_DB;
  const listed = await listedInInbox(db, tenantId);
  const grants = await Promise.all(listed.map((id) => scene.guard.grant(id)));
  const open = grants.flatMap((grant) => (grant && isPending(grant, Date.now()) ? [grant] : []));
  const closed = listed.filter((id) => !open.some(({ request }) => request.id === id));
  const [seats] = await Promise.all([
    Promise.all(open.map((grant) => seatAt(scene, grant, userId))),
    removeFromInbox(db, closed),
  ]);
  return seats.flatMap((seat) => (seat && !seat.own && awaitsDecision(seat) ? [seat.grant] : []));
}
