import { eq } from "drizzle-orm";
import * as z from "zod";
import { defineTool, Refusal } from "../../index.ts";
import { backend, meetingTarget } from "../backend.ts";
import { type Meeting, meetings, meetingVersions } from "../schema.ts";
import { searchTextOf } from "../search.ts";
import { ATTENDEE_ADDRESSES, id, managedMeeting, meetingInFull, notes, title } from "./meeting.ts";

const FIELDS = ["title", "notes"] as const;
type Field = (typeof FIELDS)[number];

function changesTo(
  meeting: Meeting,
  edit: Partial<Pick<Meeting, Field>>,
): { field: Field; before: string; after: string }[] {
  const all = FIELDS.map((field) => ({ field, before: meeting[field], after: edit[field] ?? meeting[field] }));
  return all.filter(({ before, after }) => before !== after);
}

export const meetingUpdate = defineTool({
  backend,
  name: "meeting_update",
  title: "Edit a meeting",
  description: "Replace a meeting's title, notes or both. The earlier version is kept.",
  risk: "WRITE",
  scopes: ["meetings:write"],
  input: z
    .strictObject({
      meetingId: id,
      title: title.optional(),
      notes: notes.optional(),
      expectedRevision: z.int().optional().describe("Refuse the edit if the meeting is no longer at this revision."),
    })
    .refine((input) => input.title !== undefined || input.notes !== undefined, "give a title, notes or both"),
  output: meetingInFull.extend({ changed: z.array(z.enum(FIELDS)) }),
  mask: ATTENDEE_ADDRESSES,
  ...managedMeeting,
  check({ input: { expectedRevision }, loaded: { revision } }) {
    if (expectedRevision === undefined || expectedRevision === revision) return;
    throw new Refusal(
      "CONFLICT",
      `The meeting is at revision ${revision}, not ${expectedRevision}. Nothing was changed. Read it again.`,
    );
  },
  preview: ({ input, loaded }) => ({
    title: `Edit “${loaded.title}”`,
    consequence: "save",
    reversible: true,
    changes: changesTo(loaded, input).map(({ field, ...change }) => ({
      label: field === "title" ? "Title" : "Notes",
      ...change,
    })),
  }),
  execute({ input, loaded, writer }) {
    const changed = changesTo(loaded, input).map(({ field }) => field);
    if (changed.length === 0) return { result: { ...loaded, changed }, left: [meetingTarget(loaded)] };
    const { title = loaded.title, notes = loaded.notes } = input;
    const meeting = { ...loaded, title, notes, revision: loaded.revision + 1 };
    writer.insert(meetingVersions, {
      meetingId: loaded.id,
      revision: loaded.revision,
      title: loaded.title,
      notes: loaded.notes,
    });
    writer.update(meetings, eq(meetings.id, loaded.id), { title, notes, searchText: searchTextOf(meeting) });
    return { result: { ...meeting, changed }, left: [meetingTarget(meeting)] };
  },
});
