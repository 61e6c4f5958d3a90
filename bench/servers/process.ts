import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** Linux reports CPU time in hundredths of a second, whatever the kernel's own tick. */
const TICK_MS = 10;

function run(program: string, ...args: string[]): string {
  return execFileSync(program, args, { encoding: "utf8" }).trim();
}

/** The workerd processes that this one has started. Miniflare does not tell their ids. */
export function workerdPids(): number[] {
  const processes = run("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "comm=").split("\n");
  return processes
    .map((line) => line.trim().split(/\s+/))
    .filter((fields) => Number(fields[1]) === process.pid && fields.at(-1)?.endsWith("workerd"))
    .map(([pid]) => Number(pid));
}

/** User and system time so far, of all its threads. */
export function cpuMs(pid: number): number {
  if (process.platform !== "linux") {
    const parts = run("ps", "-o", "time=", "-p", String(pid)).split(":");
    return parts.reduce((seconds, part) => seconds * 60 + Number(part), 0) * 1000;
  }
  // Linux's `ps` gives only whole seconds.
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const [user, system] = stat
    .slice(stat.lastIndexOf(")") + 2)
    .split(" ")
    .slice(11);
  return (Number(user) + Number(system)) * TICK_MS;
}

/** How many files a child process may hold open. */
export function descriptorLimit(): number {
  return Number(run("sh", "-c", "ulimit -n")) || Number.POSITIVE_INFINITY;
}
