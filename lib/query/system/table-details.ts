// The views of information_schema that look inside tables.
import type { Call } from "../../call/call.ts";
import { loadColumns } from "../../metastore/columns.ts";
import { findById } from "../../metastore/lookup.ts";
import { sameName } from "../../model/names.ts";
import type { RowFilter } from "../../model/policy.ts";
import type { Resolved } from "../../model/securable.ts";
import type { TableConstraint } from "../../model/specs.ts";
import { type Heading, strings } from "../tabulate.ts";
import type { SystemTableDefinition } from "./definition.ts";
import { objectView, type View } from "./objects.ts";

type Table = Resolved<"table">;
type Rows = ReturnType<View<"table">["rows"]>;

const TABLE_NAMES = ["table_catalog", "table_schema", "table_name"];
const CONSTRAINT_NAMES = ["constraint_catalog", "constraint_schema", "constraint_name"];

const ofTables = (rest: Heading, rows: (table: Table, call: Call) => Rows): SystemTableDefinition =>
  objectView({
    kind: "table",
    names: TABLE_NAMES,
    rest,
    rows: ({ target }, call) => rows(target, call),
  });

/** A row starts with its constraint's full name, after the table's. */
const ofKeys = (rest: Heading, rows: (key: TableConstraint, call: Call, table: Table) => Rows): SystemTableDefinition =>
  ofTables({ ...strings(...CONSTRAINT_NAMES), ...rest }, async (table, call) => {
    const keys = (table.object.spec.constraints ?? []).filter(({ type }) => type !== "named");
    const schema = table.fullName.split(".").slice(0, 2);
    const found = keys.map(async (key) => (await rows(key, call, table)).map((row) => [...schema, key.name, ...row]));
    return (await Promise.all(found)).flat();
  });

/** The table that a foreign key refers to, if the caller may see it. */
async function parentOf({ parent }: TableConstraint, call: Call): Promise<Table | undefined> {
  const table = parent && (await findById(call.reader, parent.tableId, "table"));
  return table && call.allows("get", table) ? table : undefined;
}

const primaryKeyOf = (table?: Table) => table?.object.spec.constraints?.find(({ type }) => type === "primary_key");

/** A row names the table that a key uses, which is a foreign key's parent, and ends with the key's full name. */
function ofUsage(rest: Heading, rows: (columns: readonly string[]) => string[][]): SystemTableDefinition {
  const keys = ofKeys({}, async (key, call, table) => {
    const used = key.parent ? await parentOf(key, call) : table;
    return used ? rows((key.parent ?? key).columns).map((row) => [...used.fullName.split("."), ...row]) : [];
  });
  return {
    heading: { ...strings(...TABLE_NAMES), ...rest, ...strings(...CONSTRAINT_NAMES) },
    async *rows(call, { catalog }) {
      // The query's conditions are on the table that is used, so they cannot narrow the tables whose keys are read.
      for await (const [, , , keyCatalog, keySchema, keyName, ...row] of keys.rows(call, { catalog, hints: [] })) {
        yield [...row, keyCatalog, keySchema, keyName];
      }
    },
  };
}

async function callOf({ reader }: Call, { functionId, using }: RowFilter): Promise<unknown[]> {
  const args = using.map((argument) => ("column" in argument ? argument.column : argument.constant));
  return [(await findById(reader, functionId))?.fullName, args.join(",")];
}

export const tableDetailViews: Readonly<Record<string, SystemTableDefinition>> = {
  columns: ofTables(
    {
      ...{ column_name: "string", ordinal_position: "int", ...strings("is_nullable", "full_data_type", "data_type") },
      ...{ numeric_precision: "int", numeric_scale: "int", partition_index: "int", comment: "string" },
    },
    async ({ object }, { reader }) =>
      (await loadColumns(reader, object)).map((column) => [
        ...[column.name, column.position, column.nullable ? "YES" : "NO", column.type_text, column.type_name],
        ...(column.type_name === "DECIMAL" ? [column.type_precision, column.type_scale] : [null, null]),
        ...[column.partition_index, column.comment],
      ]),
  ),
  views: ofTables(strings("view_definition"), ({ object: { spec } }) =>
    spec.tableType === "VIEW" ? [[spec.viewDefinition]] : [],
  ),
  row_filters: ofTables(strings("filter_name", "target_columns"), async ({ object: { spec } }, call) =>
    spec.rowFilter ? [await callOf(call, spec.rowFilter)] : [],
  ),
  column_masks: ofTables(strings("column_name", "mask_name", "using_columns"), ({ object: { spec } }, call) =>
    Promise.all((spec.masks ?? []).map(async (mask) => [mask.column, ...(await callOf(call, mask))])),
  ),
  column_tags: objectView({
    kind: "table",
    names: ["catalog_name", "schema_name", "table_name"],
    rest: strings("column_name", "tag_name", "tag_value"),
    browsing: true,
    rows: ({ target }) =>
      (target.object.tags ?? []).flatMap(({ column, key, value }) => (column ? [[column, key, value]] : [])),
  }),
  table_constraints: ofKeys(strings("constraint_type", "enforced"), ({ type }) => [
    [type.replace("_", " ").toUpperCase(), "NO"],
  ]),
  key_column_usage: ofKeys(
    { column_name: "string", ordinal_position: "int", position_in_unique_constraint: "int" },
    async (key, call) => {
      const unique = primaryKeyOf(await parentOf(key, call))?.columns ?? [];
      return key.columns.map((name, index) => {
        const position = unique.findIndex((column) => sameName(column, key.parent?.columns[index] ?? ""));
        return [name, index + 1, position < 0 ? null : position + 1];
      });
    },
  ),
  referential_constraints: ofKeys(
    strings("unique_constraint_catalog", "unique_constraint_schema", "unique_constraint_name"),
    async (key, call) => {
      const parent = await parentOf(key, call);
      return parent ? [[...parent.fullName.split(".").slice(0, 2), primaryKeyOf(parent)?.name]] : [];
    },
  ),
  constraint_table_usage: ofUsage({}, () => [[]]),
  constraint_column_usage: ofUsage(strings("column_name"), (columns) => columns.map((name) => [name])),
  // The catalog holds no CHECK constraints, but tools that read a schema ask for them.
  check_constraints: { heading: strings(...CONSTRAINT_NAMES, "check_clause", "sql_path"), async *rows() {} },
};
