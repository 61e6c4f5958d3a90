import type { Awaitable } from "../tool/backend.ts";
import { logFault } from "../tool/fault.ts";

/** Uses a reader or writer, then disposes of it. A failed disposal does not change how the call ended. */
export async function withCapability<Result>(
  made: Awaitable<unknown>,
  use: (capability: unknown) => Awaitable<Result>,
): Promise<Result> {
  const capability = await made;
  try {
    return await use(capability);
  } finally {
    const disposable: Partial<Disposable & AsyncDisposable> = Object(capability);
    try {
      await (disposable[Symbol.asyncDispose] ?? disposable[Symbol.dispose])?.call(capability);
    } catch (error) {
      logFault("disposing of a reader or writer", error);
    }
  }
}
