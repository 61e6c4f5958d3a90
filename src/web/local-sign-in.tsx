import { parseSigned, serializeSigned } from "hono/utils/cookie";
import type { Session, SignIn } from "../auth/identity.ts";
import { isCrossOrigin, isLoopback } from "../auth/same-origin.ts";
import { readSettings, requireSecret } from "../guard/settings.ts";
import type { Awaitable } from "../tool/backend.ts";
import type { Env } from "../tool/env.ts";
import { DAY, SECOND } from "../tool/limits.ts";
import { page } from "./page.tsx";

export type LocalAccount = Omit<Session, "authTime">;

export interface LocalSignInOptions {
  /** The accounts that anyone at this machine may sign in as. `name` is the email address. */
  accounts(env: Env): Awaitable<readonly LocalAccount[]>;
}

const PATH = "/dev/sign-in";
const SESSION_LIFETIME = DAY;

/** The key that signs sessions, if the Worker was started locally and is being asked on a loopback host name. */
function localKey(request: Request, env: Env): string | undefined {
  const settings = readSettings(env);
  const host = URL.parse(`http://${request.headers.get("host") ?? "localhost"}`);
  const local = settings.GOPPI_LOCAL && isLoopback(new URL(request.url)) && host && isLoopback(host);
  return local ? `local sign-in\n${requireSecret(settings)}` : undefined;
}

/** Cookies ignore the port, and two local servers should not sign each other out. */
function cookieName(request: Request): string {
  return `goppi_local_${new URL(request.url).port}`;
}

function ownPath(request: Request, returnTo: unknown): string {
  const { origin } = new URL(request.url);
  const url = typeof returnTo === "string" ? URL.parse(returnTo, origin) : null;
  return url?.origin === origin ? url.href : "/";
}

function form(accounts: readonly LocalAccount[], returnTo: string, error?: string): Promise<Response> {
  return page(
    { site: "goppi", title: "Sign in", status: error ? 400 : 200 },
    <section>
      <h1>Sign in</h1>
      <p class="soft">This sign-in has no password, and exists only on your own machine.</p>
      {error && <p class="note">{error}</p>}
      <form method="post" action={PATH}>
        <input type="hidden" name="returnTo" value={returnTo} />
        <label>
          Email <input type="email" name="email" list="accounts" required autofocus />
        </label>
        <datalist id="accounts">
          {accounts.map(({ name }) => (
            <option value={name} />
          ))}
        </datalist>
        <p class="soft">Accounts: {accounts.map(({ name }) => name).join(", ")}</p>
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
    </section>,
  );
}

async function signIn(request: Request, key: string, accounts: readonly LocalAccount[]): Promise<Response> {
  if (isCrossOrigin(request)) return new Response("Another site can't sign you in.", { status: 403 });
  const fields = await request.formData().catch(() => new FormData());
  const returnTo = ownPath(request, fields.get("returnTo"));
  const email = String(fields.get("email")).trim().toLowerCase();
  const account = accounts.find(({ name }) => name.toLowerCase() === email);
  if (!account) return form(accounts, returnTo, "There is no account with that email address.");
  const session: Session = { ...account, authTime: Date.now() };
  const attributes = { path: "/", httpOnly: true, sameSite: "Lax", maxAge: SESSION_LIFETIME / SECOND } as const;
  const cookie = await serializeSigned(cookieName(request), JSON.stringify(session), key, attributes);
  return new Response(null, { status: 303, headers: { Location: returnTo, "Set-Cookie": cookie } });
}

/**
 * A sign-in form without passwords, for development. It exists only when `GOPPI_LOCAL` is set and the request names a
 * loopback host, so a deployed Worker signs nobody in.
 */
export function localSignIn({ accounts }: LocalSignInOptions): SignIn {
  return {
    async session(request, env) {
      const key = localKey(request, env);
      const name = cookieName(request);
      const signed = key && (await parseSigned(request.headers.get("cookie") ?? "", key, name))[name];
      const session: Session | undefined = signed ? JSON.parse(signed) : undefined;
      return session && Date.now() < session.authTime + SESSION_LIFETIME ? session : undefined;
    },

    url: ({ returnTo }, request, env) => localKey(request, env) && `${PATH}?${new URLSearchParams({ returnTo })}`,

    async fetch(request, env) {
      const url = new URL(request.url);
      const key = url.pathname === PATH && localKey(request, env);
      if (!key) return undefined;
      if (request.method === "POST") return signIn(request, key, await accounts(env));
      return form(await accounts(env), ownPath(request, url.searchParams.get("returnTo")));
    },
  };
}
