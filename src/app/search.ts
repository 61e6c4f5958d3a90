import { and, eq, type SQL, sql } from "drizzle-orm";
import * as z from "zod";
import type { User } from "../index.ts";
import { visibleTo } from "./access.ts";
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
function matching(text: string): SQL {
  const words = JSON.stringify([...new Set(fold(text).split(/\s+/).filter(Boolean))]);
  return sql`not exists (select 1 from json_each(${words}) where instr(${meetings.searchText}, value) = 0)`;
}

export const query = z
  .string()
  .trim()
  .max(200)
  .describe("Words that must all occur in the title or notes. CONFIDENTIAL and RESTRICTED notes are not searched.");

/** The meetings that the user can see and that fit the filter. Archived ones are left out unless asked for. */
export function selected(
  user: User,
  filter: { groupId?: string; query?: string; archived?: boolean },
): SQL | undefined {
  return and(
    visibleTo(user),
    eq(meetings.archived, filter.archived ?? false),
    filter.groupId === undefined ? undefined : eq(meetings.groupId, filter.groupId),
    filter.query ? matching(filter.query) : undefined,
  );
}
