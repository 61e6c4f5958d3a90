import { join } from "node:path";
import type { Miniflare, V4WorkerOptions } from "miniflare";
import { UserError } from "../command.ts";
import { DISCOVERY_PATH, localOrigin } from "../project.ts";
import { bundle } from "./bundle.ts";
import { type LocalConfig, readConfig } from "./config.ts";
import { requireFreePort } from "./port.ts";
import { type Log, startRuntime } from "./runtime.ts";
import { openState } from "./state.ts";

export interface ServeOptions {
  /** 0 takes any free port. */
  port: number;
  persistTo: string;
  vars?: Record<string, string>;
  /** Another Worker to serve with the same bindings and data. */
  main?: string;
  /** What answers the Worker's service bindings, and its `fetch` in place of the network. */
  services?: Pick<V4WorkerOptions, "serviceBindings" | "outboundService">;
  /** Takes what the Worker prints, in place of the terminal. */
  log?: Log;
}

export interface Server {
  origin: string;
  accounts: string[];
  runtime(): Miniflare;
  /** Starts a new runtime on the same port and storage, with these variables laid over the first ones. */
  restart(vars?: Record<string, string>): Promise<void>;
  stop(): Promise<void>;
}

const MAX_BATCH_WAIT_SECONDS = 0.05;

/** Returns the accounts. It has a runtime of its own, so that the app's port opens only on a finished database. */
async function prepareDatabase({ workerOptions, migrationSets }: LocalConfig, storage: string): Promise<string[]> {
  const { compatibilityDate, compatibilityFlags, d1Databases } = workerOptions;
  const source = await bundle(join(import.meta.dirname, "setup-worker.ts"));
  const runtime = await startRuntime(storage, [{ ...source, compatibilityDate, compatibilityFlags, d1Databases }]);
  try {
    const response = await runtime.dispatchFetch("http://localhost/", {
      method: "POST",
      body: JSON.stringify(migrationSets),
    });
    const text = await response.text();
    if (!response.ok) throw new UserError(`The database in ${storage} could not be prepared. ${text}`);
    return JSON.parse(text);
  } finally {
    await runtime.dispose();
  }
}

/** Local queues live in memory, so an event that waits for its batch to fill is lost if the server stops. */
function withoutWaiting(consumers: V4WorkerOptions["queueConsumers"]): V4WorkerOptions["queueConsumers"] {
  const entries = Object.entries(consumers ?? {}).map(([queue, consumer]) => {
    const maxBatchTimeout = Math.min(consumer.maxBatchTimeout ?? Infinity, MAX_BATCH_WAIT_SECONDS);
    return [queue, { ...consumer, maxBatchTimeout }];
  });
  return Object.fromEntries(entries);
}

/** Migrates, seeds and serves the reference app on loopback. It resolves once the app has answered a request. */
export async function serve({ port, persistTo, vars, main, services, log }: ServeOptions): Promise<Server> {
  await requireFreePort(port);
  const config = readConfig();
  const { storage, secret } = openState(persistTo);
  const [source, accounts] = await Promise.all([bundle(main ?? config.main, config), prepareDatabase(config, storage)]);
  // The rules are for finding modules on disk, and the bundle is whole.
  const { modulesRules: _, ...options } = config.workerOptions;
  const app = (changed?: Record<string, string>): V4WorkerOptions => ({
    ...options,
    ...services,
    ...source,
    name: config.name,
    bindings: { GOPPI_SECRET: secret, ...options.bindings, GOPPI_LOCAL: "1", ...vars, ...changed },
    queueConsumers: withoutWaiting(options.queueConsumers),
  });
  let runtime = await startRuntime(storage, [app(), ...config.externalWorkers], port, log);
  const taken = Number((await runtime.ready).port);
  const origin = localOrigin(taken);
  const stop = (): Promise<void> => runtime.dispose();
  async function restart(changed?: Record<string, string>): Promise<void> {
    await stop();
    runtime = await startRuntime(storage, [app(changed), ...config.externalWorkers], taken, log);
  }

  // The first request also makes goppi read its allowlist, and say so if that is broken.
  const response = await fetch(origin + DISCOVERY_PATH);
  const text = await response.text();
  if (response.ok) return { origin, accounts, runtime: () => runtime, restart, stop };
  await stop();
  throw new UserError(`The Worker answers ${response.status}: ${text}`);
}
