export interface Sample {
  extension: "ts" | "tsx";
  /** Each line is where it is on the page, so that an error's line is the page's. */
  code: string;
}

const BLOCK = /(?:<!--\s*given:((?:(?!-->).)*)-->(\s*))?^[ \t]*```(tsx?|typescript)\b[^\n]*(\n.*?)^[ \t]*```/gms;

/** A Markdown page's TypeScript blocks, each with the `given` comment before it. */
export function samplesIn(page: string): Sample[] {
  return [...page.matchAll(BLOCK)].map(({ 1: given = "", 2: gap = "", 3: language, 4: code, index }) => ({
    extension: language === "tsx" ? "tsx" : "ts",
    code: page.slice(0, index).replace(/[^\n]/g, "") + given + gap + code,
  }));
}
