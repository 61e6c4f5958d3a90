import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { approvalPath } from "../approval/grant.ts";
import { AUTHORIZE_PATH } from "../auth/oauth.ts";
import type { Awaitable } from "../tool/backend.ts";
import type { Env } from "../tool/env.ts";
import { LIMITS } from "../tool/limits.ts";
import { approval } from "./approval.tsx";
import { approvalTogether } from "./approval-together.tsx";
import { TOGETHER_PATH } from "./approval-view.ts";
import { consolePages } from "./console/routes.ts";
import { CONSOLE_STYLE } from "./console/style.ts";
import type { Web, WebConfig } from "./context.tsx";
import { INBOX_PATH, inboxPage } from "./inbox.tsx";
import { LANGUAGE_PATH, switchLanguage } from "./language.ts";
import { LOCAL_SIGN_IN_PATH } from "./local-sign-in.tsx";
import { NOTIFICATIONS_PATH, notificationPages } from "./notifications.tsx";
import { oauthRoutes } from "./oauth-routes.ts";
import { PASSKEY_SCRIPT, PASSKEY_SCRIPT_PATH } from "./passkey-script.ts";
import { passkeyPages } from "./passkeys.tsx";
import { PASSKEYS_PATH } from "./step-up.tsx";
import { STYLE_PATH, stylesheet } from "./style.ts";

/** The app's own routes. A Hono app will do. */
export interface App {
  fetch(request: Request, env: Env, ctx: ExecutionContext): Awaitable<Response>;
}

const limited = bodyLimit({
  maxSize: LIMITS.bodyBytes,
  onError: (c) => c.text(`The body is larger than the limit of ${LIMITS.bodyBytes} bytes (1 MiB).`, 413),
});

/** Every route but `/mcp`. What is not goppi's goes to the app. */
export function webRoutes(app: App | undefined, { identity }: WebConfig): Hono<Web> {
  const routes = new Hono<Web>();
  for (const path of ["/oauth/*", AUTHORIZE_PATH, approvalPath("*"), "/console/*"]) routes.use(path, limited);
  routes.use(LOCAL_SIGN_IN_PATH, limited);
  if (!identity.authorizationServer) routes.route("/", oauthRoutes);
  return routes
    .route(approvalPath(":id"), approval)
    .route(TOGETHER_PATH, approvalTogether)
    .route(INBOX_PATH, inboxPage)
    .route(PASSKEYS_PATH, passkeyPages)
    .route(NOTIFICATIONS_PATH, notificationPages)
    .route("/console", consolePages)
    .get(PASSKEY_SCRIPT_PATH, (c) =>
      c.body(PASSKEY_SCRIPT, 200, { "Content-Type": "text/javascript", "Cache-Control": "max-age=300" }),
    )
    .get(LANGUAGE_PATH, switchLanguage)
    .get(STYLE_PATH, (c) =>
      c.body(stylesheet(c.env.config.brand) + CONSOLE_STYLE, 200, {
        "Content-Type": "text/css",
        "Cache-Control": "max-age=300",
      }),
    )
    .all("*", async (c) => {
      const { config, guard, ctx } = c.env;
      const signIn = await config.identity.signIn.fetch?.(c.req.raw, guard.env, config.name);
      return signIn ?? app?.fetch(c.req.raw, guard.env, ctx) ?? c.notFound();
    })
    .onError((error) => {
      throw error;
    });
}
