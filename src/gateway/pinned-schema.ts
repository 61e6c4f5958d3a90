import { isSpecType } from "@modelcontextprotocol/client";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/client/validators/cf-worker";
import type { ObjectSchema } from "../tool/json-schema.ts";
import type { JsonObject } from "../tool/outcome.ts";
import { isObject } from "../tool/outcome.ts";

/** References can make a short schema stand for a vast one. */
const MAX_INLINED_CHARACTERS = 200_000;
/** The same goes for checking a value. */
const MAX_FOLLOWED = 100_000;

const DROPPED = new Set(["$schema", "$id", "$anchor", "$defs", "definitions", "x-mcp-header"]);
const BY_NAME = new Set(["properties", "patternProperties", "dependentSchemas", "dependencies"]);
const COMBINING = ["allOf", "anyOf", "oneOf"];
const NESTED = new Set([
  ...COMBINING,
  ...["items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else"],
  ...["additionalProperties", "unevaluatedProperties", "propertyNames"],
]);

function resolve(root: JsonObject, ref: string): unknown {
  if (!ref.startsWith("#")) throw new TypeError(`it refers to ${ref}, which is outside it and so is not pinned`);
  if (ref !== "#" && !ref.startsWith("#/")) return undefined;
  const steps = decodeURIComponent(ref).split("/").slice(1);
  const found = steps.reduce<unknown>((at, step) => Object(at)[step.replaceAll("~1", "/").replaceAll("~0", "~")], root);
  if (found === undefined) throw new TypeError(`it refers to ${ref}, which it does not hold`);
  return found;
}

/** A client that can't compile one tool's schema may drop every tool. */
function compiles({ pattern, patternProperties }: JsonObject): boolean {
  try {
    return [pattern ?? "", ...Object.keys(patternProperties ?? {})].every((source) => new RegExp(String(source), "u"));
  } catch {
    return false;
  }
}

/** Some clients refuse `true` and `false` as the schema of an argument. */
function asObject(schema: unknown): unknown {
  if (typeof schema !== "boolean") return schema;
  return schema ? {} : { not: {} };
}

/** Before 2020-12, `items` could be a list. */
function withTuple({ items, additionalItems, ...rest }: JsonObject): JsonObject {
  return { ...rest, prefixItems: items, ...(additionalItems !== undefined && { items: additionalItems }) };
}

/** Lifts the fields of a root `allOf`, `anyOf` or `oneOf` into the root. */
function flattened({ allOf, anyOf, oneOf, ...root }: JsonObject): JsonObject {
  const partsOf = (list: unknown): JsonObject[] => [list].flat().filter(isObject).map(flattened);
  const [all, some] = [[root, ...partsOf(allOf)], [anyOf, oneOf].flatMap(partsOf)];
  const fields = [...all, ...some].flatMap(({ properties }) => Object.entries(properties ?? {}));
  const properties = [...Map.groupBy(fields, ([name]) => name)].map(([name, same]) => {
    const forms = [...new Map(same.map(([, form]) => [JSON.stringify(form), form])).values()];
    return [name, forms.length > 1 ? { anyOf: forms } : forms[0]];
  });
  const required = [...new Set(all.flatMap((part) => part.required ?? []))];
  return { ...root, properties: Object.fromEntries(properties), ...(required.length > 0 && { required }) };
}

/**
 * A pinned schema in the form that every client can take: no `$schema`, no `$ref`, and a plain object at the root.
 * What that form can't say, such as recursion, is left open, and the result is then not `exact`.
 */
export function forClients(root: JsonObject): { schema: ObjectSchema; exact: boolean } {
  let exact = root.type === "object";
  let inlined = 0;

  function inline(node: unknown, within: readonly unknown[]): unknown {
    if (Array.isArray(node)) return node.map((part) => inline(part, within));
    if (!isObject(node)) return node;
    const { $ref, ...own } = node;
    exact &&= compiles(own);
    const entries = Object.entries(own).flatMap(([key, value]): [string, unknown][] => {
      if (DROPPED.has(key)) return [];
      if (!BY_NAME.has(key) || !isObject(value)) return [[key, NESTED.has(key) ? inline(value, within) : value]];
      return [
        [key, Object.fromEntries(Object.entries(value).map(([name, part]) => [name, asObject(inline(part, within))]))],
      ];
    });
    const plain = Array.isArray(own.items) ? withTuple(Object.fromEntries(entries)) : Object.fromEntries(entries);
    if (typeof $ref !== "string") return plain;
    const target = resolve(root, $ref);
    if (isObject(target) && !within.includes(target) && inlined <= MAX_INLINED_CHARACTERS) {
      inlined += JSON.stringify(target).length;
      return Object.assign({}, inline(target, [...within, target]), plain);
    }
    exact = false;
    // Without a type, some clients send an object as a string.
    return { ...(isObject(target) && "type" in target && { type: target.type }), ...plain };
  }

  const plain: JsonObject = Object(inline(root, [root]));
  const combined = COMBINING.some((key) => key in plain);
  const schema = { ...(combined ? flattened(plain) : plain), type: "object" } as const;
  if (!isSpecType.Tool({ name: "tool", inputSchema: schema })) throw new TypeError("it is not the schema of an object");
  return { schema, exact: exact && !combined };
}

/** Returns what is wrong with a value, going by the whole schema as it was pinned. It never changes the value. */
export function checkerOf(schema: JsonObject): (value: unknown) => string | undefined {
  let followed = 0;
  // The validator writes into the schema that it is given, and has no bound of its own: it reads `$ref` to follow it.
  const copy = JSON.parse(JSON.stringify(schema), (_, node) => {
    const ref: unknown = node?.$ref;
    if (typeof ref !== "string") return node;
    return Object.defineProperty(node, "$ref", {
      get() {
        if (++followed > MAX_FOLLOWED) throw new RangeError(`it takes over ${MAX_FOLLOWED} references`);
        return ref;
      },
    });
  });
  // The SDK knows the later drafts by their `$schema`.
  const draft = String(schema.$schema).includes("draft-04") ? "4" : undefined;
  const validate = new CfWorkerJsonSchemaValidator({ draft }).getValidator(copy);
  return (value) => {
    followed = 0;
    try {
      return validate(value).errorMessage;
    } catch (error) {
      return `the pinned schema can't be applied to it (${String(error).split("\n")[0]})`;
    }
  };
}
