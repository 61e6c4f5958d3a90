import type { Machine } from "../audit/machine.ts";
import { LIMITS, MINUTE } from "../tool/limits.ts";

/** What a user's agents may do without asking. */
export interface Allowance {
  writes: number;
  cost: number;
  minutes: number;
}

/** One operation's share of the counts. */
export interface Spend {
  operationId: string;
  cost: number;
  until: number;
}

export interface OpenRequest {
  grantId: string;
  connectionId: string;
  requestHash: string;
  until: number;
}

export interface Rejection {
  grantId: string;
  requestHash: string;
  comment?: string;
  until: number;
}

/** Everything in it ends by itself, at its `until`. */
export interface Usage {
  spent: Spend[];
  requests: OpenRequest[];
  rejections: Rejection[];
}

export type UsageCommand =
  /** An approved operation is counted too, but the allowance does not hold it back. */
  | { do: "reserve"; operationId: string; requestHash: string; cost: number; allowance: Allowance; approved: boolean }
  | { do: "release"; operationId: string }
  | { do: "open"; request: OpenRequest }
  | { do: "close"; grantIds: string[] }
  | { do: "reject"; grantId: string; requestHash: string; comment?: string };

export type UsageRefusal = { why: "REJECTED"; rejection: Rejection } | { why: "ALLOWANCE" } | { why: "OPEN_REQUESTS" };

const REJECTION_HOLD = 10 * MINUTE;

export function usageAt(usage: Usage | undefined, now: number): Usage {
  const live = <Entry extends { until: number }>(entries: Entry[] = []) => entries.filter(({ until }) => until > now);
  return { spent: live(usage?.spent), requests: live(usage?.requests), rejections: live(usage?.rejections) };
}

/** Sums of decimal costs such as 0.1 carry rounding errors, which must not decide anything. */
function exceeds(amount: number, limit: number): boolean {
  return amount > limit + 1e-9;
}

export function heldRejection(usage: Pick<Usage, "rejections">, requestHash: string): UsageRefusal | undefined {
  const rejection = usage.rejections.find((held) => held.requestHash === requestHash);
  return rejection && { why: "REJECTED", rejection };
}

function change(usage: Usage, command: UsageCommand, now: number): Usage | UsageRefusal {
  switch (command.do) {
    case "reserve": {
      const { operationId, cost, allowance, approved } = command;
      const held = !approved && heldRejection(usage, command.requestHash);
      if (held) return held;
      if (usage.spent.some((spend) => spend.operationId === operationId)) return usage;
      const total = usage.spent.reduce((sum, spend) => sum + spend.cost, cost);
      const over = usage.spent.length >= allowance.writes || (cost > 0 && exceeds(total, allowance.cost));
      if (over && !approved) return { why: "ALLOWANCE" };
      return { ...usage, spent: [...usage.spent, { operationId, cost, until: now + allowance.minutes * MINUTE }] };
    }
    case "release":
      return { ...usage, spent: usage.spent.filter(({ operationId }) => operationId !== command.operationId) };
    case "open": {
      const { connectionId, requestHash } = command.request;
      const held = heldRejection(usage, requestHash);
      if (held) return held;
      const others = usage.requests.filter(
        (open) => open.connectionId !== connectionId || open.requestHash !== requestHash,
      );
      if (others.filter((open) => open.connectionId === connectionId).length >= LIMITS.openRequests) {
        return { why: "OPEN_REQUESTS" };
      }
      return { ...usage, requests: [...others, command.request] };
    }
    case "close":
      return { ...usage, requests: usage.requests.filter(({ grantId }) => !command.grantIds.includes(grantId)) };
    case "reject": {
      const { grantId, requestHash, comment } = command;
      if (usage.rejections.some((held) => held.grantId === grantId)) return usage;
      return {
        ...usage,
        requests: usage.requests.filter((open) => open.requestHash !== requestHash),
        rejections: [...usage.rejections, { grantId, requestHash, comment, until: now + REJECTION_HOLD }],
      };
    }
  }
}

function dueAt(usage: Usage): number {
  return Object.values(usage)
    .flat()
    .reduce((last: number, { until }: { until: number }) => Math.max(last, until), 0);
}

/** Exact counts for one user in one tenant. The reply says why a command was refused, if it was. */
export const usageMachine: Machine<Usage, UsageCommand, UsageRefusal | undefined> = {
  apply(stored, command, now) {
    const usage = usageAt(stored, now);
    const next = change(usage, command, now);
    if ("why" in next) return { state: stored, reply: next };
    return { state: next === usage ? stored : next, reply: undefined };
  },
  wake: (usage, now) => ({ state: now < dueAt(usage) ? usage : undefined }),
  dueAt,
};
