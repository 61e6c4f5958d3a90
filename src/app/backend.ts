import { d1Backend, type Target } from "../index.ts";
import { type Group, groups, type Meeting, type Member, meetings, members } from "./schema.ts";

export const backend = d1Backend({ targets: { meeting: meetings, group: groups, member: members } });

export function meetingTarget(
  meeting: Pick<Meeting, "id" | "tenantId" | "revision" | "title" | "sensitivity" | "groupId">,
): Target {
  const { id, tenantId, revision, title, sensitivity, groupId } = meeting;
  return { type: "meeting", id, tenant: tenantId, revision, name: title, sensitivity, group: groupId };
}

/** No tool changes a group. It is only where a meeting is, or goes. */
export function groupTarget({ id, tenantId, revision, name }: Group): Target {
  return { type: "group", id, tenant: tenantId, revision, name, group: id, related: true };
}

export function memberTarget({ id, tenantId, revision, email }: Member): Target {
  return { type: "member", id, tenant: tenantId, revision, name: email };
}
