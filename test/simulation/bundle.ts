import { globSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { build } from "esbuild";

const ROOT = join(import.meta.dirname, "../..");

/**
 * goppi and the simulation as one script, and goppi's migrations. Each patch is `[file, text, replacement]`, and
 * changes only what is returned here. A text that does not occur exactly once is an error.
 */
export async function bundle(patches = []) {
  const unapplied = new Set(patches);
  const read = (path) => {
    let source = readFileSync(path, "utf8");
    for (const patch of patches) {
      const [file, text, replacement] = patch;
      if (!relative(ROOT, path).replaceAll("\\", "/").startsWith(file) || source.split(text).length !== 2) continue;
      source = source.replace(text, () => replacement);
      unapplied.delete(patch);
    }
    return source;
  };
  const patching = (builder) =>
    builder.onLoad({ filter: /\.ts$/ }, ({ path }) => ({ contents: read(path), loader: "ts" }));
  const { outputFiles } = await build({
    entryPoints: [join(import.meta.dirname, "thread.ts")],
    alias: { "cloudflare:workers": join(import.meta.dirname, "platform/cloudflare-workers.ts") },
    plugins: [{ name: "patches", setup: patching }],
    bundle: true,
    platform: "node",
    format: "cjs",
    write: false,
  });
  const migrations = globSync(join(ROOT, "migrations/goppi/*.sql")).sort().map(read).join("\n");
  for (const [file, text] of unapplied)
    throw new Error(`A patch no longer applies. ${file} should hold, once: ${text}`);
  return { script: outputFiles[0].text, migrations };
}
