import { Hono } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import { approvalPath, type Grant, isOpen } from "../approval/grant.ts";
import { exportEvents } from "../audit/log.ts";
import { Controls } from "../guard/controls.ts";
import { type ConnectionRow, connectionsOf, findConnection, revokeConnection } from "../tenant/connections.ts";
import type { UsageClient, UsageView } from "../usage/usage-object.ts";
import { FormToken, field, ownersOnly, pageOptions, signedIn, type Web, type WebContext } from "./context.tsx";
import { notice, page } from "./page.tsx";
import { Text, timeLeft } from "./preview.tsx";
import { requireStepUp } from "./step-up.tsx";

async function isOwner(c: WebContext): Promise<boolean | undefined> {
  const { userId, tenantId } = c.var.session;
  return (await c.env.guard.authenticate({ userId, tenantId }))?.user.roles.includes(c.env.config.ownerRole);
}

function usageOf(c: WebContext): UsageClient {
  return c.env.guard.usage({ id: c.var.session.userId, tenantId: c.var.session.tenantId });
}

function controlsOf(c: WebContext): Controls {
  return new Controls(c.env.guard, c.var.session);
}

async function pendingRequests(c: WebContext, { requests }: UsageView): Promise<Grant[]> {
  const { guard } = c.env;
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
                <Text>{request.connection?.clientName ?? "You"}</Text> · {timeLeft(expiresAt)} left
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

function Standing({ c, usage }: { c: WebContext; usage: UsageView }): JSX.Element | null {
  const grants = usage.standing.filter(({ revoked }) => !revoked);
  if (grants.length === 0) return null;
  return (
    <section>
      <h2>Allowed for now</h2>
      <ul class="rows">
        {grants.map(({ id, label, used, actions, until }) => (
          <li>
            <span>
              {label}
              <small>
                {used} of {actions} actions used · {timeLeft(until)} left
              </small>
            </span>
            <form method="post" action="/console/withdraw">
              <FormToken c={c} />
              <input type="hidden" name="grant" value={id} />
              <button type="submit">Withdraw</button>
            </form>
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
                Since {new Date(createdAt).toISOString().slice(0, 10)} ·{" "}
                {scopes.map((scope) => c.env.config.scopes[scope] ?? scope).join(" · ")}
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
    const { shadowUpTo } = c.env.guard.config.policy.settings;
    const usage = await usageOf(c).look();
    const [owner, grants, rows, stops, shadowRules] = await Promise.all([
      isOwner(c),
      pendingRequests(c, usage),
      connectionsOf(db, session),
      controlsOf(c).stops(),
      controlsOf(c).shadowRules(),
    ]);
    if (owner === undefined)
      return notice(pageOptions(c, "No access", 403), "This account is not a member of the workspace.");
    return page(
      pageOptions(c, "Agents"),
      <>
        {shadowUpTo && (
          <p class="note">
            Shadow mode is on. Agents' calls of class {shadowUpTo} or lower run without approval, whatever policy says.
            The log records what it said.
          </p>
        )}
        {owner && shadowRules.length > 0 && (
          <p class="note">These rules are in shadow, so they are logged and not enforced: {shadowRules.join(", ")}.</p>
        )}
        <Pending grants={grants} />
        <Standing c={c} usage={usage} />
        <Connections c={c} rows={rows} />
        {owner && <OwnerControls c={c} stopped={stops.some(({ scope }) => scope === "all")} />}
      </>,
    );
  })
  .post("/revoke", async (c) => {
    const db = c.env.guard.env.GOPPI_DB;
    const connection = await findConnection(db, field(c, "connection"));
    if (connection?.userId === c.var.session.userId) {
      await revokeConnection(db, connection, "human");
      await usageOf(c).send({ do: "withdraw", id: connection.id });
    }
    return c.redirect("/console", 303);
  })
  .post("/withdraw", async (c) => {
    await usageOf(c).send({ do: "withdraw", id: field(c, "grant") });
    return c.redirect("/console", 303);
  })
  .post("/stop", ownersOnly, async (c) => {
    const on = field(c, "stop") === "on";
    if (!on && field(c, "stop") !== "off")
      return notice(pageOptions(c, "Nothing was changed", 400), "The stop must be on or off.");
    const asking = !on && (await requireStepUp(c, { what: "Lift the emergency stop", back: "/console" }));
    if (asking) return asking;
    await controlsOf(c)[on ? "stop" : "lift"]({ scope: "all" });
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
