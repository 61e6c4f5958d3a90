import type * as z from "zod";
import { canonical } from "../tool/digest.ts";
import { Halt } from "../tool/outcome.ts";
import { type Entry, idempotencyKey as keySchema } from "../tool/registry.ts";
import { quote, reveal } from "../tool/text.ts";
import type { Call, Request } from "./call.ts";

const MAX_ISSUES = 5;

function invalid(why: string): Halt {
  return new Halt({ code: "INVALID_INPUT", message: `${why}. Nothing ran. Correct the arguments and call again.` });
}

function describe(issue: z.core.$ZodIssue, root: string): string {
  const field = reveal(issue.path.join(".").slice(0, 100)) || root;
  if (issue.code !== "unrecognized_keys") return `${field}: ${issue.message}`;
  return `${field}: unknown ${issue.keys
    .slice(0, MAX_ISSUES)
    .map((key) => quote(key, 64))
    .join(", ")}`;
}

function parse<Value>(schema: z.ZodType<Value>, value: unknown, root: string): Value {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw invalid(
    parsed.error.issues
      .slice(0, MAX_ISSUES)
      .map((issue) => describe(issue, root))
      .join("; "),
  );
}

function canonicalInput(input: unknown): string {
  try {
    return canonical(input);
  } catch {
    throw invalid("arguments: a string holds half of a surrogate pair, which is not valid Unicode");
  }
}

export function validate(call: Call, entry: Entry): Request {
  const { tool } = entry;
  const { idempotencyKey: key, ...rest } = call.args;
  const keyed = tool.risk !== "READ" && !call.guard.config.builtins.has(tool.name);
  const args = keyed ? rest : call.args;
  const idempotencyKey = keyed ? parse(keySchema, key, "idempotencyKey") : undefined;
  const input = parse(tool.input, args, "arguments");
  const requestHash = call.guard.hash("request", `${call.facts.tenantId}\n${tool.name}\n${canonicalInput(input)}`);
  call.facts.requestHash = requestHash;
  return { ...entry, call, args, input, requestHash, idempotencyKey };
}
