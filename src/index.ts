// The public API. A type is here only if users write a value of it, or a helper that takes one; the rest is inferred.

// The Worker

export { GrantObject } from "./approval/grant-object.ts";
export { OperationObject } from "./operation/operation-object.ts";
export { UsageObject } from "./usage/usage-object.ts";
export { createGoppi, type Goppi, type Person } from "./worker/create-goppi.ts";
export type { GoppiOptions } from "./worker/options.ts";

// Tools

export type { Done, Preview } from "./tool/context.ts";
export { toCsv } from "./tool/csv.ts";
export { defineBatchTool } from "./tool/define-batch-tool.ts";
export { defineTool, type Tool } from "./tool/define-tool.ts";
export { sha256 } from "./tool/digest.ts";
export type { Env } from "./tool/env.ts";
export { LIMITS } from "./tool/limits.ts";
export { type Failure, type Outcome, Refusal } from "./tool/outcome.ts";
export { SENSITIVITIES, type Sensitivity } from "./tool/risk.ts";

// Backends

export { d1Backend } from "./d1/backend.ts";
export type { D1Reader } from "./d1/reader.ts";
export { inList } from "./d1/scope.ts";
export type { D1Writer } from "./d1/writer.ts";
export { postgresBackend } from "./postgres/backend.ts";
export type { PostgresReader } from "./postgres/reader.ts";
export type { PostgresWriter } from "./postgres/writer.ts";
export { restBackend } from "./rest/backend.ts";
export type { RestReader } from "./rest/reader.ts";
export type { RestResource } from "./rest/resource.ts";
export type { RestWriter } from "./rest/writer.ts";
export type { Backend, Ledger, Target, TargetState, User } from "./tool/backend.ts";

// Identity

export type { AuthorizationServer } from "./auth/company-tokens.ts";
export { existingSession } from "./auth/existing-session.ts";
export type { Account, Identity, Session, SignIn, Tenant } from "./auth/identity.ts";
export type { Claims } from "./auth/oidc.ts";
export { localSignIn } from "./web/local-sign-in.tsx";
export { oidcSignIn } from "./web/oidc-sign-in.tsx";

// Policy, pages and the log

export { verifyApproval } from "./approval/webauthn.ts";
export type { AuditEvent } from "./audit/event.ts";
export type { ApprovalMail } from "./notify/options.ts";
export type { Attributes } from "./policy/attributes.ts";
export type { Decide } from "./policy/outside.ts";
export type { Rule } from "./policy/rules.ts";
export { page } from "./web/page.tsx";
