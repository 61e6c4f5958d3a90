import { mask, maskAddress } from "../tool/mask.ts";
import type { Success } from "../tool/outcome.ts";
import type { Request } from "./call.ts";

/** Masks a result on its way out. A person sees their own data as it is. */
export function shape({ call, tool }: Request, success: Success): Success {
  if (!call.caller.connection || !tool.mask) return success;
  return { ...success, result: mask(success.result, tool.mask, maskAddress) };
}
