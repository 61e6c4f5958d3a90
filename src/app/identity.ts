import { and, eq, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { type Identity, inList, localSignIn } from "../index.ts";
import { members, tenants } from "./schema.ts";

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

  names: (userIds, tenantId, env) =>
    drizzle(env.DB)
      .select({ userId: members.userId, name: members.email })
      .from(members)
      .where(and(eq(members.tenantId, tenantId), inList(members.userId, userIds))),

  membership: {
    roles: ({ userId, tenantId }) =>
      sql`select role from members where user_id = ${userId} and tenant_id = ${tenantId}`,
    timeZone: ({ tenantId }) => sql`select time_zone from tenants where id = ${tenantId}`,
    groups: ({ userId, tenantId }) =>
      sql`select group_id from group_members where user_id = ${userId} and tenant_id = ${tenantId}`,
  },
};
