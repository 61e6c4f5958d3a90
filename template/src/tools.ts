import { defineTool, restBackend } from "goppi";
import * as z from "zod";

const backend = restBackend({ url: "API_URL", readKey: "API_READ_KEY", writeKey: "API_WRITE_KEY" });
const Note = z.object({ id: z.string(), tenantId: z.string(), title: z.string() });

export const noteList = defineTool({
  backend,
  name: "note_list",
  description: "List the workspace's notes.",
  risk: "READ",
  scopes: ["notes:read"],
  input: z.strictObject({}),
  output: z.object({ notes: z.array(Note.omit({ tenantId: true })) }),
  async execute({ reader, user }) {
    const { data } = await reader.get(["notes"], z.array(Note));
    return { notes: data.filter((note) => note.tenantId === user.tenantId) };
  },
});

export const noteDelete = defineTool({
  backend,
  name: "note_delete",
  description: "Permanently delete one note.",
  risk: "DESTRUCTIVE",
  scopes: ["notes:delete"],
  input: z.strictObject({ noteId: z.string() }),
  output: z.object({ deleted: z.boolean() }),
  load: ({ input, reader }) => reader.get(["notes", input.noteId], Note),
  target: ({ data, revision }) => ({ type: "note", id: data.id, tenant: data.tenantId, name: data.title, revision }),
  visible: () => true, // Every member sees the tenant's notes. Without this, a refusal is NOT_FOUND.
  authorize: ({ user }) => user.roles.includes("owner"),
  preview: ({ loaded }) => ({ title: `Delete “${loaded.data.title}”`, reversible: false }),
  async execute({ loaded, writer }) {
    await writer.delete(loaded);
    return { result: { deleted: true }, left: [{ type: "note", id: loaded.data.id, revision: null }] };
  },
});
