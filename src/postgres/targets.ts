import type { SqlText, TargetState } from "../tool/backend.ts";
import { SetupError } from "../tool/outcome.ts";
import type { PostgresOptions } from "./options.ts";
import { identifier } from "./statement.ts";

type Run = (statement: SqlText) => Promise<{ id: string; revision: string }[]>;

/** The targets as they are now. Rows are locked in one order, so that two operations can't deadlock over them. */
export async function revisionsNow(
  tables: PostgresOptions["targets"],
  targets: readonly TargetState[],
  run: Run,
  lock: "" | "for update" = "",
): Promise<TargetState[]> {
  const byType = Map.groupBy(targets, ({ type }) => type);
  const found: TargetState[][] = [];
  for (const [type, wanted] of [...byType].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const known = Object.hasOwn(tables, type) ? tables[type] : undefined;
    if (!known)
      throw new SetupError(`No table is known for targets of type "${type}". Add it to postgresBackend's targets.`);
    const { table, id = "id", revision = "revision" } = typeof known === "string" ? { table: known } : known;
    const rows = await run({
      sql: `select t.${identifier(id)}::text as id, t.${identifier(revision)}::text as revision
        from ${identifier(table)} t where t.${identifier(id)} = any($1) order by t.${identifier(id)} ${lock}`,
      params: [wanted.map((target) => target.id)],
    });
    const texts = new Map(rows.map((row) => [row.id, row.revision]));
    found.push(
      wanted.map((target) => {
        const text = texts.get(target.id) ?? null;
        // The driver gave the tool a number or a string. Text is what the two have in common.
        return { type, id: target.id, revision: text === String(target.revision) ? target.revision : text };
      }),
    );
  }
  return found.flat();
}
