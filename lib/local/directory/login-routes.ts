import { Hono } from "hono";
import { MANAGED_IDENTITY_PATH, PROOF_HEADER } from "../../identity/local-managed-identity.ts";
import { SECOND } from "../../model/clock.ts";
import { PUBLIC_AUTHORITY } from "../../model/settings.ts";
import { API_CLIENT_ID, DAY_IN_SECONDS, issuers, sameSecret, TENANT_ID } from "./issuer.ts";
import type { DirectoryState } from "./state.ts";
import { stableId } from "./tenant.ts";

const CLIENT_TOKEN_SECONDS = 3600;

const oauthError = (error: string, code: number, description: string) => ({
  error,
  error_codes: [code],
  error_description: `AADSTS${code}: ${description}`,
});

function metadata(version: 1 | 2): object {
  const base = `${PUBLIC_AUTHORITY}/${TENANT_ID}`;
  return {
    issuer: issuers[version],
    jwks_uri: `${base}/discovery/v2.0/keys`,
    token_endpoint: `${base}/oauth2/v2.0/token`,
    authorization_endpoint: `${base}/oauth2/v2.0/authorize`,
    id_token_signing_alg_values_supported: ["RS256"],
  };
}

export function loginRoutes(state: DirectoryState): Hono {
  const { issuer } = state;
  return new Hono()
    .get(`/${TENANT_ID}/discovery/v2.0/keys`, (c) => c.json(issuer.keySet))
    .get(`/${TENANT_ID}/.well-known/openid-configuration`, (c) => c.json(metadata(1)))
    .get(`/${TENANT_ID}/v2.0/.well-known/openid-configuration`, (c) => c.json(metadata(2)))
    .post("/:tenant/oauth2/v2.0/token", async (c) => {
      if (c.req.param("tenant").toLowerCase() !== TENANT_ID) {
        return c.json(oauthError("invalid_request", 90002, `The local tenant is ${TENANT_ID}.`), 400);
      }
      const form = new URLSearchParams(await c.req.text());
      if (form.get("grant_type") !== "client_credentials") {
        return c.json(oauthError("unsupported_grant_type", 70003, "Only client_credentials is served."), 400);
      }
      const client = state.tenant.find(form.get("client_id") ?? "");
      if (!client?.appId || !sameSecret(form.get("client_secret") ?? "", issuer.clientSecretOf(client))) {
        return c.json(oauthError("invalid_client", 7000215, "Unknown client, or wrong secret."), 401);
      }
      const resource = /(\S+)\/\.default(?: |$)/.exec(form.get("scope")?.slice(0, 1000) ?? "")?.[1];
      if (!resource) return c.json(oauthError("invalid_scope", 1002012, "The scope must end in /.default."), 400);
      const token = [API_CLIENT_ID, `api://${API_CLIENT_ID}`].includes(resource)
        ? issuer.apiToken(client, state.tenant.groupsOf(client), { lifetimeSeconds: CLIENT_TOKEN_SECONDS })
        : issuer.resourceToken(client.id, resource);
      return c.json({ token_type: "Bearer", expires_in: CLIENT_TOKEN_SECONDS, access_token: token });
    })
    .get(MANAGED_IDENTITY_PATH, (c) => {
      if (!sameSecret(c.req.header(PROOF_HEADER), issuer.proof)) {
        return c.json({ message: "The proof is missing, or belongs to another data folder." }, 401);
      }
      const { resource, mi_res_id: identity = "service" } = c.req.query();
      if (!resource) return c.json({ message: "Name a resource." }, 400);
      return c.json({
        token_type: "Bearer",
        resource,
        expires_on: String(Math.floor(Date.now() / SECOND) + DAY_IN_SECONDS),
        access_token: issuer.resourceToken(stableId("managed identity", identity), resource),
      });
    });
}
