import {
  type AuthRequest,
  GrantType,
  OAuthAuthorizationServer,
  OAuthError,
  type OAuthHelpers,
  type TokenExchangeCallbackOptions,
  type ValidatedAccessToken,
} from "@cloudflare/workers-oauth-provider";
import { LRUCache } from "lru-cache";
import { addConnection, CONNECTION_LIFETIME, findConnection, redeemConnection } from "../tenant/connections.ts";
import type { Principal } from "../tenant/entitlement.ts";
import type { Connection } from "../tool/define-tool.ts";
import type { Env } from "../tool/env.ts";
import { MINUTE, SECOND } from "../tool/limits.ts";
import { type ProviderEnv, providerEnv } from "./oauth-store.ts";

export const MCP_PATH = "/mcp";
export const AUTHORIZE_PATH = "/authorize";

export type Token = ValidatedAccessToken<Required<Principal>>;

/** As long as KV itself can lag. The connection behind a token is never cached. */
const TOKEN_CACHE_TIME = MINUTE;

async function checkConnection({ grantType, userId, env }: TokenExchangeCallbackOptions<ProviderEnv>): Promise<void> {
  const check = grantType === GrantType.AUTHORIZATION_CODE ? redeemConnection : findConnection;
  if (await check(env.GOPPI_DB, userId)) return;
  throw new OAuthError("invalid_grant", { description: "The code was already used, or the connection was revoked." });
}

/** The OAuth 2.1 authorization server of one origin. Its tokens are good for that origin's `/mcp` only. */
export class OAuth {
  readonly resource: string;
  readonly #server: OAuthAuthorizationServer<ProviderEnv>;
  readonly #tokens = new LRUCache<string, { token: Token; until: number }>({ max: 5000 });

  constructor(origin: string, scopes: readonly string[]) {
    this.resource = origin + MCP_PATH;
    this.#server = new OAuthAuthorizationServer({
      issuer: origin,
      resources: [this.resource],
      authorizeEndpoint: AUTHORIZE_PATH,
      clientRegistrationEndpoint: "/oauth/register",
      scopesSupported: [...scopes],
      refreshTokenTTL: CONNECTION_LIFETIME / SECOND,
      tokenExchangeCallback: checkConnection,
      // The default logs descriptions, which can quote the request.
      onError: () => undefined,
    });
  }

  /** Discovery, registration, and the token and revocation endpoint. */
  fetch(request: Request, env: Env, ctx: ExecutionContext): Promise<Response> {
    return this.#server.fetch(request, this.#env(env), ctx);
  }

  helpers(env: Env): OAuthHelpers {
    return this.#server.getOAuthApi(this.#env(env));
  }

  /** Checks the token and its audience. The resource server checks its expiry on each call. */
  async validate(bearer: string, env: Env): Promise<Token | null> {
    const cached = this.#tokens.get(bearer);
    if (cached && Date.now() < cached.until) return cached.token;
    const token: Token | null = await this.#server.validateToken(this.resource, bearer, this.#env(env));
    if (token) this.#tokens.set(bearer, { token, until: Date.now() + TOKEN_CACHE_TIME });
    return token;
  }

  /** Makes the connection that a person has consented to. Returns where to send their browser. */
  async connect(
    env: Env,
    { userId, tenantId }: Principal,
    request: AuthRequest,
    connection: Connection,
  ): Promise<string> {
    const props: Required<Principal> = { userId, tenantId, connection };
    await addConnection(env.GOPPI_DB, props, connection);
    // The provider's "user" is the connection: a person can hold many, and tokens then don't spell out who they are.
    const grant = { request, userId: connection.id, scope: request.scope, metadata: {}, props };
    const { redirectTo } = await this.helpers(env).completeAuthorization({ ...grant, revokeExistingGrants: false });
    return redirectTo;
  }

  #env(env: Env): ProviderEnv {
    return providerEnv(env, () => this.#tokens.clear());
  }
}
