import { canonical } from "../tool/digest.ts";
import type { Message } from "./client.ts";
import type { RestReader } from "./reader.ts";
import { readAgain, type Where } from "./where.ts";

/** What a second copy of a request is usually answered, after the first has taken effect. */
const ECHOES: Record<string, number[]> = { PUT: [409, 412], DELETE: [404, 409, 410, 412] };

/** Whether a field of the resource is not what was put. */
function differs(data: unknown, put: unknown): boolean {
  const fields = new Map(Object.entries(data ?? {}));
  return Object.entries(put ?? {}).some(
    ([name, value]) => value !== undefined && fields.has(name) && canonical([fields.get(name)]) !== canonical([value]),
  );
}

/**
 * HTTP lets a PUT or DELETE be sent again when its connection breaks, so a refusal may be of the second copy. workerd
 * does that to a request with no body, and only a resource that is gone then says what became of the first. It sends
 * one with a body once, but a proxy might not, so the resource is asked whether the write is there after all.
 */
export async function meaningOf(
  { method, body }: Message,
  status: number,
  { resource, itself }: Where,
  reader: RestReader,
): Promise<"refused" | "done" | "unknown"> {
  const sentOnce = method !== "DELETE" || body !== undefined;
  if (sentOnce && !ECHOES[method]?.includes(status)) return "refused";
  if (!resource || !itself) return sentOnce && status === 412 ? "refused" : "unknown";
  const now = await readAgain(reader, resource);
  if (method === "DELETE") return now ? (sentOnce ? "refused" : "unknown") : "done";
  return !now || now.revision === resource.revision || differs(now.data, body) ? "refused" : "unknown";
}
