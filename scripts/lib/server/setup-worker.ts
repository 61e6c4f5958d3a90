import { sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { members } from "../../../src/app/schema.ts";
import { seed } from "../../../src/app/seed.ts";

export interface MigrationSet {
  binding: string;
  table: string;
  migrations: { name: string; statements: string[] }[];
}

const ACCOUNTS_SHOWN = 8;

/** Keeps the same table as `wrangler d1 migrations apply`, so that either can go on from the other. */
async function migrate(db: D1Database, { table, migrations }: MigrationSet): Promise<void> {
  const columns =
    "id integer primary key autoincrement, name text unique, applied_at timestamp default current_timestamp not null";
  await db.prepare(`create table if not exists "${table}" (${columns})`).run();
  const applied = (await db.prepare(`select name from "${table}"`).raw()).flat();
  for (const { name, statements } of migrations.filter(({ name }) => !applied.includes(name))) {
    const record = db.prepare(`insert into "${table}" (name) values (?)`).bind(name);
    await db.batch([...statements.map((sql) => db.prepare(sql)), record]).catch((error) => {
      throw new Error(`The migration ${name} failed: ${error.message}`);
    });
  }
}

/** Migrates and seeds, and answers with the accounts. It runs in workerd, as the app's code is written to. */
export default {
  async fetch(request: Request, env: Record<string, D1Database> & { DB: D1Database }): Promise<Response> {
    try {
      for (const set of await request.json<MigrationSet[]>()) await migrate(Reflect.get(env, set.binding), set);
      await seed(env.DB);
      const accounts = await drizzle(env.DB)
        .select({ email: members.email })
        .from(members)
        .orderBy(sql`rowid`)
        .limit(ACCOUNTS_SHOWN);
      return Response.json(accounts.map(({ email }) => email));
    } catch (error) {
      return new Response(String(error), { status: 500 });
    }
  },
};
