import { AuthorizationError, type ConsentDescription } from "@cloudflare/workers-oauth-provider";
import { Hono } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Tenant } from "../auth/identity.ts";
import { decideOnConnecting } from "../guard/decision.ts";
import { recordRefusedConnection } from "../tenant/connections.ts";
import { randomId } from "../tool/digest.ts";
import { reveal } from "../tool/text.ts";
import { FormToken, field, pageOptions, signedIn, type Web, type WebContext } from "./context.tsx";
import { notice, page } from "./page.tsx";

const MAX_CLIENT_NAME = 80;

/** The client chose its own name, so it is cut to a line and can hide nothing. */
function nameOf({ clientName }: ConsentDescription): string {
  return reveal([...clientName.trim().replace(/\s+/g, " ")].slice(0, MAX_CLIENT_NAME).join(""));
}

interface ConsentProps {
  c: WebContext;
  client: ConsentDescription;
  tenants: readonly Tenant[];
  handle: string;
}

function Consent({ c, client, tenants, handle }: ConsentProps): JSX.Element {
  const { name, scopes } = c.env.config;
  const known = Object.keys(scopes);
  const asked = known.filter((scope) => client.scope.includes(scope));
  const chosen = tenants.find(({ id }) => id === c.var.session.tenantId) ?? tenants[0];
  return (
    <section>
      <h1>
        Connect <bdi>{nameOf(client)}</bdi> to {name}?
      </h1>
      <p class="soft">
        The agent gave itself this name, which is not verified. Access goes to <strong>{client.redirectHost}</strong>.
      </p>
      {client.redirectIsLoopback && (
        <p class="note">That is an app on your own computer. Go on only if you have just asked it to connect.</p>
      )}
      <form method="post" action={c.req.path}>
        <FormToken c={c} />
        <input type="hidden" name="handle" value={handle} />
        <fieldset>
          <legend>In this workspace</legend>
          {tenants.map((tenant) => (
            <label>
              <input type="radio" name="tenant" value={tenant.id} checked={tenant === chosen} /> {tenant.name}
            </label>
          ))}
        </fieldset>
        <fieldset>
          <legend>Within your own rights, it may</legend>
          {(asked.length > 0 ? asked : known).map((scope) => (
            <label>
              <input type="checkbox" name="scope" value={scope} checked /> {scopes[scope]}
            </label>
          ))}
        </fieldset>
        <p class="soft">
          Risky actions still wait for your approval. Whatever the agent reads is sent to its AI provider.
        </p>
        <div class="actions">
          <button type="submit" name="decision" value="allow" class="primary">
            Allow
          </button>
          <button type="submit" name="decision" value="deny">
            Deny
          </button>
        </div>
      </form>
    </section>
  );
}

function noAccess(c: WebContext): Promise<Response> {
  return notice(pageOptions(c, "No access", 403), "This account is not a member of that workspace.");
}

export const consent = new Hono<Web>()
  .get("/", signedIn, async (c) => {
    const { oauth, guard, config } = c.env;
    const helpers = oauth.helpers(guard.env);
    const request = await helpers.parseAuthRequest(c.req.raw);
    // The provider lets a confidential client leave it out. MCP does not.
    if (!request.codeChallenge)
      throw new AuthorizationError("invalid_request", { ...request, description: "PKCE is required." });
    const [client, tenants] = await Promise.all([
      helpers.describeConsent(request),
      config.identity.tenants(c.var.session.userId, guard.env),
    ]);
    if (tenants.length === 0) return noAccess(c);
    const { handle, headers } = await helpers.beginConsent(request);
    const options = { ...pageOptions(c, "Connect an agent"), headers, leavesSite: true };
    return page(options, <Consent c={c} client={client} tenants={tenants} handle={handle} />);
  })
  .post("/", signedIn, async (c) => {
    const { oauth, guard } = c.env;
    const helpers = oauth.helpers(guard.env);
    if (field(c, "decision") !== "allow") {
      const { headers } = await helpers.denyConsent(c.req.raw, field(c, "handle"));
      return new Response(null, { status: 302, headers });
    }
    const principal = { userId: c.var.session.userId, tenantId: field(c, "tenant") };
    const caller = await guard.authenticate(principal);
    if (!caller) return noAccess(c);
    const scope = c.var.form.getAll("scope").map(String);
    const { request, headers } = await helpers.approveConsent(c.req.raw, field(c, "handle"), { scope });
    const client = await helpers.describeConsent(request);
    const connection = {
      id: randomId(),
      clientId: client.clientId,
      clientName: nameOf(client),
      clientHost: client.redirectHost,
      scopes: request.scope,
    };
    const verdict = await decideOnConnecting(guard, { ...caller, connection });
    if (verdict.effect === "DENY") {
      await recordRefusedConnection(guard.env.GOPPI_DB, principal, connection, verdict.reason);
      return notice(
        pageOptions(c, "This app may not connect", 403),
        verdict.message ?? "This workspace's policy does not allow it.",
      );
    }
    headers.set("Location", await oauth.connect(guard.env, principal, request, connection));
    return new Response(null, { status: 302, headers });
  })
  .onError((error, c) => {
    if (!(error instanceof AuthorizationError)) throw error;
    if (error.redirectTo) return c.redirect(error.redirectTo);
    return notice(
      pageOptions(c, "Could not connect", 400),
      `${error.description}. Start again from the app that you were connecting.`,
    );
  });
