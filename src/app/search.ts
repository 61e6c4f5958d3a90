import { type SQL, sql } from "drizzle-orm";
import { type Meeting, meetings } from "./schema.ts";

/** Going down and then up also joins ß with ss, and ς with σ. Turkish İ leaves a dot behind. */
function fold(text: string): string {
  return text.normalize("NFKC").toLowerCase().toUpperCase().replaceAll("I\u0307", "I");
}

/** Whether a word matches tells something about the text, so secret notes are not searched. */
export function searchTextOf({ title, notes, sensitivity }: Pick<Meeting, "title" | "notes" | "sensitivity">): string {
  return fold(sensitivity === "CONFIDENTIAL" || sensitivity === "RESTRICTED" ? title : `${title}\n${notes}`);
}

/** Every word must occur. It uses `instr`, because D1 limits a LIKE pattern to 50 bytes. */
export function matching(text: string): SQL {
  const words = JSON.stringify([...new Set(fold(text).split(/\s+/).filter(Boolean))]);
  return sql`not exists (select 1 from json_each(${words}) where instr(${meetings.searchText}, value) = 0)`;
}
