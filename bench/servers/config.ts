import { join } from "node:path";
import type { V4WorkerOptionsShape } from "miniflare";
import { unstable_getMiniflareWorkerOptions, unstable_readConfig } from "wrangler";

export function projectPath(path: string): string {
  return join(import.meta.dirname, "../..", path);
}

const path = projectPath("wrangler.toml");

export const wranglerConfig = unstable_readConfig({ config: path });

// The rules are for modules beside a bundle, and the cron would fire in the middle of a round.
const {
  modulesRules: _rules,
  cronTriggers: _crons,
  ...options
} = unstable_getMiniflareWorkerOptions(path).workerOptions;

/** The reference app's bindings and compatibility settings, as Miniflare takes them. wrangler's type loses them. */
export const appOptions = options as WorkerOptions;

export type WorkerOptions = V4WorkerOptionsShape;

/** Each round waits for its last, partly filled batch. Smaller batches only add to the CPU per call. */
export const BATCH_TIMEOUT_SECONDS = 0.1;
