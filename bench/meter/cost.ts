import type { Reading } from "./meter.ts";

/** Cloudflare's prices in dollars per million, as of January 2027. */
const PRICES = {
  workerRequests: 0.3,
  objectRequests: 0.15,
  queueOperations: 0.4,
  kvReads: 0.5,
  objectRows: 1,
  goppiRows: 1,
  prunedRows: 1,
  toolRows: 1,
};

export type Counts = Record<keyof typeof PRICES, number>;

/** A message is written, read and deleted. */
const OPERATIONS_PER_MESSAGE = 3;
/** What goes into these tables is deleted when its retention ends, and that is billed as writing it was. */
const PRUNED = /into goppi_(events|names|attempts)\b/;

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function countsOf(readings: readonly Reading[]): Counts {
  const total = (count: (reading: Reading) => number): number => sum(readings.map(count));
  const statements = readings.flatMap((reading) => reading.statements);
  const written = (matches: (sql: string) => boolean): number =>
    sum(statements.filter(({ sql }) => matches(sql)).map(({ rowsWritten }) => rowsWritten));
  return {
    workerRequests: total(({ requests, consumerRuns }) => requests.length + consumerRuns),
    objectRequests: total(({ objectRequests }) => objectRequests),
    queueOperations: total(({ messages }) => messages * OPERATIONS_PER_MESSAGE),
    kvReads: total(({ kvReads }) => kvReads),
    objectRows: total(({ objectRows }) => objectRows),
    goppiRows: written((sql) => sql.includes("goppi_")),
    prunedRows: written((sql) => PRUNED.test(sql)),
    toolRows: written((sql) => !sql.includes("goppi_")),
  };
}

export function dollarsPerMillion(counts: Counts): number {
  // Both have the same keys.
  return sum(Object.entries(PRICES).map(([name, price]) => price * counts[name as keyof Counts]));
}
