import type { GoppiOptions } from "../index.ts";
import { addressOf } from "./identity.ts";

export const notifications: GoppiOptions["notifications"] = {
  receivers: ({ NOTIFY_WEBHOOK_URL: webhook, NOTIFY_WEBHOOK_SECRET: secret, NOTIFY_SLACK_URL: slack }) => [
    ...(webhook ? [{ url: webhook, secret }] : []),
    ...(slack ? [{ url: slack, format: "slack" as const }] : []),
  ],
  mail: {
    // A person whose own agent asks already has the link in their chat.
    when: "others",
    async send({ subject, text, ...who }, env) {
      const to = await addressOf(who, env);
      // A member without a verified address has a label in its place.
      if (to && !to.includes(" ")) await env.EMAIL.send({ from: env.MAIL_FROM, to, subject, text });
    },
  },
};
