import type { Agent } from "../servers/tokens.ts";
import { TOOL_COUNT } from "../workers/fillers.ts";
import type { Message, Protocol, Result } from "./client.ts";

export interface Call {
  message: Message;
  isRight(result: Result): boolean;
}

export interface Workload {
  title: string;
  protocol: Protocol;
  /** How many events each call adds to the log, by server. */
  events: Record<string, number>;
  next(agent: Agent): Call;
}

export const LIST_TOOLS: Message = { method: "tools/list", params: {} };

function callTool(name: string, args: object, expected: Record<string, string>): Call {
  return {
    message: { method: "tools/call", params: { name, arguments: args } },
    isRight({ isError, content, structuredContent }) {
      if (isError) return false;
      const copies = [structuredContent, JSON.parse(content?.[0]?.text ?? "{}")];
      return copies.every((copy) => Object.entries(expected).every(([field, value]) => copy?.[field] === value));
    },
  };
}

export const read: Workload = {
  title: "meeting_get",
  protocol: "2026-07-28",
  events: { goppi: 1 },
  next: ({ reads }) => callTool("meeting_get", { meetingId: reads.id }, reads),
};

export const read2025: Workload = { ...read, title: "meeting_get, 2025 format", protocol: "2025-11-25" };

export const list: Workload = {
  title: "tools/list",
  protocol: "2026-07-28",
  events: {},
  next: () => ({
    message: LIST_TOOLS,
    // An app that outgrows its peers lists all that it has.
    isRight: ({ tools = [] }) =>
      tools.length >= TOOL_COUNT &&
      tools.every(({ inputSchema }) => inputSchema) &&
      tools.some(({ name }) => name === "meeting_get"),
  }),
};

let edits = 0;

export const write: Workload = {
  title: "meeting_update",
  protocol: "2026-07-28",
  // goppi records an operation's start and its end.
  events: { goppi: 2, skeleton: 1 },
  next({ edits: id }) {
    const idempotencyKey = crypto.randomUUID();
    const title = `Edit ${++edits}`;
    return callTool("meeting_update", { meetingId: id, title, idempotencyKey }, { id, title });
  },
};
