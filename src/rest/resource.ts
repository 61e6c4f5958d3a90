import type * as z from "zod";
import { canonical, sha256 } from "../tool/digest.ts";
import { Fault, misfits } from "../tool/fault.ts";
import { Refusal } from "../tool/outcome.ts";
import type { Answer } from "./client.ts";
import type { Path, Query } from "./url.ts";

const CONTENT_HASH = "sha256:";

/** Where a resource was read, and how. */
export interface Source<Data> {
  path: Path;
  query?: Query;
  schema: z.ZodType<Data>;
}

/** What the API holds at one path. Hand it to the writer, and the write is conditional on it. */
export class RestResource<Data = unknown> {
  /** The answer, parsed by the schema. */
  readonly data: Data;
  /** The answer's, such as the `Link` to a list's next page. */
  readonly headers: Headers;
  readonly source: Source<Data>;
  readonly #etag?: string;

  constructor(source: Source<Data>, answer: Answer) {
    this.data = dataOf(answer, source.schema);
    this.headers = answer.headers;
    this.source = source;
    this.#etag = answer.etag;
  }

  /** The ETag, or else a hash of `data`. */
  get revision(): string {
    return this.#etag ?? hashOf(this.data);
  }
}

export function hashOf(data: unknown): string {
  return CONTENT_HASH + sha256(canonical(data));
}

export function isEtag(revision: string): boolean {
  return !revision.startsWith(CONTENT_HASH);
}

export function dataOf<Data>({ body, status }: Answer, schema: z.ZodType<Data>): Data {
  if ("maxBytes" in body) {
    const message = `The service's answer is larger than the limit of ${body.maxBytes} bytes. Nothing ran. Ask for less.`;
    throw new Refusal("LIMIT_EXCEEDED", message);
  }
  let json: unknown;
  try {
    json = body.text === "" ? undefined : JSON.parse(body.text);
  } catch {
    throw new Fault(`The API answered ${status} with something other than JSON. Check its base URL.`);
  }
  const parsed = schema.safeParse(json);
  if (parsed.success) return parsed.data;
  throw new Fault(`The API's answer does not fit the tool's schema. ${misfits(parsed.error, "body")}`);
}
