import { and, eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { recordChange } from "./change.ts";
import type { Principal } from "./entitlement.ts";
import { stops } from "./schema.ts";

/** What an emergency stop covers within a tenant. */
export type Stop = Omit<typeof stops.$inferSelect, "tenantId">;

export function stopsOf(db: D1Database, tenantId: string): Promise<Stop[]> {
  return drizzle(db)
    .select({ scope: stops.scope, subject: stops.subject })
    .from(stops)
    .where(eq(stops.tenantId, tenantId));
}

export async function setStop(db: D1Database, { tenantId, userId }: Principal, stop: Stop, on: boolean): Promise<void> {
  const { scope, subject } = stop;
  const change = on
    ? drizzle(db).insert(stops).values({ tenantId, scope, subject }).onConflictDoNothing()
    : drizzle(db)
        .delete(stops)
        .where(and(eq(stops.tenantId, tenantId), eq(stops.scope, scope), eq(stops.subject, subject)));
  const covered = {
    all: {},
    tool: { tool: subject },
    client: { clientId: subject },
    connection: { connectionId: subject },
  };
  await recordChange(
    db,
    {
      tenantId,
      userId,
      ...covered[scope],
      actorType: "human",
      type: "control.changed",
      outcome: on ? "STOPPED" : "RESUMED",
      reason: "EMERGENCY_STOP",
    },
    change,
  );
}
