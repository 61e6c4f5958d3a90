import type { AuditEvent } from "../audit/event.ts";
import type { Machine, Step } from "../audit/machine.ts";
import { DAY, SECOND } from "../tool/limits.ts";
import { type Grant, type GrantRequest, type GrantStatus, isOpen, REQUEST_LIFETIME, type Revocation } from "./grant.ts";

export type GrantCommand =
  | { do: "read" }
  | { do: "open"; request: GrantRequest }
  | { do: "approve"; userId: string; fingerprint: string; stepUp: boolean; unticked?: number[] }
  | { do: "reject"; userId: string; comment?: string }
  | { do: "consume"; operationId: string; fingerprint: string }
  | { do: "revoke"; cause: Revocation }
  /** Nothing is left for this grant to start. */
  | { do: "close" };

export interface ResumeJob {
  kind: "resume";
  grantId: string;
}

/** How long an approved operation may lie idle before recovery starts it. */
const NUDGE = 20 * SECOND;
/** How long the page can still say what became of a request. */
const RETENTION = DAY;

function enter(
  grant: Grant,
  state: GrantStatus,
  now: number,
  type: AuditEvent["type"],
  extra?: Partial<AuditEvent>,
): Step<Grant> {
  const { id: grantId, operationId, facts } = grant.request;
  const outcome = state.status.toUpperCase();
  const approvedAt = "approval" in grant.state ? grant.state.approval.at : undefined;
  const about = { grantId, operationId, startedAt: grant.openedAt, approvedAt };
  const event = { ...facts, ...about, id: `${grantId}.${outcome}`, at: now, type, outcome, ...extra };
  return { state: { ...grant, state }, events: [event] };
}

function revoke(grant: Grant, cause: Revocation, now: number): Step<Grant> {
  const reason = cause.reason === "REFUSED" ? cause.failure.code : cause.reason;
  return enter(grant, { status: "revoked", cause }, now, "approval.lapsed", { reason });
}

function change(grant: Grant, command: GrantCommand, now: number): Step<Grant> | undefined {
  const { request, state } = grant;
  if (!isOpen(grant, now)) return undefined;
  switch (command.do) {
    case "approve": {
      const { userId, fingerprint, stepUp, unticked } = command;
      if (state.status !== "pending" || userId !== request.userId || fingerprint !== request.fingerprint)
        return undefined;
      if (request.demand.stepUp && !stepUp) return undefined;
      const approved: GrantStatus = {
        status: "approved",
        approval: { at: now, stepUp, unticked },
        nudgeAt: now + NUDGE,
      };
      const extended = { ...grant, expiresAt: now + request.lifetime };
      return enter(extended, approved, now, "approval.decided", { actorType: "human", stepUp });
    }
    case "reject":
      if (state.status !== "pending" || command.userId !== request.userId) return undefined;
      return enter(grant, { status: "rejected", comment: command.comment }, now, "approval.decided", {
        actorType: "human",
      });
    case "consume": {
      const named = command.operationId === request.operationId && command.fingerprint === request.fingerprint;
      if (state.status !== "approved" || !named) return undefined;
      return enter(grant, { ...state, status: "consumed" }, now, "approval.used");
    }
    case "revoke":
      return revoke(grant, command.cause, now);
    case "close":
      if (state.status !== "consumed") return revoke(grant, { reason: "CLOSED" }, now);
      return { state: { ...grant, state: { ...state, nudgeAt: undefined } } };
    default:
      return undefined;
  }
}

function dueAt({ state, expiresAt }: Grant): number {
  const nudgeAt = "approval" in state ? state.nudgeAt : undefined;
  if (nudgeAt !== undefined) return Math.min(nudgeAt, expiresAt);
  return state.status === "pending" ? expiresAt : expiresAt + RETENTION;
}

/** pending → approved → consumed, or rejected, expired, revoked. The reply is the grant as the command left it. */
export const grantMachine: Machine<Grant, GrantCommand, Grant | undefined> = {
  apply(grant, command, now) {
    let step = grant && change(grant, command, now);
    if (!grant && command.do === "open") {
      const { request } = command;
      const opened: Grant = { request, openedAt: now, expiresAt: now + REQUEST_LIFETIME, state: { status: "pending" } };
      step = enter(opened, opened.state, now, "approval.requested", { reason: request.lapse });
    }
    return step ? { ...step, reply: step.state } : { state: grant, reply: grant };
  },

  wake(grant, now) {
    const { state, expiresAt } = grant;
    if (now < dueAt(grant)) return { state: grant };
    if ("approval" in state && now < expiresAt) {
      const job: ResumeJob = { kind: "resume", grantId: grant.request.id };
      return { state: { ...grant, state: { ...state, nudgeAt: now + NUDGE } }, job };
    }
    if (state.status === "pending" || state.status === "approved") {
      return enter(grant, { status: "expired" }, now, "approval.lapsed");
    }
    if (now >= expiresAt + RETENTION) return { state: undefined };
    return { state: "approval" in state ? { ...grant, state: { ...state, nudgeAt: undefined } } : grant };
  },

  dueAt,
};
