import { posix } from "node:path";
import { importsOf } from "./imports.ts";

const PUBLIC_API = "index.ts";

/** The parts of `src`. Each may import from itself and from later layers, but not from its own layer. */
const LAYERS = [
  ["app"],
  ["cli"],
  ["testing"],
  ["local"],
  [PUBLIC_API],
  ["worker"],
  ["mcp", "web", "jobs", "gateway"],
  ["auth", "guard"],
  ["notify", "evidence"],
  ["approval", "operation", "usage", "policy", "tenant", "d1", "rest", "postgres"],
  ["audit"],
  ["tool"],
];

function partOf(path: string): string {
  return path.replace(/\/.*/, "");
}

function layerOf(part: string): number {
  return LAYERS.findIndex((parts) => parts.includes(part));
}

function unknown(part: string): string {
  return `${part} is in no layer; add it in scripts/lib/layers.ts`;
}

function objection(path: string, specifier: string | undefined): string | undefined {
  // The command loads users' modules too.
  if (specifier === undefined)
    return partOf(path) === "cli" ? undefined : "an import must name its module in a plain string";
  const [ownPackage, entry = PUBLIC_API] = /^goppi(?:\/(.+))?$/.exec(specifier) ?? [];
  if (!ownPackage && !specifier.startsWith(".")) return undefined;
  const from = partOf(path);
  const to = ownPackage ? entry : partOf(posix.join(posix.dirname(path), specifier));
  if (to === from) return undefined;
  if (to === "..") return `${specifier} is outside src`;
  if (layerOf(to) < 0) return unknown(to);
  if (from === "app" && to !== PUBLIC_API) return `app may import only ${PUBLIC_API}, not ${to}`;
  return layerOf(to) > layerOf(from) ? undefined : `${from} may not import ${to}`;
}

/** What is wrong with one file's imports. `path` is relative to `src`, with forward slashes. */
export function violationsIn(path: string, code: string): string[] {
  if (layerOf(partOf(path)) < 0) return [`${path}: ${unknown(partOf(path))}`];
  return importsOf(path, code).flatMap(({ specifier, line }) => {
    const problem = objection(path, specifier);
    return problem ? [`${path}:${line}: ${problem}`] : [];
  });
}
