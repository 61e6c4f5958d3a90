#!/usr/bin/env node
// Node 20 can't run TypeScript, and later versions refuse to inside node_modules.
const loader = await import("tsx/esm/api").catch(() => {
  console.error("goppi's dependencies are not installed. Run npm ci.");
  process.exit(2);
});
loader.register({ tsconfig: false });
const { main } = await import("../src/cli/main.ts");
process.exitCode = await main(process.argv.slice(2));
