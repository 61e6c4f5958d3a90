import { defineConfig } from "drizzle-kit";

export default defineConfig({ dialect: "sqlite", schema: "./src/!(app|gateway)/schema.ts", out: "./migrations/goppi" });
