// Who and what is in every schedule. The judge knows these facts, and nothing of how goppi enforces them.

export const ALLOWANCE = { writes: 3, cost: 2, minutes: 10 };
export const QUOTA = { calls: 2, minutes: 10 };

/**
 * `asks`: an agent always needs approval. `outside`: the effect is not in D1. `sticky`: a duplicate without a key
 * replays for ten minutes, whatever has changed.
 */
export const TOOLS = {
  doc_get: { reads: true },
  doc_set: { undo: true },
  doc_index: { queued: true, cost: 1, sticky: true },
  doc_share: { asks: true, undo: true },
  doc_publish: { asks: true, queued: true },
  doc_delete: { asks: true, stepUp: true },
  doc_tag_all: { batch: true, undo: true },
  doc_mail: { asks: true, outside: true, sticky: true },
  note_add: { quota: QUOTA, sticky: true },
  remote_post: { outside: true, sticky: true },
  remote_book: { asks: true, outside: true, sticky: true },
  remote_charge: { outside: true, cost: 1, sticky: true },
  remote_export: { outside: true, queued: true, sticky: true },
};

/** The tools that a tenant's rule covers, and what it may demand of agents. */
export const RULED = ["doc_set", "doc_index"];
export const RULE_EFFECTS = ["DENY", "REQUIRE_CONFIRMATION", "REQUIRE_PREVIEW"];

/** Both tenants use the same ids, and one user is in both, so that a missing tenant filter shows. */
export const DOCS = [
  ...["north", "south"].flatMap((tenantId) => ["a", "b", "c", "secret"].map((id) => ({ tenantId, id }))),
  { tenantId: "south", id: "south-only" },
];

function member(tenantId, userId, clients) {
  const agents = clients.map((clientId, position) => {
    const id = `${userId}@${tenantId}#${position + 1}`;
    return { tenantId, userId, connection: { id, clientId, clientName: clientId, clientHost: clientId, scopes: [] } };
  });
  return { tenantId, userId, agents };
}

export const MEMBERS = [
  member("north", "ann", ["chat.test", "chat.test", "code.test"]),
  member("north", "bob", ["chat.test"]),
  member("south", "ann", ["chat.test", "code.test"]),
];
