/** Prints a tree as Spark SQL. Every operation is parenthesized, and no name or string can become syntax. */
import { type DataType, decimalOf, typeText } from "../model/data-type.ts";
import { invalid } from "../model/errors.ts";
import { backticked } from "../model/names.ts";
import type {
  Call,
  Expression,
  FrameBound,
  Grouping,
  Like,
  Literal,
  Query,
  QueryBody,
  Relation,
  Select,
  SortKey,
  TableAlias,
  Window,
} from "./ast.ts";
import { takesUnit } from "./nodes.ts";

/** Spark replaces `${...}` with settings and environment variables before it parses, even inside quotes. */
function withoutVariables(name: string): string {
  if (name.includes("${")) throw invalid(`The name ${name} holds "\${", which Spark reads as a variable. Rename it.`);
  return name;
}

export const quoteName = (name: string): string => backticked(withoutVariables(name));

export function quoteString(text: string): string {
  const escaped = text
    .replace(/['\\]/g, "\\$&")
    .replace(/\p{Cc}|\$(?=\{)/gu, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return `'${escaped}'`;
}

const printName = (parts: readonly string[]): string => parts.map(quoteName).join(".");

const printType = (type: DataType): string => withoutVariables(typeText(type));
const names = (list: readonly string[]): string => list.map(quoteName).join(", ");
const expressions = (list: readonly Expression[]): string => list.map(printExpression).join(", ");
const words = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(" ");
const clause = (keyword: string, expression: Expression | undefined): string | undefined =>
  expression && `${keyword} ${printExpression(expression)}`;

const numberSuffixes = new Map<DataType, string>([
  ["byte", "Y"],
  ["short", "S"],
  ["integer", ""],
  ["long", "L"],
  ["float", "F"],
  ["double", "D"],
]);

function printLiteral({ type, value }: Literal): string {
  if (value === null) return type === "void" ? "NULL" : `CAST(NULL AS ${printType(type)})`;
  if (typeof value === "boolean") return value ? "TRUE" : "FALSE";
  if (type === "string") return quoteString(value);
  if (type === "binary") return `X${quoteString(value)}`;
  const suffix = decimalOf(type) ? "BD" : numberSuffixes.get(type);
  if (suffix !== undefined && /^-?[\d.]+(e[+-]?\d+)?$/i.test(value)) return value + suffix;
  return `${printType(type).toUpperCase()} ${quoteString(value)}`;
}

const sortKeys = (keys: readonly SortKey[]): string =>
  keys
    .map(({ expression, descending, nullsFirst }) =>
      words(
        expression.kind === "column" && /^all$/i.test(expression.path.join(".")) ? "ALL" : printExpression(expression),
        descending ? "DESC" : "ASC",
        nullsFirst ? "NULLS FIRST" : "NULLS LAST",
      ),
    )
    .join(", ");

const frameBound = ({ side, offset }: FrameBound): string =>
  side === "current" ? "CURRENT ROW" : `${offset ? printExpression(offset) : "UNBOUNDED"} ${side.toUpperCase()}`;

const printWindow = ({ partitionBy, orderBy, frame }: Window): string =>
  `(${words(
    partitionBy.length > 0 && `PARTITION BY ${expressions(partitionBy)}`,
    orderBy.length > 0 && `ORDER BY ${sortKeys(orderBy)}`,
    frame && `${frame.unit.toUpperCase()} BETWEEN ${frameBound(frame.start)} AND ${frameBound(frame.end)}`,
  )})`;

/** Always with parentheses: a bare `current_date` would yield to any column that a writer gave that name. */
function printCall(call: Call): string {
  const plain = call.name.length === 1 && /^(?!identifier$)[a-z]\w*$/i.test(call.name.join());
  const name = plain ? call.name.join() : printName(call.name);
  const args = call.args.map(printExpression);
  if (takesUnit(call) && /^'[a-z]+'$/i.test(args[0] ?? "")) args[0] = (args[0] as string).slice(1, -1);
  return words(
    `${name}(${words(call.distinct && "DISTINCT", args.join(", "))})`,
    call.withinGroup && `WITHIN GROUP (ORDER BY ${sortKeys(call.withinGroup)})`,
    call.filter && `FILTER (WHERE ${printExpression(call.filter)})`,
    call.ignoreNulls && "IGNORE NULLS",
    call.over !== undefined && `OVER ${typeof call.over === "string" ? quoteName(call.over) : printWindow(call.over)}`,
  );
}

const printLike = (like: Like): string =>
  words(
    printExpression(like.operand),
    like.operator.toUpperCase(),
    like.quantifier ? `${like.quantifier.toUpperCase()} (${expressions(like.patterns)})` : expressions(like.patterns),
    like.escape !== undefined && `ESCAPE ${quoteString(like.escape)}`,
  );

const jsonPathText = (steps: readonly (string | number)[]): string =>
  `$${steps.map((step) => (typeof step === "number" ? `[${step}]` : `['${step}']`)).join("")}`;

export function printExpression(node: Expression): string {
  const operand = "operand" in node && node.operand && node.kind !== "like" ? printExpression(node.operand) : "";
  switch (node.kind) {
    case "literal":
      return printLiteral(node);
    case "interval":
      return `INTERVAL ${node.parts.map(({ amount, unit }) => `${quoteString(amount)} ${unit.toUpperCase()}`).join(" ")}`;
    case "column":
      return printName(node.path);
    case "star":
      return words(
        [...node.qualifier.map(quoteName), "*"].join("."),
        node.except.length > 0 && `EXCEPT (${node.except.map(printName).join(", ")})`,
      );
    case "binary":
      return `(${printExpression(node.left)} ${node.operator.toUpperCase()} ${printExpression(node.right)})`;
    case "logical":
      return `(${node.operands.map(printExpression).join(` ${node.operator.toUpperCase()} `)})`;
    case "like":
      return `(${printLike(node)})`;
    case "case": {
      const branches = node.branches.map(({ when, result }) => words(clause("WHEN", when), clause("THEN", result)));
      return words("CASE", operand, branches.join(" "), clause("ELSE", node.otherwise), "END");
    }
    case "call":
      return printCall(node);
    case "lambda":
      return `${node.parameters.length > 1 ? `(${names(node.parameters)})` : names(node.parameters)} -> ${printExpression(node.body)}`;
    case "unary":
      return `(${node.operator}(${operand}))`;
    case "not":
      return `(NOT ${operand})`;
    case "isNull":
      return `(${operand} IS ${node.negated ? "NOT NULL" : "NULL"})`;
    case "between":
      return `(${operand} BETWEEN ${printExpression(node.low)} AND ${printExpression(node.high)})`;
    case "in":
      return `(${operand} IN (${expressions(node.list)}))`;
    case "inQuery":
      return `(${operand} IN (${printQuery(node.query)}))`;
    case "exists":
      return `EXISTS (${printQuery(node.query)})`;
    case "subquery":
      return `(${printQuery(node.query)})`;
    case "cast":
      return `${node.lenient ? "TRY_CAST" : "CAST"}(${operand} AS ${printType(node.type)})`;
    case "field":
      return `(${operand}).${quoteName(node.name)}`;
    case "subscript":
      return `(${operand})[${printExpression(node.index)}]`;
    case "jsonPath":
      return `get_json_object(${operand}, ${quoteString(jsonPathText(node.steps))})`;
    case "alias":
      return `${operand} AS ${node.names.length > 1 ? `(${names(node.names)})` : names(node.names)}`;
  }
}

const nameWithColumns = ({ name, columns }: TableAlias): string =>
  quoteName(name) + (columns.length > 0 ? `(${names(columns)})` : "");
const printAlias = (alias: TableAlias | undefined): string | undefined => alias && `AS ${nameWithColumns(alias)}`;

function printRelation(node: Relation): string {
  switch (node.kind) {
    case "table":
      return words(
        printName(node.name),
        node.asOf && clause(`${node.asOf.by.toUpperCase()} AS OF`, node.asOf.value)?.replace(/(\d)L$/, "$1"),
        printAlias(node.alias),
      );
    case "derived":
      return words(node.lateral && "LATERAL", `(${printQuery(node.query)})`, printAlias(node.alias));
    case "tableFunction":
      return words(node.lateral && "LATERAL", printCall(node.call), printAlias(node.alias));
    case "lateralView":
      return words(
        printRelation(node.input),
        node.outer ? "LATERAL VIEW OUTER" : "LATERAL VIEW",
        printCall(node.generator),
        quoteName(node.alias.name || "_generated"),
        node.alias.columns.length > 0 && `AS ${names(node.alias.columns)}`,
      );
    case "join":
      return words(
        printRelation(node.left),
        node.natural && "NATURAL",
        `${node.type.toUpperCase()} JOIN`,
        node.right.kind === "join" ? `(${printRelation(node.right)})` : printRelation(node.right),
        clause("ON", node.on),
        node.using && `USING (${names(node.using)})`,
      );
  }
}

function printGrouping(grouping: Grouping): string {
  if (grouping.mode === "all") return "ALL";
  if (grouping.mode === "sets")
    return `GROUPING SETS (${grouping.sets.map((set) => `(${expressions(set)})`).join(", ")})`;
  const keys = expressions(grouping.keys);
  return grouping.mode === "plain" ? keys : `${grouping.mode.toUpperCase()}(${keys})`;
}

const printSelect = (select: Select): string =>
  words(
    select.distinct ? "SELECT DISTINCT" : "SELECT",
    expressions(select.items),
    select.from && `FROM ${printRelation(select.from)}`,
    clause("WHERE", select.where),
    select.groupBy && `GROUP BY ${printGrouping(select.groupBy)}`,
    clause("HAVING", select.having),
    select.windows &&
      `WINDOW ${select.windows.map(({ name, window }) => `${quoteName(name)} AS ${printWindow(window)}`)}`,
    clause("QUALIFY", select.qualify),
  );

function printBody(body: QueryBody): string {
  if (body.kind === "select") return printSelect(body);
  if (body.kind === "values") return `VALUES ${body.rows.map((row) => `(${expressions(row)})`).join(", ")}`;
  if (body.kind === "query") return `(${printQuery(body)})`;
  // Parentheses only where needed, so that a long chain of unions does not become deep nesting.
  const operand = (side: QueryBody, chained: boolean): string =>
    side.kind === "setOperation" && !(chained && side.operator === body.operator)
      ? `(${printBody(side)})`
      : printBody(side);
  return words(operand(body.left, true), body.operator.toUpperCase(), body.all && "ALL", operand(body.right, false));
}

export function printQuery(query: Query): string {
  const ctes = query.with?.ctes.map((cte) => `${nameWithColumns(cte)} AS (${printQuery(cte.query)})`);
  return words(
    ctes && words("WITH", query.with?.recursive && "RECURSIVE", ctes.join(", ")),
    printBody(query.body),
    query.orderBy && `ORDER BY ${sortKeys(query.orderBy)}`,
    clause("LIMIT", query.limit),
    clause("OFFSET", query.offset),
  );
}
