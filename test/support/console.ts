import { expect } from "vitest";
import { MINUTE } from "./world.ts";

/** Makes the person's sign-in too old to count as step-up. */
export const letSignInAge = (world) => world.skip(6 * MINUTE);

/** Submits the rules form with these fields typed into it. */
export async function setRules(person, fields, button = "Save") {
  const page = await person.open("/console/rules");
  const chosen = page.dom.querySelectorAll("option[selected]");
  const selects = chosen.map((option) => [option.closest("select").getAttribute("name"), option.getAttribute("value")]);
  return person.press(page, button, { ...Object.fromEntries(selects), ...fields });
}

/** Waits until the log holds so many events with these fields. */
export function loggedTimes(world, count, fields) {
  const matches = (event) => Object.entries(fields).every(([name, value]) => event[name] === value);
  return world.eventually(async () => expect((await world.events()).filter(matches)).toHaveLength(count));
}

export const changesLogged = (world, count) => loggedTimes(world, count, { type: "operation.ended", outcome: "OK" });

/** The text of each row of a page's lists. */
export const rowsOf = (page) => page.dom.querySelectorAll(".rows > li").map((row) => row.text);
