import { STEP_UP_WINDOW } from "../approval/grant.ts";
import { type Attributes, providerOf, type RecentRead, UNDELEGATED } from "../policy/attributes.ts";
import { effectiveRisk } from "../policy/defaults.ts";
import type { Caller } from "../tenant/entitlement.ts";
import type { Delegation } from "../tool/context.ts";
import { mask, maskWhole } from "../tool/mask.ts";
import type { JsonObject } from "../tool/outcome.ts";
import type { Request } from "./call.ts";
import type { Subject } from "./load.ts";

export function isRecent(authTime: number, now: number): boolean {
  return now - authTime <= STEP_UP_WINDOW;
}

/** The arguments as anyone but the tool gets to see them. */
export function shownInput({ tool, input }: Request): JsonObject {
  return mask(input, tool.secrets ?? [], maskWhole);
}

export function subjectAttributes(
  { user, connection }: Caller,
  delegation: Delegation = UNDELEGATED,
  authTime = 0,
): Attributes["subject"] {
  return {
    actor: connection ? "agent" : "human",
    user: user.id,
    tenant: user.tenantId,
    roles: user.roles,
    groups: user.groups,
    authentication: connection ? "token" : isRecent(authTime, Date.now()) ? "step-up" : "session",
    client: connection?.clientId ?? "",
    clientHost: connection?.clientHost ?? "",
    clientName: connection?.clientName ?? "",
    ...delegation,
  };
}

export function attributesOf(
  request: Request,
  subject: Subject,
  recentlyRead: RecentRead | undefined,
  overAllowance: boolean,
): Attributes {
  const { call, tool } = request;
  const { caller } = call;
  const { records, targets, sensitivity, context } = subject;
  const object = {
    records: records.length,
    sensitivity,
    types: [...new Set(records.map(({ type }) => type))],
    groups: [...new Set(targets.flatMap(({ group }) => group ?? []))],
  };
  // A stored result is judged even when its target has gone, and then there is nothing to count.
  const recipients = context.loaded === undefined && tool.load ? undefined : tool.recipients?.(context);
  return {
    subject: subjectAttributes(caller, request.delegation, call.authTime),
    action: {
      tool: tool.name,
      ...providerOf(tool),
      risk: effectiveRisk(tool, object, call.guard.config.policy.settings),
      undo: request.undo === true,
      external: tool.external === true,
      cost: tool.cost ?? 0,
      recipients: recipients?.total ?? 0,
      outsideRecipients: recipients?.outside ?? 0,
      args: shownInput(request),
    },
    object,
    environment: {
      now: context.now,
      timeZone: caller.timeZone,
      channel: caller.connection ? "mcp" : "app",
      recentlyRead,
      overAllowance,
    },
  };
}
