import { Hono, type MiddlewareHandler } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import { approvalPath, type Grant, isOpen } from "../approval/grant.ts";
import { exportEvents } from "../audit/log.ts";
import { hasSteppedUp } from "../guard/resume.ts";
import { type ConnectionRow, connectionsOf, findConnection, revokeConnection } from "../tenant/connections.ts";
import { setStop, stopsOf } from "../tenant/stops.ts";
import { FormToken, field, pageOptions, signedIn, signInUrl, type Web, type WebContext } from "./context.tsx";
import { notice, page } from "./page.tsx";
import { Text, timeLeft } from "./preview.tsx";

async function isOwner(c: WebContext): Promise<boolean | undefined> {
  const { userId, tenantId } = c.var.session;
  return (await c.env.guard.authenticate({ userId, tenantId }))?.user.roles.includes(c.env.config.ownerRole);
}

const ownersOnly: MiddlewareHandler<Web> = async (c, next) =>
  (await isOwner(c)) ? next() : notice(pageOptions(c, "For owners only", 403), "Ask an owner of this workspace.");

async function pendingRequests(c: WebContext): Promise<Grant[]> {
  const { guard } = c.env;
  const { userId, tenantId } = c.var.session;
  const { requests } = await guard.usage({ id: userId, tenantId }).look();
  const grants = await Promise.all(requests.map(({ grantId }) => guard.grant(grantId)));
  return grants.flatMap((grant) => (grant?.state.status === "pending" && isOpen(grant, Date.now()) ? [grant] : []));
}

function Pending({ grants }: { grants: Grant[] }): JSX.Element {
  return (
    <section>
      <h1>Waiting for you</h1>
      {grants.length === 0 && <p class="soft">No agent is waiting for your approval.</p>}
      <ul class="rows">
        {grants.map(({ request, expiresAt }) => (
          <li>
            <span>
              <Text>{request.preview.title}</Text>
              <small>
                <Text>{request.connection.clientName}</Text> · {timeLeft(expiresAt)} left
              </small>
            </span>
            <a class="button" href={approvalPath(request.id)}>
              Review
            </a>
          </li>
        ))}
      </ul>
    </section>
  );
}

function Connections({ c, rows }: { c: WebContext; rows: ConnectionRow[] }): JSX.Element {
  return (
    <section>
      <h2>Connected agents</h2>
      <p class="soft">
        To connect one, paste <code>{c.env.oauth.resource}</code> into its MCP settings.
      </p>
      <ul class="rows">
        {rows.map(({ id, clientName, scopes, createdAt }) => (
          <li>
            <span>
              <Text>{clientName}</Text>
              <small>
                Since {new Date(createdAt).toISOString().slice(0, 10)} · {scopes.join(", ")}
              </small>
            </span>
            <form method="post" action="/console/revoke">
              <FormToken c={c} />
              <input type="hidden" name="connection" value={id} />
              <button type="submit">Revoke</button>
            </form>
          </li>
        ))}
      </ul>
    </section>
  );
}

function OwnerControls({ c, stopped }: { c: WebContext; stopped: boolean }): JSX.Element {
  return (
    <section>
      <h2>For owners</h2>
      {stopped && <p class="note">Emergency stop is on. No agent can read or change anything in this workspace.</p>}
      <form method="post" action="/console/stop" class="actions">
        <FormToken c={c} />
        <a class="button" href="/console/audit.jsonl">
          Download the log
        </a>
        <button type="submit" name="stop" value={stopped ? "off" : "on"} class={stopped ? undefined : "primary danger"}>
          {stopped ? "Lift the emergency stop" : "Stop all agents"}
        </button>
      </form>
    </section>
  );
}

export const consolePages = new Hono<Web>()
  .use(signedIn)
  .get("/", async (c) => {
    const db = c.env.guard.env.GOPPI_DB;
    const { session } = c.var;
    const [owner, grants, rows, stops] = await Promise.all([
      isOwner(c),
      pendingRequests(c),
      connectionsOf(db, session),
      stopsOf(db, session.tenantId),
    ]);
    if (owner === undefined)
      return notice(pageOptions(c, "No access", 403), "This account is not a member of the workspace.");
    return page(
      pageOptions(c, "Agents"),
      <>
        <Pending grants={grants} />
        <Connections c={c} rows={rows} />
        {owner && <OwnerControls c={c} stopped={stops.some(({ scope }) => scope === "all")} />}
      </>,
    );
  })
  .post("/revoke", async (c) => {
    const db = c.env.guard.env.GOPPI_DB;
    const connection = await findConnection(db, field(c, "connection"));
    if (connection?.userId === c.var.session.userId) await revokeConnection(db, connection, "human");
    return c.redirect("/console", 303);
  })
  .post("/stop", ownersOnly, async (c) => {
    const on = field(c, "stop") !== "off";
    if (!on && !hasSteppedUp(c.var.session, Date.now())) return signInAgain(c);
    await setStop(c.env.guard.env.GOPPI_DB, c.var.session, { scope: "all", subject: "" }, on);
    return c.redirect("/console", 303);
  })
  .get("/audit.jsonl", ownersOnly, (c) => {
    return c.body(exportEvents(c.env.guard.env.GOPPI_DB, c.var.session.tenantId), 200, {
      "Content-Type": "application/jsonl; charset=utf-8",
      "Content-Disposition": 'attachment; filename="audit.jsonl"',
      "X-Content-Type-Options": "nosniff",
      "Cache-Control": "no-store",
    });
  });

/** Loosening a control needs step-up. */
function signInAgain(c: WebContext): Promise<Response> {
  return notice(
    pageOptions(c, "Confirm that it's you", 403),
    <>
      Nothing was changed. This needs a sign-in within the last five minutes.{" "}
      <a href={signInUrl(c, true, "/console")}>Sign in again</a>.
    </>,
  );
}
