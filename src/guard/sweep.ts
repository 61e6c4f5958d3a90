import { removeUnsettled, sampleOfUnsettled } from "../operation/unsettled.ts";
import type { Guard } from "./guard.ts";
import { slotById } from "./look-up.ts";

/** Each costs up to two of the subrequests that one run may make. */
const SAMPLE = 200;

/**
 * Unlists operations that are no longer unknown. The list and the objects share no transaction, so a crash, or a write
 * that arrives late, can leave a row behind. One whose operation can't be found is left for a person.
 */
export async function sweepUnsettled(guard: Guard): Promise<void> {
  const db = guard.env.GOPPI_DB;
  for (const { tenantId, userId, operationId } of await sampleOfUnsettled(db, SAMPLE)) {
    const operation = (await slotById(guard, { id: userId, tenantId }, operationId))?.view.operation;
    if (operation && !("run" in operation)) await removeUnsettled(db, tenantId, operationId);
  }
}
