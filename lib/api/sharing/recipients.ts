import { z } from "zod";
import type { Call } from "../../call/call.ts";
import type { Resolved } from "../../model/securable.ts";
import { createRecipient, type Invited, rotateToken, updateRecipient } from "../../sharing/recipients.ts";
import { getRecipientShares } from "../../sharing/share-grants.ts";
import { activationLink } from "../../sharing/tokens.ts";
import { type Collection, editable, editsOf, presenter, readAndDeleteRoutes, updateRoute } from "../catalog/objects.ts";
import { properties } from "../input.ts";
import { originOf } from "../replies.ts";
import { type Input, type Route, route, UC } from "../route.ts";

function fieldsOf({ object: { id, spec, properties } }: Resolved<"recipient">, link?: string) {
  const newest = spec.tokens.at(-1);
  return {
    id,
    authentication_type: "TOKEN",
    activated: newest?.activatedAt !== undefined,
    activation_url: link,
    expiration_time: newest?.expiresAt,
    ip_access_list: spec.allowedAddresses.length > 0 ? { allowed_ip_addresses: spec.allowedAddresses } : undefined,
    properties_kvpairs: properties && { properties },
    tokens: spec.tokens.map((token) => ({
      id: token.id,
      activation_url: token === newest ? link : undefined,
      expiration_time: token.expiresAt,
      created_at: token.createdAt,
      created_by: token.createdBy,
      updated_at: token.activatedAt ?? token.createdAt,
    })),
  };
}

const presenterWith = (link?: string) =>
  presenter<"recipient">(
    () => ({}),
    (recipient) => fieldsOf(recipient, link),
  );

const recipients: Collection<"recipient"> = {
  kind: "recipient",
  path: "recipients",
  noun: "Recipient",
  listKey: "recipients",
  present: presenterWith(),
};

const presentInvited = (call: Call, input: Pick<Input, "request">, { recipient, activationCode }: Invited) =>
  presenterWith(activationLink(originOf(call.services, input), activationCode))(call, { target: recipient });

const settings = z.object({
  expiration_time: z.int().min(0).max(8e15).optional(),
  ip_access_list: z.object({ allowed_ip_addresses: z.array(z.string()).default([]) }).optional(),
  properties_kvpairs: z.object({ properties: properties.default({}) }).optional(),
});

const settingsOf = (body: z.infer<typeof settings>) => ({
  expiresAt: body.expiration_time || undefined,
  allowedAddresses: body.ip_access_list?.allowed_ip_addresses,
  properties: body.properties_kvpairs?.properties,
});

export const recipientRoutes: Route[] = [
  route({
    method: "POST",
    path: `${UC}/recipients`,
    action: "createRecipient",
    body: settings.extend({
      name: z.string(),
      comment: editable.comment,
      owner: editable.owner,
      authentication_type: z.literal("TOKEN", "only TOKEN recipients are served").optional(),
    }),
    handle: async (call, input) =>
      presentInvited(call, input, await createRecipient(call, { ...input.body, ...settingsOf(input.body) })),
  }),
  updateRoute(recipients, settings.extend(editable), (call, name, body) =>
    updateRecipient(call, name, { ...editsOf(body), ...settingsOf(body) }),
  ),
  ...readAndDeleteRoutes(recipients),
  route({
    method: "POST",
    path: `${UC}/recipients/:name/rotate-token`,
    action: "rotateRecipientToken",
    body: z.object({ existing_token_expire_in_seconds: z.int().nonnegative() }),
    handle: async (call, input) =>
      presentInvited(
        call,
        input,
        await rotateToken(call, input.params.name, input.body.existing_token_expire_in_seconds),
      ),
  }),
  route({
    method: "GET",
    path: `${UC}/recipients/:name/share-permissions`,
    action: "getRecipientSharePermissions",
    metadataRead: true,
    handle: async (call, { params }) => ({
      permissions_out: (await getRecipientShares(call, params.name)).map(({ object }) => ({
        share_name: object.name,
        privilege_assignments: [{ principal: params.name.toLowerCase(), privileges: ["SELECT"] }],
      })),
    }),
  }),
];
