import { type ParseArgsOptionsConfig, parseArgs } from "node:util";

/** A failure that the user can put right. It is shown without a stack. */
export class UserError extends Error {}

const HELP = { help: { type: "boolean", short: "h" } } as const;
const PARENT_CHECK_MS = 250;

type Flags<Options extends ParseArgsOptionsConfig> = ReturnType<typeof parseArgs<{ options: Options }>>["values"];

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Parses the command line. `--help` prints the usage and exits. */
export function readFlags<const Options extends ParseArgsOptionsConfig>(
  usage: string,
  options: Options,
): Flags<Options> {
  try {
    const { values } = parseArgs({ options: { ...options, ...HELP } });
    if (!("help" in values)) return values as Flags<Options>; // Without `help`, only the caller's options are left.
  } catch (error) {
    throw new UserError(`${messageOf(error)}\n\n${usage}`);
  }
  console.log(usage);
  process.exit(0);
}

/** npm hands a signal to the shell that it started, and some shells die without passing it on. */
function exitWithParent(): void {
  const parent = process.ppid;
  setInterval(() => process.ppid === parent || process.exit(1), PARENT_CHECK_MS).unref();
}

/** Runs a script's body. Miniflare stops workerd whenever the process exits, on a signal too. */
export async function runCommand(main: () => Promise<void>): Promise<void> {
  if (process.env.npm_lifecycle_event) exitWithParent();
  try {
    await main();
  } catch (error) {
    console.error(error instanceof UserError ? error.message : error);
    process.exit(1);
  }
}
