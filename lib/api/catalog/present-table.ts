import type { Scope } from "../../call/scope.ts";
import type { Visible } from "../../catalog/read.ts";
import { nameOfPrincipal } from "../../identity/principals.ts";
import { loadColumnPieces, loadColumns } from "../../metastore/columns.ts";
import { findById } from "../../metastore/lookup.ts";
import { perVersion } from "../../metastore/reader.ts";
import { andThen } from "../../model/eventually.ts";
import { sameName } from "../../model/names.ts";
import { columnsAmong, type RowFilter } from "../../model/policy.ts";
import type { Resolved, Securable } from "../../model/securable.ts";
import type { Bindings, TableConstraint } from "../../model/specs.ts";
import { commonFields, type Presenter } from "./objects.ts";

/** The name of another object, if the caller may see it. */
async function visibleName(scope: Scope, id: string): Promise<string | undefined> {
  const found = await findById(scope.reader, id);
  return found && scope.allows("browse", found) ? found.fullName : undefined;
}

export async function presentDependencies(scope: Scope, { tables, functions }: Bindings): Promise<object> {
  const named = (bound: Bindings["tables"]) =>
    Promise.all(bound.map(async ({ id, name }) => (await visibleName(scope, id)) ?? name));
  return {
    dependencies: [
      ...(await named(tables)).map((name) => ({ table: { table_full_name: name } })),
      ...(await named(functions)).map((name) => ({ function: { function_full_name: name } })),
    ],
  };
}

export async function presentConstraint(
  scope: Scope,
  { type, name, columns, parent, echoed }: TableConstraint,
): Promise<object> {
  if (type === "named") return { named_table_constraint: { name } };
  const reference = parent && {
    parent_table: await visibleName(scope, parent.tableId),
    parent_columns: parent.columns,
  };
  return { [`${type}_constraint`]: { ...echoed, name, child_columns: columns, ...reference } };
}

/** Which function protects a table is part of the table's own metadata. */
async function presentCall(
  { reader }: Scope,
  { functionId, using }: RowFilter,
  prefix: "input" | "using",
): Promise<object> {
  return {
    function_name: (await findById(reader, functionId))?.fullName ?? functionId,
    [`${prefix}_column_names`]: columnsAmong(using),
    [`${prefix}_arguments`]: using,
  };
}

function ownFields(scope: Scope, visible: Visible<"table">, owner: string) {
  const { id, path, properties, spec } = visible.target.object;
  const summary = { table_id: id, table_type: spec.tableType, data_source_format: spec.format, properties: {} };
  const details = { storage_location: path, properties: properties ?? {}, view_definition: spec.viewDefinition };
  return { ...commonFields(scope, visible, owner), ...summary, ...(visible.browseOnly ? { columns: [] } : details) };
}

/** The fields that name other objects. */
async function linkedFields(scope: Scope, table: Securable<"table">, omitColumns = false): Promise<object> {
  const { bindings, rowFilter, masks = [], constraints } = table.spec;
  const columns = (omitColumns ? [] : await loadColumns(scope.reader, table)).map(async (column) => {
    const mask = masks.find((one) => sameName(one.column, column.name));
    return mask ? { ...column, mask: await presentCall(scope, mask, "using") } : column;
  });
  return {
    columns: await Promise.all(columns),
    view_dependencies: bindings && (await presentDependencies(scope, bindings)),
    row_filter: rowFilter && (await presentCall(scope, rowFilter, "input")),
    table_constraints: constraints && (await Promise.all(constraints.map((one) => presentConstraint(scope, one)))),
  };
}

export interface TableVariant {
  readonly omitColumns?: boolean;
  readonly omitProperties?: boolean;
  /** Polars reads a Parquet table's location as a single file unless it ends in a slash. */
  readonly trailingSlash?: boolean;
}

export async function presentTableAs(
  { omitColumns, omitProperties, trailingSlash }: TableVariant,
  scope: Scope,
  visible: Visible<"table">,
): Promise<string> {
  const { object } = visible.target;
  const own = ownFields(scope, visible, await nameOfPrincipal(scope.reader, object.ownerId));
  if (visible.browseOnly) return JSON.stringify(own);
  return JSON.stringify({
    ...own,
    ...(await linkedFields(scope, object, omitColumns)),
    ...(omitProperties && { properties: {} }),
    ...(trailingSlash && { storage_location: `${object.path}/` }),
  });
}

/** Getting a table is the commonest request. The reply is the same for every caller who may get it. */
const piecesOf = perVersion(async (scope: Scope, target: Resolved<"table">) => {
  const own = ownFields(scope, { target }, await nameOfPrincipal(scope.reader, target.object.ownerId));
  const opening = JSON.stringify({ ...own, columns: 0 }).slice(0, -"0}".length);
  return [opening].concat(await loadColumnPieces(scope.reader, target.object), "}");
});

export const presentTable: Presenter<"table"> = (scope, visible) => {
  const { bindings, rowFilter, masks, constraints } = visible.target.object.spec;
  if (visible.browseOnly || bindings || rowFilter || masks || constraints) return presentTableAs({}, scope, visible);
  return andThen(piecesOf(scope, visible.target), (pieces) => pieces.join(""));
};
