import { callObject } from "../audit/machine-object.ts";
import type { KeyCommand, KeyReply } from "./machine.ts";
import type { KeyView, OperationObject } from "./operation-object.ts";

/** The object of one idempotency key. */
export interface KeyClient {
  keyHash: string;
  look(operationId?: string): Promise<KeyView>;
  send(command: KeyCommand): Promise<KeyReply>;
  watch(version: number, timeoutMs: number): Promise<void>;
}

/** `owner` names the restore epoch, the tenant and the user, so nobody can reach another's key. */
export function keyClient(namespace: DurableObjectNamespace, owner: string, keyHash: string): KeyClient {
  const id = namespace.idFromName(`${owner}/${keyHash}`);
  const call = <Result>(use: (object: OperationObject) => Result) => callObject(namespace, id, use);
  return {
    keyHash,
    look: (operationId) => call((object) => object.look(operationId)),
    send: (command) => call((object) => object.send(command)),
    watch: (version, timeoutMs) => call((object) => object.watch(version, timeoutMs)),
  };
}
