import * as z from "zod";

/** How many tools each server lists. */
export const TOOL_COUNT = 25;

export function fillerNames(count: number): string[] {
  return Array.from({ length: Math.max(0, count) }, (_, index) => `filler_${index + 1}`);
}

/**
 * As large as the reference app's average tool, so that every server holds and lists about as much: three arguments,
 * six fields of result, and under a kilobyte when listed.
 */
export function fillerShape() {
  return {
    description: "Count the records that match a query, and say which of them is the newest.",
    input: z.strictObject({
      query: z.string().max(200).describe("Words that must all occur in the record."),
      groupId: z.string().min(1).max(100).optional(),
      limit: z.int().min(1).max(200).optional(),
    }),
    output: z.object({
      count: z.int(),
      id: z.string(),
      title: z.string(),
      state: z.enum(["OPEN", "CLOSED"]),
      createdAt: z.string(),
      archived: z.boolean(),
    }),
  };
}

export const FILLER_RESULT = { count: 0, id: "", title: "", state: "OPEN", createdAt: "", archived: false } as const;
