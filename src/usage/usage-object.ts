import { callObject, MachineObject } from "../audit/machine-object.ts";
import { type Usage, type UsageCommand, type UsageRefusal, usageAt, usageMachine } from "./machine.ts";

export type UsageView = Omit<Usage, "spent">;

/** One Durable Object per user and tenant. Export it from the Worker and bind it as `GOPPI_USAGE`. */
export class UsageObject extends MachineObject<Usage, UsageCommand, UsageRefusal | undefined> {
  protected readonly machine = usageMachine;

  look(): UsageView {
    const { spent: _, ...view } = usageAt(this.state, Date.now());
    return view;
  }
}

export interface UsageClient {
  look(): Promise<UsageView>;
  send(command: UsageCommand): Promise<UsageRefusal | undefined>;
}

export function usageClient(namespace: DurableObjectNamespace, owner: string): UsageClient {
  const id = namespace.idFromName(owner);
  return {
    look: () => callObject(namespace, id, (object: UsageObject) => object.look()),
    send: (command) => callObject(namespace, id, (object: UsageObject) => object.send(command)),
  };
}
