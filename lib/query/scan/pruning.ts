// Which partitions are worth reading.
import { type PartitionValues, parsePartitionValue, partitionFields } from "../../lake/delta/partitions.ts";
import type { TableLayout } from "../../lake/delta/table-state.ts";
import type { Expression, Literal } from "../../language/ast.ts";
import type { NamedType, TableScan } from "../../language/compile.ts";
import { integerBits } from "../../language/literals.ts";
import { builtinNameOf, column } from "../../language/nodes.ts";
import { walk } from "../../language/walk.ts";
import type { DataType } from "../../model/data-type.ts";
import { sameName } from "../../model/names.ts";
import type { Hint } from "../options.ts";
import type { Source } from "../resolve/sources.ts";
import { namesIn } from "./drift.ts";

function isRepeatable(expression: Expression): boolean {
  let repeatable = true;
  walk(expression, (node) => {
    if (node.kind === "call" && /^(rand\w*|uuid|shuffle|uniform)$/.test(builtinNameOf(node) ?? "")) repeatable = false;
  });
  return repeatable;
}

/** A condition that the filter implies, and that reads none of the columns in `stored` (in lower case). */
export function partitionFilterOf(filter: Expression, stored: ReadonlySet<string>): Expression | undefined {
  if (![...namesIn([filter])].some((name) => stored.has(name)) && isRepeatable(filter)) return filter;
  if (filter.kind === "cast" && filter.type === "boolean") return partitionFilterOf(filter.operand, stored);
  if (filter.kind !== "logical") return undefined;
  const operands = filter.operands.flatMap((operand) => partitionFilterOf(operand, stored) ?? []);
  if (filter.operator === "or" && operands.length < filter.operands.length) return undefined;
  return combined(filter.operator, operands);
}

export interface Comparison extends Omit<Hint, "values"> {
  readonly literals: readonly Literal[];
}

const flipped = { "=": "in", "<": ">", "<=": ">=", ">": "<", ">=": "<=" } as const;

function comparison(operand: Expression, operator: Hint["operator"], values: readonly Expression[]): Comparison[] {
  const literals = values.flatMap((value) => (value.kind === "literal" && value.value !== null ? value : []));
  if (operand.kind !== "column" || operand.path.length > 1 || literals.length < values.length) return [];
  return [{ column: operand.path.join().toLowerCase(), operator, literals }];
}

/** The plain comparisons of a column with constants among a query's conditions. No other SQL of a user's prunes. */
function comparisonsIn(conditions: readonly Expression[]): Comparison[] {
  return conditions.flatMap((node) => {
    if (node.kind === "in") return comparison(node.operand, "in", node.list);
    if (node.kind === "between") {
      return [...comparison(node.operand, ">=", [node.low]), ...comparison(node.operand, "<=", [node.high])];
    }
    if (node.kind !== "binary" || !(node.operator in flipped)) return [];
    const operator = node.operator as keyof typeof flipped;
    return [
      ...comparison(node.left, operator === "=" ? "in" : operator, [node.right]),
      ...comparison(node.right, flipped[operator], [node.left]),
    ];
  });
}

/** What a query needs of one source. */
export interface Need {
  readonly columns: readonly string[];
  /** For each time that it is read, comparisons that every row of use meets. */
  readonly readings: readonly (readonly Comparison[])[];
}

/** A comparison with a masked column is about the mask's value, and pruning by it would test the hidden one. */
export function needOf(source: Source, scans: readonly TableScan[]): Need {
  const own = scans.filter(({ table }) => table.id === source.name);
  const masks = source.kind === "table" ? source.masks : [];
  const isUnmasked = ({ column }: Comparison): boolean => !masks.some((mask) => sameName(mask.column, column));
  return {
    columns: own.flatMap(({ columns }) => columns),
    readings: own.map(({ filters }) => comparisonsIn(filters).filter(isUnmasked)),
  };
}

/** How a partition's value sorts against a literal, or undefined where that would take a cast that could fail. */
function orderOf(type: DataType, text: string, { type: literalType, value }: Literal): number | undefined {
  const isInteger = integerBits.has(type) && integerBits.has(literalType);
  const isComparable = isInteger || (["string", "date", "boolean"].includes(`${type}`) && literalType === type);
  if (!isComparable && !((type === "date" || integerBits.has(type)) && literalType === "string")) return undefined;
  if (type === "string") return Buffer.compare(Buffer.from(text), Buffer.from(String(value)));
  const [left, right] = [text, String(value)].map((each) => parsePartitionValue(type, each) ?? undefined);
  if (left === undefined || right === undefined) return undefined;
  return left === right ? 0 : left < right ? -1 : 1;
}

const meets: Record<Hint["operator"], (order: number) => boolean> = {
  in: (order) => order === 0,
  "<": (order) => order < 0,
  "<=": (order) => order <= 0,
  ">": (order) => order > 0,
  ">=": (order) => order >= 0,
};

/** It cannot fail, so it tells nothing about a partition that a filter hides. */
export function mayMeet(layout: TableLayout, values: PartitionValues, comparisons: readonly Comparison[]): boolean {
  return comparisons.every(({ column, operator, literals }) => {
    const field = partitionFields(layout).find(({ name }) => sameName(name, column));
    if (!field) return true;
    const text = values[field.name] ?? null;
    if (text === null) return false;
    return literals.some((literal) => {
      const order = orderOf(field.type, text, literal);
      return order === undefined || meets[operator](order);
    });
  });
}

export function combined(operator: "and" | "or", operands: readonly Expression[]): Expression | undefined {
  return operands.length > 1 ? { kind: "logical", operator, operands } : operands[0];
}

/** The comparisons with partition columns that cannot fail, as a condition for another engine to prune by. */
export function conditionOf(readings: Need["readings"], partitions: readonly NamedType[]): Expression | undefined {
  const safely = ({ column: name, operator, literals }: Comparison): Expression[] => {
    const field = partitions.find((each) => sameName(each.name, name));
    if (!field || !literals.every((literal) => orderOf(field.type, `${literal.value}`, literal) === 0)) return [];
    const left = column(field.name);
    if (operator === "in") return [{ kind: "in", operand: left, list: literals }];
    return literals.map((right) => ({ kind: "binary", operator, left, right }));
  };
  const conditions = readings.flatMap((comparisons) => combined("and", comparisons.flatMap(safely)) ?? []);
  return conditions.length === readings.length ? combined("or", conditions) : undefined;
}
