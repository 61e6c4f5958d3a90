import {
  AuthorizationError,
  type AuthRequest,
  authorizationErrorRedirect,
  CimdFetchError,
} from "@cloudflare/workers-oauth-provider";
import { Hono, type MiddlewareHandler } from "hono";
import { clientOf } from "../auth/client.ts";
import type { OAuth } from "../auth/oauth.ts";
import { decideOnConnecting } from "../guard/decision.ts";
import { recordDeclinedConnection, recordRefusedConnection } from "../tenant/connections.ts";
import { randomId } from "../tool/digest.ts";
import { BeforeSignIn, Consent } from "./consent-page.tsx";
import { field, notMember, pageOptions, say, signedIn, signInUrl, type Web, type WebContext } from "./context.tsx";
import { consentWords } from "./messages/consent.ts";
import { notice, page } from "./page.tsx";

function helpersOf(c: WebContext): ReturnType<OAuth["helpers"]> {
  return c.env.oauth.helpers(c.env.guard.env);
}

function requestOf(c: WebContext): Promise<AuthRequest> {
  return c.env.oauth.readAuthorization(c.req.raw, c.env.guard.env);
}

const beforeRemoteSignIn: MiddlewareHandler<Web> = async (c, next) => {
  const { signIn } = c.env.config.identity;
  const url = signIn.remote && !(await signIn.session(c.req.raw, c.env.guard.env)) && signInUrl(c, false);
  if (!url) return next();
  const request = await requestOf(c);
  const client = clientOf(await helpersOf(c).describeConsent(request));
  const cancel = authorizationErrorRedirect(request, "access_denied");
  const body = <BeforeSignIn c={c} client={client} signIn={url} cancel={cancel} />;
  return page(pageOptions(c, say(c, consentWords).title), body);
};

async function ask(c: WebContext): Promise<Response> {
  const request = await requestOf(c);
  const [described, tenants] = await Promise.all([
    helpersOf(c).describeConsent(request),
    c.env.config.identity.tenants(c.var.session.userId, c.env.guard.env),
  ]);
  if (tenants.length === 0) return notMember(c);
  const { handle, headers } = await helpersOf(c).beginConsent(request);
  return page(
    { ...pageOptions(c, say(c, consentWords).title), headers, leavesSite: true },
    <Consent c={c} client={clientOf(described)} tenants={tenants} asked={request.scope} handle={handle} />,
  );
}

async function answer(c: WebContext): Promise<Response> {
  const { oauth, guard } = c.env;
  const helpers = helpersOf(c);
  const principal = { userId: c.var.session.userId, tenantId: field(c, "tenant") };
  const caller = await guard.authenticate(principal);
  if (field(c, "decision") !== "allow") {
    const { request, headers } = await helpers.denyConsent(c.req.raw, field(c, "handle"));
    // Only a member may add to a tenant's log.
    if (caller) await recordDeclinedConnection(guard.env.GOPPI_DB, principal, request.clientId);
    return new Response(null, { status: 302, headers });
  }
  if (!caller) return notMember(c);
  const scope = c.var.form.getAll("scope").map(String);
  const { request, headers } = await helpers.approveConsent(c.req.raw, field(c, "handle"), { scope });
  const { clientId, clientName, clientHost, clientDomain } = clientOf(await helpers.describeConsent(request));
  const connection = { id: randomId(), clientId, clientName, clientHost, clientDomain, scopes: request.scope };
  const verdict = await decideOnConnecting(guard, { ...caller, connection });
  if (verdict.effect === "DENY") {
    await recordRefusedConnection(guard.env.GOPPI_DB, principal, connection, verdict.reason);
    const t = say(c, consentWords);
    return notice(pageOptions(c, t.forbidden, 403), verdict.message ?? t.forbiddenWhy);
  }
  headers.set("Location", await oauth.connect(guard.env, principal, request, connection));
  return new Response(null, { status: 302, headers });
}

export const consent = new Hono<Web>()
  .get("/", beforeRemoteSignIn, signedIn, ask)
  .post("/", signedIn, answer)
  .onError((error, c) => {
    if (!(error instanceof AuthorizationError || error instanceof CimdFetchError)) throw error;
    // Anyone can register a redirect, so a stranger is never sent to one unasked (RFC 9700 §4.11.2).
    if (error instanceof AuthorizationError && error.redirectTo && c.var.session) return c.redirect(error.redirectTo);
    const t = say(c, consentWords);
    const why = error instanceof AuthorizationError ? error.description.replace(/\.$/, "") : t.noDocument;
    return notice(pageOptions(c, t.failed, 400), `${why}. ${t.startAgain}`);
  });
