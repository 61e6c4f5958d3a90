import type { CallToolResult } from "@modelcontextprotocol/server";
import type { Meeting } from "../../src/app/schema.ts";

// What the peers share. They use D1 directly, which costs less than the app's Drizzle.

export type MeetingView = Pick<
  Meeting,
  "id" | "title" | "groupId" | "sensitivity" | "createdAt" | "revision" | "notes" | "attendees"
>;

const SELECT = `select id, title, group_id as groupId, sensitivity, created_at as createdAt, revision, notes, attendees
  from meetings where tenant_id = ? and id = ?`;

export async function readMeeting(db: D1Database, tenantId: string, id: string): Promise<MeetingView> {
  const row = await db
    .prepare(SELECT)
    .bind(tenantId, id)
    .first<Omit<MeetingView, "attendees"> & { attendees: string }>();
  if (!row) throw new Error("There is no such meeting.");
  return { ...row, attendees: JSON.parse(row.attendees) };
}

export function resultOf(value: Record<string, unknown>): CallToolResult {
  return { content: [{ type: "text", text: JSON.stringify(value) }], structuredContent: value };
}
