import { callObject, MachineObject } from "../audit/machine-object.ts";
import { type UsageCommand, type UsageReply, usageMachine } from "./machine.ts";
import { type StandingGrant, type Usage, usageAt } from "./usage.ts";

export interface UsageView extends Omit<Usage, "spent" | "standing"> {
  standing: (StandingGrant & { used: number })[];
}

/** One Durable Object per user and tenant. Export it from the Worker and bind it as `GOPPI_USAGE`. */
export class UsageObject extends MachineObject<Usage, UsageCommand, UsageReply> {
  protected readonly machine = usageMachine;

  look(): UsageView {
    const { spent, standing, ...view } = usageAt(this.state, Date.now());
    const used = (id: string): number => spent.filter(({ counter }) => counter === id).length;
    return { ...view, standing: standing.map((grant) => ({ ...grant, used: used(grant.id) })) };
  }
}

export interface UsageClient {
  look(): Promise<UsageView>;
  send(command: UsageCommand): Promise<UsageReply>;
}

export function usageClient(namespace: DurableObjectNamespace, owner: string): UsageClient {
  const id = namespace.idFromName(owner);
  return {
    look: () => callObject(namespace, id, (object: UsageObject) => object.look()),
    send: (command) => callObject(namespace, id, (object: UsageObject) => object.send(command)),
  };
}
