import { fingerprint } from "../approval/fingerprint.ts";
import type { GrantRequest } from "../approval/grant.ts";
import type { Preview } from "../tool/define-tool.ts";
import { LIMITS } from "../tool/limits.ts";
import { mask, maskWhole } from "../tool/mask.ts";
import { Halt } from "../tool/outcome.ts";
import type { Request } from "./call.ts";
import type { Decision } from "./decision.ts";
import { TOO_BIG_TO_APPROVE } from "./failures.ts";
import type { Subject } from "./load.ts";

/** The part of an approval request that is computed afresh from real data on each call. */
export type Proposal = Pick<
  GrantRequest,
  "fingerprint" | "policyVersion" | "demand" | "preview" | "shownArguments" | "warnings"
>;

/** For a tool that has no preview of its own, when policy raises it. */
function defaultPreview({ tool }: Request, { records }: Subject): Preview {
  const action = tool.title ?? tool.name;
  const [first] = records;
  const about = records.length > 1 ? `: ${records.length} records` : first ? `: “${first.name}”` : "";
  const effect = tool.risk === "READ" ? "The agent, and its AI provider, will see the content." : tool.description;
  return { title: action + about, reversible: false, facts: [{ label: "What it does", value: effect }] };
}

export async function propose(request: Request, subject: Subject, decision: Decision): Promise<Proposal> {
  const { tool, input, call } = request;
  const { policyVersion } = decision;
  const preview = (await tool.preview?.(subject.context)) ?? defaultPreview(request, subject);
  const { targets } = subject;
  const proposal: Proposal = {
    fingerprint: fingerprint({ tool: tool.name, input, user: call.caller.user, targets, preview, policyVersion }),
    policyVersion,
    demand: { risk: decision.risk, stepUp: decision.effect === "REQUIRE_STEP_UP" },
    preview,
    shownArguments: JSON.stringify(mask(input, tool.secrets ?? [], maskWhole), null, 2),
    warnings: [],
  };
  if (Buffer.byteLength(JSON.stringify(proposal)) > LIMITS.approvalRequestBytes) throw new Halt(TOO_BIG_TO_APPROVE);
  return proposal;
}
