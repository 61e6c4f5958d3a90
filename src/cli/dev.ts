import { join } from "node:path";
import { readConfig, rootOf } from "../local/config.ts";
import { exitWithNpm } from "../local/parent.ts";
import { serve } from "../local/serve.ts";
import { requireSound } from "./doctor/config.ts";
import type { DevFlags } from "./project-commands.ts";
import type { Report } from "./report.ts";

/** Resolves once the server answers. The server keeps the process alive. */
export async function dev({ var: vars = [], note, json, ...flags }: DevFlags): Promise<Report> {
  exitWithNpm();
  const config = readConfig(flags);
  requireSound(config);
  const persistTo = flags.persistTo ?? join(rootOf(config), ".wrangler/state");
  const { origin, accounts } = await serve({
    ...flags,
    persistTo,
    vars: Object.fromEntries(vars),
    // Standard output is for the one line of JSON.
    log: json ? ({ message }) => console.error(message) : undefined,
  });
  const lines = [
    `\ngoppi is ready at ${origin}\n`,
    ...(accounts.length > 0 ? [`  Accounts   ${accounts.join(", ")} (no password)`] : []),
    `  Console    ${origin}/console`,
    `  Data       ${persistTo}\n`,
    "Connect an agent:",
    `  claude mcp add --transport http ${config.name} ${origin}/mcp\n`,
    ...(note ? [`${note.replaceAll("{origin}", origin)}\n`] : []),
    "Ctrl-C stops the server.",
  ];
  return { ok: true, lines, data: { origin, mcp: `${origin}/mcp`, accounts, persistTo } };
}
