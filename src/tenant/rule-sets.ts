import { and, desc, eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { ruleSets } from "./schema.ts";

export type KeptRules = typeof ruleSets.$inferSelect;

/** Every version that was ever in force is kept. A version is named by its hash, so it never changes. */
export async function keepRules(db: D1Database, row: KeptRules): Promise<void> {
  await drizzle(db).insert(ruleSets).values(row).onConflictDoNothing();
}

export function findRules(db: D1Database, tenantId: string, version: string): Promise<KeptRules | undefined> {
  return drizzle(db)
    .select()
    .from(ruleSets)
    .where(and(eq(ruleSets.tenantId, tenantId), eq(ruleSets.version, version)))
    .get();
}

export function keptRulesOf(db: D1Database, tenantId: string): Promise<KeptRules[]> {
  return drizzle(db).select().from(ruleSets).where(eq(ruleSets.tenantId, tenantId)).orderBy(desc(ruleSets.createdAt));
}
