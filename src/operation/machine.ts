import type { AuditEvent, EventFacts } from "../audit/event.ts";
import type { Machine, Step } from "../audit/machine.ts";
import type { Attempt } from "../tool/backend.ts";
import { HOUR, MINUTE } from "../tool/limits.ts";
import type { Failure } from "../tool/outcome.ts";
import {
  type Base,
  type Ending,
  type Intent,
  OPERATION_RETENTION,
  type Operation,
  type Run,
  type Running,
  type Unknown,
} from "./operation.ts";

/** What one idempotency key stands for: an operation of its own, or one under another key that it joined. */
export interface KeyState {
  /** Counts changes. A command that names another version was decided on an old view, and is refused. */
  version: number;
  current?: Operation;
  follows?: { operationId: string; requestHash: string; since: number };
}

export type KeyCommand =
  | { do: "propose"; version: number; intent: Intent; connectionId: string; grantId: string }
  | { do: "follow"; version: number; operationId: string; requestHash: string }
  | { do: "claim"; version: number; intent: Intent; run: Run }
  | ({ do: "end"; ending: Ending } & Attempt)
  | { do: "cancel"; operationId: string; failure: Failure; facts: EventFacts }
  | { do: "tell"; operationId: string; connectionId: string }
  /** Wakes those who wait, because one of the operation's grants has changed. */
  | { do: "touch"; operationId: string };

/** `undefined` when the command was refused. */
export type KeyReply = KeyState | undefined;

export interface RecoverJob {
  kind: "recover";
  tenantId: string;
  userId: string;
  operationId: string;
}

const NUDGE_RUNNING = MINUTE / 2;
const NUDGE_UNKNOWN = HOUR;

type Change = Omit<Step<never>, "state"> & Omit<KeyState, "version">;

function baseOf({ id, tool, args, requestHash, traceId, attempt, grants }: Omit<Base, "changedAt">, now: number): Base {
  return { id, tool, args, requestHash, traceId, attempt, grants, changedAt: now };
}

function isFree(current: Operation | undefined): boolean {
  return current?.status !== "running" && current?.status !== "unknown" && current?.status !== "awaiting";
}

/** The awaiting operation that the intent continues, or a new one if the key is free. */
function startFrom(current: Operation | undefined, intent: Intent, now: number): Base | undefined {
  if (current?.id === intent.id) return current.status === "awaiting" ? baseOf(current, now) : undefined;
  return isFree(current) ? baseOf({ ...intent, attempt: 0, grants: {} }, now) : undefined;
}

function event(base: Base, facts: EventFacts, type: AuditEvent["type"], outcome: string, reason?: string): AuditEvent {
  const { id: operationId, attempt, changedAt: at, traceId } = base;
  return {
    ...facts,
    id: `${operationId}.${attempt}.${outcome}`,
    at,
    type,
    outcome,
    reason,
    traceId,
    operationId,
    attempt,
  };
}

function end(current: Running | Unknown, ending: Ending, now: number): Change {
  const base = baseOf(current, now);
  const ended = (outcome: string, reason?: string): AuditEvent[] => [
    event(base, current.run.facts, "operation.ended", outcome, reason),
  ];
  if (ending.as === "succeeded") {
    const untold = Object.keys(base.grants).filter((connection) => connection !== ending.told);
    const { connectionId } = current.run.facts;
    return {
      current: { ...base, status: "succeeded", receipt: ending.receipt, connectionId, untold },
      events: ended("OK"),
    };
  }
  if (ending.as === "unknown") {
    const unknown: Unknown = { ...base, status: "unknown", run: current.run, nudgeAt: now + MINUTE };
    return { current: unknown, events: ended("OUTCOME_UNKNOWN") };
  }
  const { failure } = ending;
  const events = ended(failure.code, failure.reason);
  const awaited = ending.as === "released" && Object.keys(base.grants).length > 0;
  return { current: awaited ? { ...base, status: "awaiting" } : { ...base, status: "failed", failure }, events };
}

/** Whether the state already shows the command's work, as it does when a reply was lost. */
function isRepeat({ current, follows }: KeyState, command: KeyCommand): boolean {
  if (command.do === "claim") return current?.status === "running" && current.run.claimId === command.run.claimId;
  if (command.do === "follow") return follows?.operationId === command.operationId;
  return command.do === "propose" && current?.grants[command.connectionId] === command.grantId;
}

function change({ current, version }: KeyState, command: KeyCommand, now: number): Change | undefined {
  if ("version" in command && command.version !== version) return undefined;
  switch (command.do) {
    case "propose": {
      const base = startFrom(current, command.intent, now);
      if (!base) return undefined;
      const grants = { ...base.grants, [command.connectionId]: command.grantId };
      return { current: { ...base, status: "awaiting", grants } };
    }
    case "follow": {
      const { operationId, requestHash } = command;
      return isFree(current) ? { follows: { operationId, requestHash, since: now } } : undefined;
    }
    case "claim": {
      const from = startFrom(current, command.intent, now);
      if (!from) return undefined;
      const { run } = command;
      const base = { ...from, attempt: from.attempt + 1 };
      const leaseUntil = now + run.leaseMs;
      return {
        current: { ...base, status: "running", run, leaseUntil, nudgeAt: leaseUntil },
        events: [event(base, run.facts, "operation.started", "STARTED")],
        quiet: true,
      };
    }
  }
  if (current?.id !== command.operationId) return undefined;
  switch (command.do) {
    case "end": {
      const open = current.status === "running" || (current.status === "unknown" && command.ending.as !== "unknown");
      return open && current.attempt === command.attempt ? end(current, command.ending, now) : undefined;
    }
    case "cancel": {
      if (current.status !== "awaiting") return undefined;
      const { failure, facts } = command;
      const base = baseOf(current, now);
      return {
        current: { ...base, status: "cancelled", failure },
        events: [event(base, facts, "operation.ended", "CANCELLED", failure.code)],
      };
    }
    case "tell": {
      if (current.status !== "succeeded" || !current.untold.includes(command.connectionId)) return undefined;
      // The replay window starts over, since a client may send this very call twice.
      return {
        current: { ...current, changedAt: now, untold: current.untold.filter((id) => id !== command.connectionId) },
      };
    }
    case "touch":
      return { current };
  }
}

function dueAt({ current, follows }: KeyState): number {
  if (current && "nudgeAt" in current) return current.nudgeAt;
  // A followed operation can wait a day for approval, and is then kept for another.
  return current ? current.changedAt + OPERATION_RETENTION : (follows?.since ?? 0) + 2 * OPERATION_RETENTION;
}

/** awaiting approval → running → succeeded | failed | cancelled | unknown */
export const keyMachine: Machine<KeyState, KeyCommand, KeyReply> = {
  apply(stored, command, now) {
    const state = stored ?? { version: 0 };
    if (isRepeat(state, command)) return { state: stored, reply: state };
    const changed = change(state, command, now);
    if (!changed) return { state: stored, reply: undefined };
    const { current, follows, ...step } = changed;
    const next = { version: state.version + 1, current, follows };
    return { ...step, state: next, reply: next };
  },

  wake(state, now) {
    if (now < dueAt(state)) return { state };
    const { current } = state;
    if (!current || !("nudgeAt" in current)) return { state: undefined };
    const { tenantId, id: userId } = current.run.user;
    const job: RecoverJob = { kind: "recover", tenantId, userId, operationId: current.id };
    const nudgeAt = now + (current.status === "running" ? NUDGE_RUNNING : NUDGE_UNKNOWN);
    return { state: { ...state, current: { ...current, nudgeAt } }, job };
  },

  dueAt,
};
