import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** The log. Triggers in the migrations keep it append-only. */
export const events = sqliteTable(
  "goppi_events",
  {
    tenantId: text("tenant_id").notNull(),
    /** 1, 2, 3… within the tenant, in the order of arrival. */
    sequence: integer().notNull(),
    id: text().notNull().unique(),
    /** The event as JSON: exactly the text that was hashed. */
    body: text().notNull(),
    /** SHA-256, in hex, of the previous event's hash followed by this body. */
    hash: text().notNull(),
  },
  (table) => [primaryKey({ columns: [table.tenantId, table.sequence] })],
);
