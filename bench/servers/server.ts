import { setTimeout as sleep } from "node:timers/promises";
import type { Runtime } from "./runtime.ts";
import type { Agent } from "./tokens.ts";

/** A server that is ready for load. */
export interface Server extends Runtime {
  name: string;
  agents: readonly Agent[];
  log?: Log;
}

/** The table that a server's queue consumer fills. */
export interface Log {
  /** Waits for this many more events, and throws unless the log has then grown by exactly that. */
  drain(events: number): Promise<void>;
}

export const TENANTS = 32;

const POLL_MS = 60;
const PATIENCE_MS = 20_000;

export async function watchLog(db: D1Database, table: string): Promise<Log> {
  // Nothing is deleted, and counting would scan the table on the server's time.
  const statement = db.prepare(`select max(rowid) as events from ${table}`);
  const count = async (): Promise<number> => Number(await statement.first("events"));
  // A running total also catches a surplus event that arrives after its own round.
  let expected = await count();
  return {
    async drain(events) {
      expected += events;
      const deadline = performance.now() + PATIENCE_MS;
      let logged = await count();
      for (; logged < expected && performance.now() < deadline; logged = await count()) await sleep(POLL_MS);
      if (logged !== expected) throw new Error(`${table} holds ${logged} events, and should hold ${expected}.`);
    },
  };
}
