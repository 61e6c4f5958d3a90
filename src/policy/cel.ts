import { LRUCache } from "lru-cache";
import type { Attributes } from "./attributes.ts";

const TEXT = "string";
const TEXTS = "list<string>";

/** What a condition can read. Given as classes, the values are not converted again for each rule. */
export const VARIABLES = {
  subject: {
    ctor: class {},
    fields: {
      actor: TEXT,
      user: TEXT,
      tenant: TEXT,
      roles: TEXTS,
      groups: TEXTS,
      authentication: TEXT,
      client: TEXT,
      clientHost: TEXT,
      clientName: TEXT,
      initiator: TEXT,
      executor: TEXT,
      depth: "int",
    },
  },
  action: {
    ctor: class {},
    fields: {
      tool: TEXT,
      provider: TEXT,
      trust: TEXT,
      risk: TEXT,
      undo: "bool",
      external: "bool",
      cost: "double",
      recipients: "int",
      outsideRecipients: "int",
      args: "map",
    },
  },
  object: { ctor: class {}, fields: { records: "int", sensitivity: TEXT, types: TEXTS, groups: TEXTS } },
  environment: {
    ctor: class {},
    fields: {
      time: "google.protobuf.Timestamp",
      hour: "int",
      minute: "int",
      weekday: TEXT,
      channel: TEXT,
      recentlyRead: TEXT,
      overAllowance: "bool",
    },
  },
};

export type Variables = Record<keyof typeof VARIABLES, object>;

const clocks = new LRUCache<string, Intl.DateTimeFormat>({
  max: 500,
  memoMethod: (timeZone) =>
    new Intl.DateTimeFormat("en-US", {
      timeZone,
      weekday: "short",
      hour: "numeric",
      minute: "numeric",
      hourCycle: "h23",
    }),
});

export const LOCAL_TIME = ["environment.hour", "environment.minute", "environment.weekday"];

/** Nothing, if the zone is missing or unknown: a rule that reads local time then throws, which denies. */
function localTime(now: number, timeZone: string | undefined): object {
  try {
    if (!timeZone) return {};
    const parts = Object.fromEntries(
      clocks
        .memo(timeZone)
        .formatToParts(now)
        .map(({ type, value }) => [type, value]),
    );
    return { weekday: parts.weekday, hour: BigInt(Number(parts.hour)), minute: BigInt(Number(parts.minute)) };
  } catch {
    return {};
  }
}

/** CEL's integers are BigInts. */
export function variablesOf({ subject, action, object, environment }: Attributes, withLocalTime: boolean): Variables {
  const { now, timeZone } = environment;
  const recipients = { recipients: BigInt(action.recipients), outsideRecipients: BigInt(action.outsideRecipients) };
  const time = { time: new Date(now), ...(withLocalTime && localTime(now, timeZone)) };
  return {
    subject: Object.assign(new VARIABLES.subject.ctor(), subject, { depth: BigInt(subject.depth) }),
    action: Object.assign(new VARIABLES.action.ctor(), action, recipients),
    object: Object.assign(new VARIABLES.object.ctor(), object, { records: BigInt(object.records) }),
    environment: Object.assign(new VARIABLES.environment.ctor(), environment, time),
  };
}
