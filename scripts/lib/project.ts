import { resolve } from "node:path";

export const ROOT = resolve(import.meta.dirname, "../..");

/** The reference app, as `serve` and `goppi dev` take it. */
export const REFERENCE_APP = { config: resolve(ROOT, "wrangler.toml"), seed: resolve(ROOT, "scripts/seed.ts") };
