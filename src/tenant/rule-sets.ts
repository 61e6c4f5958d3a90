import { and, desc, eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { LIMITS } from "../tool/limits.ts";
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

/** A page of the newest versions, and after them the one in force if it is older. */
export async function keptRulesOf(db: D1Database, tenantId: string, inForce: string): Promise<KeptRules[]> {
  const own = drizzle(db).select().from(ruleSets).where(eq(ruleSets.tenantId, tenantId));
  const newest = await own.orderBy(desc(ruleSets.createdAt)).limit(LIMITS.pageRows);
  const older = newest.some(({ version }) => version === inForce) ? undefined : await findRules(db, tenantId, inForce);
  return older ? [...newest, older] : newest;
}
