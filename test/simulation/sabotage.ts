import { bundle } from "./bundle.ts";
import { simulate } from "./simulate.ts";

/** Each safeguard, the patches that remove it, and the check that has to notice. */
export const SABOTAGES = {
  fence: {
    check: "once",
    patches: [["src/guard/recover.ts", "ledger.fence(attempt, now, guard.env)", "ledger.find(attempt, guard.env)"]],
  },
  "revision-assertion": {
    check: "covered",
    patches: [["src/d1/ledger.ts", "byTable(provided.targets)", "byTable([])"]],
  },
  "rights-assertion": {
    check: "covered",
    patches: [["src/d1/ledger.ts", "provided.stillEntitled,", ""]],
  },
  // A grant is tied to its operation from both sides, and either side alone holds.
  "single-use": {
    check: "covered",
    patches: [
      ["src/guard/look-up.ts", 'operation?.status === "awaiting" ?', "operation ?"],
      ["src/guard/ask.ts", "used.request.operationId !== asking.intent.id", "false"],
    ],
  },
  "fingerprint-recheck": {
    check: "covered",
    patches: [["src/approval/grant.ts", "request.fingerprint !== call.fingerprint", "false"]],
  },
  "queued-recheck": {
    check: "covered",
    patches: [["src/guard/queued.ts", "if (lapse) throw", "if (false) throw"]],
  },
  "step-up": {
    check: "covered",
    patches: [["src/guard/attributes.ts", "now - authTime <= STEP_UP_WINDOW", "true"]],
  },
  "version-check": {
    check: "once",
    patches: [["src/operation/machine.ts", "command.version !== version", "false"]],
  },
  "unknown-outcome": {
    check: "answers",
    patches: [["src/guard/attempt.ts", "return began ? undefined :", "return false ? undefined :"]],
  },
  outbox: {
    check: "logged",
    patches: [["src/audit/machine-object.ts", "await unlogged(this.env.GOPPI_DB, asked)", "[]"]],
  },
  // Without the consumer's filter, the table still refuses an id that it has.
  "log-dedup": {
    check: "logged",
    patches: [
      ["src/audit/log.ts", "unlogged(db, distinct)", "distinct"],
      ["migrations/goppi/", "CREATE UNIQUE INDEX `goppi_events_id_unique`", "CREATE INDEX `goppi_events_id`"],
      ["migrations/goppi/", "goppi_events WHERE id = NEW.id", "goppi_events WHERE 0"],
    ],
  },
  "atomic-counting": {
    check: "budgets",
    patches: [
      [
        "src/usage/usage-object.ts",
        "send: (command) => callObject(namespace, id, (object: UsageObject) => object.send(command)),",
        `async send(command) {
          const send = (sent) => callObject(namespace, id, (object) => object.send(sent));
          if (command.do !== "reserve") return send(command);
          const reply = await send({ ...command, do: "try" });
          if (!reply?.why) await send(command);
          return reply;
        },`,
      ],
    ],
  },
  "tenant-filter": {
    check: "tenants",
    patches: [["src/d1/writer.ts", "update.where(withinTenant(table, tenantId, where))", "update.where(where)"]],
  },
  "key-owner": {
    check: "tenants",
    patches: [["src/guard/guard.ts", "GOPPI_EPOCH, tenantId, id]", "GOPPI_EPOCH, id]"]],
  },
  "unknown-listed": {
    check: "settled",
    patches: [["src/guard/settle.ts", "return addUnsettled(", "return void ("]],
  },
  "storage-freed": {
    check: "settled",
    patches: [["src/audit/machine-object.ts", "await this.ctx.storage.deleteAll();", ""]],
  },
};

/** The first schedule in which the safeguard's own check fails without it, if there is one. */
export async function trySabotage(name, options) {
  const { check, patches } = SABOTAGES[name];
  const { failures } = await simulate(await bundle(patches), { ...options, only: check, keepGoing: false });
  return failures[0] && { ...failures[0], violations: failures[0].violations.slice(0, 1) };
}
