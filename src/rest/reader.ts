import type * as z from "zod";
import { logFault } from "../tool/fault.ts";
import { Refusal } from "../tool/outcome.ts";
import type { Client } from "./client.ts";
import { RestResource } from "./resource.ts";
import { faultOf, refusalOf } from "./status.ts";
import type { Path, Query } from "./url.ts";

/** Reads from the API as one user. It has no way to send anything but GET. */
export class RestReader {
  readonly #client: Client;

  constructor(client: Client) {
    this.#client = client;
  }

  /**
   * What is at the path. If the API answers 403, 404 or 410, the call ends as NOT_FOUND.
   *
   * @example
   * const form = await reader.get(["forms", input.formId], z.object({ title: z.string() }));
   */
  async get<Data>(path: Path, schema: z.ZodType<Data>, query?: Query): Promise<RestResource<Data>> {
    const found = await this.find(path, schema, query);
    if (!found) throw new Refusal("NOT_FOUND");
    return found;
  }

  /** Like `get`, but gives `undefined` for 404 and 410. A 403 does not say that it is gone. */
  async find<Data>(path: Path, schema: z.ZodType<Data>, query?: Query): Promise<RestResource<Data> | undefined> {
    const client = this.#client;
    const answer = await client.send(await client.prepare({ method: "GET", path, query }));
    if (answer.ok) return new RestResource({ path, query, schema }, answer);
    if (answer.status === 404 || answer.status === 410) return undefined;
    if (answer.status !== 403) throw refusalOf(answer, client) ?? faultOf(answer, client);
    // What the user may not see must look like what does not exist. Some APIs answer a wrong key this way, though.
    logFault("a request to the API", faultOf(answer, client));
    throw new Refusal("NOT_FOUND");
  }
}
