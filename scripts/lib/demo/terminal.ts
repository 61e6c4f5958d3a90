import { styleText } from "node:util";

export function heading(text: string): void {
  console.log(`\n${styleText("bold", text)}`);
}

export function say(text: string): void {
  console.log(`   ${text}`);
}

export function called(tool: string, text: string): void {
  say(`${styleText("dim", `${tool} →`)} ${text}`);
}

/** A link gets a line of its own, so that a terminal can make it clickable. */
export function link(instruction: string, url: URL | string): void {
  say(instruction);
  console.log(`\n   ${styleText("cyan", String(url))}\n`);
}
