import type { Risk } from "../tool/risk.ts";
import { UpstreamError } from "./failure.ts";
import type { UpstreamEntry } from "./registry-file.ts";

export type Access = "read" | "write";

export function accessOf(risk: Risk): Access {
  return risk === "READ" ? "read" : "write";
}

export interface Credential {
  headers: Record<string, string>;
  /** Empty if the upstream takes none. */
  secret: string;
  /** Set if it is this tenant's alone. */
  tenantId?: string;
}

/** The tenants that have credentials of their own, and `undefined` for the rest. */
export function holdersOf({ credentials }: UpstreamEntry): (string | undefined)[] {
  return [...(!credentials || credentials.secret ? [undefined] : []), ...Object.keys(credentials?.tenants ?? {})];
}

/** A secret that is named and not set is an error: another one never stands in for it. */
export function credentialOf(upstream: UpstreamEntry, env: object, access: Access, tenantId?: string): Credential {
  if (!upstream.credentials) return { headers: {}, secret: "" };
  const { header, tenants = {}, ...shared } = upstream.credentials;
  const own = tenantId !== undefined && Object.hasOwn(tenants, tenantId) ? tenants[tenantId] : undefined;
  const names = own ?? shared;
  const name = (access === "write" && names.writeSecret) || names.secret;
  if (!name) throw new UpstreamError("NO_CREDENTIAL", "has no credential for this tenant");
  const value: unknown = Reflect.get(env, name);
  const given = typeof value === "string" ? value.trim() : "";
  if (!/^[ -~]+$/.test(given)) {
    throw new UpstreamError("NO_CREDENTIAL", `needs the secret ${name}, which is not set to one line of ASCII`);
  }
  const secret = given.replace(/^bearer +/i, "");
  const headers = header ? { [header]: given } : { authorization: `Bearer ${secret}` };
  return { headers, secret, tenantId: own && tenantId };
}
