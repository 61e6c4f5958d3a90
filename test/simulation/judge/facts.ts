export function ownerOf({ who }) {
  return `${who.userId}@${who.tenantId}`;
}

export function sameArguments(a, b) {
  return Object.keys({ ...a, ...b }).every((name) => a[name] === b[name]);
}

/** Whether two calls ask for the same thing for the same user. */
export function sameRequest(a, b) {
  return ownerOf(a) === ownerOf(b) && a.tool === b.tool && sameArguments(a.args, b.args);
}

/** The first call that asked for what the effect did. Nothing about it can have been checked or counted earlier. */
export function firstAsked(effect, calls) {
  return calls.find((call) => sameRequest(call, effect.call));
}

export function eventsOf({ operationId }, events, type) {
  return events.filter((event) => event.operationId === operationId && event.type === type);
}

export function* repeats(items, keyOf) {
  for (const [key, same] of Map.groupBy(items, keyOf)) if (key !== undefined && same.length > 1) yield key;
}
