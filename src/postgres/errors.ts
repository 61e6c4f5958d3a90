import { Fault } from "../tool/fault.ts";
import { Refusal } from "../tool/outcome.ts";

/** SQLSTATE classes whose messages name roles, tables and columns, and never a value. */
const QUOTABLE = /^(0A|25|28|3D|3F|40|42|53|55|57)/;

function stateOf(error: unknown): string | undefined {
  const { code, severity }: { code?: unknown; severity?: unknown } = Object(error);
  return typeof code === "string" && severity !== undefined ? code : undefined;
}

/** The error in a form that the log will quote. */
export function faultOf(error: unknown, binding: string): Fault {
  const state = stateOf(error);
  if (!state) return new Fault(`The database behind ${binding} did not answer.`, { cause: error });
  const words = QUOTABLE.test(state) ? `: ${Object(error).message}` : "";
  return new Fault(`The database behind ${binding} answered SQLSTATE ${state}${words}.`);
}

/** For errors that the caller's input causes. PostgreSQL rolls the whole transaction back after any error. */
export function refusalOf(error: unknown): Refusal | undefined {
  const state = stateOf(error);
  if (state?.startsWith("22")) {
    return new Refusal("INVALID_INPUT", "A value is malformed, too long or out of range for its field. Nothing ran.");
  }
  if (!state?.startsWith("23")) return undefined;
  const why = state === "23505" ? "One like it already exists" : "The data as it stands does not allow this change";
  return new Refusal("CONFLICT", `${why}. Nothing ran. Read it again.`);
}
