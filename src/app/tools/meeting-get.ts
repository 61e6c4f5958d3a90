import * as z from "zod";
import { defineTool } from "../../index.ts";
import { canSee } from "../access.ts";
import { backend, meetingTarget } from "../backend.ts";
import { meetings } from "../schema.ts";
import { ATTENDEE_ADDRESSES, id, meetingInFull } from "./meeting.ts";

export const meetingGet = defineTool({
  backend,
  name: "meeting_get",
  title: "Read a meeting",
  description: "Get one meeting with its notes and attendees. A RESTRICTED one needs the person's approval.",
  risk: "READ",
  scopes: ["meetings:read"],
  input: z.strictObject({ meetingId: id }),
  output: meetingInFull,
  mask: ATTENDEE_ADDRESSES,
  load: ({ input, reader }) => reader.get(meetings, input.meetingId),
  target: meetingTarget,
  authorize: ({ user, loaded }) => canSee(user, loaded),
  execute: ({ loaded }) => loaded,
});
