/** Analysis of SQL that another engine runs. It carries on past functions and tables that it does not know. */
import { type DataType, typeText } from "../model/data-type.ts";
import type { Assignment, DataStatement, Delete, Insert, Merge, Query, Target, Update } from "./ast.ts";
import { type ColumnLineage, lineageOfValue, scansOf, type TableScan } from "./compile.ts";
import type { Environment, NamedType } from "./compiler/environment.ts";
import { compileValue, isTolerated } from "./compiler/expressions.ts";
import { insertedValues } from "./compiler/insert.ts";
import { derivedFrom, type Origin, unresolvedOrigin } from "./compiler/origin.ts";
import { compileRows, withCtes } from "./compiler/query.ts";
import { compileRelation, scopeOver } from "./compiler/relations.ts";
import { findField, markLive, type Rows, Run, type Scope, unknownType } from "./compiler/scope.ts";

export interface Analysis {
  /** The columns of the result, or those of the target that are written. A type that is not known is absent. */
  readonly columns: readonly (ColumnLineage & { readonly type?: DataType })[];
  /** False when there are more columns, which come from a table or function that is not known. */
  readonly complete: boolean;
  readonly scans: readonly TableScan[];
}

type Columns = Omit<Analysis, "scans">;

function resultOf(query: Query, scope: Scope): Columns {
  const { fields, open } = compileRows(query, scope);
  markLive(fields.map(({ slot }) => slot));
  const known = (type: DataType): DataType | undefined =>
    typeText(type).includes(`${unknownType}`) ? undefined : type;
  return {
    columns: fields.map(({ name, slot }) => ({ ...lineageOfValue(name, slot), type: known(slot.type) })),
    complete: !open,
  };
}

function columnsOf({ name }: Target, { run }: Scope): readonly NamedType[] | undefined {
  return run.environment.table({ kind: "table", name })?.columns;
}

function inserted(insert: Insert, scope: Scope): Columns {
  const rows = compileRows(insert.query, scope);
  markLive(rows.fields.map(({ slot }) => slot));
  const listed = insert.byName && !rows.open ? rows.fields.map(({ name }) => name) : insert.columns;
  const stored = columnsOf(insert.target, scope);
  const target =
    stored ??
    listed
      ?.concat(insert.partition.flatMap(({ column, value }) => (value ? [column] : [])))
      .map((name) => ({ name, type: unknownType }));
  if (!target) return { columns: [], complete: false };
  if (rows.open)
    return {
      columns: target.map(({ name }) => lineageOfValue(name, { origin: unresolvedOrigin })),
      complete: !!stored,
    };
  const values = insertedValues(insert, target, rows, scope);
  return { columns: values.map((value, index) => lineageOfValue(target[index]?.name ?? "", value)), complete: true };
}

function changed(statement: Merge | Update | Delete, scope: Scope): Columns {
  const { name, alias } = statement.target;
  const target = compileRelation(
    { kind: "table", name, alias: alias === undefined ? undefined : { name: alias, columns: [] } },
    scope,
  );
  const written = new Map<string, Origin[]>();
  let complete = true;
  const write = (column: string, origin: Origin): unknown =>
    written.set(column, [...(written.get(column) ?? []), origin]);
  const over = (...sides: Rows[]): Scope =>
    scopeOver({ fields: sides.flatMap(({ fields }) => fields), open: sides.some(({ open }) => open) }, scope);
  const assign = (assignments: readonly Assignment[], visible: Scope): void => {
    for (const { column, value } of assignments) {
      const assigned = findField(target.fields, column)?.field.name ?? (column.length === 1 ? column[0] : undefined);
      const { origin } = compileValue(value, visible);
      if (assigned === undefined) complete = false;
      else write(assigned, origin);
    }
  };

  const source = statement.kind === "merge" ? [compileRelation(statement.source, scope)] : [];
  const conditions =
    statement.kind === "merge"
      ? [statement.on, ...statement.clauses.map(({ condition }) => condition)]
      : [statement.where];
  for (const condition of conditions) if (condition) compileValue(condition, over(target, ...source));
  if (statement.kind === "update") assign(statement.assignments, over(target));
  for (const { when, action, assignments } of statement.kind === "merge" ? statement.clauses : []) {
    const sides = { matched: [target, ...source], notMatched: source, notMatchedBySource: [target] }[when];
    if (assignments) assign(assignments, over(...sides));
    else if (action !== "delete") {
      complete &&= !target.open;
      for (const { name: column } of target.fields)
        write(column, findField(over(...source).fields, [column])?.field.slot.origin ?? unresolvedOrigin);
    }
  }
  for (const { slots } of scope.run.scans) markLive(slots);
  return {
    columns: [...written].map(([column, origins]) => lineageOfValue(column, { origin: derivedFrom(origins) })),
    complete,
  };
}

function analyzeIn(statement: DataStatement, root: Scope): Columns {
  if (statement.kind === "query") return resultOf(statement, root);
  if (statement.kind === "createTableAs") return resultOf(statement.query, root);
  const { scope } = withCtes(statement.with, root);
  return statement.kind === "insert" ? inserted(statement, scope) : changed(statement, scope);
}

/** Throws only past a limit. A statement that makes no sense against these schemas has no columns and no scans. */
export function analyze(statement: DataStatement, environment: Environment): Analysis {
  const run = new Run(environment, true);
  try {
    return { ...analyzeIn(statement, run.root), scans: scansOf(run) };
  } catch (error) {
    if (!isTolerated(run.root, error)) throw error;
    return { columns: [], complete: false, scans: [] };
  }
}
