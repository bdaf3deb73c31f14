import { z } from "zod";
import type { Call } from "../../call/call.ts";
import { edgeId, farEndOf } from "../../lineage/edge.ts";
import { declaredLineage, declareLineage, type Named, retractLineage } from "../../lineage/external.ts";
import type { LineageNode, SeenEdge } from "../../lineage/sight.ts";
import { invalid } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { isKind } from "../../model/securable.ts";
import { openCursor, sealCursor } from "../../store/cursor.ts";
import { masks, properties, updateMask, upperCased } from "../input.ts";
import { type Route, route } from "../route.ts";
import { pageQuery } from "./external-metadata.ts";
import { fileFields, TRACKING, tableFields } from "./tracking.ts";

const PATH = `${TRACKING}/external-lineage`;

const named = z.object({ name: z.string() }).optional();
const lineageObject = z.object({
  table: named,
  volume: named,
  external_metadata: named,
  path: z.object({ url: z.string() }).optional(),
  model_version: z.object({ name: z.string(), version: z.coerce.string() }).optional(),
});
const columnName = z.string().min(1).max(limits.nameLength);
const relationship = z.object({
  source: lineageObject,
  target: lineageObject,
  columns: z.array(z.object({ source: columnName, target: columnName })).optional(),
  properties: properties.optional(),
});

/** `at` gives the text at a dotted path, such as `table.name`. */
function namedBy(what: string, at: (path: string) => string | undefined): Named {
  const [path, model] = [at("path.url"), at("model_version.name")];
  const [first, ...others]: Named[] = [
    ...(["table", "volume", "external_metadata"] as const).flatMap((kind) => {
      const name = at(`${kind}.name`);
      return name ? { kind, name } : [];
    }),
    ...(path ? [{ path }] : []),
    ...(model ? [{ kind: "model_version" as const, name: `${model}.${at("model_version.version") ?? ""}` }] : []),
  ];
  if (first && others.length === 0) return first;
  throw invalid(`'${what}' needs exactly one of table, volume, external_metadata, path and model_version.`);
}

const inQuery = (query: Readonly<Record<string, string>>, prefix: string): Named =>
  namedBy(prefix, (path) => query[`${prefix}.${path}`]);

function endsIn(body: z.infer<typeof relationship>) {
  const end = (side: "source" | "target"): Named =>
    namedBy(side, (path) => path.split(".").reduce((value, key) => Object(value)[key], Object(body[side])));
  return { source: end("source"), target: end("target") };
}

function modelOf({ name }: LineageNode) {
  return { name: name.slice(0, name.lastIndexOf(".")), version: name.slice(name.lastIndexOf(".") + 1) };
}

function presentObject(node: LineageNode): object {
  if (node.type === "path") return { path: { url: node.name } };
  if (node.type === "model_version") return { model_version: modelOf(node) };
  return { [node.type === "view" ? "table" : node.type]: { name: node.name } };
}

const presentRelationship = ({ source, target, edge }: Required<SeenEdge>) => ({
  id: edgeId(edge),
  source: presentObject(source),
  target: presentObject(target),
  columns: edge.columns.length > 0 ? edge.columns : undefined,
  properties: edge.properties,
});

function presentInfo(call: Call, node: LineageNode, event_time: string): object {
  if (isKind(node.object, "table")) return { table_info: { ...tableFields(node), event_time } };
  if (isKind(node.object, "external_metadata")) {
    const { systemType: system_type, entityType: entity_type } = node.object.object.spec;
    return { external_metadata_info: { name: node.name, system_type, entity_type, event_time } };
  }
  if (node.type !== "model_version") return { file_info: { ...fileFields(node, call), event_time } };
  const { name, version } = modelOf(node);
  return { model_info: { model_name: name, version: Number(version), event_time } };
}

export const externalLineageRoutes: Route[] = [
  route({
    method: "POST",
    path: PATH,
    action: "createExternalLineageRelationship",
    body: relationship,
    handle: async (call, { body }) =>
      presentRelationship(await declareLineage(call, { ...body, ...endsIn(body) }, "create")),
  }),
  route({
    method: "PATCH",
    path: PATH,
    action: "updateExternalLineageRelationship",
    query: updateMask,
    body: relationship,
    async handle(call, { body, query }) {
      const edits = {
        columns: masks(query.update_mask, body, "columns") ? (body.columns ?? []) : undefined,
        properties: masks(query.update_mask, body, "properties") ? (body.properties ?? {}) : undefined,
      };
      return presentRelationship(await declareLineage(call, { ...endsIn(body), ...edits }, "update"));
    },
  }),
  route({
    method: "DELETE",
    path: PATH,
    action: "deleteExternalLineageRelationship",
    async handle(call, { request }) {
      const end = (side: string): Named => inQuery(request.query(), `external_lineage_relationship.${side}`);
      await retractLineage(call, { source: end("source"), target: end("target") });
      return undefined;
    },
  }),
  route({
    method: "GET",
    path: PATH,
    action: "listExternalLineageRelationships",
    metadataRead: true,
    query: z.object({ ...pageQuery, lineage_direction: upperCased(["UPSTREAM", "DOWNSTREAM"]) }),
    async handle(call, { query, request }) {
      const direction = query.lineage_direction === "UPSTREAM" ? "upstream" : "downstream";
      const from = query.page_token ? Number(openCursor(direction, query.page_token, /^(\d{1,9})$/)[0]) : 0;
      const to = from + query.page_size;
      const all = await declaredLineage(call, inQuery(request.query(), "object_info"), direction);
      return {
        external_lineage_relationships: all.slice(from, to).map((seen) => ({
          external_lineage_info: presentRelationship(seen),
          ...presentInfo(call, seen[farEndOf(direction)], new Date(seen.edge.lastSeen).toISOString()),
        })),
        next_page_token: to < all.length ? sealCursor(direction, `${to}`) : undefined,
      };
    },
  }),
];
