import type { JsonObject } from "./outcome.ts";

/** An address keeps its first letter and its domain, which is enough to tell insiders from outsiders. */
export function maskAddress(text: string): string {
  const address = /^([^@\s])[^@\s]*(@[^@\s]+)$/u.exec(text);
  return address ? `${address[1]}***${address[2]}` : maskWhole();
}

export function maskWhole(): string {
  return "***";
}

function maskAt(value: unknown, path: readonly string[], hide: (text: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => maskAt(item, path, hide));
  const [field, ...rest] = path;
  if (field === undefined) return typeof value === "string" ? hide(value) : value;
  if (typeof value !== "object" || value === null || !Object.hasOwn(value, field)) return value;
  return { ...value, [field]: maskAt(Reflect.get(value, field), rest, hide) };
}

/** A copy of the object with the strings at the dotted paths hidden. */
export function mask(object: JsonObject, paths: readonly string[], hide: (text: string) => string): JsonObject {
  // Masking changes strings only, so an object stays an object.
  return paths.reduce((masked, path) => maskAt(masked, path.split("."), hide) as JsonObject, object);
}
