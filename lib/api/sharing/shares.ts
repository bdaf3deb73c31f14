import { z } from "zod";
import type { Scope } from "../../call/scope.ts";
import type { HeldGrant } from "../../catalog/grants.ts";
import { getSecurable } from "../../catalog/read.ts";
import type { Resolved } from "../../model/securable.ts";
import type { PartitionCondition } from "../../model/sharing.ts";
import { getShareGrants, updateShareGrants } from "../../sharing/share-grants.ts";
import { createShare, describeContents, type ShareUpdate, updateShare } from "../../sharing/shares.ts";
import { grantChange } from "../catalog/grant-input.ts";
import {
  type Collection,
  createRoute,
  deleteRoute,
  editable,
  editsOf,
  listRoute,
  presenter,
  updateRoute,
} from "../catalog/objects.ts";
import { flag, upperCased } from "../input.ts";
import { type Route, route, UC } from "../route.ts";

const presentCondition = (condition: PartitionCondition) => ({
  name: condition.column,
  op: condition.operator,
  ...("value" in condition
    ? { value: condition.value ?? undefined }
    : { recipient_property_key: condition.recipientProperty }),
});

async function presentObjects(share: Resolved<"share">, scope: Scope): Promise<object> {
  const objects = (await describeContents(scope, share)).map(({ shared, target, isActive }) => ({
    name: target.fullName,
    data_object_type: shared.kind.toUpperCase(),
    shared_as: shared.sharedAs,
    comment: shared.comment,
    history_data_sharing_status: shared.history ? "ENABLED" : "DISABLED",
    cdf_enabled: shared.changeFeed,
    start_version: shared.startVersion,
    partitions: shared.partitions?.map((conditions) => ({ values: conditions.map(presentCondition) })),
    status: isActive ? "ACTIVE" : "PERMISSION_DENIED",
    added_at: shared.addedAt,
    added_by: shared.addedBy,
  }));
  return { objects };
}

const shares: Collection<"share"> = {
  kind: "share",
  path: "shares",
  noun: "Share",
  listKey: "shares",
  present: presenter(() => ({})),
};
const withObjects: Collection<"share"> = { ...shares, present: presenter(() => ({}), presentObjects) };

const conditionInput = z
  .strictObject({
    name: z.string().min(1).max(255),
    op: upperCased(["EQUAL", "LIKE"]).default("EQUAL"),
    value: z.string().max(1000).optional(),
    recipient_property_key: z.string().max(1000).optional(),
  })
  .refine(({ value, recipient_property_key: key }) => !value || !key, "give value or recipient_property_key, not both")
  .transform(
    ({ name: column, op: operator, value, recipient_property_key: key }): PartitionCondition =>
      key ? { column, operator, recipientProperty: key } : { column, operator, value: value ?? null },
  );

const actions = { ADD: "add", UPDATE: "update", REMOVE: "remove" } as const;

const updateInput = z
  .object({
    action: upperCased(["ADD", "UPDATE", "REMOVE"]),
    data_object: z.object({
      name: z.string(),
      data_object_type: z.enum(["TABLE", "SCHEMA"], "only a TABLE or a SCHEMA can be shared").default("TABLE"),
      shared_as: z.string().optional(),
      comment: z.string().max(1000).optional(),
      history_data_sharing_status: upperCased(["ENABLED", "DISABLED"]).optional(),
      cdf_enabled: z.boolean().optional(),
      start_version: z.int().nonnegative().optional(),
      partitions: z.array(z.object({ values: z.array(conditionInput) })).optional(),
    }),
  })
  .transform(
    ({ action, data_object: object }): ShareUpdate => ({
      action: actions[action],
      kind: object.data_object_type === "TABLE" ? "table" : "schema",
      name: object.name,
      sharedAs: object.shared_as || undefined,
      comment: object.comment,
      history: object.history_data_sharing_status && object.history_data_sharing_status === "ENABLED",
      changeFeed: object.cdf_enabled,
      startVersion: object.start_version,
      partitions: object.partitions?.map(({ values }) => values),
    }),
  );

const presentGrants = (held: readonly HeldGrant[]) => ({
  privilege_assignments: held.map(({ principalName }) => ({ principal: principalName, privileges: ["SELECT"] })),
});

export const shareRoutes: Route[] = [
  createRoute(shares, z.object({ name: z.string(), comment: editable.comment }), createShare),
  updateRoute(
    withObjects,
    z.object({ ...editable, updates: z.array(updateInput).max(1000).optional() }),
    (call, name, body) => updateShare(call, name, editsOf(body), body.updates),
  ),
  listRoute(shares),
  route({
    method: "GET",
    path: `${UC}/shares/:name`,
    action: "getShare",
    metadataRead: true,
    query: z.object({ include_shared_data: flag }),
    handle: async (call, { params, query }) =>
      (query.include_shared_data ? withObjects : shares).present(call, await getSecurable(call, "share", params.name)),
  }),
  deleteRoute(shares),
  route({
    method: "GET",
    path: `${UC}/shares/:name/permissions`,
    action: "getSharePermissions",
    metadataRead: true,
    handle: async (call, { params }) => presentGrants(await getShareGrants(call, params.name)),
  }),
  route({
    method: "PATCH",
    path: `${UC}/shares/:name/permissions`,
    action: "updateSharePermissions",
    body: z.object({ changes: z.array(grantChange).default([]), omit_permissions_list: z.boolean().optional() }),
    handle: async (call, { params, body }) => {
      const held = await updateShareGrants(call, params.name, body.changes);
      return presentGrants(body.omit_permissions_list ? [] : held);
    },
  }),
];
