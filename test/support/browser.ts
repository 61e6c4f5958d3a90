export * from "../../scripts/lib/browser.ts";
