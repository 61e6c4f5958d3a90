import * as z from "zod";
import { SetupError } from "../tool/outcome.ts";
import { isLoopback } from "./same-origin.ts";

export function callback<Signature>(): z.ZodCustom<Signature, Signature> {
  return z.custom<Signature>((value) => typeof value === "function", "expected a function");
}

export const secureUrl = z.string().refine((text) => {
  const url = URL.parse(text);
  return url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(url));
}, "expected an https URL, or an http one on a loopback host");

/** Parses what the app gave to goppi. `what` names it in the error. */
export function checked<Schema extends z.ZodType>(what: string, schema: Schema, given: unknown): z.output<Schema> {
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  throw new SetupError(`Something is wrong in ${what}:\n${z.prettifyError(result.error)}`);
}

/** What an app's mapping must say of a person. An id that is undefined must never become a user. */
export const principal = z.object({ userId: z.string().min(1), tenantId: z.string().min(1) });
export const account = principal.extend({ name: z.string().min(1) });
