import type { Settings } from "../guard/settings.ts";
import type { Env } from "../tool/env.ts";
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

/** Keeps goppi's Durable Objects in the jurisdiction, if one is set. The local runtime has none. */
export function inJurisdiction(env: Env, { GOPPI_JURISDICTION: place, GOPPI_LOCAL: local }: Settings): Env {
  if (!place || local) return env;
  return {
    ...env,
    GOPPI_GRANTS: env.GOPPI_GRANTS.jurisdiction(place),
    GOPPI_OPERATIONS: env.GOPPI_OPERATIONS.jurisdiction(place),
    GOPPI_USAGE: env.GOPPI_USAGE.jurisdiction(place),
  };
}
