import { defineTool } from "goppi";
import * as z from "zod";
import { backend, Form, formTarget } from "./backend.ts";

export const formList = defineTool({
  backend,
  name: "form_list",
  description: "List the forms.",
  risk: "READ",
  scopes: ["forms:read"],
  input: z.strictObject({}),
  output: z.object({ forms: z.array(Form.omit({ tenantId: true })) }),
  execute: async ({ reader }) => ({ forms: (await reader.get(["forms"], z.array(Form))).data }),
});

export const formSetOpen = defineTool({
  backend,
  name: "form_set_open",
  description: "Open a form to new responses, or close it.",
  risk: "WRITE",
  scopes: ["forms:write"],
  input: z.strictObject({ formId: z.string(), open: z.boolean() }),
  output: z.object({ open: z.boolean() }),
  load: ({ input, reader }) => reader.get(["forms", input.formId], Form),
  target: formTarget,
  visible: () => true,
  authorize: ({ user }) => user.roles.includes("owner"),
  async execute({ input: { open }, loaded, writer }) {
    const { revision } = await writer.patch(loaded, { open });
    return { result: { open }, left: [{ ...formTarget(loaded), revision }] };
  },
});

export const formDelete = defineTool({
  backend,
  name: "form_delete",
  description: "Permanently delete one form, with its responses.",
  risk: "DESTRUCTIVE",
  scopes: ["forms:write"],
  input: z.strictObject({ formId: z.string() }),
  output: z.object({ deleted: z.boolean() }),
  load: ({ input, reader }) => reader.get(["forms", input.formId], Form),
  target: formTarget,
  visible: () => true,
  authorize: ({ user }) => user.roles.includes("owner"),
  preview: ({ loaded }) => ({
    title: `Delete “${loaded.data.title}” and all its responses`,
    consequence: "delete",
    reversible: false,
  }),
  async execute({ loaded, writer }) {
    await writer.delete(loaded);
    return { result: { deleted: true }, left: [{ ...formTarget(loaded), revision: null }] };
  },
  // If the API's answer is lost, goppi asks this. It never runs a DESTRUCTIVE tool twice.
  async reconcile({ input, reader }) {
    if (await reader.find(["forms", input.formId], Form)) return undefined;
    return { result: { deleted: true }, left: [{ type: "form", id: input.formId, revision: null }] };
  },
});
