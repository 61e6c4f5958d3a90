import { type Identity, localSignIn, oidcSignIn } from "goppi";

// Put your own people here, or ask your API for them: each function below may be async.
const members = [
  { userId: "u1", tenantId: "acme", name: "owner@acme.test", roles: ["owner"] },
  { userId: "u2", tenantId: "acme", name: "viewer@acme.test", roles: ["viewer"] },
  { userId: "u3", tenantId: "globex", name: "owner@globex.test", roles: ["owner"] },
];
const { OIDC_ISSUER: issuer = "", OIDC_CLIENT_ID: clientId = "", OIDC_CLIENT_SECRET: clientSecret } = process.env;

export const identity: Identity = {
  signIn: clientSecret
    ? oidcSignIn({
        issuer,
        clientId,
        clientSecret,
        account: (claims) => members.find(({ name }) => claims.email_verified === true && name === claims.email),
      })
    : localSignIn({ accounts: () => members }), // It works on this machine only. Deployed, it signs nobody in.
  tenants: (userId) => members.filter((m) => m.userId === userId).map((m) => ({ id: m.tenantId, name: m.tenantId })),
  membership: ({ userId, tenantId }) => members.find((m) => m.userId === userId && m.tenantId === tenantId),
};
