import type { JSX } from "hono/jsx/jsx-runtime";
import { approvalPath, type Grant } from "../approval/grant.ts";
import { hasSteppedUp } from "../guard/approve.ts";
import type { Warning } from "../guard/warnings.ts";
import type { Failure, JsonObject } from "../tool/outcome.ts";
import type { RequestState } from "./approval-state.ts";
import { BatchFacts, BatchList } from "./batch.tsx";
import { FormToken, signInUrl, type WebContext } from "./context.tsx";
import { Fact, PreviewFacts, Text, timeLeft } from "./preview.tsx";
import { StandingChoice } from "./standing.tsx";

export const MAX_COMMENT = 500;

interface Props {
  c: WebContext;
  grant: Grant;
  state: RequestState;
  workspace: string;
  warnings: Warning[];
  /** What the finished batch did. */
  counts?: JsonObject;
}

const WORDS: Record<RequestState["is"], [headline: string, detail: string]> = {
  pending: ["Your approval is needed", ""],
  done: ["Done", "You approved this, and it has happened. You can go back to your chat."],
  doneElsewhere: ["Already done", "This happened through another request, so there is nothing to approve."],
  readable: ["Approved", "The agent can read this for the next few minutes. You can go back to your chat."],
  running: ["Under way", "This has been approved and is being carried out. Reload the page to see the result."],
  retry: ["It did not go through", "Nothing was changed. A deletion is never tried again without being asked for."],
  unknown: [
    "Outcome unknown",
    "This was started, and it is not known whether it took effect. Check before you ask for it again.",
  ],
  rejected: ["Rejected", "You rejected this. Nothing was changed, and the agent is told not to try again."],
  expired: ["Expired", "Nothing was changed. Ask the agent again if you still want this."],
  closed: ["No longer open", "Nothing was changed by this request."],
  changed: ["Changed since you were asked", "Nothing was changed."],
  failed: ["Not done", "Nothing was changed."],
};

/** The guard's own messages speak to an agent. */
function inWords({ code, reason, message }: Failure): string {
  if (reason === "EMERGENCY_STOP") return "An emergency stop is in force.";
  if (code === "NOT_FOUND") return "It no longer exists, or you can no longer see it.";
  if (code === "FORBIDDEN") return "You are no longer allowed to do this.";
  if (code === "UNAUTHENTICATED") return "The agent's connection has ended.";
  if (code === "UNKNOWN_TOOL") return "This tool has been switched off.";
  return message;
}

function warningInWords({ about, minutesAgo }: Warning): string {
  const when = minutesAgo === 0 ? "a moment ago" : `${minutesAgo} ${minutesAgo === 1 ? "minute" : "minutes"} ago`;
  if (about === "REPEAT") return `The very same thing was done ${when}.`;
  return `Your agents read ${about} data ${when}. Check that none of it leaves with this.`;
}

function Decide({ c, grant: { request }, state }: Props): JSX.Element {
  const stale = state.is === "pending" && request.demand.stepUp && !hasSteppedUp(c.var.session);
  const { consequence = "go ahead", reversible } = request.preview;
  return (
    <form method="post" action={approvalPath(request.id)}>
      <FormToken c={c} />
      <input type="hidden" name="fingerprint" value={request.fingerprint} />
      {state.is === "pending" && request.batch && c.req.query("list") !== undefined && <BatchList request={request} />}
      {state.is === "pending" && <StandingChoice request={request} />}
      {stale && <p class="note">To approve this, you need to have signed in within the last five minutes.</p>}
      <div class="actions">
        {stale ? (
          <a class="button primary" href={signInUrl(c, true)}>
            Sign in again
          </a>
        ) : (
          <button type="submit" name="decision" value="approve" class={reversible ? "primary" : "primary danger"}>
            Approve and {state.is === "retry" ? "try again" : <Text>{consequence}</Text>}
          </button>
        )}
        {state.is === "pending" && (
          <button type="submit" name="decision" value="reject">
            Reject
          </button>
        )}
      </div>
      {state.is === "pending" && (
        <details>
          <summary>Tell the agent why you reject</summary>
          {/* A textarea, because Enter in a one-line field would press Approve. */}
          <textarea name="comment" rows={2} maxlength={MAX_COMMENT} aria-label="Your reason" />
        </details>
      )}
    </form>
  );
}

function Status({ state, counts }: Pick<Props, "state" | "counts">): JSX.Element {
  const [headline, detail] = WORDS[state.is];
  return (
    <section role="status">
      <h1 class={state.is === "done" || state.is === "readable" ? "good" : undefined}>{headline}</h1>
      <p>
        {state.is === "failed" && <Text>{`${inWords(state.failure)} `}</Text>}
        {state.is === "changed" &&
          `${state.policy ? "The policy" : "What this is about"} changed after the agent asked. `}
        {detail}
      </p>
      {counts && (
        <p>{`${counts.done} done, ${counts.refused} left alone, ${counts.changed} skipped because they had changed.`}</p>
      )}
      {state.is === "changed" && (
        <a class="button primary" href={approvalPath(state.replacedBy)}>
          See the new preview
        </a>
      )}
    </section>
  );
}

export function headlineOf(state: RequestState): string {
  return WORDS[state.is][0];
}

export function ApprovalPage(props: Props): JSX.Element {
  const { c, grant, state, workspace, warnings, counts } = props;
  const { connection, preview, tool, shownArguments, why } = grant.request;
  const cost = c.env.guard.config.registry.get(tool)?.tool.cost;
  const pending = state.is === "pending";
  return (
    <>
      {!pending && <Status state={state} counts={counts} />}
      <section>
        <p class="soft">
          <strong>
            <Text>{connection.clientName}</Text>
          </strong>{" "}
          (an AI agent; name not verified) {pending ? "asks" : "asked"} to do this as you:
        </p>
        {pending ? (
          <h1>
            <Text>{preview.title}</Text>
          </h1>
        ) : (
          <h2>
            <Text>{preview.title}</Text>
          </h2>
        )}
        <dl>
          <BatchFacts request={grant.request} open={pending && c.req.query("list") === undefined} />
          <PreviewFacts preview={preview} />
          {cost ? <Fact label="Cost">{cost === 1 ? "1 unit" : `${cost} units`}</Fact> : null}
          {why && (
            <Fact label="Why you are asked">
              <Text>{why}</Text>
            </Fact>
          )}
          <Fact label="Workspace">
            <Text>{workspace}</Text>
          </Fact>
          {pending && <Fact label="Time left">{timeLeft(grant.expiresAt)}</Fact>}
        </dl>
        {warnings.map((warning) => (
          <p class="note">{warningInWords(warning)}</p>
        ))}
        {(pending || state.is === "retry") && <Decide {...props} />}
      </section>
      <section>
        <h2>
          Exact arguments to <code>{tool}</code>
        </h2>
        <pre>
          <Text>{shownArguments}</Text>
        </pre>
      </section>
    </>
  );
}
