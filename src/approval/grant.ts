import type { EventFacts } from "../audit/event.ts";
import type { TargetState } from "../tool/backend.ts";
import type { Connection, Delegation, Preview, Snapshot } from "../tool/define-tool.ts";
import { MINUTE } from "../tool/limits.ts";
import type { Failure } from "../tool/outcome.ts";
import { atLeast, RISKS, type Risk } from "../tool/risk.ts";

export const REQUEST_LIFETIME = 15 * MINUTE;
export const GRANT_LIFETIME = 5 * MINUTE;
export const STANDING_LIFETIME = 30 * MINUTE;
export const STANDING_ACTIONS = 200;
/** A sign-in this recent counts as step-up. */
export const STEP_UP_WINDOW = 5 * MINUTE;

/** Why an earlier approval no longer serves. */
export type Lapse = "EXPIRED" | "TARGET_CHANGED" | "POLICY_CHANGED";

/** What an approval has to satisfy. */
export interface Demand {
  risk: Risk;
  stepUp: boolean;
}

/** A request for approval: what it is bound to, and what the person is shown. */
export interface GrantRequest {
  id: string;
  tenantId: string;
  userId: string;
  connection: Connection;
  operationId: string;
  tool: string;
  requestHash: string;
  fingerprint: string;
  policyVersion: string;
  demand: Demand;
  preview: Preview;
  /** The message of the rule that asks for this approval. */
  why?: string;
  /** The validated arguments as JSON, with secrets masked. */
  shownArguments: string;
  /** How long the grant lasts once it is approved. */
  lifetime: number;
  /** The selection of a batch, resolved once. */
  batch?: { targets: (TargetState & { name: string })[]; refused: number };
  /** The standing grant that the person may give as well. */
  standing?: StandingOffer;
  delegation?: Delegation;
  lapse?: Lapse;
  /** Where the approval page is served. */
  origin: string;
  facts: EventFacts;
}

export interface StandingOffer {
  group: string;
  maxActions: number;
  /** Of one call. */
  cost: number;
  lifetime: number;
}

export interface Approval {
  at: number;
  stepUp: boolean;
  /** Positions in the batch that the person unticked. */
  unticked?: number[];
}

export type GrantStatus =
  | { status: "pending" }
  /** `nudgeAt` is set while the operation has yet to run. */
  | { status: "approved" | "consumed"; approval: Approval; nudgeAt?: number }
  | { status: "rejected"; comment?: string }
  | { status: "expired" }
  | { status: "revoked"; cause: Revocation };

export type Revocation =
  | { reason: Exclude<Lapse, "EXPIRED">; replacedBy: string }
  /** The time-of-use checks, or the tool, refused the approved call. */
  | { reason: "REFUSED"; failure: Failure }
  /** The operation ended without this grant. */
  | { reason: "CLOSED" };

export interface Grant {
  request: GrantRequest;
  openedAt: number;
  expiresAt: number;
  state: GrantStatus;
}

/** Whether the grant is waiting for a decision, or can be used. Alarms come late, so the time counts too. */
export function isOpen({ state, expiresAt }: Grant, now: number): boolean {
  return now < expiresAt && (state.status === "pending" || "approval" in state);
}

/** Why a grant does not cover the call as it is now, if it doesn't. */
export function lapseOf(
  grant: Grant,
  call: Pick<GrantRequest, "fingerprint" | "policyVersion" | "demand">,
  now: number,
): Lapse | undefined {
  const { request, state } = grant;
  if (!isOpen(grant, now)) return "EXPIRED";
  if (request.policyVersion !== call.policyVersion) return "POLICY_CHANGED";
  if (request.fingerprint !== call.fingerprint) return "TARGET_CHANGED";
  const stepUp = "approval" in state ? state.approval.stepUp : request.demand.stepUp;
  const covers = atLeast(RISKS, request.demand.risk, call.demand.risk) && (stepUp || !call.demand.stepUp);
  return covers ? undefined : "POLICY_CHANGED";
}

/** What a batch's grant covers: its selection, less what the person unticked. */
export function snapshotOf({ request: { batch }, state }: Grant): Snapshot | undefined {
  if (!batch) return undefined;
  const unticked = new Set("approval" in state ? state.approval.unticked : []);
  const targets = batch.targets.filter((_, position) => !unticked.has(position));
  return { targets, refused: batch.refused + batch.targets.length - targets.length };
}

export function approvalPath(grantId: string): string {
  return `/approve/${grantId}`;
}
