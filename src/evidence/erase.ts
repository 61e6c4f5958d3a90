import { and, type Column, eq, isNull, or, type SQL, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import * as z from "zod";
import { passkeys } from "../approval/schema.ts";
import { names, tallies } from "../audit/schema.ts";
import { recordChange } from "../tenant/change.ts";
import { revokeConnection } from "../tenant/connections.ts";
import { type Changer, DEPLOYMENT } from "../tenant/controls.ts";
import { connections } from "../tenant/schema.ts";
import { checked } from "../tool/check.ts";

const person = z.strictObject({
  userId: z.string().min(1),
  /** Their names and addresses, which other people's targets may be called by. A blank one would match every row. */
  knownAs: z.array(z.string().trim().min(2)).max(20).default([]),
});

export type Erasable = z.input<typeof person>;

/**
 * Deletes a person's rows in one tenant, or for the deployment in all of them. The chain holds only their opaque id, and
 * is not touched. It is safe to repeat.
 */
export async function erasePerson(db: D1Database, by: Changer, given: Erasable): Promise<void> {
  const { userId, knownAs } = checked("Nobody was erased", person, given);
  const orm = drizzle(db);
  const everywhere = by.tenantId === DEPLOYMENT;
  const here = (tenantId: Column): SQL | undefined => (everywhere ? undefined : eq(tenantId, by.tenantId));

  const theirs = and(here(connections.tenantId), eq(connections.userId, userId));
  const live = await orm
    .select()
    .from(connections)
    .where(and(theirs, isNull(connections.revokedAt)));
  for (const connection of live) await revokeConnection(db, connection, "human");

  const revokedAt = sql`coalesce(${connections.revokedAt}, ${Date.now()})`;
  const mentions = knownAs.map((text) => sql`instr(lower(${names.name}), lower(${text}))`);
  await recordChange(
    db,
    {
      tenantId: by.tenantId,
      userId: by.userId,
      actorType: "human",
      type: "person.erased",
      outcome: "ERASED",
      erasedUserId: userId,
    },
    // A row that names nobody stays, because it is what holds the revocation.
    orm.update(connections).set({ userId: "", clientName: connections.clientHost, revokedAt }).where(theirs),
    orm.delete(names).where(and(here(names.tenantId), or(eq(names.userId, userId), ...mentions))),
    orm.delete(tallies).where(and(here(tallies.tenantId), eq(tallies.subject, userId))),
    // A passkey also guards its person's other tenants, so no single tenant may remove it.
    ...(everywhere ? [orm.delete(passkeys).where(eq(passkeys.userId, userId))] : []),
  );
}
