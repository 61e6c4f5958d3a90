import { LRUCache } from "lru-cache";
import { type PolicySettings, policyOf, type ToolPolicy } from "../policy/decide.ts";
import type { Decide } from "../policy/outside.ts";
import { compileRules, type RuleSet } from "../policy/rules.ts";
import { type Control, type ControlKey, DEPLOYMENT } from "../tenant/controls.ts";
import { findRules, keepRules } from "../tenant/rule-sets.ts";
import { logFault } from "../tool/fault.ts";
import { SetupError } from "../tool/outcome.ts";
import type { Entry, Registry } from "../tool/registry.ts";

export interface PolicyConfig {
  settings: PolicySettings;
  /** The operator's rules, as deployed. */
  deployed: RuleSet;
  /** The tools that rules can name: the app's, and not the built-in ones. */
  tools: Registry;
  decide?: Decide;
  decideTimeoutMs: number;
}

/** The operator's rules and the tenant's. */
export type RulesInForce = readonly [operator: RuleSet, tenant: RuleSet];

const NO_RULES = compileRules([], "tenant");

/** Finds the policy that is in force. A version never changes, so what is compiled for one can be kept. */
export class Policies {
  readonly #config: PolicyConfig;
  readonly #db: D1Database;
  readonly #sets = new LRUCache<string, RuleSet>({ max: 200 });
  readonly #byTool = new LRUCache<string, ToolPolicy>({ max: 2000 });
  #kept = false;

  constructor(config: PolicyConfig, db: D1Database) {
    this.#config = config;
    this.#db = db;
  }

  /** The control that says which rules are in force. The operator's lapses when other rules are deployed. */
  control(tenantId: string): ControlKey {
    return { kind: "rules", subject: tenantId === DEPLOYMENT ? this.#config.deployed.version : "" };
  }

  compile(tenantId: string, rules: unknown, registry?: Registry): RuleSet {
    return compileRules(rules, tenantId === DEPLOYMENT ? "rule" : "tenant", registry);
  }

  async kept(tenantId: string, version: string): Promise<RuleSet> {
    const key = `${tenantId}/${version}`;
    const cached = this.#sets.get(key);
    if (cached) return cached;
    const row = await findRules(this.#db, tenantId, version);
    if (!row) throw new SetupError(`No rules are kept as version ${JSON.stringify(version)}.`);
    const set = this.compile(tenantId, JSON.parse(row.rules));
    this.#sets.set(key, set);
    return set;
  }

  async inForce(tenantId: string, controls: readonly Control[]): Promise<RulesInForce> {
    const chosen = (owner: string): Promise<RuleSet> | undefined => {
      const { kind, subject } = this.control(owner);
      const row = controls.find(
        (control) => control.tenantId === owner && control.kind === kind && control.subject === subject,
      );
      return row && this.kept(owner, row.value);
    };
    return Promise.all([
      chosen(DEPLOYMENT) ?? this.#config.deployed,
      (tenantId !== DEPLOYMENT && chosen(tenantId)) || NO_RULES,
    ]);
  }

  forTool(sets: RulesInForce, { tool, hash }: Entry): ToolPolicy {
    const key = `${sets[0].version}/${sets[1].version}/${tool.name}`;
    const cached = this.#byTool.get(key);
    if (cached) return cached;
    const rules = sets.flatMap((set) => set.rules).filter(({ rule }) => rule.tools?.includes(tool.name) ?? true);
    const policy = policyOf(this.#config.settings, rules, hash);
    this.#byTool.set(key, policy);
    return policy;
  }

  /** Keeps the deployed rules as a version that can be rolled back to. Each isolate does so once. */
  keepDeployed(): Promise<void> | undefined {
    if (this.#kept) return undefined;
    this.#kept = true;
    const { version, json } = this.#config.deployed;
    return keepRules(this.#db, { tenantId: DEPLOYMENT, version, rules: json, createdAt: Date.now() }).catch((error) => {
      this.#kept = false;
      logFault("keeping the deployed rules", error);
    });
  }
}
