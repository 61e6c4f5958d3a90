import type { CheckResult } from "../results.ts";

/** Each check's result, by the tool's name. */
export type Findings = Record<string, CheckResult[]>;

export function failuresIn(findings: Findings): number {
  return Object.values(findings)
    .flat()
    .filter(({ status, accepted }) => status === "failed" && !accepted).length;
}

export function tally(checks: readonly CheckResult[]): string {
  const counts = (["verified", "failed", "not verified"] as const).map(
    (status) => [checks.filter((check) => check.status === status).length, status] as const,
  );
  return counts
    .flatMap(([count, status]) => (count > 0 || status === "verified" ? `${count} ${status}` : []))
    .join(", ");
}

function linesOf(tool: string, checks: readonly CheckResult[]): string[] {
  const failed = checks.filter(({ status }) => status === "failed");
  const open = checks.filter(({ status }) => status === "not verified");
  return [
    `${tool}: ${tally(checks)}`,
    ...failed.flatMap(({ id, claim, detail, accepted }) => [
      `  FAILED ${id}: ${claim}`,
      `    ${detail}`,
      ...(accepted ? [`    Accepted: ${accepted}`] : []),
    ]),
    ...[...Map.groupBy(open, ({ detail }) => detail)].map(
      ([why, same]) => `  not verified (${same.map(({ id }) => id).join(", ")}): ${why}`,
    ),
  ];
}

export function summaryOf(findings: Findings): string {
  const lines = Object.entries(findings).flatMap(([tool, checks]) => linesOf(tool, checks));
  return [`goppi's checks: ${tally(Object.values(findings).flat())}.`, ...lines].join("\n");
}
