import { Hono } from "hono";
import { approvalPath, type Grant } from "../approval/grant.ts";
import { approve, reject } from "../guard/approve.ts";
import { operationOf } from "../guard/resume.ts";
import { warningsFor } from "../guard/warnings.ts";
import { ApprovalPage, headlineOf, MAX_COMMENT } from "./approval-page.tsx";
import { requestState } from "./approval-state.ts";
import { untickedIn } from "./batch.tsx";
import { field, pageOptions, signedIn, signInUrl, type Web, type WebContext } from "./context.tsx";
import { notice, page } from "./page.tsx";
import { standingIn } from "./standing.tsx";

/** The grant, if it is this person's and they still belong to its tenant. Holding the link gives nothing. */
async function ownGrant(c: WebContext): Promise<Grant | undefined> {
  const { guard } = c.env;
  const { userId } = c.var.session;
  const grant = await guard.grant(c.req.param("id") ?? "");
  if (grant?.request.userId !== userId) return undefined;
  return (await guard.authenticate({ userId, tenantId: grant.request.tenantId })) && grant;
}

/** The same page whether the request is somebody else's or does not exist. */
function notYours(c: WebContext): Promise<Response> {
  return notice(
    pageOptions(c, "No such request for this account", 404),
    <>
      Only the person whose agent asked can open a request, and old ones are removed. You are signed in as{" "}
      {c.var.session.name}. <a href={signInUrl(c, true)}>Use another account</a>.
    </>,
  );
}

export const approval = new Hono<Web>()
  .get("/", signedIn, async (c) => {
    const { guard, config } = c.env;
    const grant = await ownGrant(c);
    if (!grant) return notYours(c);
    const { userId, tenantId, tool } = grant.request;
    const [warnings, operation, tenants] = await Promise.all([
      grant.state.status === "pending" ? warningsFor(guard, grant) : [],
      operationOf(guard, grant),
      config.identity.tenants(userId, guard.env),
    ]);
    const state = requestState(grant, operation, guard.config.registry.get(tool)?.tool.risk === "READ", Date.now());
    const workspace = tenants.find(({ id }) => id === tenantId)?.name ?? tenantId;
    const counts = grant.request.batch && operation?.status === "succeeded" ? operation.receipt.result : undefined;
    return page(
      pageOptions(c, headlineOf(state)),
      <ApprovalPage c={c} grant={grant} state={state} workspace={workspace} warnings={warnings} counts={counts} />,
    );
  })
  .post("/", signedIn, async (c) => {
    const grant = await ownGrant(c);
    if (!grant) return notYours(c);
    const { id } = grant.request;
    const decision = field(c, "decision");
    if (decision !== "approve" && decision !== "reject") {
      return notice(
        pageOptions(c, "No decision was sent", 400),
        "Nothing was changed. Go back and press Approve or Reject.",
      );
    }
    const standing = decision === "approve" ? standingIn(c, grant.request.standing) : undefined;
    if (typeof standing === "string")
      return notice(pageOptions(c, "Nothing was approved", 400), `${standing} Go back and correct it.`);
    const choice = { fingerprint: field(c, "fingerprint"), unticked: untickedIn(c, grant.request), standing };
    const comment = field(c, "comment").trim().slice(0, MAX_COMMENT).toWellFormed() || undefined;
    const decided =
      decision === "approve"
        ? approve(c.env, c.var.session, id, choice)
        : reject(c.env.guard, c.var.session, id, comment);
    c.env.ctx.waitUntil(decided);
    await decided;
    return c.redirect(approvalPath(id), 303);
  });
