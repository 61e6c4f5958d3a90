import { decide, type Verdict } from "../policy/decide.ts";
import { canonical, randomId, sha256 } from "../tool/digest.ts";
import type { Request } from "./call.ts";
import type { Subject } from "./load.ts";

export interface Decision extends Verdict {
  policyVersion: string;
}

export function decideOn({ call, tool, hash }: Request, subject: Subject, overAllowance = false): Decision {
  const { records, sensitivity } = subject;
  const verdict = decide({ actor: call.facts.actorType, tool, records: records.length, sensitivity, overAllowance });
  const policyVersion = sha256(canonical([hash, call.guard.config.allowance])).slice(0, 16);
  const { risk, effect, reason } = verdict;
  Object.assign(call.facts, { risk, decisionId: randomId(), decision: effect, decisionReason: reason, policyVersion });
  return { ...verdict, policyVersion };
}
