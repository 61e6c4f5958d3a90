import { reveal } from "../tool/text.ts";

export { InputError } from "../local/errors.ts";

export const EXIT = { ok: 0, finding: 1, unable: 2 } as const;

/** What a command found. */
export interface Report {
  ok: boolean;
  /** For a person. */
  lines: string[];
  /** For `--json`. */
  data: object;
}

export function printReport({ ok, lines, data }: Report, json: boolean): number {
  console.log(json ? JSON.stringify({ ok, ...data }) : reveal(lines.join("\n")));
  return ok ? EXIT.ok : EXIT.finding;
}

export function printError(message: string, json: boolean): number {
  if (json) console.log(JSON.stringify({ ok: false, error: message }));
  else console.error(reveal(message));
  return EXIT.unable;
}
