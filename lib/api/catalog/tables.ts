import { z } from "zod";
import type { Call } from "../../call/call.ts";
import { createStagedTable } from "../../catalog/commits/staging.ts";
import { getSecurable, listSecurables, requireVisible, visibleBelow } from "../../catalog/read.ts";
import { createTable } from "../../catalog/tables.ts";
import { updateSecurable } from "../../catalog/update.ts";
import { createView } from "../../catalog/views.ts";
import { columnsInput } from "../../model/column.ts";
import { ignoring, invalid } from "../../model/errors.ts";
import { andThen } from "../../model/eventually.ts";
import { isLike } from "../../model/like.ts";
import { limits } from "../../model/limits.ts";
import { tableFormats, tableTypes } from "../../model/specs.ts";
import { openCursor, sealCursor } from "../../store/cursor.ts";
import { flag, listOptions, paging, properties, upperCased } from "../input.ts";
import { type Route, route, UC } from "../route.ts";
import {
  type Collection,
  createRoute,
  deleteRoute,
  described,
  editable,
  editsOf,
  inSchema,
  presentList,
  schemaOf,
  updateRoute,
} from "./objects.ts";
import { presentTable, presentTableAs } from "./present-table.ts";

const tables: Collection<"table"> = {
  kind: "table",
  path: "tables",
  noun: "Table",
  listKey: "tables",
  present: presentTable,
};

const newTable = z.object({
  ...described,
  ...inSchema,
  table_type: upperCased(tableTypes),
  data_source_format: upperCased(tableFormats).optional(),
  columns: columnsInput,
  storage_location: z.string().optional(),
  view_definition: z.string().optional(),
  tags: properties.optional(),
  // Ignoring a policy would leave the table open.
  row_filter: z.never("set a row filter with ALTER TABLE, or create the table in SQL").optional(),
});

async function create(call: Call, body: z.infer<typeof newTable>) {
  const { table_type: type, storage_location: location, view_definition: definition } = body;
  const input = { ...body, tags: Object.entries(body.tags ?? {}).map(([key, value]) => ({ key, value })) };
  if (type === "VIEW") {
    if (!definition) throw invalid("Invalid field 'view_definition': a view needs one.");
    return createView(call, schemaOf(body), { ...input, definition });
  }
  if (type === "EXTERNAL" && !location) throw invalid("Invalid field 'storage_location': an external table needs one.");
  const format = body.data_source_format;
  if (type === "MANAGED" && location)
    return (await createStagedTable(call, schemaOf(body), { ...input, format, location })).table;
  return createTable(call, schemaOf(body), { ...input, format, location: location || undefined });
}

const fits = (name: string, pattern?: string): boolean => !pattern || isLike(name, pattern.toLowerCase());

const pattern = z.string().max(limits.nameLength).optional();

export const tableRoutes: Route[] = [
  createRoute(tables, newTable, create, limits.wideBodyBytes),
  updateRoute(tables, z.object({ ...editable, properties: properties.optional() }), (call, name, body) =>
    updateSecurable(call, "table", name, { ...editsOf(body), properties: body.properties }),
  ),
  route({
    method: "GET",
    path: `${UC}/tables`,
    action: "listTables",
    metadataRead: true,
    query: z.object({ ...paging, ...inSchema, omit_columns: flag, omit_properties: flag }),
    handle: async (call, { query }) => {
      const { omit_columns: omitColumns, omit_properties: omitProperties } = query;
      const present =
        omitColumns || omitProperties ? presentTableAs.bind(undefined, { omitColumns, omitProperties }) : presentTable;
      const listing = await listSecurables(call, "table", schemaOf(query), listOptions(query));
      return presentList(call, "tables", listing, present);
    },
  }),
  route({
    method: "GET",
    path: `${UC}/tables/:name`,
    action: "getTable",
    metadataRead: true,
    query: z.object({ include_browse: flag }),
    handle: (call, { params, query }) =>
      andThen(call.lookUp("table", params.name), (table) => {
        const visible = requireVisible(call, table, query.include_browse);
        const trailingSlash = table.object.spec.format === "PARQUET" && call.origin.userAgent?.startsWith("polars");
        return trailingSlash ? presentTableAs({ trailingSlash }, call, visible) : presentTable(call, visible);
      }),
  }),
  deleteRoute(tables),
  route({
    method: "GET",
    path: `${UC}/tables/:name/exists`,
    action: "tableExists",
    metadataRead: true,
    handle: async (call, { params }) => {
      call.require("get", call.metastore);
      const found = await getSecurable(call, "table", params.name, true).catch(ignoring("NOT_FOUND"));
      return { table_exists: found !== undefined };
    },
  }),
  route({
    method: "GET",
    path: `${UC}/table-summaries`,
    action: "listTableSummaries",
    metadataRead: true,
    query: z.object({ ...paging, catalog_name: z.string(), schema_name_pattern: pattern, table_name_pattern: pattern }),
    handle: async (call, { query }) => {
      const { target: catalog } = await call.permit("browse", "catalog", [query.catalog_name]);
      const { limit = Infinity, pageToken } = listOptions(query);
      const offset = pageToken ? Number(openCursor(catalog.object.id, pageToken, /^(\d{1,9})$/)[0]) : 0;
      const found: object[] = [];
      for await (const { target: schema } of visibleBelow(call, catalog, "schema")) {
        if (!fits(schema.object.name, query.schema_name_pattern)) continue;
        for await (const { target } of visibleBelow(call, schema, "table")) {
          if (!fits(target.object.name, query.table_name_pattern)) continue;
          if (found.length === offset + limit) {
            return {
              tables: found.slice(offset),
              next_page_token: sealCursor(catalog.object.id, String(found.length)),
            };
          }
          found.push({ full_name: target.fullName, table_type: target.object.spec.tableType });
        }
      }
      return { tables: found.slice(offset) };
    },
  }),
];
