import { mask, maskAddress, maskWhole } from "../tool/mask.ts";
import type { Success } from "../tool/outcome.ts";
import type { Request } from "./call.ts";
import type { Decision } from "./decision.ts";

/** Masks a result on its way out, and notes how secret it is. A tool's own masks are for agents only. */
export function shape({ call, tool }: Request, decision: Decision, success: Success): Success {
  let { result } = success;
  if (call.caller.connection) {
    const { sensitivity } = decision.attributes.object;
    if (tool.discloses !== false && (sensitivity === "CONFIDENTIAL" || sensitivity === "RESTRICTED"))
      call.discloses = sensitivity;
    result = mask(result, tool.mask ?? [], maskAddress);
  }
  return { ...success, result: mask(result, decision.mask, maskWhole) };
}
