export { GrantObject, OperationObject, UsageObject } from "../../src/index.ts";

/** The deployment that the running test has made. Real Queues deliver to it. */
export const live = { deployment: undefined };

export default {
  queue: (batch, _env, ctx) => live.deployment?.worker.queue(batch, live.deployment.env, ctx),
};
