import { eq } from "drizzle-orm";
import * as z from "zod";
import { defineTool } from "../../index.ts";
import { backend, meetingTarget } from "../backend.ts";
import { groups, meetings, meetingVersions } from "../schema.ts";
import { id, managedMeeting } from "./meeting.ts";

export const meetingDelete = defineTool({
  backend,
  name: "meeting_delete",
  title: "Delete a meeting",
  description: "Permanently delete one meeting with its history. Needs the person's approval.",
  risk: "DESTRUCTIVE",
  scopes: ["meetings:delete"],
  input: z.strictObject({ meetingId: id }),
  output: z.object({ deleted: z.boolean() }),
  ...managedMeeting,
  async preview({ loaded, reader }) {
    const [group, versions] = await Promise.all([
      reader.get(groups, loaded.groupId),
      reader.count(meetingVersions, eq(meetingVersions.meetingId, loaded.id)),
    ]);
    return {
      title: `Delete “${loaded.title}”`,
      consequence: "delete for good",
      reversible: false,
      facts: [
        { label: "Group", value: group?.name ?? loaded.groupId },
        { label: "Date", value: loaded.createdAt.slice(0, 10) },
        {
          label: "Also deleted",
          value: `Its notes and ${versions} earlier ${versions === 1 ? "version" : "versions"}`,
        },
      ],
    };
  },
  execute({ loaded, writer }) {
    writer.delete(meetingVersions, eq(meetingVersions.meetingId, loaded.id));
    writer.delete(meetings, eq(meetings.id, loaded.id));
    return { result: { deleted: true }, left: [{ ...meetingTarget(loaded), revision: null }] };
  },
});
