import * as z from "zod";
import { RISKS } from "../tool/risk.ts";

const word = z.string().optional();

/** All that the log can hold. No field carries a token, an argument, a result or a name. */
export const auditEvent = z.object({
  id: z.string(),
  /** Milliseconds since 1970. */
  at: z.number(),
  type: z.enum([
    "call",
    "operation.started",
    "operation.ended",
    "approval.requested",
    "approval.decided",
    "approval.used",
    "approval.lapsed",
    "connection.consented",
    "connection.revoked",
    "control.changed",
  ]),
  /** A call's outcome code, or the state that an operation, grant, connection or control entered. */
  outcome: z.string(),
  reason: word,
  traceId: z.string(),
  /** The W3C header value that the client sent, if any. */
  traceparent: word,
  actorType: z.enum(["human", "agent"]),
  tenantId: z.string(),
  userId: z.string(),
  clientId: word,
  connectionId: word,
  tool: word,
  /** The effective class, once policy has decided; before that, the tool's. */
  risk: z.enum(RISKS).optional(),
  resourceHash: word,
  requestHash: word,
  decisionId: word,
  decision: word,
  decisionReason: word,
  policyVersion: word,
  grantId: word,
  operationId: word,
  attempt: z.number().optional(),
  replayed: z.boolean().optional(),
  stepUp: z.boolean().optional(),
  /** When the call, attempt or approval request that this event ends began. */
  startedAt: z.number().optional(),
});

export type AuditEvent = z.infer<typeof auditEvent>;

/** Who did what: the part that the events of one call have in common. */
export type EventFacts = Omit<AuditEvent, "id" | "at" | "type" | "outcome">;

export const auditMessage = z.object({ kind: z.literal("events"), events: z.array(auditEvent) });
export type AuditMessage = z.infer<typeof auditMessage>;

/** An event is under 2 KB, and a Queue message holds 128 KB. */
const EVENTS_PER_MESSAGE = 50;

export async function sendEvents(queue: Queue<AuditMessage>, events: readonly AuditEvent[]): Promise<void> {
  for (let from = 0; from < events.length; from += EVENTS_PER_MESSAGE) {
    await queue.send({ kind: "events", events: events.slice(from, from + EVENTS_PER_MESSAGE) });
  }
}
