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
