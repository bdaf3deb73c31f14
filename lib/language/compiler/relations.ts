/** The FROM clause. */

import { ServiceError } from "../../model/errors.ts";
import { sameName } from "../../model/names.ts";
import type { Join, Relation, TableAlias, TableReference } from "../ast.ts";
import { sqlError } from "../sql-errors.ts";
import { unify } from "../values/casts.ts";
import { compare } from "../values/comparisons.ts";
import { quoteIdentifier } from "../values/duckdb.ts";
import { valueType } from "../values/types.ts";
import type { StoredTable } from "./environment.ts";
import { compileCondition } from "./expressions.ts";
import { generate } from "./generators.ts";
import { eitherOf, unresolvedOrigin } from "./origin.ts";
import { noteFilters } from "./pruning.ts";
import { compileRows, projection, sharedType } from "./query.ts";
import {
  type Field,
  findField,
  markLive,
  type Rows,
  type Run,
  type Scan,
  type Scope,
  type Slot,
  unknownType,
} from "./scope.ts";

export const oneRow = (run: Run): string => `(SELECT 1 AS ${run.name()})`;

export const unknownRows: Rows = { fields: [], open: true, render: () => "" };

/** Each field of `rows` in scope, with `parent` behind them. */
export const scopeOver = ({ fields, open }: Omit<Rows, "render">, parent: Scope): Scope => ({
  run: parent.run,
  ctes: parent.ctes,
  fields,
  open,
  parent,
});

export function renamed(rows: Rows, names: readonly string[], run: Run): Rows {
  if (names.length === 0) return rows;
  if (rows.open) {
    markLive(rows.fields.map(({ slot }) => slot));
    const slot = (): Slot => run.slot({ type: unknownType, origin: unresolvedOrigin, reads: [] });
    return { ...rows, open: false, fields: names.map((name) => ({ name, qualifier: [], slot: slot() })) };
  }
  if (names.length !== rows.fields.length) {
    throw sqlError(
      "COLUMN_ALIASES_MISMATCH",
      `${names.length} column names (${names.join(", ")}) were given for ${rows.fields.length} columns.`,
    );
  }
  return { ...rows, fields: rows.fields.map((field, index) => ({ ...field, name: names[index] as string })) };
}

function aliased(rows: Rows, alias: TableAlias | undefined, run: Run, name: readonly string[] = []): Rows {
  const qualifier = alias ? [alias.name] : name;
  const { fields, open } = renamed(rows, alias?.columns ?? [], run);
  return { ...rows, open, fields: fields.map((field) => ({ ...field, qualifier })) };
}

function scanOf(reference: TableReference, table: StoredTable, run: Run): Rows {
  const slots = table.columns.map(({ name, type }) => {
    const origin = { sources: [{ table: table.id, column: name, fields: [] }], unresolved: false, verbatim: true };
    return run.slot({ type: valueType(type), origin, reads: [] });
  });
  const scan: Scan = { reference, table, slots, filters: [] };
  run.scans.push(scan);
  const fields = table.columns.map(({ name }, index) => ({
    name,
    qualifier: [],
    slot: slots[index] as Slot,
    scanned: { scan, column: name, padded: false },
  }));
  const render = (): string => {
    if (run.tolerant) return "";
    if (table.relation === undefined) throw new Error(`No DuckDB relation was given for ${table.id}`);
    const source = run.name();
    return `(SELECT ${projection(slots, (index) => `${source}.${quoteIdentifier(fields[index]?.name ?? "")}`, run)} FROM ${table.relation} AS ${source})`;
  };
  return { fields, open: false, render };
}

function compileTable(node: TableReference, { run, ctes }: Scope): Rows {
  const cte = node.name.length === 1 ? ctes.get(node.name.join().toLowerCase()) : undefined;
  if (cte) {
    if (node.asOf) throw sqlError("UNSUPPORTED_FEATURE", `${node.name} is a CTE, which has no earlier versions.`);
    const fields = cte.fields.map(({ name, slot }) => ({
      name,
      qualifier: [],
      slot: run.slot({ ...slot, reads: [slot] }),
    }));
    const slots = fields.map(({ slot }) => slot);
    return {
      fields,
      open: cte.open,
      render: () =>
        `(SELECT ${projection(slots, (index) => cte.fields[index]?.slot.sql ?? "", run)} FROM ${cte.render()})`,
    };
  }
  const found = run.environment.table(node);
  if (!found && run.tolerant) return unknownRows;
  if (!found)
    throw new ServiceError("NOT_FOUND", `There is no table or view ${node.name.join(".")}.`, { subject: "TABLE" });
  return scanOf(node, found, run);
}

const padded = (fields: readonly Field[]): Field[] =>
  fields.map((field) => (field.scanned ? { ...field, scanned: { ...field.scanned, padded: true } } : field));

/** One key of a USING or NATURAL join: its condition, and the column that stands for both sides. */
function sharedKey(
  name: string,
  node: Join,
  sides: readonly (readonly Field[])[],
  run: Run,
): { condition: string; merged: Field; parts: Field[] } {
  const parts = sides.flatMap((fields) => findField(fields, [name])?.field ?? []);
  const [left, right] = parts;
  const slots = parts.map(({ slot }) => slot);
  markLive(slots);
  if (!left || !right) {
    if (!run.tolerant)
      throw sqlError("UNRESOLVED_USING_COLUMN_FOR_JOIN", `The USING column ${name} is not on both sides of the join.`);
    return {
      condition: "",
      parts,
      merged: { name, qualifier: [], slot: run.slot({ type: unknownType, origin: unresolvedOrigin, reads: [] }) },
    };
  }
  const condition = run.tolerant ? "" : compare("=", left.slot, right.slot).sql;
  if (node.type !== "full")
    return { condition, parts, merged: { ...(node.type === "right" ? right : left), qualifier: [] } };
  const sql = run.tolerant ? run.name() : `coalesce(${unify("USING", slots).values.map((value) => value.sql)})`;
  const slot = {
    sql,
    type: sharedType("USING", slots, run),
    origin: eitherOf(slots.map(({ origin }) => origin)),
    reads: slots,
    live: true,
  };
  return { condition, parts, merged: { name: left.name, qualifier: [], slot } };
}

function compileJoin(node: Join, scope: Scope): Rows {
  const { run } = scope;
  const left = compileRelation(node.left, scope);
  const lateral = node.right.kind === "tableFunction" || (node.right.kind === "derived" && node.right.lateral);
  const right = compileRelation(node.right, lateral ? scopeOver(left, scope) : scope);
  const [keepsLeft, keepsRight] = [/left|full|anti/.test(node.type), /right|full/.test(node.type)];
  const open = left.open || right.open;
  const both = scopeOver({ fields: [...left.fields, ...right.fields], open }, scope);
  const on = node.on && compileCondition("ON", node.on, both);
  if (node.on) noteFilters(node.on, both, [...(keepsLeft ? [] : left.fields), ...(keepsRight ? [] : right.fields)]);
  const sides = [
    keepsRight ? padded(left.fields) : left.fields,
    keepsLeft ? padded(right.fields) : right.fields,
  ] as const;
  const inBoth = ({ name, hidden }: Field): boolean =>
    !hidden && right.fields.some((other) => !other.hidden && sameName(name, other.name));
  const names = node.natural ? left.fields.filter(inBoth).map(({ name }) => name) : (node.using ?? []);
  if (node.natural && open) markLive(both.fields.map(({ slot }) => slot));
  const keys = names.map((name) => sharedKey(name, node, sides, run));
  const replaced = new Set(keys.flatMap(({ parts }) => parts));
  const filters = node.type === "semi" || node.type === "anti";
  const kept = (filters ? sides[0] : sides.flat()).map((field) =>
    replaced.has(field) ? { ...field, hidden: true } : field,
  );
  const condition = on ?? (keys.map((key) => key.condition).join(" AND ") || "TRUE");
  const render = (): string => {
    const joined = node.right.kind === "join" ? `(${right.render()})` : right.render();
    return `${left.render()} ${node.type === "cross" ? "inner" : node.type} JOIN ${joined} ON ${condition}`;
  };
  return { fields: [...keys.map(({ merged }) => merged), ...kept], open: filters ? left.open : open, render };
}

export function compileRelation(node: Relation, scope: Scope): Rows {
  const { run } = scope;
  switch (node.kind) {
    case "table":
      return aliased(compileTable(node, scope), node.alias, run, qualifiedName(node, scope));
    case "derived":
      return aliased(compileRows(node.query, scope), node.alias, run);
    case "join":
      return compileJoin(node, scope);
    case "tableFunction": {
      const { fields, open, extend } = generate(node.call, scope, node.alias?.columns ?? [], false);
      return aliased({ fields, open, render: () => extend(oneRow(run)) }, node.alias, run);
    }
    case "lateralView": {
      const input = compileRelation(node.input, scope);
      const { fields, open, extend } = generate(
        node.generator,
        scopeOver(input, scope),
        node.alias.columns,
        node.outer,
      );
      const added = fields.map((field) => ({ ...field, qualifier: [node.alias.name] }));
      return { fields: [...input.fields, ...added], open: input.open || open, render: () => extend(input.render()) };
    }
  }
}

/** Columns may be qualified by more of a table's name than the FROM clause spelled out. */
function qualifiedName({ name }: TableReference, { run }: Scope): readonly string[] {
  const { catalog = "", schema = "" } = run.environment.session ?? {};
  return [catalog, schema].slice(0, Math.max(3 - name.length, 0)).concat(name);
}
