// The picker, pins and the SCIM token.
import { z } from "zod";
import { principalNamed } from "../../call/principal-names.ts";
import { repin, suggestPrincipals } from "../../catalog/account/names.ts";
import { issueScimToken, listScimTokens, revokeScimTokens } from "../../catalog/account/scim-token.ts";
import { principalById } from "../../identity/principals.ts";
import type { Principal } from "../../model/principal.ts";
import { wholeNumber } from "../input.ts";
import { uncached } from "../replies.ts";
import { OURS, type Route, route } from "../route.ts";

const MAX_OVERLAP_SECONDS = 7 * 24 * 3600;

const present = ({ id, kind, name, displayName, active }: Principal): object => ({
  id,
  kind,
  name,
  display_name: displayName,
  active,
});

export const principalRoutes: Route[] = [
  route({
    method: "GET",
    path: `${OURS}/principals`,
    action: "suggestPrincipals",
    metadataRead: true,
    query: z.object({ prefix: z.string().max(256).default(""), max_results: wholeNumber.optional() }),
    handle: async (call, { query }) => {
      const found = await suggestPrincipals(call, query.prefix, Math.min(query.max_results || 20, 100));
      return { principals: found.map((one) => ({ ...present(one), grant_as: one.grantAs })) };
    },
  }),
  route({
    method: "GET",
    path: `${OURS}/principals/:name`,
    action: "getPrincipal",
    metadataRead: true,
    handle: async (call, { params }) => {
      call.require("get", call.metastore);
      const entry = await principalNamed(call, params.name);
      return present((await principalById(call.reader, entry.id)) ?? { ...entry, active: true });
    },
  }),
  route({
    method: "POST",
    path: `${OURS}/pins`,
    action: "pinName",
    body: z.object({ name: z.string().min(1).max(320), principal_id: z.guid().optional() }),
    handle: async (call, { body }) => {
      const { holder, formerId } = await repin(call, body.name, body.principal_id);
      return { principal: present(holder), former_principal_id: formerId };
    },
  }),
  route({
    method: "GET",
    path: `${OURS}/scim-token`,
    action: "listScimTokens",
    metadataRead: true,
    handle: async (call) => ({
      tokens: (await listScimTokens(call)).map((token) => ({
        created_at: token.createdAt,
        created_by: token.createdBy,
        expires_at: token.expiresAt,
      })),
    }),
  }),
  route({
    method: "POST",
    path: `${OURS}/scim-token`,
    action: "issueScimToken",
    body: z.object({ existing_token_expire_in_seconds: z.int().min(0).max(MAX_OVERLAP_SECONDS).default(0) }),
    handle: async (call, { body }) =>
      uncached({ token: await issueScimToken(call, body.existing_token_expire_in_seconds) }),
  }),
  route({
    method: "DELETE",
    path: `${OURS}/scim-token`,
    action: "revokeScimTokens",
    handle: (call) => revokeScimTokens(call).then(() => undefined),
  }),
];
