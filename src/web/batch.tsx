import type { JSX } from "hono/jsx/jsx-runtime";
import { approvalPath, type GrantRequest } from "../approval/grant.ts";
import { field, type WebContext } from "./context.tsx";
import { Fact, Text } from "./preview.tsx";

const SAMPLE = 5;

/** A batch's count and a sample of it. */
export function BatchFacts({
  request: { id, batch },
  open,
}: {
  request: GrantRequest;
  open: boolean;
}): JSX.Element | null {
  if (!batch) return null;
  const { targets, refused } = batch;
  return (
    <>
      <Fact label={`${targets.length} selected`}>
        {targets.slice(0, SAMPLE).map(({ name }) => (
          <div>
            <Text>{name}</Text>
          </div>
        ))}
        {targets.length > SAMPLE && <div class="soft">and {targets.length - SAMPLE} more</div>}
        {open && <a href={`${approvalPath(id)}?list`}>Open the list and untick</a>}
      </Fact>
      {refused > 0 && <Fact label="Left alone">{refused} that can't be found, or that you may not change</Fact>}
    </>
  );
}

export function BatchList({ request: { batch } }: { request: GrantRequest }): JSX.Element {
  return (
    <fieldset>
      <legend>Only what is ticked will be changed</legend>
      <input type="hidden" name="listed" value="1" />
      {batch?.targets.map(({ name }, position) => (
        <label>
          <input type="checkbox" name="ticked" value={position} checked /> <Text>{name}</Text>
        </label>
      ))}
    </fieldset>
  );
}

/** A browser sends only the ticked boxes, so the form also says whether it had the list at all. */
export function untickedIn(c: WebContext, { batch }: GrantRequest): number[] | undefined {
  if (!batch || !field(c, "listed")) return undefined;
  const ticked = new Set(c.var.form.getAll("ticked"));
  return [...batch.targets.keys()].filter((position) => !ticked.has(String(position)));
}
