import * as z from "zod";
import type { ObjectSchema } from "../tool/json-schema.ts";
import type { JsonObject } from "../tool/outcome.ts";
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

/** Some servers read `Path` as `path`, which would get a value past a rule on `path`. */
function lookAlike(args: JsonObject, declared: readonly string[]): string | undefined {
  const fold = (name: string): string => name.toUpperCase().toLowerCase().replace(/[_-]/g, "");
  const folded = new Map(declared.map((name) => [fold(name), name]));
  const stray = Object.keys(args).find((key) => !declared.includes(key) && folded.has(fold(key)));
  return stray && `${quote(stray, 64)} must be written ${quote(folded.get(fold(stray)) ?? "", 64)}`;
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
    const wrong = check(args) ?? lookAlike(args, declared);
    if (wrong) context.addIssue({ code: "custom", message: reveal(wrong.slice(0, MAX_MESSAGE)).replace(/\.$/, "") });
  });
  return { input, inputSchema, keyed: writes && declared.includes("idempotencyKey") };
}
