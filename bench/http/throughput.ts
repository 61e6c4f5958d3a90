import { mapValues } from "../records.ts";
import { type Figures, progress, type Report, rounded } from "../report.ts";
import { startGoppi } from "../servers/goppi.ts";
import { startSkeleton, startStock } from "../servers/peers.ts";
import { descriptorLimit } from "../servers/process.ts";
import type { Server } from "../servers/server.ts";
import { median } from "../statistics.ts";
import { type Bounds, type Round, runRound } from "./round.ts";
import { list, read, read2025, type Workload, write } from "./workloads.ts";

interface Plan extends Bounds {
  rounds: number;
}

const QUICK: Plan = { rounds: 3, seconds: 2, calls: 100_000 };
const FULL: Plan = { rounds: 5, seconds: 5, calls: 100_000 };

/** V8 needs a few thousand calls before it has optimised a server. */
const WARM_UP_SECONDS = 4;

const DESCRIPTORS_PER_OBJECT = 3;
/** For sockets, databases and each user's own objects. */
const OTHER_DESCRIPTORS = 600;

/** Each write makes a Durable Object. Alarms wake them again, so all of a run's, warm-up included, must fit at once. */
function withinDescriptors(plan: Plan): Plan {
  const objects = (descriptorLimit() - OTHER_DESCRIPTORS) / DESCRIPTORS_PER_OBJECT;
  const calls = Math.floor(objects / (plan.rounds + 1));
  if (calls < 1) throw new RangeError("Too few files may be open to measure writes. Raise `ulimit -n`.");
  return { ...plan, calls: Math.min(plan.calls, calls) };
}

function medians(rounds: readonly Figures[]): Figures {
  return mapValues(rounds[0] ?? {}, (_, name) => median(rounds.flatMap((round) => round[name] ?? [])));
}

/** The servers take turns, in alternating order, so that a drift in the machine's speed meets them all alike. */
async function compare(workload: Workload, servers: Server[], plan: Plan): Promise<Record<string, Figures>> {
  const rounds: Record<string, Round[]> = {};
  for (let number = 0; number <= plan.rounds; number++) {
    for (const server of number % 2 ? servers : servers.toReversed()) {
      const round = await runRound(server, workload, number === 0 ? { ...plan, seconds: WARM_UP_SECONDS } : plan);
      const { callsPerSecond, cpuMsPerCall } = rounded(round);
      const label = number === 0 ? "warm-up" : `round ${number}`;
      progress(`${workload.title}, ${label}: ${server.name} ${callsPerSecond} calls/s, ${cpuMsPerCall} ms CPU each`);
      if (number > 0) rounds[server.name] = [...(rounds[server.name] ?? []), round];
    }
  }
  return mapValues(rounds, medians);
}

/** goppi's guarded calls beside its peers' unguarded ones. */
export async function measureThroughput({ quick }: { quick: boolean }): Promise<Report> {
  const plan = quick ? QUICK : FULL;
  const writePlan = withinDescriptors(plan);
  await using stack = new AsyncDisposableStack();
  progress("Building, seeding and connecting to the servers");
  const goppi = await startGoppi(stack);
  const stock = await startStock(stack, "stock");
  const tuned = await startStock(stack, "tuned");
  const skeleton = await startSkeleton(stack);

  const comparisons: { workload: Workload; peers: Record<string, Server>; plan: Plan }[] = [
    { workload: read, peers: { readVsStock: stock, readVsTuned: tuned }, plan },
    { workload: read2025, peers: { read2025VsStock: stock }, plan },
    { workload: list, peers: { listVsStock: stock }, plan },
    // Last, because the alarms that writes leave behind would fire during other workloads.
    { workload: write, peers: { writeVsSkeleton: skeleton }, plan: writePlan },
  ];
  const report: Report = { ratios: {}, tables: {} };
  for (const { workload, peers, plan } of comparisons) {
    const table = await compare(workload, [goppi, ...Object.values(peers)], plan);
    const rate = ({ name }: Server): number => Number(table[name]?.callsPerSecond);
    report.tables[workload.title] = table;
    for (const [ratio, peer] of Object.entries(peers)) report.ratios[ratio] = rate(goppi) / rate(peer);
  }
  return report;
}
