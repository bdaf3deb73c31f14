/** Databricks SQL to DuckDB SQL that gives Spark's answer. Whatever could not is refused by name. */
import { type DataType, typeText } from "../model/data-type.ts";
import { sameName } from "../model/names.ts";
import type { Expression, Insert, Query, TableReference } from "./ast.ts";
import type { Environment, NamedType, StoredTable } from "./compiler/environment.ts";
import { compileValue } from "./compiler/expressions.ts";
import { insertedValues } from "./compiler/insert.ts";
import { noOrigin, type SourceColumn } from "./compiler/origin.ts";
import { compileRows } from "./compiler/query.ts";
import { markLive, needed, Run, readSlot, type Value } from "./compiler/scope.ts";
import { sqlError, unsupported } from "./sql-errors.ts";
import { castTo } from "./values/casts.ts";
import { duckdbType, quoteIdentifier, type Typed } from "./values/duckdb.ts";
import { isAssignable, isInterval, valueType } from "./values/types.ts";

export { isBuiltinCall } from "./compiler/calls.ts";
export type * from "./compiler/environment.ts";
export type { SourceColumn };

/** One reading of a stored table. A table that is named twice has two. */
export interface TableScan {
  readonly reference: TableReference;
  readonly table: StoredTable;
  /** The columns that the answer depends on. */
  readonly columns: readonly string[];
  /** Conditions on the table's own columns. Dropping rows for which one is not true cannot change the answer. */
  readonly filters: readonly Expression[];
}

export interface ColumnLineage {
  readonly name: string;
  readonly sources: readonly SourceColumn[];
  /** There may be sources besides these. */
  readonly unresolved: boolean;
}

export interface CompiledQuery {
  readonly sql: string;
  readonly columns: readonly (NamedType & ColumnLineage)[];
  readonly scans: readonly TableScan[];
}

export const scansOf = ({ scans }: Run): TableScan[] =>
  scans.map(({ reference, table, slots, filters }) => ({
    reference,
    table,
    columns: table.columns.filter((_, index) => slots[index]?.live).map(({ name }) => name),
    filters,
  }));

export const lineageOfValue = (name: string, { origin }: Pick<Value, "origin">): ColumnLineage => ({
  name,
  sources: origin.sources,
  unresolved: origin.unresolved,
});

/** An interval is a number inside DuckDB, so it leaves as the text that Spark shows. */
function resultSql(value: Typed): string {
  if (isInterval(value.type)) return castTo(value, "string").sql;
  if (/[<,:]interval /.test(typeText(value.type)))
    throw unsupported("An interval inside an array, map or struct in the result");
  return `CAST(${value.sql} AS ${duckdbType(value.type)})`;
}

function finish(run: Run, outputs: readonly (Value & { name: string })[], from: () => string): CompiledQuery {
  outputs.forEach(needed);
  const list = outputs.map(
    (output) => `${resultSql(output)} AS ${quoteIdentifier(output.name.replaceAll("\0", " ") || " ")}`,
  );
  if (list.length === 0) throw sqlError("INVALID_USAGE_OF_STAR", "The query has no columns.");
  return {
    sql: `SELECT ${list.join(", ")} FROM ${from()}`,
    columns: outputs.map((output) => ({ ...lineageOfValue(output.name, output), type: output.type })),
    scans: scansOf(run),
  };
}

export function compileQuery(query: Query, environment: Environment): CompiledQuery {
  const run = new Run(environment, false);
  const rows = compileRows(query, run.root);
  return finish(
    run,
    rows.fields.map(({ name, slot }) => ({ ...readSlot(slot), name })),
    rows.render,
  );
}

/** The rows that an INSERT adds, with the target's columns, order and types. Columns that it leaves out are NULL. */
export function compileInsert(insert: Insert, target: readonly NamedType[], environment: Environment): CompiledQuery {
  const run = new Run(environment, false);
  const rows = compileRows({ kind: "query", with: insert.with, body: insert.query }, run.root);
  const outputs = insertedValues(insert, target, rows, run.root).map((value, index) => {
    const { name, type } = target[index] as NamedType;
    const isPartition = insert.partition.some((entry) => entry.value && sameName(entry.column, name));
    if (isPartition || isAssignable(value.type, valueType(type))) return { ...value, ...castTo(value, type), name };
    const types = `${typeText(value.type).toUpperCase()} in the ${typeText(type).toUpperCase()}`;
    throw sqlError("INCOMPATIBLE_DATA_FOR_TABLE", `Cannot store ${types} column ${name}. Add a CAST.`);
  });
  return finish(run, outputs, rows.render);
}

export interface CompiledExpression {
  readonly sql: string;
  readonly type: DataType;
  /** The columns of the row that it reads. */
  readonly columns: readonly string[];
  /** The lookup tables that it reads. */
  readonly scans: readonly TableScan[];
}

/** An expression over one row of the DuckDB relation called `row.alias`, cast to `type` if one is given. */
export function compileExpression(
  expression: Expression,
  row: { readonly alias: string; readonly columns: readonly NamedType[] },
  environment: Environment,
  type?: DataType,
): CompiledExpression {
  const run = new Run(environment, false);
  const fields = row.columns.map((column) => {
    const sql = `${quoteIdentifier(row.alias)}.${quoteIdentifier(column.name)}`;
    return {
      name: column.name,
      qualifier: [],
      slot: { sql, type: valueType(column.type), origin: noOrigin, reads: [], live: false },
    };
  });
  const value = compileValue(expression, { ...run.root, fields });
  markLive(value.reads);
  const result = castTo(value, type ?? value.type);
  const columns = fields.filter(({ slot }) => slot.live).map(({ name }) => name);
  return { sql: result.sql, type: result.type, columns, scans: scansOf(run) };
}
