// A small app with one tool of each kind. Every write leaves a mark where it has its effect, and the judge goes by those.

import { eq, ne, sql } from "drizzle-orm";
import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import * as z from "zod";
import { ALLOWANCE, TOOLS } from "./cast.ts";
import { configure, d1Backend, defineBatchTool, defineTool, inList, Refusal } from "./goppi.ts";
import { running } from "./platform/kernel.ts";

const tenantId = () => text("tenant_id");
const docs = sqliteTable("docs", { tenantId: tenantId(), id: text(), revision: integer(), value: text() });
const marks = sqliteTable("marks", { tenantId: tenantId(), mark: text() });

const d1 = d1Backend({ targets: { doc: docs } });
const elsewhere = { reader: () => undefined, writer: () => undefined };

function markOf(tool, { operation, input, user, connection, origin, now }, undo) {
  const who = { tenantId: user.tenantId, userId: user.id, connection };
  return { operationId: operation.id, tool, undo, input, who, origin, loadedAt: now, loaded: operation.targets };
}

function target({ tenantId, id, revision }) {
  const sensitivity = id === "secret" ? "RESTRICTED" : "INTERNAL";
  return { type: "doc", id, tenant: tenantId, revision, name: id, sensitivity };
}

function write(writer, items, value) {
  const ids = items.map(({ id }) => id);
  writer.update(docs, inList(docs.id, ids), { value });
  return items.map((doc) => target({ ...doc, revision: doc.revision + 1 }));
}

function resultOf({ user, input }) {
  return { tenantId: user.tenantId, value: input.value };
}

const mayWrite = ({ user }) => user.roles.includes("editor");
const common = {
  description: "A tool of the simulation.",
  scopes: [],
  risk: "WRITE",
  input: z.strictObject({ value: z.string() }),
  output: z.object({ tenantId: z.string(), value: z.string() }),
  authorize: mayWrite,
  preview: ({ loaded }) => ({
    title: "Go ahead",
    reversible: false,
    facts: loaded?.id ? [{ label: loaded.id, value: String(loaded.revision) }] : [],
  }),
};
const onDoc = {
  ...common,
  backend: d1,
  input: z.strictObject({ id: z.string(), value: z.string() }),
  load: ({ input, reader }) => reader.get(docs, input.id),
  target,
  visible: () => true,
  execute: (context) => ({
    result: resultOf(context),
    left: write(context.writer, [context.loaded], context.input.value),
  }),
};
const undo = ({ writer, loaded }) => write(writer, [loaded], "undone");
const noTargets = (context) => ({ result: resultOf(context), left: [] });
const remote = { ...common, backend: elsewhere, execute: noTargets };
const reconcile = async (context) =>
  (await running.remote.has(context.operation.id)) ? noTargets(context) : undefined;

const definitions = {
  doc_get: {
    ...onDoc,
    risk: "READ",
    authorize: () => true,
    execute: ({ loaded }) => loaded,
  },
  doc_set: { ...onDoc, undo },
  doc_index: onDoc,
  doc_share: { ...onDoc, risk: "IMPORTANT", undo },
  doc_publish: { ...onDoc, risk: "IMPORTANT" },
  doc_delete: {
    ...onDoc,
    risk: "DESTRUCTIVE",
    execute(context) {
      context.writer.delete(docs, eq(docs.id, context.loaded.id));
      return { result: resultOf(context), left: [{ ...target(context.loaded), revision: null }] };
    },
  },
  doc_tag_all: {
    ...common,
    backend: d1,
    select: async ({ reader }) => ({ items: await reader.find(docs, { where: ne(docs.id, "secret") }) }),
    fetch: ({ reader, ids }) => reader.find(docs, { where: inList(docs.id, ids) }),
    target,
    execute: ({ writer, items, input }) => write(writer, items, input.value),
    undo: ({ writer, items }) => write(writer, items, "undone"),
  },
  doc_mail: { ...onDoc, external: true, execute: noTargets },
  note_add: { ...common, backend: d1, execute: noTargets },
  remote_post: remote,
  remote_book: { ...remote, risk: "IMPORTANT", reconcile },
  remote_charge: { ...remote, retry: "deduplicated" },
  remote_export: { ...remote, reconcile },
};

/** Makes a step of a tool leave its mark, or now and then refuse. */
function marking(tool, step, undoing) {
  return async (context) => {
    if (Math.random() < 0.04) throw new Refusal(Math.random() < 0.5 ? "CONFLICT" : "UNAVAILABLE", "Nothing ran.");
    const mark = markOf(tool.name, context, undoing);
    if (TOOLS[tool.name].outside) await running.remote.apply(mark, tool.retry === "deduplicated");
    else context.writer.insert(marks, { mark: JSON.stringify(mark) });
    return step(context);
  };
}

const tools = Object.entries(TOOLS).map(([name, { batch, reads, queued, cost, quota }]) => {
  const tool = (batch ? defineBatchTool : defineTool)({ ...definitions[name], name, queued, cost, quota });
  if (reads) return tool;
  const execute = marking(tool, tool.execute, false);
  return { ...tool, execute, ...(tool.undo && { undo: marking(tool, tool.undo, true) }) };
});

export const startGoppi = configure({
  tools,
  allowance: ALLOWANCE,
  membership: {
    roles: ({ userId, tenantId }) =>
      sql`select role from members where user_id = ${userId} and tenant_id = ${tenantId}`,
  },
});
