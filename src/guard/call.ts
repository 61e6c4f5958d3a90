import type { EventFacts } from "../audit/event.ts";
import type { Caller } from "../tenant/entitlement.ts";
import type { Tool } from "../tool/define-tool.ts";
import { randomId } from "../tool/digest.ts";
import { LIMITS } from "../tool/limits.ts";
import type { JsonObject, Outcome } from "../tool/outcome.ts";
import type { Entry } from "../tool/registry.ts";
import type { Guard } from "./guard.ts";

/** Where a call is being served. */
export interface Scene {
  guard: Guard;
  ctx: Pick<ExecutionContext, "waitUntil">;
  /** For links to the approval page. */
  origin: string;
}

export interface CallInit {
  caller: Caller;
  toolName: string;
  args: JsonObject;
  traceparent?: unknown;
  /** Set when goppi itself continues a stored operation: to start it once approved, or to fetch its result. */
  stored?: { operationId: string; to: "start" | "collect" };
}

/** One call on its way through the pipeline. */
export interface Call extends Scene, CallInit {
  startedAt: number;
  deadline: number;
  /** What the log will say. Each step adds what it learns. */
  facts: EventFacts;
  /** A concurrent duplicate's operation, whose result is this call's too. */
  joined?: string;
  /** An outbox holds the event that says how this call ended. */
  recorded?: boolean;
}

/** A call with valid input for a tool that the caller may use. */
export interface Request extends Entry {
  call: Call;
  /** As sent, less the idempotency key. */
  args: JsonObject;
  input: JsonObject;
  /** A keyed hash of the tool and its validated input. It is also the derived idempotency key. */
  requestHash: string;
  idempotencyKey?: string;
}

/** A step's way to say that the world has moved since the call last looked, so the pipeline starts over. */
export const AGAIN: unique symbol = Symbol("again");
export type Again = typeof AGAIN;

/** A tool that acts on goppi's own operations instead of a backend. */
export interface Builtin {
  tool: Tool;
  neededBy(tool: Tool): boolean;
  run(request: Request): Promise<Outcome>;
}

const TRACEPARENT = /^00-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}$/;

export function newCall({ guard, ctx, origin }: Scene, init: CallInit): Call {
  const { user, connection } = init.caller;
  const [traceparent, traceId = randomId()] =
    (typeof init.traceparent === "string" && TRACEPARENT.exec(init.traceparent)) || [];
  // A name that is not a tool's is the caller's own text, which the log never holds.
  const tool = guard.config.registry.get(init.toolName)?.tool;
  const startedAt = Date.now();
  const facts: EventFacts = {
    traceId,
    traceparent,
    actorType: connection ? "agent" : "human",
    tenantId: user.tenantId,
    userId: user.id,
    clientId: connection?.clientId,
    connectionId: connection?.id,
    tool: tool?.name,
    risk: tool?.risk,
    startedAt,
  };
  return { guard, ctx, origin, ...init, startedAt, deadline: startedAt + LIMITS.holdMs, facts };
}
