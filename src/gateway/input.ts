import * as z from "zod";
import type { ObjectSchema } from "../tool/json-schema.ts";
import type { JsonObject } from "../tool/outcome.ts";
import { isObject } from "../tool/outcome.ts";
import { quote, reveal } from "../tool/text.ts";
import { checkerOf, forClients } from "./pinned-schema.ts";

const MAX_MESSAGE = 500;

export interface Input {
  /** Passes valid arguments on as they are: it adds no default and drops no key. */
  input: z.ZodObject;
  inputSchema: ObjectSchema;
  /** Whether the upstream's tool takes an `idempotencyKey` itself. It is sent the operation's id. */
  keyed: boolean;
}

const fold = (name: string): string => name.toUpperCase().toLowerCase().replace(/[_-]/g, "");

/** The schemas, with every branch of their unions. */
function formsOf(schemas: readonly unknown[]): JsonObject[] {
  return schemas.filter(isObject).flatMap((one) => [one, ...formsOf([one.allOf, one.anyOf, one.oneOf].flat())]);
}

/** Some servers read `Path` as `path`, at any depth, which would get a value past a rule on `path`. */
function* lookAlikes(value: unknown, schemas: readonly unknown[]): Generator<string, undefined> {
  const forms = typeof value === "object" && value !== null ? formsOf(schemas) : [];
  if (forms.length === 0) return;
  if (Array.isArray(value)) {
    const itemSchemas = forms.flatMap(({ items, prefixItems }) => [items, prefixItems].flat());
    for (const item of value) yield* lookAlikes(item, itemSchemas);
    return;
  }
  const declared = Map.groupBy(
    forms.flatMap(({ properties }) => Object.entries(properties ?? {})),
    ([name]) => name,
  );
  const folded = new Map([...declared.keys()].map((name) => [fold(name), name]));
  const others = forms.map(({ additionalProperties }) => additionalProperties);
  for (const [key, item] of Object.entries(Object(value))) {
    const meant = declared.has(key) ? undefined : folded.get(fold(key));
    if (meant !== undefined) yield `${quote(key, 64)} must be written ${quote(meant, 64)}`;
    yield* lookAlikes(item, declared.get(key)?.map(([, schema]) => schema) ?? others);
  }
}

/** The guard takes a write's `idempotencyKey` for itself before the arguments are checked. */
function withoutKey<Schema extends JsonObject>(schema: Schema): Schema {
  const { required } = schema;
  return Array.isArray(required) ? { ...schema, required: required.filter((key) => key !== "idempotencyKey") } : schema;
}

export function inputOf(pinned: JsonObject, writes: boolean): Input {
  const schema = writes ? withoutKey(pinned) : pinned;
  const inputSchema = forClients(schema).schema;
  const declared = Object.keys(inputSchema.properties ?? {});
  const check = checkerOf(schema);
  const input = z.looseObject({}).superRefine((args, context) => {
    const wrong = check(args) ?? lookAlikes(args, [inputSchema]).next().value;
    if (wrong) context.addIssue({ code: "custom", message: reveal(wrong.slice(0, MAX_MESSAGE)).replace(/\.$/, "") });
  });
  return { input, inputSchema, keyed: writes && declared.includes("idempotencyKey") };
}
