import { and, eq, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { type Identity, localSignIn } from "../index.ts";
import { members, tenants } from "./schema.ts";

export async function addressOf(
  who: { userId: string; tenantId: string },
  env: Cloudflare.Env,
): Promise<string | undefined> {
  const theirs = and(eq(members.tenantId, who.tenantId), eq(members.userId, who.userId));
  return (await drizzle(env.DB).select().from(members).where(theirs).get())?.email;
}

export const identity: Identity = {
  signIn: localSignIn({
    accounts: (env) =>
      drizzle(env.DB).select({ userId: members.userId, tenantId: members.tenantId, name: members.email }).from(members),
  }),

  tenants: (userId, env) =>
    drizzle(env.DB)
      .select({ id: tenants.tenantId, name: tenants.name })
      .from(members)
      .innerJoin(tenants, eq(tenants.tenantId, members.tenantId))
      .where(eq(members.userId, userId)),

  async holders({ tenantId, role }, env) {
    const holds = and(eq(members.tenantId, tenantId), sql`${members.role} = ${role}`);
    return (await drizzle(env.DB).select().from(members).where(holds)).map(({ userId }) => userId);
  },

  nameOf: addressOf,

  membership: {
    roles: ({ userId, tenantId }) =>
      sql`select role from members where user_id = ${userId} and tenant_id = ${tenantId}`,
    timeZone: ({ tenantId }) => sql`select time_zone from tenants where id = ${tenantId}`,
    groups: ({ userId, tenantId }) =>
      sql`select group_id from group_members where user_id = ${userId} and tenant_id = ${tenantId}`,
  },
};
