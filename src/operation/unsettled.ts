import { and, eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { unsettled } from "./schema.ts";

export type Unsettled = typeof unsettled.$inferSelect;

export async function addUnsettled(db: D1Database, row: Unsettled): Promise<void> {
  await drizzle(db).insert(unsettled).values(row).onConflictDoNothing();
}

export async function removeUnsettled(db: D1Database, tenantId: string, operationId: string): Promise<void> {
  await drizzle(db)
    .delete(unsettled)
    .where(and(eq(unsettled.tenantId, tenantId), eq(unsettled.operationId, operationId)));
}
