import type { Awaitable } from "../tool/backend.ts";
import type { Env } from "../tool/env.ts";
import { logFault } from "../tool/fault.ts";
import type { Effect } from "../tool/risk.ts";
import { within } from "../tool/within.ts";
import type { Attributes } from "./attributes.ts";
import { type Ruling, ruling } from "./verdict.ts";

/**
 * Asks an outside engine, such as OPA, to tighten a decision. It answers like a rule: `{ effect, message?, … }`, with
 * `ALLOW` for no objection. An error, any other answer or no answer in time denies.
 */
export type Decide = (
  question: Attributes & { effect: Effect },
  context: { signal: AbortSignal; env: Env },
) => Awaitable<unknown>;

export const OUTSIDE = "DECIDE";

const NO_ANSWER: Ruling = { effect: "DENY", message: "The policy service gave no usable answer. Try again later." };

export async function askOutside(
  decide: Decide,
  question: Parameters<Decide>[0],
  env: Env,
  timeoutMs: number,
): Promise<Ruling> {
  const abort = new AbortController();
  try {
    const answer = await within(timeoutMs, decide(structuredClone(question), { signal: abort.signal, env }), () => {
      abort.abort();
      throw abort.signal.reason;
    });
    return ruling.parse(answer);
  } catch (error) {
    logFault("the policy's decide function", error);
    return NO_ANSWER;
  }
}
