/** The pieces from which DuckDB SQL is built. Users' text enters it only through `quoteText` and `quoteIdentifier`. */
import { type DataType, decimalOf, typeText } from "../../model/data-type.ts";
import type { Literal } from "../ast.ts";
import { unsupported } from "../sql-errors.ts";
import { isArray, isInterval, isMap, isMonths, valueType } from "./types.ts";

/** A DuckDB expression whose DuckDB type is `duckdbType(type)`. It can be an operand without more parentheses. */
export interface Typed {
  readonly sql: string;
  readonly type: DataType;
  readonly literal?: Literal;
}

export function quoteIdentifier(name: string): string {
  if (name === "" || name.includes("\0"))
    throw unsupported("A name that is empty or holds a NUL character", "Rename it.");
  return `"${name.replaceAll('"', '""')}"`;
}

export const quoteText = (text: string): string =>
  text.includes("\0") ? `decode(unhex('${Buffer.from(text).toString("hex")}'))` : `'${text.replaceAll("'", "''")}'`;

export const text = (value: string): Typed => ({ sql: `CAST(${quoteText(value)} AS VARCHAR)`, type: "string" });

// biome-ignore format: a table
const primitives = new Map<DataType, string>([
  ["boolean", "BOOLEAN"], ["byte", "TINYINT"], ["short", "SMALLINT"], ["integer", "INTEGER"], ["long", "BIGINT"],
  ["float", "FLOAT"], ["double", "DOUBLE"], ["string", "VARCHAR"], ["binary", "BLOB"], ["date", "DATE"],
  ["timestamp_ntz", "TIMESTAMP"], ["void", "INTEGER"],
]);

/**
 * How a Spark type is held. Timestamps are UTC without a zone; to write them to Parquet, ask for TIMESTAMPTZ. An
 * interval is a number of months or microseconds.
 */
export function duckdbType(type: DataType, timestamp: "TIMESTAMP" | "TIMESTAMPTZ" = "TIMESTAMP"): string {
  if (typeof type === "string") {
    if (type === "timestamp") return timestamp;
    if (isInterval(type)) return isMonths(type) ? "INTEGER" : "BIGINT";
    const name = decimalOf(type) ? type.toUpperCase() : primitives.get(valueType(type));
    if (name) return name;
    throw unsupported(`The type ${typeText(type).toUpperCase()}`);
  }
  if (isArray(type)) return `${duckdbType(type.elementType, timestamp)}[]`;
  if (isMap(type)) return `MAP(${duckdbType(type.keyType, timestamp)}, ${duckdbType(type.valueType, timestamp)})`;
  const distinctNames = new Set(type.fields.map(({ name }) => name.toLowerCase())).size;
  if (distinctNames !== Math.max(type.fields.length, 1))
    throw unsupported("A struct with no fields or a repeated field name");
  return `STRUCT(${type.fields.map((field) => `${quoteIdentifier(field.name)} ${duckdbType(field.type, timestamp)}`).join(", ")})`;
}

/** Pins an expression to the type that Spark gives it. */
export const typed = (sql: string, type: DataType): Typed => ({ sql: `CAST(${sql} AS ${duckdbType(type)})`, type });

/** Stops the query. The message never holds a value, which might be one that a policy hides. */
export const fail = (reason: string, message: string): string => `error(${quoteText(`[${reason}] ${message}`)})`;

export const refuseValue = (what: string): string =>
  fail("UNSUPPORTED_FEATURE", `${what} is not supported. Run the query on Spark.`);

let variables = 0;

/** A name for a lambda's variable that shadows no other. */
export const freshVariable = (): string => `_v${variables++}`;

/** Looks at the code alone, and not at what users wrote inside quotes. */
const mentions = (sql: string, pattern: RegExp): boolean =>
  pattern.test(sql) && pattern.test(sql.replace(/'[^']*'|"[^"]*"/g, ""));

export const isVolatile = (sql: string): boolean => mentions(sql, /\b(random|uuid)\(\)/);
export const hasSubquery = (sql: string): boolean => mentions(sql, /\((SELECT|WITH) /);

const isAtom = (sql: string): boolean => /^(\w+|CAST\(('[^']*'|NULL) AS [\w(,)]+\))$/.test(sql);
const isCheap = (sql: string): boolean => sql.length < 100 && !isVolatile(sql) && !hasSubquery(sql);

type Names<Values> = { -readonly [Index in keyof Values]: string };

function bind(
  values: readonly Typed[],
  inlined: (sql: string, index: number) => boolean,
  body: (...names: string[]) => string,
): string {
  const names = values.map(({ sql }, index) => (isAtom(sql) || inlined(sql, index) ? sql : freshVariable()));
  const bound = values.flatMap(({ sql }, index) => (names[index] === sql ? [] : [{ name: names[index], sql }]));
  if (bound.length === 0) return `(${body(...names)})`;
  return `invoke(lambda ${bound.map(({ name }) => name)}: ${body(...names)}, ${bound.map(({ sql }) => sql)})`;
}

/** Evaluates values once for a body that may repeat them, so that nesting cannot multiply the SQL or the work. */
export const using = <const Values extends readonly Typed[]>(
  values: Values,
  body: (...names: Names<Values>) => string,
): string => bind(values, isCheap, body as (...names: string[]) => string);

/** NULL where the body fails. A failure in one of the values is still a failure. */
export const attempt = <const Values extends readonly Typed[]>(
  values: Values,
  body: (...names: Names<Values>) => string,
): string =>
  bind(
    values,
    () => false,
    (...names) => `try(${body(...(names as Names<Values>))})`,
  );

/** Fills `$1`, `$2`... in a template. The template is always ours: users' text goes in as a value. */
export function fill(template: string, values: readonly Typed[]): string {
  const body = (...names: string[]): string =>
    template.replace(/\$(\d)/g, (_, position) => names[position - 1] as string);
  const repeats = (index: number): boolean => template.includes("lambda") || template.split(`$${index + 1}`).length > 2;
  const needsBinding = values.some(({ sql }, index) => repeats(index) && !isCheap(sql));
  return bind(values, (sql) => !needsBinding || isCheap(sql), body);
}

export function eachElement(list: string, type: DataType, transform: (element: Typed) => string): string {
  const name = freshVariable();
  return `list_transform(${list}, lambda ${name}: ${transform({ sql: name, type })})`;
}

export const fieldAt = (struct: string, index: number): string => `struct_extract_at(${struct}, ${index + 1})`;

export const packStruct = (fields: readonly { name: string; sql: string }[]): string =>
  `struct_pack(${fields.map(({ name, sql }) => `${quoteIdentifier(name)} := ${sql}`).join(", ")})`;

/** What `is_member` compiles to. Whoever runs the SQL defines it: a group's name in, a BOOLEAN out. */
export const MEMBERSHIP_FUNCTION = "caller_is_member";
