import type { ToolTraits } from "../tool/define-tool.ts";
import { higher, RISKS, type Risk, type Sensitivity } from "../tool/risk.ts";

/** From the loosest to the strictest. */
export const EFFECTS = [
  "ALLOW",
  "ALLOW_WITH_LIMITS",
  "REQUIRE_PREVIEW",
  "REQUIRE_CONFIRMATION",
  "REQUIRE_STEP_UP",
  "DENY",
] as const;
export type Effect = (typeof EFFECTS)[number];

export interface Attributes {
  actor: "agent" | "human";
  tool: ToolTraits;
  records: number;
  sensitivity: Sensitivity;
  overAllowance: boolean;
}

export interface Verdict {
  effect: Effect;
  /** The effective class, never lower than the tool's. */
  risk: Risk;
  reason: string;
}

const BY_CLASS: Record<Risk, Effect> = {
  READ: "ALLOW",
  WRITE: "ALLOW",
  IMPORTANT: "REQUIRE_CONFIRMATION",
  DESTRUCTIVE: "REQUIRE_STEP_UP",
};

export function decide({ actor, tool, records, sensitivity, overAllowance }: Attributes): Verdict {
  const risk = tool.external || tool.overwrites ? higher(RISKS, tool.risk, "IMPORTANT") : tool.risk;
  if (actor === "human") return { effect: "ALLOW", risk, reason: "HUMAN" };
  const demands: [applies: boolean, Effect, reason: string][] = [
    [overAllowance, "REQUIRE_PREVIEW", "OVER_ALLOWANCE"],
    [tool.risk !== "READ" && records > 1, "REQUIRE_CONFIRMATION", "MANY_TARGETS"],
    [tool.approval === "always", "REQUIRE_CONFIRMATION", "TOOL"],
    [tool.approval === "step-up", "REQUIRE_STEP_UP", "TOOL"],
    [sensitivity === "RESTRICTED", "REQUIRE_STEP_UP", "RESTRICTED"],
    [risk === "DESTRUCTIVE" && records > 1, "DENY", "ONE_TARGET_AT_A_TIME"],
  ];
  let verdict: Verdict = { effect: BY_CLASS[risk], risk, reason: risk };
  for (const [applies, effect, reason] of demands) {
    if (applies && EFFECTS.indexOf(effect) > EFFECTS.indexOf(verdict.effect)) verdict = { effect, risk, reason };
  }
  return verdict;
}
