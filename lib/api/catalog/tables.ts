import { z } from "zod";
import type { Call } from "../../call/call.ts";
import { createStagedTable } from "../../catalog/commits/staging.ts";
import { addConstraint, dropConstraint, type NewConstraint } from "../../catalog/constraints.ts";
import { getSecurable, listSecurables, requireVisible, visibleBelow } from "../../catalog/read.ts";
import { createTable } from "../../catalog/tables.ts";
import { updateSecurable } from "../../catalog/update.ts";
import { createView } from "../../catalog/views.ts";
import { columnsInput } from "../../model/column.ts";
import { ignoring, invalid } from "../../model/errors.ts";
import { andThen } from "../../model/eventually.ts";
import { given } from "../../model/json.ts";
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
import { presentConstraint, presentTable, presentTableAs } from "./present-table.ts";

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

const keyFields = {
  name: z.string().min(1).max(255),
  child_columns: z.array(z.string()).min(1).max(100),
  rely: z.boolean().optional(),
};

const constraintInput = z.object({
  primary_key_constraint: z.object({ ...keyFields, timeseries_columns: z.array(z.string()).optional() }).optional(),
  foreign_key_constraint: z
    .object({ ...keyFields, parent_table: z.string(), parent_columns: z.array(z.string()) })
    .optional(),
  named_table_constraint: z.object({ name: keyFields.name }).optional(),
});

function constraintOf(input: z.infer<typeof constraintInput>): NewConstraint {
  const { primary_key_constraint: primary, foreign_key_constraint: foreign, named_table_constraint: named } = input;
  if ([primary, foreign, named].filter(Boolean).length !== 1)
    throw invalid("Invalid field 'constraint': give exactly one.");
  if (foreign) {
    const parent = { table: foreign.parent_table, columns: foreign.parent_columns };
    return {
      type: "foreign_key",
      name: foreign.name,
      columns: foreign.child_columns,
      parent,
      echoed: given({ rely: foreign.rely }),
    };
  }
  if (!primary) return { type: "named", name: named?.name ?? "", columns: [] };
  const { name, child_columns: columns, ...echoed } = primary;
  return { type: "primary_key", name, columns, echoed };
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
  route({
    method: "POST",
    path: `${UC}/constraints`,
    action: "createTableConstraint",
    body: z.object({ full_name_arg: z.string(), constraint: constraintInput }),
    handle: async (call, { body }) => {
      const added = (
        await addConstraint(call, body.full_name_arg, constraintOf(body.constraint))
      ).object.spec.constraints?.at(-1);
      return added && presentConstraint(call, added);
    },
  }),
  route({
    method: "DELETE",
    path: `${UC}/constraints/:name`,
    action: "deleteTableConstraint",
    query: z.object({ constraint_name: z.string(), cascade: flag }),
    handle: (call, { params, query }) =>
      dropConstraint(call, params.name, query.constraint_name, query.cascade ?? false).then(() => undefined),
  }),
];
