import type { RestReader } from "./reader.ts";
import { RestResource } from "./resource.ts";
import type { Path } from "./url.ts";

/** A resource that was read, or a path under one: `[form, "replies"]`. The write is conditional on that resource. */
export type Conditional = RestResource | readonly [RestResource, ...Path];

export interface Where {
  path: Path;
  resource?: RestResource;
  /** The path is the resource's own. */
  itself: boolean;
}

export function whereOf(given: Conditional | Path): Where {
  const [first, ...rest] = Array.isArray(given) ? given : [given];
  if (first instanceof RestResource) {
    return { resource: first, path: [...first.source.path, ...rest], itself: rest.length === 0 };
  }
  // What starts with no resource is a path, or a mistake that the URL's builder names.
  return { path: given as Path, itself: false };
}

export function readAgain(reader: RestReader, { source }: RestResource): Promise<RestResource | undefined> {
  return reader.find(source.path, source.schema, source.query);
}

/** What a second copy of a request may be answered, after the first has taken effect. */
const ECHOES: Record<string, number[]> = { PUT: [409, 412], DELETE: [404, 409, 410, 412] };

/**
 * HTTP lets the runtime or a proxy send a PUT or DELETE again when a connection breaks, and workerd does. A refusal may
 * then be the answer to the second copy, so the resource itself is asked what happened.
 */
export async function meaningOf(
  method: string,
  status: number,
  { resource, itself }: Where,
  reader: RestReader,
): Promise<"refused" | "done" | "unknown"> {
  if (!ECHOES[method]?.includes(status)) return "refused";
  if (!resource || !itself) return "unknown";
  const now = await readAgain(reader, resource);
  if (method === "DELETE") return now ? "refused" : "done";
  return now?.revision === resource.revision ? "refused" : "unknown";
}
