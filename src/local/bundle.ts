import { builtinModules } from "node:module";
import { join } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { InputError, messageOf } from "./errors.ts";

export interface WorkerSource {
  modulesRoot: string;
  modules: { type: "ESModule"; path: string; contents: string }[];
}

// These name their neighbours without an extension, which is .ts in the checkout and .js in the package.

export function appEntry(main: string): string {
  return `
    import { draining } from "./drain";
    import worker from ${JSON.stringify(main)};
    export * from ${JSON.stringify(main)};
    export default draining(worker);`;
}

export function setupEntry(seed: string | undefined): string {
  return `
    import { setupWorker } from "./setup-worker";
    ${seed ? `import seed from ${JSON.stringify(seed)};` : "const seed = undefined;"}
    export default setupWorker(seed);`;
}

/** Bundles a Worker in memory, so that servers started from one folder share no file. */
export async function bundle(
  root: string,
  entry: string,
  options: Pick<BuildOptions, "define" | "alias" | "plugins"> = {},
): Promise<WorkerSource> {
  const { outputFiles } = await build({
    absWorkingDir: root,
    stdin: { contents: entry, resolveDir: import.meta.dirname },
    outfile: join(root, "worker.js"),
    write: false,
    bundle: true,
    format: "esm",
    target: "es2024",
    // The conditions with which wrangler resolves packages for a deployment.
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*", "node:*", ...builtinModules],
    // CommonJS packages, such as database drivers, require Node's modules.
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire("/worker.js");' },
    ...options,
    logLevel: "silent",
  }).catch((error) => {
    throw new InputError(messageOf(error));
  });
  const modules = outputFiles.map(({ path, text }) => ({ type: "ESModule" as const, path, contents: text }));
  return { modulesRoot: root, modules };
}
