// Discovery and token routes. Every token that leaves here was issued by Entra ID.
import { randomUUID } from "node:crypto";
import { auth as basicAuthOf } from "hono/utils/basic-auth";
import { runCall } from "../../call/run-call.ts";
import type { Services } from "../../call/services.ts";
import { hasCode, ServiceError } from "../../model/errors.ts";
import { DEFAULT_WORKSPACE_ID } from "../../model/principal.ts";
import { readBody } from "../input.ts";
import { originOf, uncached } from "../replies.ts";
import { type Input, openRoute, type Route } from "../route.ts";
import { CONTROL } from "./paths.ts";

const MAX_FORM_BYTES = 64 * 1024;
const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";

type Request = Pick<Input, "request" | "sourceIp">;

const refusal = (reason: string, message: string): ServiceError =>
  new ServiceError("INVALID_PARAMETER_VALUE", message, { reason });

function oauthError({ code, message, details }: ServiceError, status: number): { body: object } {
  const usual = status === 429 || status >= 500 ? "temporarily_unavailable" : "invalid_request";
  const error = details.reason ?? (code === "UNAUTHENTICATED" ? "invalid_client" : usual);
  return { body: { error, error_description: message } };
}

async function formOf({ request }: Request, grantType: string): Promise<URLSearchParams> {
  const form = new URLSearchParams(await readBody(request, MAX_FORM_BYTES));
  if (form.get("grant_type") === grantType) return form;
  throw refusal("unsupported_grant_type", `Send a URL-encoded form whose grant_type is ${grantType}.`);
}

const tokenReply = (fields: object): Response => uncached({ token_type: "Bearer", ...fields });

/** Passes the token through every check that a request with it would meet, and records that it was handed out. */
async function admit(services: Services, { sourceIp }: Request, action: string, token: string): Promise<void> {
  const who = await services.identity.authenticator.authenticate(token);
  const request = { requestId: randomUUID(), action, who, clientId: who.clientId, sourceIp };
  await runCall(services, request, async (call) => call.require("get", call.metastore));
}

function countingRefusals(open: (services: Services, input: Request) => Promise<Response>): typeof open {
  return (services, input) =>
    open(services, input).catch((error: unknown) => {
      if (hasCode(error, "UNAUTHENTICATED")) services.audit.countUnauthenticated();
      throw error;
    });
}

async function relay(services: Services, input: Request): Promise<Response> {
  const form = await formOf(input, "client_credentials");
  const basic = basicAuthOf(input.request.raw);
  const clientId = basic?.username ?? form.get("client_id");
  const clientSecret = basic?.password ?? form.get("client_secret");
  if (!clientId || !clientSecret) {
    throw new ServiceError("UNAUTHENTICATED", "Send client_id and client_secret, in the form or as HTTP Basic.");
  }
  const { accessToken, expiresIn } = await services.identity.relayClientCredentials({ clientId, clientSecret });
  await admit(services, input, "relayClientCredentials", accessToken);
  return tokenReply({ access_token: accessToken, expires_in: expiresIn, scope: "all-apis" });
}

/** The service has no tokens of its own to give, so a good access token is exchanged for itself. */
async function exchange(services: Services, input: Request): Promise<Response> {
  const token = (await formOf(input, EXCHANGE)).get("subject_token");
  if (!token) throw refusal("invalid_request", "Send an Entra ID access token for this service as subject_token.");
  await admit(services, input, "exchangeToken", token);
  return tokenReply({ access_token: token, issued_token_type: "urn:ietf:params:oauth:token-type:access_token" });
}

export const oauthRoutes: Route[] = [
  openRoute({
    method: "GET",
    path: "/.well-known/databricks-config",
    action: "getHostMetadata",
    open: (services, input) => ({
      oidc_endpoint: `${originOf(services, input)}/oidc`,
      workspace_id: String(DEFAULT_WORKSPACE_ID),
      account_id: services.settings.tenantId,
      cloud: "azure",
      host_type: "workspace",
    }),
  }),
  ...["/oidc", "/oidc/accounts/:account_id"].flatMap((root) => [
    openRoute({
      method: "GET",
      path: `${root}/.well-known/oauth-authorization-server`,
      action: "getAuthorizationServer",
      open: (services, input) => ({
        issuer: `${originOf(services, input)}/oidc`,
        authorization_endpoint: `${services.settings.authority}/${services.settings.tenantId}/oauth2/v2.0/authorize`,
        token_endpoint: `${originOf(services, input)}/oidc/v1/token`,
        grant_types_supported: ["client_credentials"],
        token_endpoint_auth_methods_supported: ["client_secret_basic", "client_secret_post"],
      }),
    }),
    openRoute({
      method: "POST",
      path: `${root}/v1/token`,
      action: "relayClientCredentials",
      errorBody: oauthError,
      open: countingRefusals(relay),
    }),
  ]),
  openRoute({
    method: "POST",
    path: `${CONTROL}/auth/tokens`,
    action: "exchangeToken",
    open: countingRefusals(exchange),
  }),
  // There is no session to end.
  openRoute({ method: "POST", path: `${CONTROL}/auth/logout`, action: "logout", open: () => undefined }),
];
