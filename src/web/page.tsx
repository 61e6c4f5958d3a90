import { raw } from "hono/html";
import type { Child } from "hono/jsx";
import type { Session } from "../auth/identity.ts";
import { STYLE_PATH } from "./style.ts";

export interface PageOptions {
  /** The product's name. */
  site: string;
  title: string;
  session?: Session;
  status?: number;
  headers?: Headers;
  /** The form's answer redirects to another site, which `form-action` would block. */
  leavesSite?: boolean;
}

const POLICY = "default-src 'none'; style-src 'self'; base-uri 'none'; frame-ancestors 'none'";

/** A whole page in goppi's look, which can't be framed or cached and runs no script. */
export async function page(
  { site, title, session, status = 200, leavesSite, ...options }: PageOptions,
  body: Child,
): Promise<Response> {
  const headers = new Headers(options.headers);
  headers.set("Content-Type", "text/html; charset=utf-8");
  headers.set("Content-Security-Policy", leavesSite ? POLICY : `${POLICY}; form-action 'self'`);
  headers.set("X-Frame-Options", "DENY");
  headers.set("X-Content-Type-Options", "nosniff");
  // `no-referrer` would make forms send `Origin: null`.
  headers.set("Referrer-Policy", "same-origin");
  headers.set("Cache-Control", "no-store");
  const document = (
    <>
      {raw("<!doctype html>")}
      <html lang="en">
        <head>
          <meta charset="utf-8" />
          <meta name="viewport" content="width=device-width, initial-scale=1" />
          <title>{`${title} · ${site}`}</title>
          <link rel="stylesheet" href={STYLE_PATH} />
        </head>
        <body>
          <header>
            <a href="/">{site}</a>
            {session && (
              <span>
                {session.name} · <a href="/console">Agents</a>
              </span>
            )}
          </header>
          <main>{body}</main>
        </body>
      </html>
    </>
  );
  return new Response(await document.toString(), { status, headers });
}

/** A page that only says one thing. */
export function notice(options: PageOptions, body: Child): Promise<Response> {
  return page(
    options,
    <section>
      <h1>{options.title}</h1>
      <p>{body}</p>
    </section>,
  );
}
