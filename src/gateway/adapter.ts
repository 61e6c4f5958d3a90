import * as z from "zod";
import { type Awaitable, stateOf, type Target, type TargetState } from "../tool/backend.ts";
import { callback } from "../tool/check.ts";
import type { Context, Done, LoadContext, OperationInfo, Preview, Requirement } from "../tool/context.ts";
import { logFault } from "../tool/fault.ts";
import { type JsonObject, Refusal, SetupError } from "../tool/outcome.ts";
import { classOf } from "./definition.ts";
import type { Reply } from "./reply.ts";
import type { Link, Upstream } from "./upstream.ts";

/** An adapter's way to its upstream. It has the credential for reading, and no way to write. */
export interface UpstreamReader {
  /** Calls one of the upstream's READ tools, by its `name` in the registry. It need not be enabled for agents. */
  call(tool: string, args?: JsonObject): Promise<Reply>;
}

type Loading = LoadContext<JsonObject, UpstreamReader>;
type Loaded<Value> = Context<JsonObject, UpstreamReader, Value>;

/** The steps of `defineTool` that say what a call is about. They mean the same here. */
export interface Adapter<Value = unknown> {
  load?(context: Loading): Awaitable<Value | undefined>;
  target?(loaded: NoInfer<Value>): Target | readonly Target[];
  visible?(context: Loaded<Value>): Awaitable<boolean>;
  authorize?(context: Loaded<Value>): Awaitable<boolean>;
  check?(context: Loaded<Value>): Awaitable<void>;
  requirements?(context: Loaded<Value>): Awaitable<readonly Requirement[]>;
  recipients?(context: Loaded<Value>): { total: number; outside: number };
  preview?(context: Loaded<Value>): Awaitable<Preview>;
  reconcile?(
    context: Omit<Loading, "origin" | "progress"> & { operation: OperationInfo },
  ): Awaitable<Done<Reply> | undefined>;
}

/** Infers the type of `loaded` from `load`. */
export function defineAdapter<Value>(adapter: Adapter<Value>): Adapter<Value> {
  return adapter;
}

const STEPS = [
  "load",
  "target",
  "visible",
  "authorize",
  "check",
  "requirements",
  "recipients",
  "preview",
  "reconcile",
] as const satisfies (keyof Adapter)[];

/** An adapter can't replace what the registry says, nor the call itself. */
export const adapter = z.partialRecord(z.enum(STEPS), callback().optional());

export function readerOf(upstream: Upstream, link: () => Link): UpstreamReader {
  return {
    async call(name, args = {}) {
      const tool = upstream.entry.tools.find((entry) => entry.name === name);
      if (!tool || classOf(tool) !== "READ") {
        throw new SetupError(`An adapter called "${name}", which is not a READ tool of "${upstream.entry.name}".`);
      }
      if ((await upstream.changes(link(), false)).has(tool)) {
        throw new Refusal("POLICY_DENIED", `This needs ${name}, which has changed since it was reviewed. Nothing ran.`);
      }
      return upstream.call(link(), tool.definition, args);
    },
  };
}

/** The targets as a write has left them, so that a repeat can be told from a duplicate. */
export async function leftBy(
  { load, target }: Adapter,
  context: Loading & { operation: OperationInfo },
): Promise<TargetState[]> {
  if (!load || !target) return [];
  try {
    const loaded = await load(context);
    if (loaded !== undefined && loaded !== null) return [target(loaded)].flat().map(stateOf);
    return context.operation.targets.map((gone) => ({ ...gone, revision: null }));
  } catch (error) {
    // The write has happened all the same.
    logFault("loading what an upstream's write has left", error);
    return [];
  }
}
