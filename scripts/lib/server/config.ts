import "../offline.ts";
import { globSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { V4WorkerOptions, V4WorkerOptionsShape } from "miniflare";
import { unstable_getMiniflareWorkerOptions, unstable_readConfig, unstable_splitSqlQuery } from "wrangler";
import { UserError } from "../command.ts";
import { ROOT } from "../project.ts";
import type { MigrationSet } from "./setup-worker.ts";

export interface LocalConfig {
  workerOptions: V4WorkerOptionsShape;
  externalWorkers: V4WorkerOptions[];
  define: Record<string, string>;
  alias?: Record<string, string>;
  name?: string;
  main: string;
  migrationSets: MigrationSet[];
}

interface Database {
  binding: string;
  migrations_dir?: string;
  migrations_table?: string;
}

function migrationSet({ binding, migrations_dir = "migrations", migrations_table }: Database): MigrationSet {
  const cwd = resolve(ROOT, migrations_dir);
  const migrations = globSync("*.sql", { cwd })
    .sort()
    .map((name) => ({ name, statements: unstable_splitSqlQuery(readFileSync(join(cwd, name), "utf8")) }));
  return { binding, table: migrations_table ?? "d1_migrations", migrations };
}

/** What `wrangler.toml` says, as wrangler itself would hand it to Miniflare. */
export function readConfig(): LocalConfig {
  const config = unstable_readConfig({ config: join(ROOT, "wrangler.toml") });
  const { main, ...options } = unstable_getMiniflareWorkerOptions(config);
  if (!main) throw new UserError("wrangler.toml names no main module.");
  return {
    ...options,
    alias: config.alias,
    name: config.name,
    main,
    migrationSets: config.d1_databases.map(migrationSet),
  };
}
