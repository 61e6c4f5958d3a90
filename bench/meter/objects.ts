import type { DurableObject } from "cloudflare:workers";
import type { Env } from "../../src/index.ts";
import { metered } from "./bindings.ts";
import { meter } from "./meter.ts";

type ObjectClass = new (ctx: DurableObjectState, env: Env) => DurableObject<unknown>;

/** The objects that have stored something since they were last run out. */
const living = new Map<string, () => Promise<void>>();

function countRows<Target extends object>(target: Target, name: keyof Target, rows: () => number): void {
  // Each name that is passed is a method's.
  const method = (target[name] as (...args: unknown[]) => unknown).bind(target);
  Reflect.set(target, name, (...args: unknown[]) => {
    meter.reading.objectRows += rows();
    return method(...args);
  });
}

export function meteredObject(
  Base: ObjectClass,
  binding: "GOPPI_GRANTS" | "GOPPI_OPERATIONS" | "GOPPI_USAGE",
): ObjectClass {
  return class extends Base {
    constructor(ctx: DurableObjectState, env: Env) {
      const { storage } = ctx;
      const objects = env[binding];
      const id = ctx.id.toString();
      countRows(storage.kv, "put", () => {
        living.set(id, () => Reflect.get(objects.get(objects.idFromString(id)), "runOut")());
        return 1;
      });
      countRows(storage.kv, "delete", () => 1);
      countRows(storage, "setAlarm", () => 1);
      countRows(storage, "deleteAll", () => [...storage.kv.list()].length);
      super(ctx, metered(env, false));
    }

    override async alarm(): Promise<void> {
      meter.reading.objectRequests++;
      await super.alarm?.();
    }

    /** Fires each alarm with the clock at its time, until the object has deleted itself. */
    async runOut(): Promise<void> {
      const { storage } = this.ctx;
      const { now } = Date;
      for (let at = await storage.getAlarm(); at !== null; at = await storage.getAlarm()) {
        const due = at;
        await storage.deleteAlarm();
        Date.now = () => due;
        await this.alarm().finally(() => {
          Date.now = now;
        });
      }
    }
  };
}

/** Plays the days that objects have left to live, so that their alarms and their deletion are counted. */
export async function runOut(): Promise<void> {
  for (const one of [...living.values()]) await one();
  living.clear();
}
