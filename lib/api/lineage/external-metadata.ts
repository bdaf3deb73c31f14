import { z } from "zod";
import type { Call } from "../../call/call.ts";
import { dropSecurable } from "../../catalog/drop.ts";
import { getSecurable, listSecurables } from "../../catalog/read.ts";
import { specEdit, updateSecurable } from "../../catalog/update.ts";
import { nameOfPrincipal } from "../../identity/principals.ts";
import { createExternalMetadata } from "../../lineage/external.ts";
import { maxColumns } from "../../model/column.ts";
import { systemTypes } from "../../model/external-metadata.ts";
import { limits } from "../../model/limits.ts";
import type { Resolved } from "../../model/securable.ts";
import { masks, properties, updateMask, upperCased, wholeNumber } from "../input.ts";
import { type Route, route } from "../route.ts";
import { TRACKING } from "./tracking.ts";

const PATH = `${TRACKING}/external-metadata`;
const KIND = "external_metadata";
const MAX_PAGE = 1000;

export const pageQuery = {
  page_size: wholeNumber.transform((size) => Math.min(size || MAX_PAGE, MAX_PAGE)).default(MAX_PAGE),
  page_token: z.string().optional(),
};

const fields = z.object({
  name: z.string(),
  system_type: upperCased(systemTypes),
  entity_type: z.string().min(1).max(limits.nameLength),
  url: z.string().max(2000).optional(),
  description: z.string().optional(),
  columns: z.array(z.string().min(1).max(limits.nameLength)).max(maxColumns).optional(),
  properties: properties.optional(),
  owner: z.string().optional(),
});

async function present({ reader, metastore }: Call, { object }: Resolved<typeof KIND>) {
  return {
    id: object.id,
    name: object.name,
    system_type: object.spec.systemType,
    entity_type: object.spec.entityType,
    url: object.spec.url || undefined,
    description: object.comment,
    columns: object.spec.columns,
    properties: object.properties,
    owner: await nameOfPrincipal(reader, object.ownerId),
    metastore_id: metastore.object.spec.uuid,
    create_time: new Date(object.createdAt).toISOString(),
    created_by: object.createdBy,
    update_time: new Date(object.updatedAt).toISOString(),
    updated_by: object.updatedBy,
  };
}

export const externalMetadataRoutes: Route[] = [
  route({
    method: "POST",
    path: PATH,
    action: "createExternalMetadata",
    body: fields,
    async handle(call, { body }) {
      const spec = { systemType: body.system_type, entityType: body.entity_type, url: body.url, columns: body.columns };
      const input = {
        name: body.name,
        comment: body.description,
        properties: body.properties,
        owner: body.owner,
        spec,
      };
      return present(call, await createExternalMetadata(call, input));
    },
  }),
  route({
    method: "GET",
    path: PATH,
    action: "listExternalMetadata",
    metadataRead: true,
    query: z.object(pageQuery),
    async handle(call, { query }) {
      const page = await listSecurables(call, KIND, [], { limit: query.page_size, pageToken: query.page_token });
      const presented = await Promise.all(page.items.map(({ target }) => present(call, target)));
      return { external_metadata: presented, next_page_token: page.nextPageToken };
    },
  }),
  route({
    method: "GET",
    path: `${PATH}/:name`,
    action: "getExternalMetadata",
    metadataRead: true,
    handle: async (call, { params }) => present(call, (await getSecurable(call, KIND, params.name)).target),
  }),
  route({
    method: "PATCH",
    path: `${PATH}/:name`,
    action: "updateExternalMetadata",
    query: updateMask,
    body: fields.partial(),
    async handle(call, { params, query, body }) {
      const wanted = <F extends keyof typeof body>(field: F, cleared?: (typeof body)[F]) =>
        masks(query.update_mask, body, field) ? (body[field] ?? cleared) : undefined;
      const edits = {
        owner: wanted("owner"),
        comment: wanted("description", ""),
        properties: wanted("properties", {}),
      };
      const spec = specEdit<typeof KIND>({
        systemType: wanted("system_type"),
        entityType: wanted("entity_type"),
        url: wanted("url", ""),
        columns: wanted("columns", []),
      });
      return present(call, await updateSecurable(call, KIND, params.name, edits, spec));
    },
  }),
  route({
    method: "DELETE",
    path: `${PATH}/:name`,
    action: "deleteExternalMetadata",
    handle: (call, { params }) => dropSecurable(call, KIND, params.name).then(() => undefined),
  }),
];
