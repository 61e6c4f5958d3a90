import type { JSX } from "hono/jsx/jsx-runtime";
import * as z from "zod";
import type { GrantRequest, StandingOffer } from "../approval/grant.ts";
import type { Choice } from "../guard/approve.ts";
import { MINUTE } from "../tool/limits.ts";
import { field, type WebContext } from "./context.tsx";
import { Text } from "./preview.tsx";

const SUGGESTED_ACTIONS = 20;

export function StandingChoice({ request: { standing, connection } }: { request: GrantRequest }): JSX.Element | null {
  if (!standing) return null;
  const actions = Math.min(SUGGESTED_ACTIONS, standing.maxActions);
  return (
    <fieldset class="offer">
      <label>
        <input type="checkbox" name="standing" value="1" /> Also allow more like this for{" "}
        {Math.ceil(standing.lifetime / MINUTE)} minutes: this tool{standing.group && ", in the same group"}, in all
        chats of <Text>{connection.clientName}</Text>
      </label>
      <div class="actions">
        <label>
          Up to this many actions
          <input type="number" name="actions" value={actions} min={1} max={standing.maxActions} />
        </label>
        {standing.cost > 0 && (
          <label>
            Up to this cost
            <input type="number" name="cost" value={Math.ceil(actions * standing.cost)} min={0} step="any" />
          </label>
        )}
      </div>
    </fieldset>
  );
}

const amount = z.string().trim().min(1).transform(Number);

/** The terms that the person ticked, or what is wrong with them. */
export function standingIn(c: WebContext, offer: StandingOffer | undefined): Choice["standing"] | string {
  if (!offer || !field(c, "standing")) return undefined;
  const actions = amount.pipe(z.int().min(1).max(offer.maxActions)).safeParse(field(c, "actions"));
  if (!actions.success) return `The number of actions must be a whole number from 1 to ${offer.maxActions}.`;
  const cost = amount.pipe(z.number().nonnegative()).safeParse(offer.cost > 0 ? field(c, "cost") : "0");
  return cost.success ? { actions: actions.data, cost: cost.data } : "The cost must be a number, 0 or more.";
}
