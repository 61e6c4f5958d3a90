declare global {
  namespace Cloudflare {
    interface Env {
      DB: D1Database;
      EMAIL: SendEmail;
      MAIL_FROM: string;
    }
  }
}

export {};
