export type Check = "bindings" | "queues" | "migrations" | "secrets" | "allowlist" | "worker" | "discovery" | "sign-in";

/** Something wrong, and what to do about it. */
export interface Finding {
  check: Check;
  problem: string;
  fix: string;
}

export function describe({ problem, fix }: Finding): string {
  return `${problem}\n${fix.replace(/^(?=.)/gm, "  ")}`;
}
