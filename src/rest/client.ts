import { readRequestBody } from "@modelcontextprotocol/server";
import type { User } from "../tool/backend.ts";
import type { Env } from "../tool/env.ts";
import { Fault } from "../tool/fault.ts";
import { SetupError } from "../tool/outcome.ts";
import type { RestOptions } from "./options.ts";
import { baseUrl, type Path, type Query, urlOf } from "./url.ts";

export interface Message {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: Path;
  query?: Query;
  headers?: Record<string, string>;
  body?: unknown;
}

export interface Answer {
  ok: boolean;
  status: number;
  headers: Headers;
  /** Present if it can serve as a revision. */
  etag?: string;
  /** Its text, or else the limit that it is over. */
  body: { text: string } | { maxBytes: number };
}

/** One user's way to the API, with one of its two keys. */
export interface Client {
  /** The name of the secret that holds the key. */
  keyName: string;
  bareDelete: boolean;
  /** Whatever can fail before anything is sent fails here. */
  prepare(message: Message): Promise<Request>;
  send(request: Request): Promise<Answer>;
}

function setting(env: Env, name: string, where: string): string {
  const value: unknown = Reflect.get(env, name);
  if (typeof value === "string" && value.trim()) return value.trim();
  throw new SetupError(`restBackend needs ${name}, which is not set. ${where}`);
}

/** A header carries printable ASCII. Anything else in an id is percent-encoded, and so is the percent sign. */
function headerText(id: string): string {
  return id.replace(/[^!-$&-~]/gu, encodeURIComponent);
}

function bearer({ key, user }: { key: string; user: User }): Record<string, string> {
  return { Authorization: `Bearer ${key}`, "X-User-Id": headerText(user.id), "X-Tenant-Id": headerText(user.tenantId) };
}

async function readAnswer(response: Response, url: string, { etags, maxBytes }: RestOptions): Promise<Answer> {
  const { ok, status, headers } = response;
  const carrier = new Request(url, { method: "POST", body: response.body });
  const body = await readRequestBody(carrier, maxBytes);
  if (body.tooLarge) await carrier.body?.cancel();
  const etag = headers.get("ETag") || undefined;
  const usable = etags === "all" || (etags === "strong" && !etag?.startsWith("W/"));
  return { ok, status, headers, etag: usable ? etag : undefined, body: body.tooLarge ? { maxBytes } : body };
}

export function clientOf(options: RestOptions, keyName: string, user: User, env: Env): Client {
  const base = baseUrl(setting(env, options.url, "Add it to the vars of wrangler.toml."), options.url);
  const key = setting(env, keyName, `Add it to .dev.vars locally, and run "wrangler secret put ${keyName}" to deploy.`);
  let identity: ReturnType<NonNullable<RestOptions["headers"]>> | undefined;
  return {
    keyName,
    bareDelete: options.bareDelete,
    async prepare({ method, path, query, headers: given, body }) {
      const url = urlOf(base, path, query, options.trailingSlash);
      identity ??= (options.headers ?? bearer)({ key, user, env });
      // A proxy that compresses an answer weakens its ETag.
      const headers = new Headers({ Accept: "application/json", "Accept-Encoding": "identity" });
      if (body !== undefined) headers.set("Content-Type", "application/json");
      for (const [name, value] of Object.entries({ ...given, ...(await identity) })) {
        // The runtime's own error could quote a key, and so is never logged.
        if (/[\0\r\n]/.test(value)) throw new Fault(`The value of the header ${name} holds a line break or a NUL.`);
        headers.set(name, value);
      }
      // A redirect would carry the key elsewhere, and a cached answer could pass a check that a fresh one fails.
      return new Request(url, {
        method,
        headers,
        body: JSON.stringify(body),
        redirect: "manual",
        cache: "no-store",
        signal: AbortSignal.timeout(options.timeoutMs),
      });
    },
    async send(request) {
      try {
        const response = await (options.fetch ? options.fetch(request, env) : fetch(request));
        return await readAnswer(response, request.url, options);
      } catch (cause) {
        const late = request.signal.aborted ? ` within ${options.timeoutMs} ms` : "";
        throw new Fault(`The API at ${base.origin} did not answer${late}.`, { cause });
      }
    },
  };
}
