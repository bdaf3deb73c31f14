// Governed tags, which Databricks' API calls tag policies.
import { z } from "zod";
import { dropSecurable } from "../../catalog/drop.ts";
import { listSecurables } from "../../catalog/read.ts";
import { allowedValues, createGovernedTag } from "../../catalog/tags.ts";
import { specEdit, updateSecurable } from "../../catalog/update.ts";
import { timeOf } from "../../model/clock.ts";
import type { Resolved } from "../../model/securable.ts";
import { listOptions, masks, paging, updateMask, wholeNumber } from "../input.ts";
import { type Route, route } from "../route.ts";

const presentGoverned = ({ object }: Resolved<"governed_tag">) => ({
  id: object.id,
  tag_key: object.name,
  description: object.comment,
  values: object.spec.values.map((name) => ({ name })),
  create_time: timeOf(object.createdAt),
  update_time: timeOf(object.updatedAt),
});

const GOVERNED = "/api/2.1/tag-policies";

const governedFields = {
  description: z.string().optional(),
  values: z.array(z.object({ name: z.string().max(1000) }).transform(({ name }) => name)).optional(),
};

export const governedTagRoutes: Route[] = [
  route({
    method: "POST",
    path: GOVERNED,
    action: "createTagPolicy",
    body: z.object({ tag_key: z.string(), ...governedFields }),
    handle: async (call, { body }) => presentGoverned(await createGovernedTag(call, { ...body, key: body.tag_key })),
  }),
  route({
    method: "GET",
    path: GOVERNED,
    action: "listTagPolicies",
    metadataRead: true,
    query: z.object({ page_size: wholeNumber.optional(), page_token: paging.page_token }),
    handle: async (call, { query }) => {
      const { items, nextPageToken } = await listSecurables(
        call,
        "governed_tag",
        [],
        listOptions({ ...query, max_results: query.page_size }),
      );
      return { tag_policies: items.map(({ target }) => presentGoverned(target)), next_page_token: nextPageToken };
    },
  }),
  route({
    method: "GET",
    path: `${GOVERNED}/:key`,
    action: "getTagPolicy",
    metadataRead: true,
    handle: async (call, { params }) =>
      presentGoverned((await call.permit("get", "governed_tag", [params.key])).target),
  }),
  route({
    method: "PATCH",
    path: `${GOVERNED}/:key`,
    action: "updateTagPolicy",
    query: updateMask,
    body: z.object(governedFields),
    handle: async (call, { params, query, body }) => {
      const comment = masks(query.update_mask, body, "description") ? (body.description ?? "") : undefined;
      const values = masks(query.update_mask, body, "values") ? allowedValues(body.values ?? []) : undefined;
      return presentGoverned(
        await updateSecurable(call, "governed_tag", [params.key], { comment }, specEdit<"governed_tag">({ values })),
      );
    },
  }),
  route({
    method: "DELETE",
    path: `${GOVERNED}/:key`,
    action: "deleteTagPolicy",
    handle: (call, { params }) => dropSecurable(call, "governed_tag", [params.key]).then(() => undefined),
  }),
];
