import { z } from "zod";
import {
  editTags,
  type FoundTag,
  getTags,
  inheritedTags,
  type TaggableKind,
  type TagTarget,
} from "../../catalog/tags.ts";
import { timeOf } from "../../model/clock.ts";
import { invalid, ServiceError } from "../../model/errors.ts";
import { shown } from "../../model/names.ts";
import type { Tag } from "../../model/policy.ts";
import { flag } from "../input.ts";
import { OURS, type Route, route, UC } from "../route.ts";

const taggable: readonly TaggableKind[] = ["catalog", "schema", "table", "volume", "model"];

interface Entity {
  readonly entity_type: string;
  readonly entity_name: string;
}

function tagTargetOf({ entity_type, entity_name: name }: Entity): TagTarget {
  const type = entity_type.toLowerCase().replace(/s$/, "");
  const kind = taggable.find((one) => one === type);
  if (kind) return { kind, name };
  if (type !== "column")
    throw invalid(`${shown(entity_type)} cannot be tagged. Use catalogs, schemas, tables, columns, volumes or models.`);
  const parts = name.split(".");
  if (parts.length < 4) throw invalid("Name a column as <catalog>.<schema>.<table>.<column>.");
  return { kind: "table", name: parts.slice(0, 3), column: parts.slice(3).join(".") };
}

const present = ({ entity_type, entity_name }: Entity, tag: FoundTag) => ({
  entity_type,
  entity_name,
  tag_key: tag.key,
  tag_value: tag.value,
  inherited: tag.inheritedFrom && true,
  updated_by: tag.updatedBy,
  update_time: timeOf(tag.updatedAt),
});

function withKey<T extends Tag>(tags: readonly T[], key: string): T {
  const tag = tags.find((one) => one.key === key);
  if (tag) return tag;
  throw new ServiceError("NOT_FOUND", `The tag ${shown(key)} is not set there. Keys are case-sensitive.`);
}

const TAGS = `${UC}/entity-tag-assignments/:entity_type/:entity_name/tags` as const;
const inheritance = z.object({ include_inherited: flag });

export const tagRoutes: Route[] = [
  route({
    method: "POST",
    path: `${UC}/entity-tag-assignments`,
    action: "createEntityTagAssignment",
    body: z.object({
      entity_type: z.string(),
      entity_name: z.string(),
      tag_key: z.string(),
      tag_value: z.string().default(""),
    }),
    handle: async (call, { body }) => {
      const tags = await editTags(
        call,
        tagTargetOf(body),
        { set: new Map([[body.tag_key, body.tag_value]]) },
        (before) => {
          if (!before.some(({ key }) => key === body.tag_key)) return;
          throw new ServiceError(
            "ALREADY_EXISTS",
            `The tag ${shown(body.tag_key)} is set there already. Update it instead.`,
          );
        },
      );
      return present(body, withKey(tags, body.tag_key));
    },
  }),
  route({
    method: "GET",
    path: TAGS,
    action: "listEntityTagAssignments",
    metadataRead: true,
    query: inheritance,
    handle: async (call, { params, query }) => ({
      tag_assignments: (await getTags(call, tagTargetOf(params), query.include_inherited)).map((tag) =>
        present(params, tag),
      ),
    }),
  }),
  route({
    method: "GET",
    path: `${TAGS}/:key`,
    action: "getEntityTagAssignment",
    metadataRead: true,
    query: inheritance,
    handle: async (call, { params, query }) =>
      present(params, withKey(await getTags(call, tagTargetOf(params), query.include_inherited), params.key)),
  }),
  route({
    method: "PATCH",
    path: `${TAGS}/:key`,
    action: "updateEntityTagAssignment",
    body: z.object({ tag_value: z.string().default("") }),
    handle: async (call, { params, body }) => {
      const set = new Map([[params.key, body.tag_value]]);
      return present(
        params,
        withKey(
          await editTags(call, tagTargetOf(params), { set }, (before) => withKey(before, params.key)),
          params.key,
        ),
      );
    },
  }),
  route({
    method: "DELETE",
    path: `${TAGS}/:key`,
    action: "deleteEntityTagAssignment",
    handle: (call, { params }) =>
      editTags(call, tagTargetOf(params), { unset: [params.key] }, (before) => withKey(before, params.key)).then(
        () => undefined,
      ),
  }),
  route({
    method: "GET",
    path: `${OURS}/tags/:entity_type/:entity_name`,
    action: "listAllTags",
    metadataRead: true,
    handle: async (call, { params }) => {
      const { kind, name } = tagTargetOf(params);
      const { target } = await call.permit("browse", kind, name);
      const tags: FoundTag[] = [...(target.object.tags ?? []), ...inheritedTags(target)];
      return {
        tags: tags.map(({ key, value, column, inheritedFrom }) => ({
          key,
          value,
          column,
          inherited_from: inheritedFrom?.fullName,
        })),
      };
    },
  }),
];
