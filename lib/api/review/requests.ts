import { z } from "zod";
import { type AccessRequest, answerRequest, getRequest, listRequests, requestAccess } from "../../review/requests.ts";
import { kindNamed, privilege } from "../catalog/grant-input.ts";
import { instant, listOptions } from "../input.ts";
import { OURS, type Route, route } from "../route.ts";
import { presentRequest } from "./present-records.ts";
import { paged, report } from "./report.ts";
import { requestColumns } from "./tables.ts";

const comment = z.string().max(1000).optional();

const wish = z.object({
  behalf_of: z.object({ id: z.string().max(100).optional() }).optional(),
  comment,
  securable_permissions: z
    .array(
      z.object({
        securable: z.object({ type: z.string(), full_name: z.string().default("") }),
        permissions: z.array(privilege).min(1),
      }),
    )
    .min(1)
    .max(30),
});

const principalTypes = { user: "USER_PRINCIPAL", group: "GROUP_PRINCIPAL", service_principal: "SERVICE_PRINCIPAL" };

/** Requests go out as events, and to no destination of Databricks' kinds. */
const presentFiled = (requests: readonly AccessRequest[]): object => ({
  behalf_of: requests.map(({ beneficiary: { id, kind } }) => ({ id, principal_type: principalTypes[kind] }))[0],
  request_destinations: requests.map(({ kind, fullName }) => ({
    securable: { type: kind.toUpperCase(), full_name: fullName },
    destinations: [],
  })),
  request_ids: requests.map(({ id }) => id),
});

const answers = { approve: "approved", deny: "denied", cancel: "cancelled" } as const;

export const requestRoutes: Route[] = [
  route({
    method: "POST",
    path: "/api/3.0/rfa/requests",
    action: "requestAccess",
    body: z.object({ requests: z.array(wish).max(30) }),
    handle: async (call, { body }) => {
      const wishes = body.requests.map((one) => ({
        beneficiaryId: one.behalf_of?.id || undefined,
        comment: one.comment,
        objects: one.securable_permissions.map(({ securable, permissions }) => ({
          kind: kindNamed(securable.type),
          name: securable.full_name,
          privileges: permissions,
        })),
      }));
      return { responses: (await requestAccess(call, wishes)).map(presentFiled) };
    },
  }),
  route({
    method: "GET",
    path: `${OURS}/access-requests`,
    action: "listAccessRequests",
    metadataRead: true,
    query: z.object({ state: z.enum(["pending", ...Object.values(answers)]).optional(), ...paged }),
    handle: async (call, { query }) => {
      const found = await listRequests(call, query.state, listOptions(query));
      const requests = found.requests.map(presentRequest);
      return report(query.format, { requests, next_page_token: found.nextPageToken }, requests, requestColumns);
    },
  }),
  route({
    method: "GET",
    path: `${OURS}/access-requests/:id`,
    action: "getAccessRequest",
    metadataRead: true,
    handle: async (call, { params }) => presentRequest(await getRequest(call, params.id)),
  }),
  ...Object.entries(answers).map(([verb, state]) =>
    route({
      method: "POST",
      path: `${OURS}/access-requests/:id/${verb}` as "/:id",
      action: `${verb}AccessRequest`,
      body: z.object({ comment, expires_at: instant.optional() }),
      handle: async (call, { params, body }) =>
        presentRequest(
          await answerRequest(call, params.id, { state, comment: body.comment, expiresAt: body.expires_at }),
        ),
    }),
  ),
];
