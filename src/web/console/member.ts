import type { MiddlewareHandler } from "hono";
import { Controls } from "../../guard/controls.ts";
import type { Control } from "../../tenant/controls.ts";
import { pageOptions, say, type Web, type WebContext } from "../context.tsx";
import { common } from "../messages/common.ts";
import { languageOf } from "../messages/index.ts";
import { notice } from "../page.tsx";
import { Clock } from "./clock.ts";

/** Lets through a current member of the tenant, and sets `member`. */
export const membersOnly: MiddlewareHandler<Web> = async (c, next) => {
  const { userId, tenantId } = c.var.session;
  const member = await c.env.guard.authenticate({ userId, tenantId });
  if (!member) return notice(pageOptions(c, say(c, common).noAccess, 403), say(c, common).notMember);
  c.set("member", member);
  return next();
};

export function isOwner(c: WebContext): boolean {
  return c.var.member.user.roles.includes(c.env.config.ownerRole);
}

export const ownersOnly: MiddlewareHandler<Web> = async (c, next) =>
  isOwner(c) ? next() : notice(pageOptions(c, say(c, common).ownersOnly, 403), say(c, common).askOwner);

export function dbOf(c: WebContext): D1Database {
  return c.env.guard.env.GOPPI_DB;
}

export function controlsOf(c: WebContext): Controls {
  return new Controls(c.env.guard, c.var.session);
}

/** The tenant's own controls, without the deployment's. */
export function tenantRows(c: WebContext): Control[] {
  return c.var.member.controls.filter(({ tenantId }) => tenantId === c.var.session.tenantId);
}

export function clockOf(c: WebContext): Clock {
  return new Clock(c.var.member.timeZone, languageOf(c.req.raw));
}

export function toolTitle(c: WebContext, name: string): string {
  return c.env.guard.config.registry.get(name)?.tool.title ?? name;
}

/** What to call each of these people. goppi stores no such names, so it asks the app, and falls back on the id. */
export async function peopleNamed(c: WebContext, userIds: readonly string[]): Promise<(userId: string) => string> {
  const { session } = c.var;
  const others = [...new Set(userIds)].filter((id) => id !== session.userId);
  const found = others.length > 0 && (await c.env.config.identity.names?.(others, session.tenantId, c.env.guard.env));
  const names = new Map((found || []).map(({ userId, name }) => [userId, name]));
  return (userId) => (userId === session.userId ? session.name : (names.get(userId) ?? userId));
}
