import { globSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";
import { InputError, readFlags, runCommand } from "./lib/command.ts";
import { violationsIn } from "./lib/layers.ts";
import { ROOT } from "./lib/project.ts";

const USAGE = `Usage: npm run check:imports -- [--src DIR]

Checks that imports point one way through the layers in scripts/lib/layers.ts.`;

await runCommand(async () => {
  const { src } = readFlags(USAGE, { src: { type: "string", default: join(ROOT, "src") } });
  const files = globSync("**/*.{ts,tsx,mts,js,jsx,mjs}", { cwd: src }).sort();
  if (files.length === 0) throw new InputError(`There is no source code in ${src}.`);
  const violations = files.flatMap((file) =>
    violationsIn(file.replaceAll(sep, "/"), readFileSync(join(src, file), "utf8")),
  );
  if (violations.length > 0) throw new InputError(violations.join("\n"));
  console.log(`Imports point one way in all ${files.length} files.`);
});
