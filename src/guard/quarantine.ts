import type { Grant } from "../approval/grant.ts";
import type { AuditEvent } from "../audit/event.ts";
import { appendEvents } from "../audit/log.ts";
import { type Control, controlsOf, DEPLOYMENT } from "../tenant/controls.ts";
import type { Tool } from "../tool/define-tool.ts";
import { sha256 } from "../tool/digest.ts";
import { type Failure, Halt } from "../tool/outcome.ts";
import { ANY, type Drift } from "../tool/provider.ts";
import type { Request } from "./call.ts";
import type { Guard } from "./guard.ts";

// A quarantine is a control that names a pin. Every call reads the controls anyway, so it holds everywhere from the
// next call on. Nothing lifts it: the tool comes back only under a new pin.

export const QUARANTINED: Failure = {
  code: "POLICY_DENIED",
  reason: "QUARANTINED",
  message:
    "This tool has changed since it was reviewed, so it is quarantined. Nothing ran. Do not retry until the service's operator has reviewed it.",
};

const INSERT = `insert into goppi_controls (tenant_id, kind, subject, value) values (?, 'quarantine', ?, ?)
  on conflict do nothing`;

/** What changed, if the tool is quarantined. */
export function quarantineOf(rows: readonly Control[], { pinned }: Tool): string | undefined {
  return pinned && rows.find(({ kind, subject }) => kind === "quarantine" && subject === pinned.pin)?.value;
}

/** What one tenant's own credential sees is held against that tenant alone, so it can't close a tool for the others. */
async function quarantine(guard: Guard, { tool: name, change, tenantId }: Drift, seenIn?: string): Promise<void> {
  const db = guard.env.GOPPI_DB;
  const { pinned, openTo, risk } = guard.config.registry.get(name)?.tool ?? {};
  if (!pinned) return;
  const logs = new Set(tenantId ? [tenantId] : [DEPLOYMENT, seenIn ?? DEPLOYMENT, ...(openTo?.tenants ?? [])]);
  logs.delete(ANY);
  const events = [...logs].map((log): AuditEvent => {
    // However many isolates see the drift, each log gets one event.
    const id = sha256(`${pinned.pin}\n${log}\n${tenantId ?? ""}`).slice(0, 32);
    const what = { type: "control.changed", outcome: "QUARANTINED", reason: change, tool: name, risk } as const;
    return { id, traceId: id, at: Date.now(), actorType: "system", tenantId: log, userId: "", ...what };
  });
  await appendEvents(db, events, [db.prepare(INSERT).bind(tenantId ?? DEPLOYMENT, pinned.pin, change)]);
}

/** Stops a call to a tool that has drifted. A write, and whatever a person approved, waits for a fresh look. */
export async function checkPin({ call: { guard, caller, stored }, tool }: Request): Promise<void> {
  const drifts = (await tool.pinned?.watch.drift(guard.env, caller.user, tool.risk !== "READ" || !!stored)) ?? [];
  for (const drift of drifts) {
    const drifted = guard.config.registry.get(drift.tool)?.tool;
    if (drifted && !quarantineOf(caller.controls, drifted)) await quarantine(guard, drift, caller.user.tenantId);
  }
  if (drifts.some((drift) => drift.tool === tool.name)) throw new Halt(QUARANTINED);
}

/** Finds the drift of tools that nobody calls. A provider that is down holds up no other. */
export async function sweepPins(guard: Guard): Promise<void> {
  const open = [...guard.config.registry.values()].filter((entry) => guard.openToAgents(entry, Date.now()));
  const watches = new Set(open.flatMap(({ tool }) => (tool.openTo?.tenants.length && tool.pinned?.watch) || []));
  const looks = await Promise.allSettled([...watches].flatMap((watch) => watch.sweep(guard.env)));
  for (const drift of looks.flatMap((look) => (look.status === "fulfilled" ? look.value : []))) {
    await quarantine(guard, drift);
  }
  for (const look of looks) if (look.status === "rejected") throw look.reason;
}

/** Whether the grant could still start a tool that is quarantined. Only a pinned tool's costs a trip. */
export async function isVoidedByQuarantine(guard: Guard, { request, state }: Grant): Promise<boolean> {
  const tool = guard.config.registry.get(request.tool)?.tool;
  if (!tool?.pinned || (state.status !== "pending" && state.status !== "approved")) return false;
  const rows = await Promise.all([DEPLOYMENT, request.tenantId].map((id) => controlsOf(guard.env.GOPPI_DB, id)));
  return quarantineOf(rows.flat(), tool) !== undefined;
}
