import { createHmac, createSecretKey, hash, timingSafeEqual } from "node:crypto";
import canonicalize from "canonicalize";

/** RFC 8785 canonical JSON. Throws on what JSON can't carry, such as half a surrogate pair. */
export function canonical(value: unknown): string {
  return canonicalize(value) ?? "null";
}

export function sha256(text: string): string {
  return hash("sha256", text, "hex");
}

/** 128 bits of HMAC-SHA-256, in hex. Each purpose is a space of its own. */
export type KeyedHash = (purpose: string, text: string) => string;

export function keyedHash(secret: string): KeyedHash {
  const key = createSecretKey(secret, "utf8");
  return (purpose, text) => createHmac("sha256", key).update(`${purpose}\n${text}`).digest("hex").slice(0, 32);
}

/** Compares in a time that says nothing about where the two differ. */
export function sameSecret(sent: string, expected: string): boolean {
  const [a, b] = [Buffer.from(sent), Buffer.from(expected)];
  return a.length === b.length && timingSafeEqual(a, b);
}

/** 32 random hex digits, which is also the form of a W3C trace id. */
export function randomId(): string {
  return crypto.randomUUID().replaceAll("-", "");
}

/** Sorts as the time does. */
export function timePrefix(now: number): string {
  return now.toString(16).padStart(12, "0");
}

/** A random id that sorts by age, so that an index on it grows at one end. */
export function orderedId(now: number): string {
  return timePrefix(now) + randomId().slice(12);
}
