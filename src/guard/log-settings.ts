import * as z from "zod";
import { isSecure } from "../tool/loopback.ts";

const HEADER = /^\s*([\w-]+)\s*=(.*)$/s;

/** The form of OTEL_EXPORTER_OTLP_HEADERS. No message quotes it, since it holds credentials. */
const headers = z.string().transform((text, context): Record<string, string> => {
  try {
    const pairs = text.split(",").map((pair) => {
      const [, name = "", value = ""] = HEADER.exec(pair) ?? [];
      if (!name) throw new TypeError("A header has no name.");
      return [name, decodeURIComponent(value.trim())];
    });
    return Object.fromEntries(new Headers(pairs));
  } catch {
    context.addIssue("must be name=value pairs parted by commas, with the values percent-encoded");
    return z.NEVER;
  }
});

export const secret = z.string().min(32, "must be at least 32 characters");

const DAYS = "must be a whole number of days, from 1 to 36500";

/** The variables that concern the log. */
export const logVariables = {
  GOPPI_LOG_KEY: secret.optional(),
  GOPPI_RETENTION_DAYS: z.coerce
    .string()
    .pipe(z.coerce.number<string>(DAYS).int(DAYS).min(1, DAYS).max(36_500, DAYS))
    .default(400),
  GOPPI_OTLP_URL: z
    .string()
    .trim()
    .refine((text) => {
      const url = URL.parse(text);
      return isSecure(url) && !url.username && !url.password;
    }, "must be an https URL with no password in it, such as https://collector.example/v1/logs")
    .optional(),
  GOPPI_OTLP_HEADERS: headers.optional(),
};
