import * as z from "zod";
import { defineTool } from "../../index.ts";
import { inGroup } from "../access.ts";
import { backend, draftTarget } from "../backend.ts";
import { draftSummary, loadDraft, withPath } from "./draft.ts";
import { id } from "./meeting.ts";

export const draftGet = defineTool({
  backend,
  name: "draft_get",
  title: "Read a draft",
  description: "Read a draft from the review folder.",
  risk: "READ",
  scopes: ["meetings:read"],
  input: z.strictObject({ draftId: id }),
  output: draftSummary.extend({ content: z.string() }),
  load: ({ input, reader }) => loadDraft(reader, input.draftId),
  target: ({ draft, meeting }) => draftTarget(draft, meeting),
  authorize: ({ user, loaded }) => inGroup(user, loaded.meeting.groupId),
  execute: ({ loaded }) => withPath(loaded.draft),
});
