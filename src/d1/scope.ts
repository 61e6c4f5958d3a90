import { eq, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import type { SQLiteColumn, SQLiteTable } from "drizzle-orm/sqlite-core";

/** A Drizzle table whose rows each belong to a tenant. */
export type TenantTable = SQLiteTable & { tenantId: SQLiteColumn };
export type KeyedTable = TenantTable & { id: SQLiteColumn };
export type TargetTable = KeyedTable & { revision: SQLiteColumn };

/** The parentheses keep an `or` in the caller's condition from escaping the tenant. */
export function withinTenant(table: TenantTable, tenantId: string, where: SQL | undefined): SQL {
  // Unless told that the tenant narrows little, SQLite walks all of its rows rather than look up a list of ids.
  const own = sql`likely(${eq(table.tenantId, tenantId)})`;
  return where ? sql`${own} and (${where})` : own;
}

/** Like Drizzle's `inArray`, for a list of any length: D1 binds at most 100 parameters. */
export function inList(column: SQLWrapper, values: readonly (string | number)[]): SQL {
  return sql`${column} in (select value from json_each(${JSON.stringify(values)}))`;
}
