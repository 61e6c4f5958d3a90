declare global {
  namespace Cloudflare {
    interface Env {
      DB: D1Database;
      EMAIL: SendEmail;
      MAIL_FROM: string;
      NOTIFY_WEBHOOK_URL?: string;
      NOTIFY_WEBHOOK_SECRET?: string;
      NOTIFY_SLACK_URL?: string;
    }
  }
}

export {};
