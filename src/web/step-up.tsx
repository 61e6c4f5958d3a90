import { hasSteppedUp } from "../guard/approve.ts";
import { pageOptions, say, signInUrl, type WebContext } from "./context.tsx";
import { common } from "./messages/common.ts";
import { notice } from "./page.tsx";

/**
 * Call it in a POST handler, before changing anything. It returns nothing if the person has stepped up for this very
 * form, and otherwise the page that asks them to, which posts the same form again. `what` says in words what the form
 * does, and `back` is the page that holds it.
 *
 * @example
 * const asking = await requireStepUp(c, { what: "Lift the emergency stop", back: "/console" });
 * if (asking) return asking;
 */
export async function requireStepUp(
  c: WebContext,
  { what, back }: { what: string; back: string },
): Promise<Response | undefined> {
  if (hasSteppedUp(c.var.session)) return undefined;
  const t = say(c, common);
  return notice(
    pageOptions(c, t.confirmYou, 403),
    <>
      {what}. {t.needsSignIn} <a href={signInUrl(c, true, back)}>{t.signInAgain}</a>
    </>,
  );
}
