import type { Server } from "../servers/server.ts";
import { quantile } from "../statistics.ts";
import { CONNECTIONS, openClient } from "./client.ts";
import type { Workload } from "./workloads.ts";

/** A round ends at whichever comes first. */
export interface Bounds {
  seconds: number;
  calls: number;
}

export type Round = {
  callsPerSecond: number;
  p50Ms: number;
  p99Ms: number;
  /** Of the workerd process, which also runs the local D1, KV, queues and rate limiter. */
  cpuMsPerCall: number;
  /** Of the load generator. It is not the limit while this is well below the server's. */
  clientCpuMsPerCall: number;
};

/** Each connection sends its next call once it has checked the last answer. Returns every call's latency. */
async function load(server: Server, workload: Workload, { seconds, calls }: Bounds): Promise<number[]> {
  using client = openClient(server.origin, workload.protocol);
  const deadline = performance.now() + seconds * 1000;
  const latencies: number[] = [];
  // An agent rejoins the line only when answered, so it never has two calls in flight.
  const waiting = [...server.agents];
  let left = calls;

  async function connection(): Promise<void> {
    while (left-- > 0 && performance.now() < deadline) {
      const agent = waiting.shift();
      if (!agent) throw new RangeError("There are fewer agents than connections.");
      const { message, isRight } = workload.next(agent);
      const sentAt = performance.now();
      const result = await client.send(message, agent.token);
      latencies.push(performance.now() - sentAt);
      if (!isRight(result)) throw new Error(`${server.name} got ${workload.title} wrong: ${JSON.stringify(result)}`);
      waiting.push(agent);
    }
  }

  await Promise.all(Array.from({ length: CONNECTIONS }, connection)).finally(() => {
    left = 0;
  });
  return latencies;
}

/** A round includes the CPU that it takes to get its last events into the log, but not the idle wait for their batch. */
export async function runRound(server: Server, workload: Workload, bounds: Bounds): Promise<Round> {
  const before = { cpuMs: server.cpuMs(), client: process.cpuUsage(), time: performance.now() };
  const latencies = await load(server, workload, bounds);
  const calls = latencies.length;
  const loaded = { cpuMs: server.cpuMs(), time: performance.now() };
  await server.log?.drain(calls * (workload.events[server.name] ?? 0));
  const seconds = (loaded.time - before.time + server.cpuMs() - loaded.cpuMs) / 1000;
  const { user, system } = process.cpuUsage(before.client);
  return {
    callsPerSecond: calls / seconds,
    p50Ms: quantile(latencies, 0.5),
    p99Ms: quantile(latencies, 0.99),
    cpuMsPerCall: (server.cpuMs() - before.cpuMs) / calls,
    clientCpuMsPerCall: (user + system) / 1000 / calls,
  };
}
