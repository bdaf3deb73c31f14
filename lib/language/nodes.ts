import type { DataType } from "../model/data-type.ts";
import type { Call, Column, Expression, Literal, Query, QueryBody, Relation } from "./ast.ts";

export const literal = (type: DataType, value: Literal["value"]): Literal => ({ kind: "literal", type, value });
export const stringLiteral = (value: string): Literal => literal("string", value);
export const booleanLiteral = (value: boolean | null): Literal => literal("boolean", value);
export const nullLiteral: Literal = literal("void", null);
export const column = (...path: string[]): Column => ({ kind: "column", path });
export const call = (name: string, ...args: Expression[]): Call => ({ kind: "call", name: [name], args });
export const not = (operand: Expression): Expression => ({ kind: "not", operand });
export const cast = (operand: Expression, type: DataType): Expression => ({
  kind: "cast",
  operand,
  type,
  lenient: false,
});
export const star: Expression = { kind: "star", qualifier: [], except: [] };

export const asQuery = (body: QueryBody): Query => (body.kind === "query" ? body : { kind: "query", body });

export const selectFrom = (items: readonly Expression[], from?: Relation): Query =>
  asQuery({ kind: "select", distinct: false, items, from });

/** The lower-case name by which a call could mean a built-in function. */
export const builtinNameOf = ({ name }: Call): string | undefined =>
  name.length === 1 ? name[0]?.toLowerCase() : undefined;

export const isComparison = (operator: string): boolean => ["=", "!=", "<", "<=", ">", ">=", "<=>"].includes(operator);

/** Whether the first argument is a unit, which is written as a bare word and held as a string. */
export const takesUnit = (node: Call): boolean =>
  node.args.length === 3 && /^((date_?|timestamp)(add|diff)|timediff)$/.test(builtinNameOf(node) ?? "");
