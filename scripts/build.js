// npm's `prepare`. It may run before anything is installed, and on Node 20: plain JavaScript and built-in modules only.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";

// npm sets this when it packs the checkout, or installs it into another project. The checkout itself runs from source.
const { npm_package_resolved: packing, ...env } = process.env;

function run(script, ...args) {
  // Standard output belongs to npm pack, which prints the tarball's name there.
  execFileSync(process.execPath, [script, ...args], { env, stdio: ["ignore", process.stderr, process.stderr] });
}

if (packing) {
  run("scripts/install.js");
  rmSync("dist", { recursive: true, force: true });
  run("node_modules/typescript/bin/tsc", "--project", "tsconfig.build.json");
}
