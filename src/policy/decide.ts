import { canonical, sha256 } from "../tool/digest.ts";
import { atLeast, RISKS, type Risk } from "../tool/risk.ts";
import type { ToolTraits } from "../tool/traits.ts";
import { type Attributes, UNDELEGATED } from "./attributes.ts";
import { LOCAL_TIME, variablesOf } from "./cel.ts";
import { defaultVerdict, type Thresholds } from "./defaults.ts";
import type { CompiledRule } from "./rules.ts";
import { allow, forActor, type Ruling, tighten, type Verdict } from "./verdict.ts";

export interface PolicySettings extends Thresholds {
  /** Calls of this effective class or a lower one run whatever policy says, and the log records what it said. */
  shadowUpTo?: Risk;
}

/** The policy as it applies to one tool. */
export interface ToolPolicy {
  settings: PolicySettings;
  rules: readonly CompiledRule[];
  /** Every attribute that those rules read. */
  reads: ReadonlySet<string>;
  /** A hash of the settings, those rules and the tool's definition. */
  version: string;
}

export interface Verdicts {
  enforced: Verdict;
  /** What would be enforced if nothing were in shadow. */
  full: Verdict;
  /** Rules whose condition threw. Each has denied. */
  failed: readonly CompiledRule[];
}

const FAILED: Ruling = {
  effect: "DENY",
  message: "A rule could not be evaluated. Tell the person that the service's operator has to look at it.",
};

export function policyOf(settings: PolicySettings, rules: readonly CompiledRule[], definitionHash: string): ToolPolicy {
  const reads = new Set(rules.flatMap(({ condition }) => [...condition.reads]));
  const enforced = rules.filter(({ rule }) => !rule.shadow).map(({ reason, rule }) => [reason, rule]);
  return { settings, rules, reads, version: sha256(canonical([definitionHash, settings, enforced])).slice(0, 16) };
}

export function inShadow({ shadowUpTo }: PolicySettings, risk: Risk): boolean {
  return shadowUpTo !== undefined && atLeast(RISKS, shadowUpTo, risk);
}

/** Adds one ruling to the verdicts. */
export function applyRuling(
  verdicts: Verdicts,
  attributes: Attributes,
  reason: string,
  by: Ruling,
  shadow: boolean,
): Verdicts {
  const ruled = forActor(attributes.subject.actor, by);
  const full = tighten(verdicts.full, reason, ruled);
  if (shadow) return { ...verdicts, full };
  return {
    ...verdicts,
    full,
    enforced: verdicts.enforced === verdicts.full ? full : tighten(verdicts.enforced, reason, ruled),
  };
}

export function applyRules(policy: ToolPolicy, attributes: Attributes, start: Verdicts, shadow: boolean): Verdicts {
  if (policy.rules.length === 0) return start;
  const variables = variablesOf(
    attributes,
    LOCAL_TIME.some((name) => policy.reads.has(name)),
  );
  let verdicts = start;
  for (const compiled of policy.rules) {
    const { rule, reason, condition } = compiled;
    let by: Ruling = rule;
    try {
      if (!condition.holds(variables)) continue;
    } catch {
      by = FAILED;
      verdicts = { ...verdicts, failed: [...verdicts.failed, compiled] };
    }
    verdicts = applyRuling(verdicts, attributes, reason, by, shadow || rule.shadow === true);
  }
  return verdicts;
}

/** The decision point: a pure function from attributes to an effect and its obligations. */
export function decide(policy: ToolPolicy, tool: ToolTraits, attributes: Attributes): Verdicts {
  const shadow = inShadow(policy.settings, attributes.action.risk);
  const full = defaultVerdict(tool, attributes, policy.settings);
  let verdicts: Verdicts = { enforced: shadow ? allow("SHADOW") : full, full, failed: [] };
  // A quota in the tool's definition is part of the tool, so shadow mode leaves it in force.
  if (tool.quota)
    verdicts = applyRuling(verdicts, attributes, `tool:${tool.name}`, { effect: "ALLOW", quota: tool.quota }, false);
  verdicts = applyRules(policy, attributes, verdicts, shadow);
  if (attributes.subject.depth === 0) return verdicts;
  // Whatever would apply to the call without its chain applies as well, so that declaring one gains nothing.
  return applyRules(policy, { ...attributes, subject: { ...attributes.subject, ...UNDELEGATED } }, verdicts, shadow);
}
