import "../src/local/offline.ts";
import { parseArgs } from "node:util";
import { measureConsole } from "./console.ts";
import { measureThroughput } from "./http/throughput.ts";
import { measurePolicy } from "./policy.ts";
import { combine, type Measurement, printTables, type Report } from "./report.ts";

/** They run one after another, so that none takes CPU from another. */
const MEASUREMENTS: Measurement[] = [measurePolicy, measureConsole, measureThroughput];

const flag = { type: "boolean", default: false } as const;
const { quick, json } = parseArgs({ options: { quick: flag, json: flag } }).values;

const reports: Report[] = [];
for (const measure of MEASUREMENTS) reports.push(await measure({ quick }));
const report = combine(reports);
if (json) console.log(JSON.stringify(report));
else printTables(report);
