import { SetupError } from "../tool/outcome.ts";

const NO_TABLE = /no such table: (main\.)?goppi_/;

/** Resolves unless goppi's tables are missing. A database that is merely down is for its users to report. */
export async function requireTables(db: D1Database): Promise<void> {
  try {
    await db.prepare("select 1 from goppi_connections limit 0").run();
  } catch (error) {
    if (!NO_TABLE.test(String(error))) return;
    throw new SetupError(
      "GOPPI_DB has not been migrated. Run `npx wrangler d1 migrations apply GOPPI_DB --remote`, or `--local` on your own machine. `goppi deploy` and `goppi dev` do that by themselves.",
    );
  }
}
