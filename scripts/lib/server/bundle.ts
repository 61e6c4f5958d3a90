import { join } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { messageOf, UserError } from "../command.ts";
import { ROOT } from "../project.ts";

export interface WorkerSource {
  modulesRoot: string;
  modules: { type: "ESModule"; path: string; contents: string }[];
}

function wrapped(entry: string): string {
  return `
    import { draining } from "./drain.ts";
    import worker from ${JSON.stringify(entry)};
    export * from ${JSON.stringify(entry)};
    export default draining(worker);`;
}

/** Bundles a Worker in memory, so that servers started from one checkout share no file. */
export async function bundle(
  entry: string,
  { define, alias }: Pick<BuildOptions, "define" | "alias"> = {},
): Promise<WorkerSource> {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    stdin: { contents: wrapped(entry), resolveDir: import.meta.dirname },
    outfile: join(ROOT, "worker.js"),
    write: false,
    bundle: true,
    format: "esm",
    target: "es2024",
    // The conditions with which wrangler resolves packages for a deployment.
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*", "node:*"],
    define,
    alias,
    logLevel: "silent",
  }).catch((error) => {
    throw new UserError(messageOf(error));
  });
  const modules = outputFiles.map(({ path, text }) => ({ type: "ESModule" as const, path, contents: text }));
  return { modulesRoot: ROOT, modules };
}
