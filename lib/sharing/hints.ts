// A client's predicates, which can only spare it files. What cannot be decided keeps the file.
import { z } from "zod";
import { type PartitionValues, parsePartitionValue, partitionFields } from "../lake/delta/partitions.ts";
import type { TableLayout } from "../lake/delta/table-state.ts";
import type { Expression } from "../language/ast.ts";
import { sameName } from "../model/names.ts";

const MAX_HINT_LENGTH = 100_000;

export interface Hints {
  readonly predicateHints?: readonly string[];
  readonly jsonPredicateHints?: string;
}

interface Predicate {
  readonly op: string;
  readonly children?: readonly Predicate[];
  readonly name?: string;
  readonly value?: string;
  readonly valueType?: string;
}

const predicate: z.ZodType<Predicate> = z.lazy(() =>
  z.object({
    op: z.string(),
    children: z.array(predicate).optional(),
    name: z.string().optional(),
    value: z.string().optional(),
    valueType: z.string().optional(),
  }),
);

/** For all the rows of a file: true, false, SQL's null, or undefined when its partition values do not tell. */
export type Truth = boolean | null | undefined;
type Test = (values: PartitionValues) => Truth;

const UNKNOWN: Predicate = { op: "unknown" };
const undecided: Test = () => undefined;

const comparisons = new Map<string, (order: number) => boolean>([
  ["equal", (order) => order === 0],
  ["lessThan", (order) => order < 0],
  ["lessThanOrEqual", (order) => order <= 0],
  ["greaterThan", (order) => order > 0],
  ["greaterThanOrEqual", (order) => order >= 0],
]);

/** The types that every client orders alike. Floats have NaN, and timestamps depend on the writer's time zone. */
const families = new Map([
  ...["byte", "short", "integer", "int", "long"].map((type) => [type, "long"] as const),
  ...["boolean", "bool"].map((type) => [type, "boolean"] as const),
  ...["string", "date"].map((type) => [type, type] as const),
]);

function orderOf(family: string, a: string, b: string): number | undefined {
  if (family === "string") return Buffer.compare(Buffer.from(a), Buffer.from(b));
  const [left, right] = [parsePartitionValue(family, a), parsePartitionValue(family, b)];
  if (left === undefined || left === null || right === undefined || right === null) return undefined;
  return left < right ? -1 : Number(left > right);
}

function comparisonTest(layout: TableLayout, { op, children = [] }: Predicate): Test {
  const [column, literal] = ["column", "literal"].map((leaf) => children.find((child) => child.op === leaf));
  const field = partitionFields(layout).find(({ name }) => sameName(name, column?.name ?? ""));
  if (!field || "__COLLATIONS" in field.metadata) return undecided;
  if (op === "isNull") return (values) => values[field.name] === null;

  const [holds, family, value] = [comparisons.get(op), families.get(String(field.type)), literal?.value];
  const isAsStored = (type: string | undefined): boolean => families.get(type ?? "") === family;
  // SQL casts a string to the column's type. Any other difference casts the column, which changes its order.
  const agrees =
    isAsStored(column?.valueType ?? family) && (literal?.valueType === "string" || isAsStored(literal?.valueType));
  if (!holds || !family || value === undefined || !agrees || children.length !== 2) return undecided;
  const sign = children[0] === column ? 1 : -1;
  return (values) => {
    const text = values[field.name] ?? null;
    if (text === null) return null;
    const order = orderOf(family, text, value);
    return order === undefined ? undefined : holds(sign * order);
  };
}

function testOf(layout: TableLayout, node: Predicate): Test {
  const { op, children = [] } = node;
  if (op !== "and" && op !== "or" && op !== "not") return comparisonTest(layout, node);
  const tests = children.map((child) => testOf(layout, child));
  const decisive = op === "or";
  const combined: Test = (values) => {
    const truths = tests.map((test) => test(values));
    if (truths.includes(decisive)) return decisive;
    return truths.includes(undefined) ? undefined : truths.includes(null) ? null : !decisive;
  };
  if (op !== "not") return tests.length > 0 ? combined : undecided;
  return (values) => {
    const truth = tests.length === 1 ? combined(values) : undefined;
    return typeof truth === "boolean" ? !truth : truth;
  };
}

const sqlOperators = new Map([
  ["=", "equal"],
  ["<", "lessThan"],
  ["<=", "lessThanOrEqual"],
  [">", "greaterThan"],
  [">=", "greaterThanOrEqual"],
]);

function fromSql(node: Expression): Predicate {
  const of = (op: string, ...operands: Expression[]): Predicate => ({ op, children: operands.map(fromSql) });
  const not = (child: Predicate): Predicate => ({ op: "not", children: [child] });
  switch (node.kind) {
    case "column":
      return node.path.length === 1 ? { op: "column", name: node.path[0] } : UNKNOWN;
    case "literal":
      return node.value === null ? UNKNOWN : { op: "literal", value: String(node.value), valueType: String(node.type) };
    case "binary":
      if (node.operator === "!=") return not(of("equal", node.left, node.right));
      return of(sqlOperators.get(node.operator) ?? UNKNOWN.op, node.left, node.right);
    case "logical":
      return of(node.operator, ...node.operands);
    case "not":
      return of("not", node.operand);
    case "isNull":
      return node.negated ? not(of("isNull", node.operand)) : of("isNull", node.operand);
    default:
      return UNKNOWN;
  }
}

/** The protocol has a server pass over a hint that it cannot read. */
function readOrSkip(layout: TableLayout, read: () => Predicate[]): Test {
  try {
    return testOf(layout, { op: "and", children: read() });
  } catch {
    return undecided;
  }
}

export async function hintTest(
  layout: TableLayout,
  { predicateHints: sql = [], jsonPredicateHints: json }: Hints,
): Promise<Test> {
  if (sql.length === 0 && !json) return () => true;
  if (sql.join("").length + (json?.length ?? 0) > MAX_HINT_LENGTH) return undecided;
  const parser = sql.length > 0 ? await import("../language/parse.ts") : undefined;
  return readOrSkip(layout, () => [
    ...(json ? [predicate.parse(JSON.parse(json))] : []),
    ...sql.map((text) => (parser ? fromSql(parser.parseExpression(text)) : UNKNOWN)),
  ]);
}
