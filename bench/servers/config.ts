import { fileURLToPath } from "node:url";
import { unstable_getMiniflareWorkerOptions, unstable_readConfig } from "wrangler";

export function projectPath(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

const path = projectPath("wrangler.toml");

export const wranglerConfig = unstable_readConfig({ config: path });

// The rules are for modules beside a bundle, and the cron would fire in the middle of a round.
const {
  modulesRules: _rules,
  cronTriggers: _crons,
  ...options
} = unstable_getMiniflareWorkerOptions(path).workerOptions;

/** The reference app's bindings and compatibility settings, as Miniflare takes them. */
export const appOptions = options;

export type WorkerOptions = Partial<typeof appOptions>;

/** A round's time includes the wait for its last, partly filled batch. Smaller batches only add to the CPU per call. */
export const BATCH_TIMEOUT_SECONDS = 0.1;
