import { seed } from "../src/app/seed.ts";

export default (env: Cloudflare.Env): Promise<void> => seed(env.DB);
