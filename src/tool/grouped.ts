import { waitUntil } from "cloudflare:workers";
import { SECOND } from "./limits.ts";
import { within } from "./within.ts";

interface Group<Item, Result> {
  items: Item[];
  /** Set by the first member whose turn comes. It has no results if the trip failed. */
  trip?: Promise<readonly Result[] | undefined>;
}

const MAX_ITEMS = 25;
/** A shared trip belongs to another request, which the runtime may end at any time. */
const PATIENCE = 5 * SECOND;

/**
 * Lets calls that reach the same point in the same turn of the event loop share one storage trip. Nothing is cached,
 * and the trip starts after each of them has asked. If it fails or is lost, each makes its own, so `run` must be safe
 * to repeat. It returns one result for each item.
 */
export function grouped<Item, Result>(
  run: (items: readonly Item[]) => Promise<readonly Result[]>,
): (item: Item) => Promise<Result | undefined> {
  let open: Group<Item, Result> | undefined;
  return async (item) => {
    if (!open || open.items.length === MAX_ITEMS) open = { items: [] };
    const group = open;
    const position = group.items.push(item) - 1;
    await scheduler.wait(0);
    if (open === group) open = undefined;
    if (group.items.length > 1) {
      if (!group.trip) {
        group.trip = run(group.items).catch(() => undefined);
        waitUntil(group.trip);
      }
      const results = await within(PATIENCE, group.trip, () => undefined);
      if (results) return results[position];
    }
    return (await run([item]))[0];
  };
}
