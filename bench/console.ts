import { Browser } from "../scripts/lib/browser.ts";
import type { AuditEvent } from "../src/audit/event.ts";
import { recentEvents } from "../src/audit/log.ts";
import { randomId } from "../src/tool/digest.ts";
import { DAY, HOUR } from "../src/tool/limits.ts";
import { connectAgent } from "../test/support/agent.ts";
import { type Figures, progress, type Report } from "./report.ts";
import { populate } from "./servers/data.ts";
import { optionsWith } from "./servers/goppi.ts";
import { startRuntime } from "./servers/runtime.ts";
import { watchLog } from "./servers/server.ts";
import { median } from "./statistics.ts";

const EVENTS = 100_000;
const DAYS = 90;
const PER_APPEND = 1000;
/** Beside each round's writes and approvals. Fewer reads mean longer indexes, so this errs on the slow side. */
const READS_PER_ROUND = 20;
/** As many as one undo takes. */
const EDITS = 40;
const MEETING = { meetingId: "tenant0-roadmap" };

/** The reference app, and `/append`, which hands events to the code that the Queue's consumer runs. */
const APP = `
  import app from "../../src/app/worker.ts";
  import { appendEvents } from "../../src/audit/log.ts";
  export * from "../../src/app/worker.ts";
  export default {
    ...app,
    async fetch(request, env, ctx) {
      if (new URL(request.url).pathname !== "/append") return app.fetch(request, env, ctx);
      await appendEvents(env.GOPPI_DB, await request.json());
      return new Response();
    },
  };`;

type Agent = Awaited<ReturnType<typeof connectAgent>>;

/** Real events of every common kind, oldest first. */
async function playRound(db: D1Database, agent: Agent, person: Browser): Promise<AuditEvent[]> {
  const log = await watchLog(db, "goppi_events");
  for (let read = 0; read < READS_PER_ROUND; read++) await agent.call("meeting_get", MEETING);
  for (const title of ["One", "Two", "Two"]) await agent.call("meeting_update", { ...MEETING, title });
  for (const [meetingId, answer] of [
    ["tenant0-standup", "Approve"],
    [MEETING.meetingId, "Reject"],
  ]) {
    const { approvalUrl } = await agent.call("meeting_delete", { meetingId });
    await person.press(await person.open(approvalUrl), answer);
  }
  // The edits make 5 events, the approved deletion 6 and the rejected one 4.
  await log.drain(READS_PER_ROUND + 15);
  const events = await Array.fromAsync(recentEvents(db, "tenant0"));
  return events.filter(({ type }) => type !== "connection.consented").reverse();
}

/** Repeats the round over the past months. */
async function fillLog(origin: string, round: readonly AuditEvent[]): Promise<void> {
  const rounds = Math.ceil(EVENTS / round.length);
  const [start, step] = [Date.now() - DAYS * DAY, (DAYS * DAY - 2 * HOUR) / rounds];
  let pending: object[] = [];
  for (let number = 0; number < rounds; number++) {
    const shift = Math.round(start + number * step) - (round[0]?.at ?? 0);
    const prefix = randomId().slice(0, 8);
    for (const event of round) {
      const { id, at, traceId, startedAt = at, approvedAt } = event;
      const times = { at: at + shift, startedAt: startedAt + shift, approvedAt: approvedAt && approvedAt + shift };
      const copy = {
        ...event,
        ...times,
        id: `${number}.${id}`,
        traceId: prefix + traceId.slice(8),
        targetName: "Plans",
        sequence: undefined,
      };
      pending.push(copy);
    }
    if (pending.length < PER_APPEND && number < rounds - 1) continue;
    const { ok } = await fetch(`${origin}/append`, { method: "POST", body: JSON.stringify(pending) });
    if (!ok) throw new Error("The log did not take the events.");
    pending = [];
  }
}

async function time(person: Browser, path: string, rounds: number): Promise<Figures> {
  const cookie = [...person.cookies].map(([name, value]) => `${name}=${value}`).join("; ");
  const times: number[] = [];
  for (let round = 0; round < rounds; round++) {
    const start = performance.now();
    const response = await fetch(`${person.origin}/console${path}`, { headers: { cookie }, redirect: "manual" });
    await response.arrayBuffer();
    times.push(performance.now() - start);
    if (response.status !== 200) throw new Error(`/console${path} answered ${response.status}.`);
  }
  return { firstMs: times[0] ?? Number.NaN, medianMs: median(times), maxMs: Math.max(...times) };
}

/** How long each console page takes, for an owner whose own agent made all of a tenant's 100,000 events. */
export async function measureConsole({ quick }: { quick: boolean }): Promise<Report> {
  progress(`Filling a log with ${EVENTS} events for the console`);
  await using runtime = await startRuntime("console", optionsWith(0), APP);
  const { origin, db } = runtime;
  await populate(db, 1);
  const person = await new Browser(origin).signIn("owner@tenant0.test");
  const consent = async (url: URL): Promise<URL | undefined> =>
    (await person.press(await person.open(url), "Allow")).location;
  const agent = await connectAgent({ origin, consent });
  const round = await playRound(db, agent, person);
  await fillLog(origin, round);
  const log = await watchLog(db, "goppi_events");
  for (let edit = 0; edit < EDITS; edit++) await agent.call("meeting_update", { ...MEETING, title: `Edit ${edit}` });
  await log.drain(2 * EDITS);
  await agent.client.close();
  await person.press(await person.open("/console/rules"), "Save", { maxRecords: "10" });
  const replay = (await person.open("/console/history")).html.match(/\/replay\?version=\w+/)?.[0];

  const { traceId, connectionId } = round.find(({ type }) => type === "approval.used") ?? {};
  const longAgo = new Date(Date.now() - 60 * DAY).toISOString().slice(0, 10);
  const pages = {
    home: "",
    timeline: "/activity",
    "timeline with reads": "/activity?reads=1",
    "timeline, nothing matches": "/activity?connection=none",
    [`undo preview of ${EDITS} edits`]: `/undo?connection=${connectionId}`,
    controls: "/controls",
    rules: "/rules",
    history: "/history",
    replay: replay ?? "/replay",
    unsettled: "/unsettled",
    log: "/log",
    "log, nothing matches": "/log?outcome=NONE&shadow=1",
    "log, 60 days ago": `/log?until=${longAgo}`,
    trace: `/trace?id=${traceId}`,
    "metrics, 7 days": "/metrics",
    [`metrics, ${DAYS} days`]: `/metrics?days=${DAYS}`,
  };
  const table: Record<string, Figures> = {};
  for (const [name, path] of Object.entries(pages)) table[name] = await time(person, path, quick ? 5 : 21);
  return { ratios: {}, tables: { [`console pages, ${EVENTS} events`]: table } };
}
