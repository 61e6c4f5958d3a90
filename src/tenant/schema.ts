import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** One row per OAuth grant. The provider's own records live in KV, which lags; this row is what revokes. */
export const connections = sqliteTable(
  "goppi_connections",
  {
    id: text().primaryKey(),
    tenantId: text("tenant_id").notNull(),
    userId: text("user_id").notNull(),
    clientId: text("client_id").notNull(),
    clientName: text("client_name").notNull(),
    scopes: text({ mode: "json" }).$type<readonly string[]>().notNull(),
    createdAt: integer("created_at").notNull(),
    /** When its authorization code was exchanged. */
    redeemedAt: integer("redeemed_at"),
    revokedAt: integer("revoked_at"),
  },
  (table) => [index("goppi_connections_by_user").on(table.tenantId, table.userId)],
);

/** Emergency stops that are in force. */
export const stops = sqliteTable(
  "goppi_stops",
  {
    /** Empty for the whole deployment. */
    tenantId: text("tenant_id").notNull(),
    scope: text({ enum: ["all", "tool", "client", "connection"] }).notNull(),
    /** The tool's name, or the client's or connection's id. Empty for `all`. */
    subject: text().notNull(),
  },
  (table) => [primaryKey({ columns: [table.tenantId, table.scope, table.subject] })],
);
