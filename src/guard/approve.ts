import type { Grant } from "../approval/grant.ts";
import { isRecent } from "./attributes.ts";
import type { Scene } from "./call.ts";
import type { Guard } from "./guard.ts";
import { start } from "./resume.ts";
import { closeRejected, ownerOf } from "./settle.ts";

/** The signed-in person on goppi's page. */
export interface Approver {
  userId: string;
  /** When they last proved who they are. */
  authTime: number;
}

/** What the person chose on the page. */
export interface Choice {
  /** The one that they were shown. */
  fingerprint: string;
  /** Positions in a batch. */
  unticked?: number[];
  standing?: { actions: number; cost: number };
}

export function hasSteppedUp({ authTime }: Approver): boolean {
  return isRecent(authTime, Date.now());
}

async function giveStanding(guard: Guard, grant: Grant, approvedAt: number, chosen: Choice["standing"]): Promise<void> {
  const { id, standing: offer, tool, connection, policyVersion, facts } = grant.request;
  if (!offer || !chosen) return;
  const label = guard.config.registry.get(tool)?.tool.title ?? tool;
  const scope = { tool, group: offer.group, clientId: connection.clientId, policyVersion };
  const terms = {
    actions: Math.min(chosen.actions, offer.maxActions),
    cost: chosen.cost,
    until: approvedAt + offer.lifetime,
  };
  await guard
    .usage(ownerOf(grant))
    .send({ do: "stand", grant: { id, connectionId: connection.id, label, ...scope, ...terms, facts } });
}

/** Approve means it happens. */
export async function approve(
  { guard, ctx }: Scene,
  approver: Approver,
  grantId: string,
  choice: Choice,
): Promise<void> {
  const { userId } = approver;
  const { fingerprint, unticked } = choice;
  const grant = await guard.grant(grantId, {
    do: "approve",
    userId,
    fingerprint,
    unticked,
    stepUp: hasSteppedUp(approver),
  });
  if (
    !grant ||
    !("approval" in grant.state) ||
    grant.request.userId !== userId ||
    grant.request.fingerprint !== fingerprint
  )
    return;
  // The standing grant comes first: an agent that waits makes its next call as soon as this one has run.
  await Promise.all([
    guard.usage(ownerOf(grant)).send({ do: "close", grantIds: [grantId] }),
    giveStanding(guard, grant, grant.state.approval.at, choice.standing).then(() => start(guard, ctx, grant, "person")),
  ]);
}

export async function reject(guard: Guard, { userId }: Approver, grantId: string, comment?: string): Promise<void> {
  const before = await guard.grant(grantId);
  const grant = before?.state.status === "pending" && (await guard.grant(grantId, { do: "reject", userId, comment }));
  if (grant && grant.state.status === "rejected") await closeRejected(guard, grant);
}
