import { type Asker, type Backend, type User, userOf } from "../tool/backend.ts";
import type { Env } from "../tool/env.ts";
import { clientOf } from "./client.ts";
import { checkOptions, type RestBackendOptions } from "./options.ts";
import { RestReader } from "./reader.ts";
import { RestWriter } from "./writer.ts";

interface RestBackend extends Backend<RestReader, RestWriter> {
  /**
   * The reader outside any tool, for `identity`.
   *
   * @example
   * membership: async (who, env) => (await backend.readAs(who, env).find(["me"], Member))?.data,
   */
  readAs(who: Asker, env: Env): RestReader;
}

/**
 * A reader and a writer for a JSON API, each with its own key. The reader can only GET. The writer sends
 * `Idempotency-Key` and `If-Match` by itself. The options name the Worker's variables and secrets.
 *
 * @example
 * const backend = restBackend({ url: "API_URL", readKey: "API_READ_KEY", writeKey: "API_WRITE_KEY" });
 */
export function restBackend(given: RestBackendOptions): RestBackend {
  const options = checkOptions(given);
  const reader = (user: User, env: Env): RestReader => new RestReader(clientOf(options, options.readKey, user, env));
  return {
    reader,
    readAs: (who, env) => reader(userOf(who), env),
    writer: (user, env, { operationId }) =>
      new RestWriter(clientOf(options, options.writeKey, user, env), reader(user, env), operationId),
    mayHaveActed: RestWriter.mayHaveActed,
  };
}
