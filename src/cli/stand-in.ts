import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import * as z from "zod";
import { messageOf } from "../local/errors.ts";
import { InputError } from "./report.ts";

const started = z.object({ vars: z.record(z.string(), z.string()) });

/**
 * Starts a stand-in for the project's backend, and returns its variables. They apply all or not at all, so that a real
 * key never goes to the stand-in, nor one of its keys to a real API.
 */
export async function standInVariables(file: string, set: Record<string, unknown>): Promise<Record<string, string>> {
  try {
    const { default: start } = await import(pathToFileURL(resolve(file)).href);
    const { vars } = started.parse(await start());
    return Object.keys(vars).some((name) => set[name]) ? {} : vars;
  } catch (error) {
    const why = error instanceof z.ZodError ? "Its default export must return { vars }." : messageOf(error);
    throw new InputError(
      `The stand-in ${file} did not start. ${why}\nIf you need none, remove --stand-in from package.json.`,
    );
  }
}
