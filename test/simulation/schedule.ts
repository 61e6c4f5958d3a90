import { judge } from "./judge/judge.ts";
import { Kernel, running } from "./platform/kernel.ts";
import { DAY, MINUTE, START } from "./time.ts";
import { Workload } from "./workload.ts";
import { World } from "./world.ts";

const FAULTS_END = START + 40 * MINUTE;
/** An unknown outcome is looked into once an hour. */
const SETTLED = FAULTS_END + 90 * MINUTE;
/** The longest that goppi keeps anything is a revoked standing grant, for six days. */
const EXPIRED = START + 8 * DAY;

/** Plays one schedule, and returns what the judge found wrong. With `narrate`, it returns the history too. */
export async function playSchedule(seed, database, counts, narrate) {
  database.reset();
  const kernel = new Kernel(seed, counts, narrate);
  running.kernel = kernel;
  const errors = [];
  console.error = (text) => {
    errors.push(String(text));
    kernel.say(() => `  ${String(text).replaceAll("\n", " ").slice(0, 200)}`);
  };
  const world = new World(kernel, database);
  running.remote = world.remote;
  const workload = new Workload(world);

  workload.start();
  await kernel.runUntil(FAULTS_END);
  workload.stop();
  world.network.calm();
  kernel.say(() => "FAULTS END");
  await kernel.runUntil(SETTLED - MINUTE);
  world.request((goppi) => goppi.hourly());
  await kernel.runUntil(SETTLED);
  const log = database.rows("select * from goppi_events order by tenant_id, sequence");
  const unsettled = database.rows("select operation_id from goppi_unsettled").map((row) => row.operation_id);

  // An operation's id holds the name of its object. One that waits for a person is rightly kept, for ever.
  for (const host of world.objects()) host.parked = unsettled.some((id) => host.id.endsWith(id.split("_")[1]));
  await kernel.runUntil(EXPIRED);
  const kept = world.objects().filter(({ parked, values }) => !parked && values.size > 0);

  const { calls, approvals, withdrawals } = workload;
  const { effects, rights } = world.witness;
  const history = { calls, approvals, withdrawals, effects, rights, log, unsettled, kept, errors };
  const violations = judge({ ...history, accepted: world.audit.accepted }, (what) => kernel.count(what));
  return { violations, lines: kernel.lines };
}
