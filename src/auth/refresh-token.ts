import { type KeyedHash, sameSecret } from "../tool/digest.ts";

// The provider honours only the newest refresh token and the one before it, which signs out processes that share a
// connection and take turns to refresh. So the provider's first token is kept, and goppi rotates a dated seal around it.

export interface RefreshToken {
  /** The provider's own token, which is never accepted bare. */
  inner: string;
  connectionId: string;
  issuedAt: number;
}

function sealed(hash: KeyedHash, text: string): string {
  return `${text}.${hash("refresh token", text)}`;
}

export function sealRefreshToken(hash: KeyedHash, inner: string): string {
  return sealed(hash, `${inner}.${Date.now()}.${crypto.randomUUID().slice(0, 8)}`);
}

export function openRefreshToken(hash: KeyedHash, token: string): RefreshToken | undefined {
  const [, text, inner, connectionId, issuedAt] = /^(((\w+):[^.]+)\.(\d+)\.\w+)\.\w+$/.exec(token) ?? [];
  if (!text || !inner || !connectionId) return undefined;
  const genuine = sameSecret(token, sealed(hash, text));
  return genuine ? { inner, connectionId, issuedAt: Number(issuedAt) } : undefined;
}
