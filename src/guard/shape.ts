import { errorIn } from "../tool/define-tool.ts";
import { mask, maskAddress, maskWhole } from "../tool/mask.ts";
import type { Success } from "../tool/outcome.ts";
import type { Request } from "./call.ts";
import type { Decision } from "./decision.ts";

/**
 * Masks a result on its way to an agent, and notes how secret it is. A person sees their data as it is: an edit form
 * that showed a mask would save it over the real text.
 */
export function shape({ call, tool }: Request, decision: Decision, success: Success): Success {
  if (!call.caller.connection) return success;
  const { sensitivity } = decision.attributes.object;
  if (tool.discloses !== false && (sensitivity === "CONFIDENTIAL" || sensitivity === "RESTRICTED")) {
    call.discloses = sensitivity;
  }
  const result = mask(mask(success.result, tool.mask ?? [], maskAddress), decision.mask, maskWhole);
  return { ...success, reason: errorIn(tool, result) ?? success.reason, result };
}
