import { fingerprint } from "../approval/fingerprint.ts";
import {
  type Demand,
  GRANT_LIFETIME,
  type GrantRequest,
  STANDING_ACTIONS,
  STANDING_LIFETIME,
  type StandingOffer,
} from "../approval/grant.ts";
import { needsGrant } from "../policy/verdict.ts";
import { demandsPasskeys } from "../tenant/controls.ts";
import { stateOf, type TargetState } from "../tool/backend.ts";
import type { Preview } from "../tool/context.ts";
import { LIMITS, MINUTE } from "../tool/limits.ts";
import { Halt } from "../tool/outcome.ts";
import { shownInput } from "./attributes.ts";
import type { Request } from "./call.ts";
import type { Decision } from "./decision.ts";
import { TOO_BIG_TO_APPROVE } from "./failures.ts";
import type { Subject } from "./load.ts";

/** The part of an approval request that is computed afresh from real data on each call. */
export type Proposal = Pick<
  GrantRequest,
  | "fingerprint"
  | "policyVersion"
  | "demand"
  | "preview"
  | "why"
  | "shownArguments"
  | "lifetime"
  | "batch"
  | "standing"
  | "delegation"
>;

/** For a tool that has no preview of its own, when policy raises it. */
export function defaultPreview({ tool }: Pick<Request, "tool">, records: readonly { name: string }[]): Preview {
  const action = tool.title ?? tool.name;
  const [first] = records;
  const about = records.length > 1 ? `: ${records.length} records` : first ? `: “${first.name}”` : "";
  const effect = tool.risk === "READ" ? "The agent, and its AI provider, will see the content." : tool.description;
  return { title: action + about, reversible: "undo" in tool, facts: [{ label: "What it does", value: effect }] };
}

/** The group that a standing grant for this call would be for, if one may cover the call. */
export function standingGroup({ effect, attributes: { action, object }, grantUses }: Decision): string | undefined {
  const [group = "", another] = object.groups ?? [];
  return effect === "REQUIRE_PREVIEW" && action.risk === "WRITE" && grantUses > 0 && another === undefined
    ? group
    : undefined;
}

function standingOffer(decision: Decision): StandingOffer | undefined {
  const group = standingGroup(decision);
  if (group === undefined) return undefined;
  const lifetime = Math.min(STANDING_LIFETIME, decision.grantMinutes * MINUTE);
  return {
    group,
    maxActions: Math.min(STANDING_ACTIONS, decision.grantUses),
    cost: decision.attributes.action.cost,
    lifetime,
  };
}

function demandOf({ call }: Request, { effect, approvers, attributes }: Decision): Demand {
  const { risk } = attributes.action;
  // A person's own deletion is spared its step-up, but those who approve it for them are not.
  const stepUp = effect === "REQUIRE_STEP_UP" || (approvers.length > 0 && risk === "DESTRUCTIVE");
  const passkey = stepUp && demandsPasskeys(call.caller.controls);
  return { risk, stepUp, passkey, approvers: approvers.length > 0 ? approvers : undefined };
}

export function fingerprintOf(
  { call, input }: Request,
  targets: readonly TargetState[],
  preview: Preview,
  policyVersion: string,
): string {
  return fingerprint({ tool: call.toolName, input, user: call.caller.user, targets, preview, policyVersion });
}

export async function propose(request: Request, subject: Subject, decision: Decision): Promise<Proposal> {
  const { tool, delegation } = request;
  const { context, targets, records } = subject;
  const { policyVersion } = decision;
  const preview = (await tool.preview?.(context)) ?? defaultPreview(request, records);
  const refused = tool.refused?.(context.loaded);
  const proposal: Proposal = {
    fingerprint: fingerprintOf(request, targets, preview, policyVersion),
    policyVersion,
    demand: demandOf(request, decision),
    preview,
    why: needsGrant(decision.effect) ? decision.message : undefined,
    shownArguments: JSON.stringify(shownInput(request), null, 2),
    lifetime: Math.min(GRANT_LIFETIME, decision.grantMinutes * MINUTE),
    batch:
      refused === undefined
        ? undefined
        : { targets: targets.map((target) => ({ ...stateOf(target), name: target.name })), refused },
    standing: standingOffer(decision),
    delegation,
  };
  if (Buffer.byteLength(JSON.stringify(proposal)) > LIMITS.approvalRequestBytes) throw new Halt(TOO_BIG_TO_APPROVE);
  return proposal;
}
