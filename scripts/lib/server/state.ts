import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UserError } from "../command.ts";

export interface State {
  /** Where Miniflare keeps its storage. */
  storage: string;
  /** It signs sessions and keys the log's hashes, so it must last as long as the data. */
  secret: string;
}

/** Opens a state directory, or makes one. `wrangler … --local --persist-to` reads the same layout. */
export function openState(directory: string): State {
  const secretFile = join(directory, "goppi-secret");
  try {
    mkdirSync(directory, { recursive: true });
    if (!existsSync(secretFile)) writeFileSync(secretFile, randomBytes(32).toString("hex"), { mode: 0o600 });
    return { storage: join(directory, "v3"), secret: readFileSync(secretFile, "utf8").trim() };
  } catch (error) {
    throw new UserError(`Can't keep data in ${directory}: ${messageOf(error)}`);
  }
}
