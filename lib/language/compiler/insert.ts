import { sameName } from "../../model/names.ts";
import type { Expression, Insert } from "../ast.ts";
import { nullLiteral } from "../nodes.ts";
import { sqlError } from "../sql-errors.ts";
import type { NamedType } from "./environment.ts";
import { compileValue } from "./expressions.ts";
import { type Rows, readSlot, type Scope, type Value } from "./scope.ts";

/** What an INSERT stores in each column of its target, in the target's order. */
export function insertedValues(insert: Insert, target: readonly NamedType[], rows: Rows, scope: Scope): Value[] {
  const fixed = insert.partition.filter((entry): entry is { column: string; value: Expression } => !!entry.value);
  const isFixed = (name: string): boolean => fixed.some(({ column }) => sameName(column, name));
  const names = insert.byName
    ? rows.fields.map(({ name }) => name)
    : (insert.columns ?? target.map(({ name }) => name).filter((name) => !isFixed(name)));
  if (names.length !== rows.fields.length) {
    throw sqlError(
      "INSERT_COLUMN_ARITY_MISMATCH",
      `The query gives ${rows.fields.length} columns, but the INSERT needs ${names.length}: ${names.join(", ")}.`,
    );
  }
  const given = [
    ...rows.fields.map(({ slot }, index) => ({ name: names[index] as string, value: readSlot(slot) })),
    ...fixed.map(({ column, value }) => ({ name: column, value: compileValue(value, scope) })),
  ];
  const values = new Map(given.map(({ name, value }) => [name.toLowerCase(), value]));
  if (values.size !== given.length) throw sqlError("COLUMN_ALREADY_EXISTS", "The INSERT names a column twice.");
  const known = new Set(target.map(({ name }) => name.toLowerCase()));
  const stray = [...given.map(({ name }) => name), ...insert.partition.map(({ column }) => column)].find(
    (name) => !known.has(name.toLowerCase()),
  );
  if (stray !== undefined)
    throw sqlError("UNRESOLVED_COLUMN", `${insert.target.name.join(".")} has no column ${stray}.`);
  return target.map(({ name }) => values.get(name.toLowerCase()) ?? compileValue(nullLiteral, scope));
}
