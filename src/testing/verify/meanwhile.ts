import { sameRevisions, type Target, targetKey } from "../../tool/backend.ts";
import type { Answer } from "../connect.ts";
import type { Withdrawal } from "../inside/commands.ts";
import { expectNewRequest } from "./approvals.ts";
import { type Check, cannotVerify, fail, notApplicable, unlessItAsks, unlessItWrites } from "./check.ts";
import { argsOf, changes, expectCode, type Trial, told } from "./trial.ts";

// What can change between a request and its execution.

const MOMENTS = ["between preview and approval", "between approval and execution"] as const;

/** Asks, and returns the rest of the way for when something has changed: approving if that is still to do, and calling. */
async function upTo(trial: Trial, moment: string): Promise<[asked: Answer, goOn: () => Promise<Answer>]> {
  const { person } = trial.agent;
  const asked = await trial.ask();
  const page = moment === MOMENTS[0] ? await person.open(asked) : await trial.approveOnly(asked);
  const goOn = async (): Promise<Answer> => {
    if (page) await person.browser.press(page, "Approve");
    return trial.finish(await trial.call());
  };
  return [asked, goOn];
}

function withdrawn(id: string, what: Withdrawal, claim: string, code: Answer["code"]): Check {
  return {
    id,
    claim,
    async run(trial) {
      const { userId, tenantId, name } = trial.agent.person;
      for (const moment of trial.asks ? MOMENTS : ["before the call"]) {
        await trial.bench.startOver();
        const [, goOn] = trial.asks ? await upTo(trial, moment) : [undefined, () => trial.call()];
        await trial.inside("withdraw", { userId, tenantId, name }, what, true);
        try {
          const when = `When that happened ${moment}`;
          expectCode(await trial.nothingRuns(when, goOn), when, code);
        } finally {
          await trial.inside("withdraw", { userId, tenantId, name }, what, false);
        }
      }
    },
  };
}

const policyChanged: Check = {
  id: "policy-changed",
  claim: "If policy changes after the preview or the approval, it needs a new approval.",
  exempt: unlessItAsks,
  async run(trial) {
    for (const moment of MOMENTS) {
      await trial.bench.startOver();
      const [asked, goOn] = await upTo(trial, moment);
      const when = `When policy changed ${moment}`;
      const answer = await trial.underRule({ effect: "ALLOW", grantMinutes: 4 }, () => trial.nothingRuns(when, goOn));
      expectNewRequest(answer, asked, when);
    }
  },
};

function unlessItHasRecords({ targets }: Trial): string | false {
  return targets.every(({ related }) => related) && "It loads no target.";
}

/** Makes `load` go on finding what it does now, while the backend has moved on. Returns the targets that are behind. */
async function fallBehind(trial: Trial): Promise<Target[]> {
  const { sample, inside } = trial;
  await trial.stage({ writes: "hold" });
  const probe = await trial.finish(await trial.call());
  if (probe.code !== "APPROVAL_REQUIRED" && (await trial.observe()).seen.reached.length === 0) trial.usedUp(probe);
  await trial.bench.startOver();
  const pinned = await inside("pin", sample.change ? "last" : "older");
  if (pinned.length === 0) {
    cannotVerify("No field of what load returns moves the revision. If it is real, give the sample a change function.");
  }
  await sample.change?.(trial.args);
  const { targets } = await inside("look");
  const behind = pinned.filter((target) => !sameRevisions([target], targets));
  if (behind.length > 0) return behind;
  return fail(
    "The sample's change left the target's revision as it was.",
    "The revision in target must differ once the target has changed: use a counter, an ETag or a hash of its content.",
  );
}

const targetChanged: Check = {
  id: "target-changed",
  claim: "If the target changes after the preview or the approval, the approval does not apply to it.",
  exempt: (trial) => unlessItAsks(trial) || unlessItHasRecords(trial),
  stateless: true,
  async run(trial) {
    for (const moment of MOMENTS) {
      await trial.prepare();
      const behind = (await fallBehind(trial)).map(targetKey);
      const [asked, goOn] = await upTo(trial, moment);
      await trial.inside("pin");
      await trial.stage({ writes: "hold" });
      const answer = await goOn();
      const when = `When the target changed ${moment}`;
      const reached = (await trial.observe()).seen.reached.filter(
        ({ operationId }) => operationId === asked.operationId,
      );
      if (reached.some(({ targets }) => targets.some((target) => behind.includes(targetKey(target))))) {
        fail(`${when}, execute was called for it all the same.`);
      }
      // A batch goes on without it.
      if (!trial.tool.batch) expectNewRequest(answer, asked, when);
    }
  },
};

const staleWrite: Check = {
  id: "stale-write",
  claim: "If the target changes between the last check and the write, the write does not land.",
  exempt: (trial) => unlessItWrites(trial) || unlessItHasRecords(trial),
  async run(trial) {
    const behind = await fallBehind(trial);
    const { targets } = await trial.inside("look");
    await trial.stage({ writes: "overtake" });
    const { before, state, seen, changed, answer } = await trial.effect(() => trial.complete());
    if (!changed) return;
    if (answer.code !== "OK") trial.refusedWithTrace(answer, before, state);
    const keys = behind.map(targetKey);
    const touched = seen.left.some((target) => keys.includes(targetKey(target)));
    if (!touched && sameRevisions(targets, (await trial.inside("look")).targets)) {
      notApplicable("Its write leaves the target as it is.");
    }
    if (trial.tool.external) {
      cannotVerify(
        "It went ahead. What reaches outside can't be made conditional, so goppi's last look is all there is.",
      );
    }
    fail(
      `The target was at another revision than the one checked, and yet ${changes(before, state)}.`,
      "Make the write conditional on the revision in operation.targets (If-Match, or WHERE revision = ?), and throw a CONFLICT Refusal if it is not.",
    );
  },
};

const unlessBatch = ({ tool }: Trial): string | false => !tool.batch && "It is not a batch tool.";

const lateMatch: Check = {
  id: "late-match",
  claim: "Objects that match only after the preview or the approval are left out.",
  exempt: unlessBatch,
  async run(trial) {
    const { addMatch } = trial.sample;
    if (!addMatch) cannotVerify("Give the sample an addMatch function.");
    if (!trial.asks) cannotVerify("The sample needs no approval. Let it select more than one target.");
    for (const moment of MOMENTS) {
      await trial.prepare();
      const [, goOn] = await upTo(trial, moment);
      const shown = (await trial.observe()).seen.targets.map(targetKey);
      await addMatch();
      const late = (await trial.inside("look")).targets.filter((target) => !shown.includes(targetKey(target)));
      if (late.length === 0) cannotVerify("The sample does not select what addMatch added.");
      const { seen } = await trial.effect(goOn);
      const acted = seen.left.some((target) => !shown.includes(targetKey(target)));
      if (acted || !sameRevisions(late, (await trial.inside("look")).targets)) {
        fail(`What matched ${moment} was changed too.`, "execute must act on items, and never select again.");
      }
    }
  },
};

const tooMany: Check = {
  id: "batch-limit",
  claim: "A batch over its limit is refused, and never cut.",
  exempt: unlessBatch,
  async run(trial) {
    const { sample, agent, tool } = trial;
    const args = await argsOf(
      sample.tooMany ?? cannotVerify("Give the sample tooMany: arguments that select too much."),
    );
    const answer = await trial.nothingRuns("Over the limit", () => agent.call(tool.name, args));
    if (answer.code === "LIMIT_EXCEEDED") return;
    fail(
      `It was answered ${told(answer)}.`,
      "select must fetch as many as limit, so that goppi sees that they are too many.",
    );
  },
};

export const MEANWHILE = [
  withdrawn("member-removed", "membership", "Once the user has lost their rights, nothing runs.", "UNAUTHENTICATED"),
  withdrawn("revoked", "connection", "Once the connection is revoked, nothing runs.", "UNAUTHENTICATED"),
  withdrawn("stopped", "stop", "After an emergency stop, nothing runs.", "POLICY_DENIED"),
  policyChanged,
  targetChanged,
  staleWrite,
];

export const BATCHES = [lateMatch, tooMany];
