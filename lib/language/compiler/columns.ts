/** What a name in an expression refers to. */

import { sameName } from "../../model/names.ts";
import type { Column, Expression, Node, Star } from "../ast.ts";
import { elementOfMap } from "../functions/collections.ts";
import { column } from "../nodes.ts";
import { sqlError, unsupported } from "../sql-errors.ts";
import { eachElement, fieldAt, isVolatile, text } from "../values/duckdb.ts";
import { arrayOf, isArray, isMap, isStruct, mismatch } from "../values/types.ts";
import { mapChildren } from "../walk.ts";
import { derivedFrom, originOfField } from "./origin.ts";
import {
  ambiguous,
  type Field,
  findColumn,
  findField,
  isQualifiedBy,
  readSlot,
  type Scope,
  unknownType,
  type Value,
} from "./scope.ts";

export function fieldOf(value: Value, name: string): Value {
  const { type, reads } = value;
  if (type === unknownType) return value;
  if (isMap(type)) return { ...elementOfMap(value, text(name)), origin: derivedFrom([value.origin]), reads };
  const struct = isArray(type) ? type.elementType : type;
  if (!isStruct(struct)) throw mismatch(`The field access .${name}`, [type]);
  const index = struct.fields.findIndex((field) => sameName(field.name, name));
  const field = struct.fields[index];
  if (!field) {
    throw sqlError(
      "FIELD_NOT_FOUND",
      `There is no field ${name} among ${struct.fields.map((each) => each.name).join(", ")}.`,
    );
  }
  const origin = originOfField(value.origin, index, field.name);
  if (!isArray(type)) return { sql: fieldAt(value.sql, index), type: field.type, origin, reads };
  return {
    sql: eachElement(value.sql, struct, ({ sql }) => fieldAt(sql, index)),
    type: arrayOf(field.type),
    origin,
    reads,
  };
}

const columnSignature = (field: Field, rest: readonly string[]): Column =>
  column(field.slot.sql, ...rest.map((name) => name.toLowerCase()));

/** The same for two expressions that differ only in how they spell names. */
export function signatureOf(expression: Expression, scope: Scope): string {
  const normalize = (node: Node): Node => {
    scope.run.name();
    if (node.kind === "query") return node;
    if (node.kind === "call")
      return { ...mapChildren(node, normalize), name: node.name.map((part) => part.toLowerCase()) };
    if (node.kind !== "column") return mapChildren(node, normalize);
    const found = scope.variables?.has(node.path[0]?.toLowerCase() ?? "") ? undefined : findColumn(scope, node);
    return found ? columnSignature(found.field, found.rest) : node;
  };
  return JSON.stringify(normalize(expression));
}

/** After GROUP BY, a column can be read only as, or through, a key. */
function readField(scope: Scope, field: Field, rest: readonly string[]): Value | undefined {
  for (let length = rest.length; scope.aggregation && length >= 0; length--) {
    const key = scope.aggregation.keys.get(JSON.stringify(columnSignature(field, rest.slice(0, length))));
    if (key) return rest.slice(length).reduce(fieldOf, readSlot(key));
  }
  return scope.aggregation ? undefined : rest.reduce(fieldOf, readSlot(field.slot));
}

function readAlias(scope: Scope, [name = "", ...rest]: readonly string[]): Value | undefined {
  const value = scope.aliases?.get(name.toLowerCase());
  if (value === null) throw ambiguous([name]);
  if (value && isVolatile(value.sql))
    throw unsupported(`Reusing the random value ${name} in the same SELECT`, "Compute it in a subquery.");
  return value && rest.reduce(fieldOf, value);
}

function resolveIn(scope: Scope, node: Column): Value | undefined {
  const [first = "", ...fields] = node.path;
  const variable = scope.variables?.get(first.toLowerCase());
  if (variable) return fields.reduce(fieldOf, variable);
  const preferred =
    scope.aliasesFirst && (fields.length === 0 || !findColumn(scope, node)) && readAlias(scope, node.path);
  if (preferred) return preferred;
  const found = findColumn(scope, node);
  if (!found) return scope.open ? undefined : readAlias(scope, node.path);
  scope.run.spellings.set(node, node.path.slice(-1 - found.rest.length).join("."));
  const value = readField(scope, found.field, found.rest) ?? readAlias(scope, node.path);
  if (value || scope.run.tolerant) return value ?? found.rest.reduce(fieldOf, readSlot(found.field.slot));
  throw sqlError(
    "MISSING_AGGREGATION",
    `The column ${node.path.join(".")} is neither grouped nor aggregated. Add it to GROUP BY, or use any_value.`,
  );
}

export function resolveColumn(innermost: Scope, node: Column): Value {
  for (let scope: Scope | undefined = innermost; scope; scope = scope.open ? undefined : scope.parent) {
    const value = resolveIn(scope, node);
    if (value) return value;
  }
  const names = innermost.fields.filter(({ hidden }) => !hidden).map(({ name }) => name);
  const hint =
    names.length > 0
      ? ` The columns here are ${names.slice(0, 20).join(", ")}${names.length > 20 ? ", ..." : "."}`
      : "";
  throw sqlError("UNRESOLVED_COLUMN", `There is no column ${node.path.join(".")}.${hint}`);
}

export function expandStar(scope: Scope, { qualifier, except }: Star): Column[] {
  const fields = scope.fields.filter((field) =>
    qualifier.length > 0 ? isQualifiedBy(field, qualifier) : !field.hidden,
  );
  if (fields.length === 0 && scope.open) return [];
  if (fields.length === 0) {
    if (qualifier.length === 0) throw sqlError("INVALID_USAGE_OF_STAR", "* needs a FROM clause.");
    const { type } = resolveColumn(scope.aggregation?.input ?? scope, column(...qualifier));
    if (!isStruct(type)) throw mismatch(`${qualifier.join(".")}.*`, [type]);
    const kept = type.fields.filter(({ name }) => !except.some((path) => sameName(path.join("."), name)));
    if (kept.length + except.length !== type.fields.length)
      throw sqlError("UNRESOLVED_COLUMN", "EXCEPT names a field that the struct does not have.");
    return kept.map(({ name }) => column(...qualifier, name));
  }
  const visible = fields.map((field) => ({ ...field, hidden: false }));
  const omitted = except.map((path) => {
    const found = findField(visible, path);
    if (!found && !scope.open)
      throw sqlError("UNRESOLVED_COLUMN", `There is no column ${path.join(".")} for EXCEPT to leave out.`);
    if (found?.rest.length === 0) return found.field.slot;
    if (scope.run.tolerant) return undefined;
    throw unsupported("A struct field in * EXCEPT");
  });
  return fields
    .filter(({ slot }) => !omitted.includes(slot))
    .map((field) => {
      const node = column(field.name);
      scope.run.expanded.set(node, field);
      return node;
    });
}
