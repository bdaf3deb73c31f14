// Databricks' table and column lineage: one hop each way.
import { z } from "zod";
import type { Call } from "../../call/call.ts";
import { type Direction, farEndOf, type Process } from "../../lineage/edge.ts";
import { isOpen, type LineageNode } from "../../lineage/sight.ts";
import { type Link, walkLineage } from "../../lineage/walk.ts";
import { isKind } from "../../model/securable.ts";
import { flag } from "../input.ts";
import { type Route, route } from "../route.ts";

export const TRACKING = "/api/2.0/lineage-tracking";

const MAX_NEIGHBOURS = 10_000;

const inQuery = z.string("it is required. Azure Functions drops the body of a GET, so send it as a query parameter");

export function tableFields({ name: fullName }: LineageNode) {
  const [catalog_name, schema_name, name] = fullName.split(".");
  return { name, catalog_name, schema_name };
}

export function fileFields({ object, name }: LineageNode, call: Call) {
  if (!isKind(object, "volume")) return { path: name };
  const path = `/Volumes/${name.replaceAll(".", "/")}`;
  const storage_location = call.allows("get", object) ? object.object.path : undefined;
  return { path, securable_name: name, securable_type: "VOLUME", storage_location };
}

const isTable = ({ type }: LineageNode): boolean => type === "table" || type === "view";

const tableTypeOf = ({ type }: LineageNode): string => (type === "view" ? "PERSISTED_VIEW" : "TABLE");

const timestampOf = ({ seen }: Link): string =>
  new Date(seen.edge.lastSeen).toISOString().replace("T", " ").slice(0, -1);

async function neighbours(call: Call, name: string, direction: Direction, column?: string): Promise<readonly Link[]> {
  const question = { directions: [direction], depth: 1, column, maxNodes: MAX_NEIGHBOURS };
  return (await walkLineage(call, { kind: "table", name }, question)).links;
}

function entityInfos(processes: readonly Process[], lineage_timestamp: string): object {
  const infos: Record<string, object[]> = {};
  for (const { type, name } of processes) {
    infos[`${type}Infos`] = [...(infos[`${type}Infos`] ?? []), { [`${type}_id`]: name, lineage_timestamp }];
  }
  return infos;
}

function tableItem(call: Call, link: Link, direction: Direction, withEntities?: boolean): object | undefined {
  const node = link[farEndOf(direction)].node;
  if (!node || !isOpen(link.seen)) return { masked: true };
  const lineage_timestamp = timestampOf(link);
  const { via, complete = false } = link.seen.edge;
  const entities = withEntities ? entityInfos(via, lineage_timestamp) : {};
  switch (node.type) {
    case "table":
    case "view": {
      const tableInfo = { ...tableFields(node), table_type: tableTypeOf(node), lineage_timestamp };
      return { tableInfo, ...entities, columns_complete: complete };
    }
    case "volume":
    case "path":
    case "dataset":
      return { fileInfo: { ...fileFields(node, call), has_permission: true, lineage_timestamp }, ...entities };
    case "external_metadata":
    case "model_version":
      return undefined;
    default:
      return withEntities ? entityInfos([{ type: node.type, name: node.name }], lineage_timestamp) : undefined;
  }
}

function columnItems(link: Link, direction: Direction): object[] {
  const end = farEndOf(direction);
  const { node } = link[end];
  // Clients read a table's name from every item. `columns_complete` tells of a masked one.
  if (!node || !isTable(node)) return [];
  const { name: table_name, ...schema } = tableFields(node);
  const table = { ...schema, table_name, table_type: tableTypeOf(node), lineage_timestamp: timestampOf(link) };
  return [...new Set([...link.columns].map((pair) => pair[end]))].map((name) => ({ name, ...table }));
}

export const trackingRoutes: Route[] = [
  route({
    method: "GET",
    path: `${TRACKING}/table-lineage`,
    action: "getTableLineage",
    metadataRead: true,
    query: z.object({ table_name: inQuery, include_entity_lineage: flag }),
    async handle(call, { query }) {
      const side = async (direction: Direction) =>
        (await neighbours(call, query.table_name, direction))
          .filter(({ source, target }) => source !== target)
          .flatMap((link) => tableItem(call, link, direction, query.include_entity_lineage) ?? []);
      const [upstreams, downstreams] = await Promise.all([side("upstream"), side("downstream")]);
      return { upstreams, downstreams };
    },
  }),
  route({
    method: "GET",
    path: `${TRACKING}/column-lineage`,
    action: "getColumnLineage",
    metadataRead: true,
    query: z.object({ table_name: inQuery, column_name: inQuery.min(1) }),
    async handle(call, { query }) {
      const side = (direction: Direction) => neighbours(call, query.table_name, direction, query.column_name);
      const [above, below] = await Promise.all([side("upstream"), side("downstream")]);
      return {
        upstream_cols: above.flatMap((link) => columnItems(link, "upstream")),
        downstream_cols: below.flatMap((link) => columnItems(link, "downstream")),
        columns_complete: [...above, ...below].every(({ seen }) => isOpen(seen) && seen.edge.complete),
      };
    },
  }),
];
