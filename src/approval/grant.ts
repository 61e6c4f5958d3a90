import type { EventFacts } from "../audit/event.ts";
import type { Connection, Preview } from "../tool/define-tool.ts";
import { MINUTE } from "../tool/limits.ts";
import type { Failure } from "../tool/outcome.ts";
import { atLeast, RISKS, type Risk } from "../tool/risk.ts";

export const REQUEST_LIFETIME = 15 * MINUTE;
export const GRANT_LIFETIME = 5 * MINUTE;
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
  /** The validated arguments as JSON, with secrets masked. */
  shownArguments: string;
  /** Advice beside the preview. It is not part of the fingerprint. */
  warnings: string[];
  lapse?: Lapse;
  /** Where the approval page is served. */
  origin: string;
  facts: EventFacts;
}

export interface Approval {
  at: number;
  stepUp: boolean;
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

export function approvalPath(grantId: string): string {
  return `/approve/${grantId}`;
}
