import { index, integer, sqliteTable, text, unique } from "drizzle-orm/sqlite-core";

/** Signed statements of a tenant's newest event. Triggers in the migrations keep them as long as their events. */
export const checkpoints = sqliteTable(
  "goppi_checkpoints",
  {
    /** Never reused, so that forwarding can go by it. */
    id: integer().primaryKey({ autoIncrement: true }),
    tenantId: text("tenant_id").notNull(),
    sequence: integer().notNull(),
    hash: text().notNull(),
    at: integer().notNull(),
    keepUntil: integer("keep_until").notNull(),
    /** The five columns above as a compact JWS. */
    signed: text().notNull(),
  },
  (table) => [unique().on(table.tenantId, table.sequence), index("goppi_checkpoints_by_end").on(table.keepUntil)],
);

/** The public half of every key that has signed a checkpoint. */
export const logKeys = sqliteTable("goppi_log_keys", {
  kid: text().primaryKey(),
  jwk: text().notNull(),
});

/** How far each piece of background work has come. */
export const cursors = sqliteTable("goppi_cursors", {
  name: text({ enum: ["signing", "forward:events", "forward:checkpoints"] }).primaryKey(),
  position: text().notNull(),
  leasedUntil: integer("leased_until").notNull(),
});

/** Messages from the dead-letter queue that still can't go into the log. */
export const deadLetters = sqliteTable("goppi_dead_letters", {
  /** The Queue's id for the message. */
  id: text().primaryKey(),
  body: text().notNull(),
  at: integer().notNull(),
  triedAt: integer("tried_at").notNull(),
});
