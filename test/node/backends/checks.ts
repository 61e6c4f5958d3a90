/** The kit's checks whose result depends on the backend. ALL_CHECKS=1 also makes those of the guard. */
export const checks = process.env.ALL_CHECKS
  ? undefined
  : ["tenant", "own-refusals", "revision", "stale-write", "ledger", "reconcile", "deduplicated", "undo", "mask"];
