import { insufficientScope, type OAuthResourceContext, OAuthResourceServer } from "@cloudflare/workers-oauth-provider";
import type { Implementation } from "@modelcontextprotocol/server";
import { createMcpHandler } from "agents/mcp/server";
import * as z from "zod";
import { MCP_PATH, type OAuth } from "../auth/oauth.ts";
import { isLoopback } from "../auth/same-origin.ts";
import { scopesToAskFor } from "../guard/admit.ts";
import type { Guard } from "../guard/guard.ts";
import { runCall } from "../guard/pipeline.ts";
import type { Caller } from "../tenant/entitlement.ts";
import { logFault } from "../tool/fault.ts";
import { readMessage } from "./body.ts";
import { type Exchange, mcpServer } from "./server.ts";

export interface EndpointOptions {
  origin: string;
  oauth: OAuth;
  info: Implementation;
  scopes: readonly string[];
}

export type Endpoint = OAuthResourceServer<Guard, Caller>;

const toolCall = z.object({ method: z.literal("tools/call"), params: z.object({ name: z.string() }) });

/** `/mcp` and its RFC 9728 metadata, for 2026-07-28 and 2025 clients alike. */
export function mcpEndpoint({ origin, oauth, info, scopes }: EndpointOptions): Endpoint {
  const url = new URL(origin);
  const exchanges = new WeakMap<Request, Exchange>();
  const handler = createMcpHandler(
    ({ requestInfo }) => {
      const exchange = requestInfo && exchanges.get(requestInfo);
      if (!exchange) throw new TypeError("The request did not pass authentication.");
      return mcpServer(info, exchange);
    },
    { route: MCP_PATH, ...(!isLoopback(url) && { allowedOriginHostnames: [url.hostname] }) },
  );

  async function serve(request: Request, guard: Guard, ctx: OAuthResourceContext<Caller>): Promise<Response> {
    const parsedBody = request.method === "POST" ? await readMessage(request) : undefined;
    if (parsedBody instanceof Response) return parsedBody;
    const { props: caller, auth } = ctx;
    const scene = { guard, ctx, origin };

    // A missing scope is an HTTP status, and the SDK sends a 2025 client its status before the call has run.
    const toolName = toolCall.safeParse(parsedBody).data?.params.name;
    const needed = toolName !== undefined && scopesToAskFor(guard, caller, toolName);
    if (needed) {
      await runCall(scene, { caller, toolName, args: {} });
      // Clients take the list as complete, so it includes what they already hold.
      return insufficientScope(auth, [...auth.scope, ...needed]);
    }
    exchanges.set(request, { scene, caller });
    return handler.fetch(request, { parsedBody });
  }

  return new OAuthResourceServer<Guard, Caller>({
    resourceMetadata: { resource: oauth.resource, authorization_servers: [origin], resource_name: info.title },
    // Some clients never manage a step-up, so they are told to ask for every scope. The person can untick.
    requiredScopes: [...scopes],
    validateToken: (guard) => async (_resource, bearer) => {
      try {
        const token = await oauth.validate(bearer, guard.env);
        if (!token) return null;
        // A refresh can narrow a token to fewer scopes than its connection has.
        const connection = { ...token.props.connection, scopes: token.scope };
        const caller = await guard.authenticate({ ...token.props, connection });
        return caller ? { ...token, props: caller } : null;
      } catch (error) {
        logFault("authenticating a call", error);
        throw error;
      }
    },
    handler: { fetch: serve },
  });
}
