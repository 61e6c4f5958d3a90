import examples from "../examples/rules.json" with { type: "json" };
import { Browser } from "../scripts/lib/browser.ts";
import type { Attributes } from "../src/policy/attributes.ts";
import { decide, policyOf } from "../src/policy/decide.ts";
import { thresholds } from "../src/policy/defaults.ts";
import { compileRules, type Rule } from "../src/policy/rules.ts";
import { openClient } from "./http/client.ts";
import { type Figures, progress, type Report } from "./report.ts";
import { appOptions } from "./servers/config.ts";
import { populate } from "./servers/data.ts";
import { startRuntime } from "./servers/runtime.ts";
import { connectAll } from "./servers/tokens.ts";
import { median } from "./statistics.ts";

const RULES = 100;
const ROUNDS = 15;
const DECISIONS_PER_ROUND = 500;
const BATCH_SIZES = [10, 100, 1000];
const BATCH_ROUNDS = 3;

/** Each is varied by its number, so that no two rules are the same. */
const SHAPES: ((n: number) => Omit<Rule, "id">)[] = [
  (n) => ({ when: `'group-${n}' in object.groups && !('owner' in subject.roles)`, effect: "REQUIRE_CONFIRMATION" }),
  (n) => ({ when: `subject.clientHost == 'client-${n}.example' && action.risk != 'READ'`, effect: "DENY" }),
  (n) => ({ when: `has(action.args.title) && action.args.title.contains('Project ${n}')`, effect: "REQUIRE_PREVIEW" }),
  (n) => ({ when: `environment.hour >= 19 && object.records > ${n}`, effect: "REQUIRE_STEP_UP" }),
  (n) => ({ when: `subject.groups.exists(g, g == 'group-${n}')`, effect: "ALLOW_WITH_LIMITS", maxRecords: n }),
];

const CALL: Attributes = {
  subject: {
    actor: "agent",
    user: "user",
    tenant: "tenant",
    roles: ["manager"],
    groups: ["group-5", "group-9", "group-14"],
    authentication: "token",
    client: "client",
    clientHost: "assistant.example",
    depth: 0,
  },
  action: {
    tool: "meeting_update",
    risk: "WRITE",
    undo: false,
    external: false,
    cost: 0,
    recipients: 0,
    outsideRecipients: 0,
    args: { title: "Weekly roadmap review" },
  },
  object: { records: 1, sensitivity: "INTERNAL", types: ["meeting"], groups: ["group-5"] },
  environment: {
    now: Date.parse("2027-01-06T11:00+09:00"),
    timeZone: "Asia/Seoul",
    channel: "mcp",
    overAllowance: false,
  },
};

/** The worst case: no rule is ruled out by the tool's name, so every condition is evaluated. */
function timeDecisions(): Figures {
  const made = Array.from({ length: RULES }, (_, n) => ({ id: `rule-${n}`, ...SHAPES[n % SHAPES.length]?.(n) }));
  const { rules } = compileRules([...examples, ...made].slice(0, RULES), "rule");
  const policy = policyOf(thresholds.parse({}), rules, "");
  const tool = { name: CALL.action.tool, description: "", risk: CALL.action.risk, scopes: [] };
  const rounds = Array.from({ length: ROUNDS }, () => {
    const start = performance.now();
    for (let made = 0; made < DECISIONS_PER_ROUND; made++) {
      const call = { ...CALL, environment: { ...CALL.environment, now: CALL.environment.now + made * 1000 } };
      const { enforced, failed } = decide(policy, tool, call);
      if (enforced.reason !== "rule:rule-5" || failed.length > 0) throw new Error(`Decided by ${enforced.reason}.`);
    }
    return (performance.now() - start) / DECISIONS_PER_ROUND;
  });
  return { msPerDecision: median(rounds) };
}

/** The reference app behind the tests' recording bindings. `/trips` hands over the D1 trips since it was last asked. */
const RECORDING_APP = `
  import app from "../../src/app/worker.ts";
  import { Faults, FOREGROUND } from "../../test/support/faults.ts";
  export * from "../../src/app/worker.ts";
  const faults = new Faults();
  let recorded;
  export default {
    ...app,
    fetch(request, env, ctx) {
      if (new URL(request.url).pathname !== "/trips") return app.fetch(request, (recorded ??= faults.wrap(env)), ctx);
      const trips = faults.trips.splice(0).filter((trip) => trip.to.endsWith("DB") && FOREGROUND(trip));
      return Response.json(trips.map(({ detail }) => detail));
    },
  };`;

const ADD_MEETINGS = `insert into meetings (id, tenant_id, group_id, title, notes, attendees, sensitivity, search_text, created_at)
  select ?2 || value, ?1, ?1 || '-product', 'Test', '', '[]', 'INTERNAL', ?2, '2020-01-01' from json_each(?3)`;

/** From the agent's call to the page that says it is done. */
async function timeBatches(): Promise<Record<string, Figures>> {
  const bindings = { ...appOptions.bindings, GOPPI_LOCAL: "1", GOPPI_SECRET: crypto.randomUUID() };
  await using runtime = await startRuntime("batches", { ...appOptions, bindings }, RECORDING_APP);
  const { origin, db } = runtime;
  const browser = new Browser(origin);
  const [agent] = await connectAll(origin, (await populate(db, 1)).slice(0, 1), async (url, { email }) => {
    await browser.signIn(email);
    return (await browser.press(await browser.open(url), "Allow")).location;
  });
  if (!agent) throw new Error("Nobody was seeded.");
  const { tenantId, token } = agent;
  using client = openClient(origin, "2026-07-28");
  const takeTrips = async (): Promise<string[]> => (await fetch(`${origin}/trips`)).json();

  async function archive(size: number, query: string): Promise<{ ms: number; trips: string[] }> {
    await db
      .prepare(ADD_MEETINGS)
      .bind(tenantId, query, JSON.stringify([...Array(size).keys()]))
      .run();
    await takeTrips();
    const start = performance.now();
    const asked = await client.send(
      { method: "tools/call", params: { name: "meeting_archive", arguments: { query } } },
      token,
    );
    const link = asked.content?.[0]?.text?.match(/http\S+/)?.[0];
    const { text } = await browser.press(await browser.open(link), "Approve");
    if (!text.includes(`${size} done`)) throw new Error(`The batch of ${size} did not run: ${text}`);
    return { ms: performance.now() - start, trips: await takeTrips() };
  }

  await archive(2, "WARM-UP");
  const lines: Record<string, Figures> = {};
  for (const size of BATCH_SIZES) {
    const rounds = [];
    for (let round = 0; round < BATCH_ROUNDS; round++) rounds.push(await archive(size, `B${size}R${round}-`));
    lines[`${size} meetings`] = {
      d1Trips: Math.max(...rounds.map(({ trips }) => trips.length)),
      d1Statements: Math.max(...rounds.map(({ trips }) => trips.flatMap((sql) => sql.split(";\n")).length)),
      ms: median(rounds.map(({ ms }) => ms)),
    };
  }
  return lines;
}

/** What rules cost, and whether a batch's queries grow with its size. */
export async function measurePolicy(): Promise<Report> {
  progress("Deciding, and archiving in batches");
  const tables = {
    "one decision, in Node": { [`${RULES} rules`]: timeDecisions() },
    "meeting_archive: call, preview, approval and result": await timeBatches(),
  };
  return { ratios: {}, tables };
}
