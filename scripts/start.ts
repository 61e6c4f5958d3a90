import { join, resolve } from "node:path";
import { readFlags, runCommand, UserError } from "./lib/command.ts";
import { DEFAULT_PORT, localOrigin, ROOT } from "./lib/project.ts";
import type { Server } from "./lib/server/serve.ts";

const USAGE = `Usage: npm start -- [--port N] [--persist-to DIR] [--var NAME:VALUE]...

Serves the reference app on this machine only.

  --port N           the port (default ${DEFAULT_PORT}; 0 takes any free one)
  --persist-to DIR   where the data is kept (default .wrangler/state)
  --var NAME:VALUE   overrides a variable of wrangler.toml, as in --var GOPPI_READ_ONLY:1`;

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new UserError(`--port must be a whole number from 0 to 65535, not "${text}".`);
}

function parseDirectory(text: string | undefined): string {
  if (text === undefined) return join(ROOT, ".wrangler/state");
  if (text === "") throw new UserError("--persist-to needs a directory.");
  // npm runs scripts in the package's root, and keeps the user's own directory in INIT_CWD.
  return resolve(process.env.INIT_CWD ?? ".", text);
}

function parseVariable(text: string): [name: string, value: string] {
  const [, name, value = ""] = /^([A-Za-z_]\w*):(.*)$/s.exec(text) ?? [];
  if (name) return [name, value];
  // The text is not quoted, since it may hold a secret.
  throw new UserError("--var must be NAME:VALUE, as in --var GOPPI_READ_ONLY:1.");
}

function welcome({ origin, accounts }: Server, persistTo: string): string {
  const demoFlags = origin === localOrigin(DEFAULT_PORT) ? "" : ` -- --url ${origin}`;
  return `
goppi is ready at ${origin}

  Accounts   ${accounts.join(", ")} (no password)
  Data       ${persistTo}

Connect an agent:
  claude mcp add --transport http goppi ${origin}/mcp

Or watch one at work, from another terminal:
  npm run demo${demoFlags}

Ctrl-C stops the server.`;
}

await runCommand(async () => {
  const flags = readFlags(USAGE, {
    port: { type: "string", default: String(DEFAULT_PORT) },
    "persist-to": { type: "string" },
    var: { type: "string", multiple: true, default: [] },
  });
  const port = parsePort(flags.port);
  const persistTo = parseDirectory(flags["persist-to"]);
  const vars = Object.fromEntries(flags.var.map(parseVariable));
  // wrangler takes most of a second to load, which --help and a mistyped flag need not wait for.
  const { serve } = await import("./lib/server/serve.ts");
  console.log(welcome(await serve({ port, persistTo, vars }), persistTo));
});
