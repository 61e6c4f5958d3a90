import type { Backend, User } from "../tool/backend.ts";
import type { Env } from "../tool/env.ts";
import { clientOf } from "./client.ts";
import { checkOptions, type RestBackendOptions } from "./options.ts";
import { RestReader } from "./reader.ts";
import { RestWriter } from "./writer.ts";

/**
 * A reader and a writer for a JSON API, each with its own key. The reader can only GET. The writer sends
 * `Idempotency-Key` and `If-Match` by itself. The options name the Worker's variables and secrets.
 *
 * @example
 * const backend = restBackend({ url: "API_URL", readKey: "API_READ_KEY", writeKey: "API_WRITE_KEY" });
 */
export function restBackend(given: RestBackendOptions): Backend<RestReader, RestWriter> {
  const options = checkOptions(given);
  const reader = (user: User, env: Env): RestReader => new RestReader(clientOf(options, options.readKey, user, env));
  return {
    reader,
    writer: (user, env, { operationId }) =>
      new RestWriter(clientOf(options, options.writeKey, user, env), reader(user, env), operationId),
    mayHaveActed: RestWriter.mayHaveActed,
  };
}
