import { and, eq, type SQL } from "drizzle-orm";
import * as z from "zod";
import type { User } from "../index.ts";
import { visibleTo } from "./access.ts";
import { meetings } from "./schema.ts";
import { matching } from "./search.ts";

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
