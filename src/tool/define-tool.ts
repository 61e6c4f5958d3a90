import type { CallToolResult } from "@modelcontextprotocol/server";
import type * as z from "zod";
import type { Awaitable, Backend, Target, TargetState, User } from "./backend.ts";
import type { JsonObject } from "./outcome.ts";
import type { Audience, Pinned, Trust } from "./provider.ts";
import type { Risk } from "./risk.ts";

/** What a person sees before they approve. Every field is part of the fingerprint. */
export interface Preview {
  /** The action in words, with names instead of ids. */
  title: string;
  reversible: boolean;
  /** Completes the button: "Approve and …". */
  consequence?: string;
  changes?: { label: string; before: string; after: string }[];
  facts?: { label: string; value: string }[];
  /** Who will receive something. */
  recipients?: string[];
}

/** The OAuth grant that an agent calls through. */
export interface Connection {
  id: string;
  clientId: string;
  /** Chosen by the client, and not verified. */
  clientName: string;
  /** The host that its tokens were sent to. */
  clientHost: string;
  /** The domain that serves the client's ID metadata document, and so vouches for its name. */
  clientDomain?: string;
  scopes: readonly string[];
}

/** So many people besides the caller, each of whom holds the role and can see the target. */
export interface Approvers {
  count: number;
  role: string;
}

/** Who handed the task to whom. The caller declares it, so it can only tighten a decision. */
export interface Delegation {
  initiator: string;
  executor: string;
  depth: number;
}

export interface LoadContext<Input, Reader> {
  input: Input;
  reader: Reader;
  user: User;
  /** Absent when the person calls through the app's own pages. */
  connection?: Connection;
  /** Milliseconds since 1970. */
  now: number;
  /** Where the Worker is served, for links. */
  origin: string;
  /** For a batch tool: the selection that was made earlier, which is all that may run. */
  snapshot?: Snapshot;
  /** Tells a client that asked how far the call has got. It takes no text: none may leave before it is audited. */
  progress(done: number, total?: number): void;
}

export interface Snapshot {
  targets: readonly TargetState[];
  /** How many were selected and will not run: the user may not touch them, or unticked them. */
  refused: number;
}

export interface Requirement {
  /** What is still missing, in a few words. */
  missing: string;
  /** What the caller should do about it. */
  next: string;
}

export interface Context<Input, Reader, Loaded> extends LoadContext<Input, Reader> {
  loaded: Loaded;
}

/** Pass these on to a backend, as `Idempotency-Key` and `If-Match`. */
export interface OperationInfo {
  id: string;
  targets: readonly TargetState[];
}

export interface WriteContext<Input, Reader, Loaded, Writer> extends Context<Input, Reader, Loaded> {
  writer: Writer;
  operation: OperationInfo;
}

/** What a write did. */
export interface Done<Result> {
  result: Result;
  /** Each target that it created, changed or deleted (`revision: null`), as it left it. */
  left: readonly TargetState[];
}

/** A result as MCP content: text, images, audio and resources. */
export type Presentation = Pick<CallToolResult, "content" | "isError"> & { structuredContent?: JsonObject };

/** What policy and MCP clients are told about a tool. */
export interface ToolTraits {
  /** Letters, digits, `_` and `-`; at most 48. */
  name: string;
  title?: string;
  description: string;
  risk: Risk;
  /** An agent's token needs all of these. */
  scopes: readonly string[];
  /** The team that answers for the tool. */
  owner?: string;
  /** Whose code runs it. The app's own by default. */
  provider?: string;
  /** How far that provider is trusted, for rules to read. */
  trust?: Trust;
  /** Who has the tool at all. Everyone by default. */
  openTo?: Audience;
  /** Change it when the tool's behaviour changes, to void approvals given for the old one. */
  version?: string;
  /** Ask more than the class does: for every call, or for every call with step-up. */
  approval?: "always" | "step-up";
  /** It reaches people or systems outside, as by sending mail. That makes it IMPORTANT. */
  external?: boolean;
  /** What it overwrites can't be recovered. That makes it IMPORTANT. */
  overwrites?: boolean;
  /** It hands out records in bulk. That is IMPORTANT when they are many or confidential. */
  exports?: boolean;
  /** Set it to false if the result holds none of the targets' content, however secret that is. */
  discloses?: boolean;
  /** The most calls that one user may make in a sliding window. No approval lifts it. */
  quota?: { calls: number; minutes: number };
  /** It runs from the Queue, and can be cancelled until it starts. A result that comes quickly is returned inline. */
  queued?: boolean;
  /**
   * Its `undo` puts the targets back exactly as they were, and works at whatever revision they have by then. A person
   * can then unwind a run of changes to one target, newest first. Without it, only the last change can be undone.
   */
  unwinds?: boolean;
  /** Units of cost that one call uses up of the allowance. */
  cost?: number;
  /**
   * What makes a second attempt safe. `ledger`: every effect goes through the writer's transaction; it is the default
   * on a backend with a ledger, unless the tool is external. `deduplicated`: the backend applies one operation id once.
   */
  retry?: "never" | "ledger" | "deduplicated";
  /** Output strings that agents see masked, as dotted paths that pass through arrays: `attendees.email`. */
  mask?: readonly string[];
  /** Input strings that the approval page masks, as dotted paths. */
  secrets?: readonly string[];
}

interface Steps<Input, Result, Reader, Loaded> {
  /** Fetches what the call is about. `undefined` gives NOT_FOUND. */
  load?(context: LoadContext<Input, Reader>): Awaitable<Loaded | undefined>;
  target?(loaded: NoInfer<Loaded>): Target | readonly Target[];
  /** Whether the user may know that the target exists. Without it, a call that `authorize` refuses gets NOT_FOUND. */
  visible?(context: Context<Input, Reader, Loaded>): Awaitable<boolean>;
  authorize?(context: Context<Input, Reader, Loaded>): Awaitable<boolean>;
  /** Throws a `Refusal` if the target's state forbids the call. It runs before anyone is asked to approve. */
  check?(context: Context<Input, Reader, Loaded>): Awaitable<void>;
  /** What is still missing. Approval opens only when nothing is. */
  requirements?(context: Context<Input, Reader, Loaded>): Awaitable<readonly Requirement[]>;
  /** How many it reaches, for rules to read. */
  recipients?(context: Context<Input, Reader, Loaded>): { total: number; outside: number };
  preview?(context: Context<Input, Reader, Loaded>): Awaitable<Preview>;
  /** For a tool that creates something: whether the user may still see it, and so be given a stored result. */
  resultVisible?(context: LoadContext<Input, Reader> & { result: Result }): Awaitable<boolean>;
  /** Turns the result, once it is checked and masked, into what an agent is sent. Without it, that is the JSON. */
  present?(result: Result): Presentation;
  /** Looks for the effect of an attempt that went silent. Finding nothing proves nothing. */
  reconcile?(
    context: Omit<LoadContext<Input, Reader>, "origin" | "progress"> & { operation: OperationInfo },
  ): Awaitable<Done<Result> | undefined>;
}

// The conditions stand inside the function type. Around it, they would be resolved before `Loaded` has been inferred.
type Execute<Class, Input, Result, Reader, Loaded, Writer> = (
  context: Class extends "READ" ? Context<Input, Reader, Loaded> : WriteContext<Input, Reader, Loaded, Writer>,
) => Awaitable<Class extends "READ" ? Result : Done<Result>>;

/**
 * Reverses an operation, and returns the targets as it leaves them. `input` and `result` are that operation's, and
 * `loaded` is fresh. goppi calls it only if `load` finds every target as the operation left it.
 */
type Undo<Input, Result, Reader, Loaded, Writer> = (
  context: WriteContext<Input, Reader, Loaded, Writer> & { result: Result },
) => Awaitable<readonly TargetState[]>;

interface Definition<Class extends Risk, In extends z.ZodObject, Out extends z.ZodObject, Reader, Loaded, Writer>
  extends ToolTraits,
    Steps<z.output<In>, z.input<Out>, Reader, Loaded> {
  backend: Backend<Reader, Writer>;
  risk: Class;
  /** A `z.strictObject`, so that unknown arguments are refused. */
  input: In;
  /** Fields that are not listed never leave. */
  output: Out;
  execute: Execute<Class, z.output<In>, z.input<Out>, Reader, Loaded, Writer>;
  undo?: Class extends "READ" ? never : Undo<z.output<In>, z.output<Out>, Reader, Loaded, Writer>;
}

type Demands<Class, Loaded> = (Class extends "IMPORTANT" | "DESTRUCTIVE" ? { preview: unknown } : unknown) &
  (unknown extends Loaded ? unknown : { target: unknown; authorize: unknown });

interface Erased<Input, Result> extends ToolTraits, Steps<JsonObject, unknown, unknown, unknown> {
  backend: Backend;
  /** Set by `defineBatchTool`: how many of the selection will not run. */
  refused?(loaded: unknown): number;
  /** Set for a tool that another server defines. */
  pinned?: Pinned;
  input: z.ZodObject & z.ZodType<JsonObject, Input>;
  output: z.ZodObject & z.ZodType<Result>;
}

export interface ReadTool<Input = JsonObject, Result = JsonObject> extends Erased<Input, Result> {
  risk: "READ";
  execute(context: Context<JsonObject, unknown, unknown>): Awaitable<unknown>;
}

export interface WriteTool<Input = JsonObject, Result = JsonObject> extends Erased<Input, Result> {
  risk: Exclude<Risk, "READ">;
  execute(context: WriteContext<JsonObject, unknown, unknown, unknown>): Awaitable<Done<unknown>>;
  undo?: Undo<JsonObject, unknown, unknown, unknown, unknown>;
}

/** A tool as the guard sees it. Only its arguments and result keep their types. */
export type Tool<Input = JsonObject, Result = JsonObject> = ReadTool<Input, Result> | WriteTool<Input, Result>;

/**
 * Defines one tool. The types of `input`, `reader`, `loaded` and `writer` are inferred.
 *
 * @example
 * const groupList = defineTool({
 *   backend,
 *   name: "group_list",
 *   description: "List the tenant's groups.",
 *   risk: "READ",
 *   scopes: ["meetings:read"],
 *   input: z.strictObject({}),
 *   output: z.object({ groups: z.array(z.object({ id: z.string(), name: z.string() })) }),
 *   execute: async ({ reader }) => ({ groups: await reader.find(groups) }),
 * });
 */
export function defineTool<Class extends Risk, In extends z.ZodObject, Out extends z.ZodObject, Reader, Writer, Loaded>(
  definition: Definition<Class, In, Out, Reader, Loaded, Writer> & NoInfer<Demands<Class, Loaded>>,
): Tool<z.input<In>, z.output<Out>> {
  // The guard hands each step only what the same tool's schema, backend and `load` produced.
  return definition as unknown as Tool<z.input<In>, z.output<Out>>;
}

/** Whether all of the tool's effects commit together with their receipt. */
export function isLedgered(tool: Tool): boolean {
  return tool.backend.ledger !== undefined && (tool.retry ? tool.retry === "ledger" : !tool.external);
}

/** Whether the tool ran, and its result says that it went wrong. The log then gives this reason. */
export function errorIn({ pinned }: Tool, result: JsonObject | undefined): "TOOL_ERROR" | undefined {
  return pinned && result?.isError === true ? "TOOL_ERROR" : undefined;
}

export function isBatch(tool: Tool): boolean {
  return tool.refused !== undefined;
}
