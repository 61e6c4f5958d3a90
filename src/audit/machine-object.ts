import { DurableObject } from "cloudflare:workers";
import type { Bindings } from "../tool/env.ts";
import { logFault } from "../tool/fault.ts";
import { MINUTE } from "../tool/limits.ts";
import { type AuditEvent, sendEvents } from "./event.ts";
import { unlogged } from "./log.ts";
import type { Machine, Step } from "./machine.ts";

interface Stored<State> {
  format: 1;
  state?: State;
  /** Events that have not yet been seen in the log. */
  outbox: AuditEvent[];
  /** When to look for them there. */
  outboxDueAt?: number;
  alarmAt?: number;
}

const OUTBOX_PATIENCE = MINUTE;
const KEY = "machine";

/** Stores one state machine with its alarm and outbox. It never runs a tool: an alarm that finds work enqueues it. */
export abstract class MachineObject<State, Command, Reply> extends DurableObject<Bindings> {
  protected abstract readonly machine: Machine<State, Command, Reply>;
  #stored: Stored<State> = this.load(KEY) ?? { format: 1, outbox: [] };
  readonly #sent = new Set<string>();

  protected get state(): State | undefined {
    return this.#stored.state;
  }

  /** Applies one command. Nothing in it awaits, so it is atomic; the runtime holds the reply until it is durable. */
  send(command: Command): Reply {
    const now = Date.now();
    const step = this.machine.apply(this.state, command, now);
    if (step.state !== this.state || step.events?.length) this.#take(step, now);
    if (step.events?.length && !step.quiet) this.ctx.waitUntil(this.#flush());
    return step.reply;
  }

  override async alarm(): Promise<void> {
    const now = Date.now();
    // The next alarm is set before anything that can fail: the runtime gives a throwing alarm only six retries.
    const check = (this.#stored.outboxDueAt ?? Number.POSITIVE_INFINITY) <= now;
    this.#stored = { ...this.#stored, alarmAt: undefined, ...(check && { outboxDueAt: undefined }) };
    const step = this.state === undefined ? { state: undefined } : this.machine.wake(this.state, now);
    this.#take(step, now);
    try {
      if (step.job) await this.env.GOPPI_JOBS.send(step.job);
      if (check) await this.#dropLogged();
    } catch (error) {
      logFault("an alarm", error);
    }
    await this.#flush();
    if (this.state === undefined && this.#stored.outbox.length === 0) {
      this.#stored = { format: 1, outbox: [] };
      await this.ctx.storage.deleteAll();
    }
  }

  /** Called with each change of state, in the transaction that stores it. */
  protected changed(_before: State | undefined, _now: number): void {}

  // Values are stored as UTF-8, which is what the stated limits count; V8's own format can take twice as much.
  protected load<Value>(key: string): Value | undefined {
    const bytes = this.ctx.storage.kv.get<Uint8Array>(key);
    return bytes && JSON.parse(new TextDecoder().decode(bytes));
  }

  protected save(key: string, value: unknown): void {
    this.ctx.storage.kv.put(key, new TextEncoder().encode(JSON.stringify(value)));
  }

  #take({ state, events = [] }: Step<State>, now: number): void {
    const before = this.state;
    this.#store(state, [...this.#stored.outbox, ...events], now);
    if (state !== before) this.changed(before, now);
  }

  #store(state: State | undefined, outbox: AuditEvent[], now: number): void {
    const outboxDueAt = outbox.length === 0 ? undefined : (this.#stored.outboxDueAt ?? now + OUTBOX_PATIENCE);
    const dueAt = state === undefined ? now + OUTBOX_PATIENCE : Math.max(now, this.machine.dueAt(state));
    const armed = this.#stored.alarmAt;
    const wanted = Math.min(dueAt, outboxDueAt ?? dueAt);
    // Waking for nothing costs more than moving the alarm once, and less than moving a far one with every change.
    const alarmAt = armed !== undefined && armed <= wanted && armed > now + OUTBOX_PATIENCE ? armed : wanted;
    const stored: Stored<State> = { format: 1, state, outbox, outboxDueAt, alarmAt };
    this.save(KEY, stored);
    this.#stored = stored;
    if (alarmAt !== armed) void this.ctx.storage.setAlarm(alarmAt);
  }

  async #flush(): Promise<void> {
    const unsent = this.#stored.outbox.filter(({ id }) => !this.#sent.has(id));
    for (const { id } of unsent) this.#sent.add(id);
    await sendEvents(this.env.GOPPI_AUDIT, unsent).catch((error) => logFault("sending an outbox", error));
  }

  /** Forgets the events that the log holds, and marks the rest to be sent again. */
  async #dropLogged(): Promise<void> {
    const asked = this.#stored.outbox;
    const missing = new Set(await unlogged(this.env.GOPPI_DB, asked));
    const logged = new Set(asked.filter((event) => !missing.has(event)));
    for (const { id } of asked) this.#sent.delete(id);
    const rest = this.#stored.outbox.filter((event) => !logged.has(event));
    this.#store(this.state, rest, Date.now());
  }
}

const RETRIES = 2;

/** Calls an object, again on a fresh stub if the runtime says that may help. Every command is safe to repeat. */
export async function callObject<Remote, Result>(
  namespace: DurableObjectNamespace,
  id: DurableObjectId,
  use: (object: Remote) => Result,
): Promise<Awaited<Result>> {
  for (let retries = 0; ; retries++) {
    try {
      // A stub has the public methods of its class, and each caller names the class that its namespace is bound to.
      return await use(namespace.get(id) as Remote);
    } catch (error) {
      const { retryable, overloaded } = Object(error);
      if (!retryable || overloaded || retries === RETRIES) throw error;
      await scheduler.wait(Math.random() * 50 * 2 ** retries);
    }
  }
}
