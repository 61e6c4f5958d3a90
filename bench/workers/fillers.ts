import * as z from "zod";

/** How many tools each server lists. */
export const TOOL_COUNT = 25;

export function fillerNames(count: number): string[] {
  return Array.from({ length: Math.max(0, count) }, (_, index) => `filler_${index + 1}`);
}

/** Smaller than the app's own tools, so that padding does not burden a peer that pays for each tool on each call. */
export function fillerShape() {
  return {
    description: "Count the records that match a query.",
    input: z.strictObject({ query: z.string().max(200), limit: z.int().min(1).max(200).optional() }),
    output: z.object({ count: z.int() }),
  };
}
