import { fillPlaceholders, type Placeholder, type SQL, sql } from "drizzle-orm";
import { SQLiteAsyncDialect } from "drizzle-orm/sqlite-core";
import type { Awaitable, SqlText, User } from "../tool/backend.ts";
import type { Connection } from "../tool/define-tool.ts";
import type { Env } from "../tool/env.ts";

/** Who a token or a browser session says is calling. Nothing about their rights is known yet. */
export interface Principal {
  userId: string;
  tenantId: string;
  /** Present for an agent, absent for the person themselves. */
  connection?: Connection;
}

type MemberQuery = (who: { userId: Placeholder; tenantId: Placeholder }) => SQL;

/**
 * A person's current rights in a tenant. Someone with no role is not a member.
 *
 * If they are in goppi's D1 database, give one-column queries: goppi then reads them in its own trip, and a D1 write
 * aborts if they have changed since.
 */
export type Membership =
  | { roles: MemberQuery; groups?: MemberQuery }
  | ((
      who: { userId: string; tenantId: string },
      env: Env,
    ) => Awaitable<{ roles: readonly string[]; groups?: readonly string[] } | undefined>);

/** A principal whose connection and membership have just been checked. */
export interface Caller {
  user: User;
  connection?: Connection;
  /** The tools under an emergency stop for this caller. `*` is all of them. */
  stopped: readonly string[];
  stillEntitled: SqlText;
}

interface Row {
  connected: 0 | 1;
  stopped: string[];
  roles: string[];
  groups: string[];
}

export type Authenticate = (principal: Principal, env: Env) => Promise<Caller | undefined>;

function list(query: SQL | undefined): SQL {
  return query
    ? sql`(with found(item) as (${query}) select json_group_array(item order by item) from found)`
    : sql`'[]'`;
}

/** Builds the one storage trip that every call makes. Its answer is never cached. */
export function authenticator(membership: Membership): Authenticate {
  const who = { userId: sql.placeholder("userId"), tenantId: sql.placeholder("tenantId") };
  const connectionId = sql.placeholder("connectionId");
  const queries = typeof membership === "function" ? undefined : membership;
  const stopped = sql`select iif(scope = 'tool', subject, '*') from goppi_stops
    where tenant_id in (${who.tenantId}, '') and (scope in ('all', 'tool')
      or (scope, subject) in (values ('client', ${sql.placeholder("clientId")}), ('connection', ${connectionId})))`;
  const entitlement = new SQLiteAsyncDialect().sqlToQuery(sql`json_object(
    'connected', exists (select 1 from goppi_connections where id = ${connectionId} and revoked_at is null),
    'stopped', json(${list(stopped)}),
    'roles', json(${list(queries?.roles(who))}),
    'groups', json(${list(queries?.groups?.(who))}))`);
  const select = `select ${entitlement.sql} as entitlement`;
  const unchanged = `${entitlement.sql} = ?`;

  return async ({ userId, tenantId, connection }, env) => {
    const ids = { connectionId: connection?.id ?? null, clientId: connection?.clientId ?? null };
    const params = fillPlaceholders(entitlement.params, { userId, tenantId, ...ids });
    const [found, member] = await Promise.all([
      env.GOPPI_DB.prepare(select)
        .bind(...params)
        .first<string>("entitlement"),
      typeof membership === "function" ? membership({ userId, tenantId }, env) : undefined,
    ]);
    const row: Row = JSON.parse(found ?? "");
    const { roles, groups = [] } = member ?? row;
    if (roles.length === 0 || (connection && !row.connected)) return undefined;
    return {
      user: { id: userId, tenantId, roles, groups },
      connection,
      stopped: connection ? row.stopped : [],
      stillEntitled: { sql: unchanged, params: [...params, found] },
    };
  };
}
