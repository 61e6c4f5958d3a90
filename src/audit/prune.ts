const MAX_PAGES = 200;

/** Deletes rows whose `at` is earlier. Rows arrive in time order, so the oldest are found without an index. */
export async function pruneBefore(db: D1Database, table: "goppi_attempts" | "goppi_names", at: number): Promise<void> {
  const page = `delete from ${table} where rowid in (select rowid from ${table} order by rowid limit 5000) and at < ?`;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const { meta } = await db.prepare(page).bind(at).run();
    if (meta.changes === 0) return;
  }
}
