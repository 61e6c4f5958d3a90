import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { DEFAULT_PORT } from "../local/address.ts";
import type { Location } from "../local/config.ts";
import { InputError, type Report } from "./report.ts";

type Variable = [name: string, value: string];

export interface DevFlags extends Location {
  port: number;
  persistTo?: string;
  var?: Variable[];
  seed?: string;
  note?: string;
  json?: boolean;
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InputError(`--port must be a whole number from 0 to 65535, not "${text}".`);
}

function parseDirectory(text: string): string {
  if (text === "") throw new InputError("--persist-to needs a directory.");
  // npm runs scripts in the package's root, and keeps the user's own directory in INIT_CWD.
  return resolve(process.env.INIT_CWD ?? ".", text);
}

function parseVariable(text: string, earlier: Variable[] = []): Variable[] {
  const [, name, value = ""] = /^([A-Za-z_]\w*):(.*)$/s.exec(text) ?? [];
  if (name) return [...earlier, [name, value]];
  // The text is not quoted, since it may hold a secret.
  throw new InputError("--var must be NAME:VALUE, as in --var GOPPI_READ_ONLY:1.");
}

/** Loads a command that needs wrangler. That takes most of a second, which the other commands need not wait for. */
export async function withWrangler<Module>(load: () => Promise<Module>): Promise<Module> {
  if (Number.parseInt(process.versions.node, 10) < 22) {
    throw new InputError(
      `This command needs Node 22 or later, and this is ${process.version}. In a project from goppi init, npx goppi and npm's scripts run on the project's own Node.`,
    );
  }
  return load().catch((error) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new InputError(`${error.message}\nIn your project, run: npm install --save-dev wrangler miniflare esbuild`);
  });
}

function inProject(command: Command): Command {
  return command
    .option("-c, --config <file>", "the wrangler file (default: the nearest one)")
    .option("-e, --env <name>", "an environment of that file");
}

/** The commands that make, run, check and deploy a project. */
export function registerProjectCommands(program: Command, done: (report: Report) => void): void {
  inProject(program.command("dev"))
    .description("Migrate and serve the project on this machine only, with the sign-in that needs no password.")
    .option("--port <n>", "the port; 0 takes any free one", parsePort, DEFAULT_PORT)
    .option("--persist-to <dir>", "where the data is kept (default: .wrangler/state)", parseDirectory)
    .option("--var <name:value>", "override a variable, as in --var GOPPI_READ_ONLY:1; may be repeated", parseVariable)
    .option("--seed <file>", "a module whose default export gets the D1 bindings after each start's migrations")
    .addOption(new Option("--note <text>", "a paragraph for the welcome, in which {origin} is filled in").hideHelp())
    .action(async (_, command) => {
      const { dev } = await withWrangler(() => import("./dev.ts"));
      done(await dev(command.optsWithGlobals()));
    });
}
