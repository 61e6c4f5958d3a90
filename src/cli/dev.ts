import { join } from "node:path";
import { localVariables, readConfig, rootOf } from "../local/config.ts";
import { exitWithNpm } from "../local/parent.ts";
import { serve } from "../local/serve.ts";
import { configFindings } from "./doctor/config.ts";
import { refuse } from "./doctor/finding.ts";
import type { DevFlags } from "./project-commands.ts";
import type { Report } from "./report.ts";
import { standInVariables } from "./stand-in.ts";

/** Resolves once the server answers. The server keeps the process alive. */
export async function dev({ var: vars = [], note, standIn, json, ...flags }: DevFlags): Promise<Report> {
  exitWithNpm();
  const config = readConfig(flags);
  refuse(configFindings(config));
  const given = Object.fromEntries(vars);
  const standing = standIn ? await standInVariables(standIn, { ...localVariables(config, flags.env), ...given }) : {};
  const persistTo = flags.persistTo ?? join(rootOf(config), ".wrangler/state");
  const { origin, accounts } = await serve({
    ...flags,
    persistTo,
    vars: { ...given, ...standing },
    // Standard output is for the one line of JSON.
    log: json ? ({ message }) => console.error(message) : undefined,
  });
  const lines = [
    `\ngoppi is ready at ${origin}\n`,
    ...(accounts.length > 0 ? [`  Accounts   ${accounts.join(", ")} (no password)`] : []),
    ...(Object.keys(standing).length > 0
      ? [`  Stand-in   ${standIn}, until you set ${Object.keys(standing).join(", ")} in .dev.vars`]
      : []),
    `  Console    ${origin}/console`,
    `  Data       ${persistTo}\n`,
    "Connect an agent:",
    `  claude mcp add --transport http ${config.name} ${origin}/mcp\n`,
    ...(note ? [`${note.replaceAll("{origin}", origin)}\n`] : []),
    "Ctrl-C stops the server.",
  ];
  return { ok: true, lines, data: { origin, mcp: `${origin}/mcp`, accounts, persistTo } };
}
