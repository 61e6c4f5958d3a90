import type { AuditEvent, EventFacts } from "../audit/event.ts";
import { appendEvents } from "../audit/log.ts";
import type { SqlText } from "../tool/backend.ts";
import { orderedId, randomId } from "../tool/digest.ts";

export type ChangeEvent = Omit<EventFacts, "traceId"> &
  Partial<Pick<EventFacts, "traceId">> &
  Pick<AuditEvent, "type" | "outcome">;

/** Changes goppi's own rows and logs that, in one transaction. */
export async function recordChange(db: D1Database, event: ChangeEvent, change?: { toSQL(): SqlText }): Promise<void> {
  const at = Date.now();
  const query = change?.toSQL();
  const together = query ? [db.prepare(query.sql).bind(...query.params)] : [];
  await appendEvents(db, [{ id: orderedId(at), at, traceId: randomId(), ...event }], together);
}
