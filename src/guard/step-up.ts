import type { Grant, Proof } from "../approval/grant.ts";
import { spendNonce } from "../approval/nonce.ts";
import { assertionResponse, checkAssertion } from "../approval/webauthn.ts";
import { demandsPasskeys } from "../tenant/controls.ts";
import type { Caller } from "../tenant/entitlement.ts";
import { isRecent } from "./attributes.ts";
import type { Scene } from "./call.ts";
import type { Guard } from "./guard.ts";
import { noteUse, type Passkey, passkeysOf } from "./passkeys.ts";

/** How one person can step up in one tenant. */
export type StepUp =
  | { by: "passkey"; userId: string; passkeys: Passkey[] }
  | { by: "sign-in"; recent: boolean }
  /** The tenant demands a passkey, and they have none. */
  | { by: "enrolling" };

/** What the browser sent back for a challenge. */
export interface Answer {
  nonce: string;
  credential: unknown;
}

/** Someone who has a passkey must use it: if a sign-in served as well, the passkey would stop nobody. */
export async function stepUpOf(
  guard: Guard,
  { user, controls }: Pick<Caller, "user" | "controls">,
  authTime: number,
): Promise<StepUp> {
  const passkeys = await passkeysOf(guard.env.GOPPI_DB, user.id);
  if (passkeys.length > 0) return { by: "passkey", userId: user.id, passkeys };
  return demandsPasskeys(controls) ? { by: "enrolling" } : { by: "sign-in", recent: isRecent(authTime, Date.now()) };
}

/** What a passkey signs for a request. The fingerprint is keyed, since this goes into the log and arguments can be guessed. */
export function commitmentTo(guard: Guard, { request: { id, fingerprint } }: Grant): string {
  return `${id}.${guard.hash("fingerprint", fingerprint)}`;
}

/** Proof that the person has stepped up for exactly these subjects, if they have. It uses the answer up. */
export async function prove(
  { guard, origin }: Scene,
  stepUp: StepUp,
  subjects: string[],
  answer?: Answer,
): Promise<Proof | undefined> {
  if (stepUp.by !== "passkey") return stepUp.by === "sign-in" && stepUp.recent ? {} : undefined;
  const sent = assertionResponse.safeParse(answer?.credential).data;
  const passkey = stepUp.passkeys.find(({ id }) => id === sent?.id);
  if (!answer || !sent || !passkey) return undefined;
  const db = guard.env.GOPPI_DB;
  const { nonce } = answer;
  const assertion = { origin, nonce, subjects, publicKey: passkey.publicKey, ...sent.response };
  const counter = await checkAssertion(assertion, passkey.counter);
  if (counter === undefined || !(await spendNonce(db, guard.hash, stepUp.userId, nonce))) return undefined;
  return (await noteUse(db, passkey, counter)) ? { assertion } : undefined;
}
