import { randomUUID } from "node:crypto";
import type { Call, Change } from "../call/call.ts";
import type { Scope } from "../call/scope.ts";
import type { NamedType } from "../language/compile.ts";
import { storeColumns } from "../metastore/columns.ts";
import { findChild } from "../metastore/lookup.ts";
import { writeObject } from "../metastore/write-object.ts";
import { type Column, columnsOf } from "../model/column.ts";
import { failedPrecondition, invalid } from "../model/errors.ts";
import { canonicalName, type FullName, partsOf } from "../model/names.ts";
import type { Resolved } from "../model/securable.ts";
import { resolved } from "../model/securable.ts";
import { bindSql, recheckBindings } from "./bind-sql.ts";
import { type Described, insert, save } from "./save.ts";

export interface NewView extends Described {
  readonly definition: string;
  /** When there are none, they come from the query. */
  readonly columns: readonly Column[];
  /** The view's own names for the query's columns. */
  readonly columnNames?: readonly { readonly name: string; readonly comment?: string }[];
  /** Whether a query that only another engine could run is refused. */
  readonly mustRunHere?: boolean;
  readonly orReplace?: boolean;
  /** The catalog and schema that complete names in the query. By default, the view's own. */
  readonly defaults?: readonly string[];
}

function columnsFor(
  outputs: readonly NamedType[] | undefined,
  { columns, columnNames }: Pick<NewView, "columns" | "columnNames">,
): readonly Column[] {
  const named = columns.length || columnNames?.length;
  if (named && outputs && named !== outputs.length) {
    throw invalid(`The view names ${named} columns, and its query gives ${outputs.length}.`);
  }
  if (!outputs && columnNames)
    throw failedPrecondition(
      "The columns of a table that the view reads are not known yet. Name the view's columns in its query.",
    );
  if (!outputs || columns.length > 0) return columns;
  const fields = outputs.map(({ name, type }, index) => {
    const own = columnNames?.[index];
    return { name: own?.name ?? name, type, nullable: true, metadata: own?.comment ? { comment: own.comment } : {} };
  });
  return columnsOf({ type: "struct", fields });
}

async function prepare(call: Call, input: Omit<NewView, "name">, defaults: readonly string[]) {
  const [{ parseQuery }, { checkQuery }] = await Promise.all([
    import("../language/parse.ts"),
    import("./sql-checks.ts"),
  ]);
  const query = parseQuery(input.definition);
  const bindings = await bindSql(call, query, input.defaults ?? defaults);
  const columns = columnsFor(await checkQuery(call, query, bindings, input.mustRunHere), input);
  const specFor = (change: Change, id: string) =>
    ({
      tableType: "VIEW",
      viewDefinition: input.definition,
      bindings,
      columns: storeColumns(change.transaction, id, columns),
    }) as const;
  return { bindings, specFor };
}

/** The new query will run with the owner's rights, so managing the view is not enough. */
function requireRedefinable(scope: Scope, view: Resolved<"table">) {
  const permit = scope.require("redefine", view);
  if (view.object.path) throw failedPrecondition(`${view.fullName} is a table. Drop it, or choose another name.`);
  return permit;
}

/** As on Databricks, those who could read a view are not given the one that replaces it. */
async function withoutGrants(change: Change, view: Resolved<"table">): Promise<Resolved<"table">> {
  const bare = resolved(view.parent, view.object);
  await writeObject(change.transaction, view, bare);
  return bare;
}

export async function createView(call: Call, schema: FullName, input: NewView): Promise<Resolved<"table">> {
  await call.permit("createTable", "schema", schema);
  const { bindings, specFor } = await prepare(call, input, partsOf("schema", schema));
  const newId = randomUUID();

  return call.change(async (change) => {
    const permit = await change.permit("createTable", "schema", schema);
    const name = canonicalName("table", input.name);
    const existing = input.orReplace ? await findChild(change.reader, permit.target, "table", name) : undefined;
    const id = existing?.object.id ?? newId;
    await recheckBindings(change, bindings, existing?.object.id);
    const spec = specFor(change, id);
    if (!existing) return insert(change, permit, { ...input, kind: "table", id, spec });
    const { comment, properties } = input;
    return withoutGrants(
      change,
      await save(change, requireRedefinable(change, existing), { spec, comment, properties }),
    );
  });
}

export async function redefineView(
  call: Call,
  name: FullName,
  definition: string,
  defaults?: readonly string[],
): Promise<Resolved<"table">> {
  requireRedefinable(call, await call.find("table", name));
  const view = { definition, columns: [], mustRunHere: true, defaults };
  const { bindings, specFor } = await prepare(call, view, partsOf("table", name).slice(0, 2));
  return call.change(async (change) => {
    const permit = requireRedefinable(change, await change.find("table", name));
    await recheckBindings(change, bindings, permit.target.object.id);
    return save(change, permit, { spec: specFor(change, permit.target.object.id) });
  });
}
