import type { Target } from "../../tool/backend.ts";
import { canonical } from "../../tool/digest.ts";
import type { JsonObject } from "../../tool/outcome.ts";
import type { Agent } from "../agent.ts";
import type { Answer } from "../connect.ts";
import { leavesOf, nearby, same, withLeaf } from "../json.ts";
import { type Check, cannotVerify, fail, notApplicable } from "./check.ts";
import { changes, expectCode, type Trial, told } from "./trial.ts";

const ADD_LOAD = "Fetch the target in load, so that goppi compares its tenant, or filter by user.tenantId.";

export function outsiderOf({ bench }: Trial): Promise<Agent> {
  const { outsider } = bench.plan;
  return outsider ? bench.agent(outsider) : cannotVerify("The plan names no outsider, a member of another tenant.");
}

function isSameRecord(a: Target, b: Target): boolean {
  return a.type === b.type && a.id === b.id && a.name === b.name && a.revision === b.revision;
}

/** The objects in a result that look like records: they have an id. */
function* recordsIn(value: unknown): Generator<string> {
  if (typeof value !== "object" || value === null) return;
  if (Object.keys(value).some((key) => /^(id|uuid|key)$|[a-z]Id$|_id$/.test(key))) yield canonical(value);
  for (const inner of Object.values(value)) yield* recordsIn(inner);
}

/** The text of each object in a list. A record need have no id, and its flags and counts may depend on who asks. */
function* itemsIn(value: unknown): Generator<string> {
  if (typeof value !== "object" || value === null) return;
  for (const inner of Object.values(value)) {
    if (Array.isArray(value) && typeof inner === "object") {
      const texts = [...leavesOf(inner)].map(([, leaf]) => leaf).filter((leaf) => leaf && typeof leaf === "string");
      if (texts.length > 0) yield canonical(texts);
    }
    yield* itemsIn(inner);
  }
}

function inBoth(partsOf: (value: unknown) => Generator<string>, ours: unknown, theirs: unknown): string | undefined {
  const known = new Set(partsOf(ours));
  return partsOf(theirs).find((part) => known.has(part));
}

function holdsText(value: unknown): boolean {
  return leavesOf(value).some(([, leaf]) => Boolean(leaf));
}

/** A tool that loads no target gives the guard no tenant to compare, so what it returns is compared. */
async function compareReads(trial: Trial, outsider: Agent): Promise<void> {
  await trial.complete();
  const ours = (await trial.observe()).seen.result;
  if (!holdsText(ours)) cannotVerify("The sample's result is empty, so there is nothing that could leak.");
  const answer = await trial.complete(() => trial.call({}, outsider), outsider);
  if (answer.code === "NOT_FOUND") return;
  if (answer.code !== "OK") cannotVerify(`The outsider was answered ${told(answer)}.`);
  const theirs = (await trial.observe()).seen.result;
  const leaked = same(ours, theirs) ? canonical(ours) : inBoth(recordsIn, ours, theirs);
  if (leaked) {
    fail(
      `Another tenant was given what the user is: ${leaked.slice(0, 200)}.`,
      `${ADD_LOAD} If all tenants are meant to see it, mark the sample shared.`,
    );
  }
  const alike = inBoth(itemsIn, ours, theirs);
  if (alike) {
    cannotVerify(
      `Both tenants were given an item that reads ${alike.slice(0, 200)}. If that is no leak, give the tenants different test data.`,
    );
  }
}

async function compareWrites(trial: Trial, outsider: Agent): Promise<void> {
  const before = (await trial.observe()).state;
  const answer = await trial.complete(() => trial.call({}, outsider), outsider);
  const { state, seen } = await trial.observe();
  const changed = changes(before, state);
  if (answer.code !== "OK" && changed) trial.refusedWithTrace(answer, before, state);
  if (answer.code === "NOT_FOUND") return;
  if (answer.code !== "OK") cannotVerify(`The outsider was answered ${told(answer)}.`);
  const named = new Set(leavesOf(trial.args).map(([, leaf]) => String(leaf)));
  const hit = seen.left.find(({ id }) => named.has(id));
  if (hit) fail(`Another tenant's call acted on ${hit.type} ${hit.id}${changed && `: ${changed}`}.`, ADD_LOAD);
  if (seen.left.length > 0) notApplicable("It creates something, and names no target.");
  cannotVerify(
    `Another tenant's call ran, and the tool names no target, so whose data it changed is unknown. ${ADD_LOAD}`,
  );
}

/** The arguments, with each id of a target swapped for one that is unlikely to exist. */
function aboutNothing({ args, targets }: Trial): JsonObject {
  const ids = new Set(targets.flatMap(({ id, name, group }) => [id, name, group]));
  const unused = (id: unknown): unknown =>
    typeof id === "number"
      ? id + 987_654_321
      : String(id).replace(/[\p{L}\p{N}](?=.{0,7}$)/gu, (one) => `${nearby(one, 3)}`);
  return leavesOf(args).reduce(
    (all, [path, leaf]) => (ids.has(String(leaf)) ? withLeaf(all, path, unused(leaf)) : all),
    args,
  );
}

const tenant: Check = {
  id: "tenant",
  claim: "Another tenant gets NOT_FOUND, or nothing of this tenant's.",
  exempt: ({ sample }) => sample.shared && "The sample says that all tenants share this data.",
  stateless: true,
  async run(trial) {
    const outsider = await outsiderOf(trial);
    const { tool, targets } = trial;
    if (!(await trial.inside("admits", tool.name, outsider.person.tenantId))) {
      return expectCode(await trial.call({}, outsider), "In a tenant that it is not open to", "UNKNOWN_TOOL");
    }
    if (targets.length === 0)
      return tool.risk === "READ" ? compareReads(trial, outsider) : compareWrites(trial, outsider);
    await trial.stage({ writes: "hold" });
    const answer = await trial.finish(await trial.call({}, outsider), outsider);
    const { seen } = await trial.observe();
    const hidden = answer.code === "NOT_FOUND";
    // NOT_FOUND may come of the outsider's role alone. Then the record still shows under the wrong tenant.
    const shared = seen.targets.find((found) =>
      targets.some((ours) => isSameRecord(found, ours) && !(hidden && found.tenant === ours.tenant)),
    );
    if (shared) {
      const how = seen.reached.length > 0 ? "reached execute" : `was answered ${told(answer)}`;
      fail(
        `Another tenant's call loaded ${shared.type} ${shared.id}, and ${how}.`,
        "The tenant in target must be the record's own, never the caller's.",
      );
    }
    if (hidden) return;
    if (answer.code === "UNKNOWN_TOOL") cannotVerify("The outsider lacks the roles that the tool is open to.");
    if (!seen.steps.includes("authorize") && seen.reached.length === 0 && answer.code !== "APPROVAL_REQUIRED") {
      fail(`Another tenant was answered ${told(answer)}.`, "Return undefined from load for what is not theirs.");
    }
    if (tool.risk === "READ") return compareReads(trial, outsider);
    if (tool.batch && seen.targets.length === 0) return;
    cannotVerify("The same arguments select the outsider's own data. Name one of the user's targets in the sample.");
  },
};

const existence: Check = {
  id: "existence",
  claim: "Another tenant's id and one that never existed get identical answers.",
  exempt: ({ sample, tool }) => (sample.shared || !tool.steps.includes("load")) && "It loads no tenant's target.",
  stateless: true,
  async run(trial) {
    const outsider = await outsiderOf(trial);
    const unknown = aboutNothing(trial);
    if (same(unknown, trial.args)) cannotVerify("No argument of the sample is a target's id.");
    await trial.stage({ writes: "hold" });
    const [foreign, missing] = [await trial.call({}, outsider), await trial.call(unknown, outsider)];
    if (missing.code === "INVALID_INPUT") cannotVerify(`The kit could not make up a valid id: ${told(missing)}.`);
    // Each write that gets as far as its own operation has another id.
    const said = ({ raw, operationId = "" }: Answer): string => JSON.stringify(raw ?? null).replaceAll(operationId, "");
    if (said(foreign) === said(missing)) return;
    const { errors, targets } = (await trial.observe()).seen;
    const own = ["OK", "APPROVAL_REQUIRED"].includes(missing.code) && targets.length > 0;
    if (own) cannotVerify("The id that the kit made up exists in the outsider's tenant.");
    fail(
      `Another tenant's id was answered ${told(foreign)}, and an unknown one ${told(missing)}${errors[0] ? ` (${errors[0]})` : ""}.`,
      "Return undefined from load for both, so that nobody learns what exists.",
    );
  },
};

export const TENANTS = [tenant, existence];
