import type * as z from "zod";
import { UNSEEN } from "../tool/backend.ts";
import { logFault } from "../tool/fault.ts";
import { SetupError } from "../tool/outcome.ts";
import type { Answer, Client, Message } from "./client.ts";
import { meaningOf } from "./echo.ts";
import type { RestReader } from "./reader.ts";
import { dataOf, hashOf, isEtag, type RestResource } from "./resource.ts";
import { faultOf, refusalOf } from "./status.ts";
import type { Path, Query } from "./url.ts";
import { type Conditional, readAgain, type Where, whereOf } from "./where.ts";

/** The body of a PUT or DELETE that has none, which keeps the runtime from sending it twice. */
const FILLER = {};

interface WriteOptions<Data> {
  /** The schema of the answer, if the tool needs it. */
  returns?: z.ZodType<Data>;
  /** It is added to the query that the resource was read with. `undefined` takes a name out of that. */
  query?: Query;
  /** The revision to send as `If-Match`, where the path starts with no resource. `false` sends none. */
  ifMatch?: string | false;
  /** More headers, such as another `Content-Type`. */
  headers?: Record<string, string>;
}

/** A bare path says nothing about what is being overwritten, so the tool has to. */
type Overwrite<Data, Body extends unknown[]> =
  | [where: Conditional, ...body: Body, options?: WriteOptions<Data>]
  | [where: Path, ...body: Body, options: WriteOptions<Data> & { ifMatch: string | false }];

interface Written<Data> {
  /** The answer, parsed by `returns`. */
  data: Data;
  /** The answer's, such as `Location`. */
  headers: Headers;
  /** For `left`: the revision of the resource that the write was conditional on, or else of the answer. */
  revision: string;
}

/**
 * Writes to the API for one operation. Each request carries `Idempotency-Key`, and `If-Match` where there is an ETag.
 * The first key is the operation's id. Later ones add `-2`, `-3` and so on, in the order of the calls.
 */
export class RestWriter {
  readonly #client: Client;
  readonly #reader: RestReader;
  readonly #operationId: string;
  /** The ETags that this writer's own changes were answered with. */
  readonly #etags = new Map<RestResource, string>();
  #requests = 0;
  #unrefused = 0;
  #closed = false;

  /** Whether a request has been begun that was not proven to have had no effect. */
  static mayHaveActed(writer: RestWriter): boolean {
    return writer.#unrefused > 0;
  }

  constructor(client: Client, reader: RestReader, operationId: string) {
    this.#client = client;
    this.#reader = reader;
    this.#operationId = operationId;
  }

  /** @example await writer.post([form, "replies"], { text }, { returns: z.object({ id: z.string() }) }); */
  post<Data = undefined>(
    where: Conditional | Path,
    body?: unknown,
    options?: WriteOptions<Data>,
  ): Promise<Written<Data>> {
    return this.#write("POST", whereOf(where), body, options);
  }

  put<Data = undefined>(...[where, body, options]: Overwrite<Data, [body: unknown]>): Promise<Written<Data>> {
    return this.#write("PUT", whereOf(where), body === undefined ? FILLER : body, options);
  }

  /** @example const { revision } = await writer.patch(form, { title }); */
  patch<Data = undefined>(...[where, body, options]: Overwrite<Data, [body: unknown]>): Promise<Written<Data>> {
    return this.#write("PATCH", whereOf(where), body, options);
  }

  /** @example await writer.delete(form); */
  async delete(...[where, options]: Overwrite<never, []>): Promise<void> {
    await this.#send("DELETE", whereOf(where), this.#client.bareDelete ? undefined : FILLER, options);
  }

  [Symbol.dispose](): void {
    this.#closed = true;
  }

  async #write<Data>(
    method: Message["method"],
    where: Where,
    body: unknown,
    options: WriteOptions<Data> = {},
  ): Promise<Written<Data>> {
    const answer = await this.#send(method, where, body, options);
    // Without `returns`, Data is `undefined`.
    const data = (options.returns && dataOf(answer, options.returns)) as Data;
    const { resource, itself } = where;
    const { etag, headers, status } = answer;
    if (!resource) return { data, headers, revision: etag ?? hashOf(data) };
    if (status === 202) return { data, headers, revision: UNSEEN };
    // The ETag that answers a POST is that of whatever it created.
    const comparable = itself && method !== "POST" && isEtag(resource.revision);
    if (!comparable || !etag) return { data, headers, revision: await this.#revisionNow(resource) };
    this.#etags.set(resource, etag);
    return { data, headers, revision: etag };
  }

  async #send(
    method: Message["method"],
    where: Where,
    body: unknown,
    { query, ifMatch, headers }: WriteOptions<unknown> = {},
  ): Promise<Answer> {
    if (this.#closed) throw new SetupError("The writer was used after `execute` had ended. Await each write.");
    const client = this.#client;
    const { resource, path } = where;
    const revision = ifMatch ?? (resource && (this.#etags.get(resource) ?? resource.revision));
    if (revision === undefined && method !== "POST") {
      throw new SetupError(`Give ${method} the resource that the reader returned, or else an ifMatch option.`);
    }
    const key = ++this.#requests === 1 ? this.#operationId : `${this.#operationId}-${this.#requests}`;
    const conditions = { "Idempotency-Key": key, ...(revision && isEtag(revision) && { "If-Match": revision }) };
    // The query may be what names the resource, as in `notes?id=7`.
    const search = { ...resource?.source.query, ...query };
    const message = { method, path, query: search, body, headers: { ...headers, ...conditions } };

    this.#unrefused++;
    const request = await client.prepare(message).catch((error): never => {
      this.#unrefused--;
      throw error;
    });
    const answer = await client.send(request);
    if (answer.ok) return answer;
    const refusal = refusalOf(answer, client);
    const meaning = refusal && (await meaningOf(message, answer.status, where, this.#reader));
    if (meaning === "done") return answer;
    if (meaning !== "refused") throw faultOf(answer, client);
    this.#unrefused--;
    throw refusal;
  }

  /** The write has succeeded, so failing to read its revision must not put that in doubt. */
  async #revisionNow(resource: RestResource): Promise<string> {
    const now = await readAgain(this.#reader, resource).catch((error) => logFault("reading after a write", error));
    return now?.revision ?? UNSEEN;
  }
}
