import type { DataType } from "../../model/data-type.ts";
import type { Call, Expression, FrameBound, Window } from "../ast.ts";
import { isMembershipCall, isUserCall } from "../fold.ts";
import { type Accumulate, aggregates, sortClause, windowFunctions } from "../functions/aggregates.ts";
import { higherOrderFunctions } from "../functions/higher-order.ts";
import { scalarFunctions } from "../functions/index.ts";
import { byName } from "../functions/signature.ts";
import { builtinNameOf, literal, stringLiteral } from "../nodes.ts";
import { bothColumnAndFunction, sqlError, unsupported } from "../sql-errors.ts";
import { asDuration } from "../values/arithmetic.ts";
import { asCondition, castTo, constantOf } from "../values/casts.ts";
import { requireComparable } from "../values/comparisons.ts";
import { MEMBERSHIP_FUNCTION, packStruct, type Typed, typed } from "../values/duckdb.ts";
import { isDatetime, isInterval, isNumeric, mismatch, structOf } from "../values/types.ts";
import { expandStar } from "./columns.ts";
import type { Session } from "./environment.ts";
import type { Compiled, Operands } from "./expressions.ts";
import { generators } from "./generators.ts";
import { derivedFrom } from "./origin.ts";
import { findField, needed, type Scope, type Step, type Value } from "./scope.ts";

const now = (session: Session): string => `make_timestamp(CAST(${Math.floor(session.now)} AS BIGINT) * 1000)`;
const nameOrNull = (name: string | undefined): Typed => constantOf(literal("string", name ?? null));
const sessionFunctions = new Map(
  byName<(session: Session) => Typed>({
    "current_timestamp now getdate": (session) => typed(now(session), "timestamp"),
    "current_date curdate": (session) => typed(now(session), "date"),
    localtimestamp: (session) => typed(now(session), "timestamp_ntz"),
    unix_timestamp: (session) => typed(`${Math.floor(session.now / 1000)}`, "long"),
    current_timezone: () => nameOrNull("UTC"),
    current_catalog: (session) => nameOrNull(session.catalog),
    "current_schema current_database": (session) => nameOrNull(session.schema),
    "current_user session_user user": (session) => nameOrNull(session.user),
  }),
);

/** Whether a call is to a function of the language, and so never to one in the catalog. */
export function isBuiltinCall(node: Call): boolean {
  const name = builtinNameOf(node) ?? "";
  const tables = [scalarFunctions, higherOrderFunctions, aggregates, windowFunctions, generators, sessionFunctions];
  return (
    tables.some((table) => table.has(name)) ||
    /^((named_)?struct|grouping(_id)?|is_(account_group_)?member)$/.test(name)
  );
}

export const isAggregateCall = (node: Call): boolean =>
  node.over === undefined && aggregates.has(builtinNameOf(node) ?? "");

/** Analysis alone has no caller, and needs only the types. */
const nobody: Session = { user: "", now: 0 };

function sessionOf({ run }: Scope, name: string): Session {
  const session = run.environment.session ?? (run.tolerant ? nobody : undefined);
  if (!session) throw unsupported(`${name}()`, "It needs a caller, and there is none here.");
  return session;
}

const membership = (group: Typed): Typed => typed(`${MEMBERSHIP_FUNCTION}(${castTo(group, "string").sql})`, "boolean");

function windowClause({ partitionBy, orderBy, frame }: Window, of: (node: Expression) => Value): string {
  const bound = ({ side, offset }: FrameBound): string => {
    if (side === "current") return "CURRENT ROW";
    if (offset && offset.kind !== "literal" && offset.kind !== "interval")
      throw unsupported("A window frame that is not a constant");
    const value = offset && of(offset);
    return `${value ? (isInterval(value.type) ? asDuration(value) : value.sql) : "UNBOUNDED"} ${side}`;
  };
  const offset = frame?.unit === "range" ? (frame.start.offset ?? frame.end.offset) : undefined;
  if (offset) {
    const [step, ...types] = [offset, ...orderBy.map((key) => key.expression)].map((each) => of(each).type) as [
      DataType,
      ...DataType[],
    ];
    const fits = (type: DataType): boolean =>
      isInterval(step)
        ? isDatetime(type)
        : isNumeric(step) && (isNumeric(type) || (type === "date" && step === "integer"));
    if (types.length !== 1 || !types.every(fits)) throw mismatch("A RANGE frame and its ORDER BY", [step, ...types]);
  }
  const keys = partitionBy.map(of);
  for (const { type } of keys) requireComparable("PARTITION BY", type);
  const clauses = [
    keys.length > 0 && `PARTITION BY ${keys.map(({ sql }) => sql).join(", ")}`,
    orderBy.length > 0 && `ORDER BY ${orderBy.map((key) => sortClause(of(key.expression), key)).join(", ")}`,
    frame && `${frame.unit} BETWEEN ${bound(frame.start)} AND ${bound(frame.end)}`,
  ];
  return ` OVER (${clauses.filter(Boolean).join(" ")})`;
}

function windowOf(node: Call, name: string, scope: Scope): Window | undefined {
  const window = typeof node.over === "string" ? scope.windows?.named.get(node.over.toLowerCase()) : node.over;
  if (node.over !== undefined && !window)
    throw sqlError("MISSING_WINDOW_SPECIFICATION", `There is no window ${node.over}.`);
  if (windowFunctions.has(name) && !window?.orderBy.length && !aggregates.has(name)) {
    throw sqlError("WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", `${name} needs OVER (ORDER BY ...).`);
  }
  if (window && (node.distinct || node.filter) && windowFunctions.has(name))
    throw unsupported(`DISTINCT or FILTER on the window function ${name}`);
  return window;
}

function addToStep(step: Step, sql: string, scope: Scope): string {
  const name = step.get(sql) ?? scope.run.name();
  step.set(sql, name);
  return name;
}

function compileAggregate(node: Call, name: string, operands: Operands): Compiled {
  const { scope } = operands;
  const window = windowOf(node, name, scope);
  const step = window ? scope.windows?.step : scope.aggregation?.step;
  const inner = window ? { ...scope, windows: undefined, aliasesFirst: false } : scope.aggregation?.input;
  if (!step || !inner) {
    const [what, place] = window ? ["window function", "QUALIFY"] : ["aggregate", "HAVING"];
    throw sqlError(
      "MISPLACED_AGGREGATE",
      `The ${what} ${name} cannot be used here. It belongs in SELECT or ${place}, outside any other.`,
    );
  }
  const of = (child: Expression): Value => {
    const value = operands.of(child, inner);
    needed(value);
    return value;
  };
  if (name === "count" && node.args.some((arg) => arg.kind === "star" && arg.qualifier.length > 0)) {
    throw sqlError("INVALID_USAGE_OF_STAR", "count cannot take table.*. Use count(*), or name the columns.");
  }
  const countsRows = name === "count" && node.args.length === 1 && node.args[0]?.kind === "star" && !node.distinct;
  const args = countsRows ? [constantOf(literal("integer", "1"))] : withStarsExpanded(node.args, inner).map(of);
  const reads = [...operands.values.values()].flatMap((value) => value.reads);
  if (!window && reads.length > 0 && !inner.fields.some(({ slot }) => reads.includes(slot))) {
    throw unsupported("An aggregate of only the outer query's columns");
  }
  const filter = node.filter && asCondition("FILTER", of(node.filter)).sql;
  const over = window ? windowClause(window, of) : "";
  const accumulate: Accumulate = (target, inputs, { only, suffix = "", distinct = node.distinct } = {}) => {
    const conditions = [filter, only].filter(Boolean).join(" AND ");
    const call = `${target}(${distinct ? "DISTINCT " : ""}${inputs.join(", ")}${suffix})`;
    return addToStep(step, `${call}${conditions && ` FILTER (WHERE ${conditions})`}${over}`, scope);
  };
  const order = node.withinGroup?.map((key) => ({ ...key, value: of(key.expression) }));
  const definition = (window && windowFunctions.get(name)) || aggregates.get(name);
  const { sql, type } = (definition as NonNullable<typeof definition>)({
    name,
    args,
    accumulate,
    ignoreNulls: !!node.ignoreNulls,
    order,
  });
  return { sql, type };
}

function compileGrouping(node: Call, name: string, operands: Operands): Typed {
  const { aggregation } = operands.scope;
  const keys = [...(aggregation?.keys.values() ?? [])].map(({ sql }) => sql);
  const named = node.args.length > 0 ? node.args.map((arg) => operands.of(arg).sql) : keys;
  if (!aggregation || named.length === 0 || !named.every((sql) => keys.includes(sql))) {
    throw sqlError("GROUPING_COLUMN_MISMATCH", `${name} takes keys of the GROUP BY.`);
  }
  return typed(
    addToStep(aggregation.step, `grouping(${named.join(", ")})`, operands.scope),
    name === "grouping" ? "byte" : "long",
  );
}

const withStarsExpanded = (args: readonly Expression[], scope: Scope): Expression[] =>
  args.flatMap((arg): Expression[] => {
    if (arg.kind === "star" && scope.open) throw unsupported("* over unknown columns");
    return arg.kind === "star" ? expandStar(scope, arg) : [arg];
  });

function fieldName(node: Expression, index: number): string {
  if (node.kind === "alias" || node.kind === "column")
    return (node.kind === "alias" ? node.names : node.path).at(-1) as string;
  return node.kind === "field" ? node.name : `col${index + 1}`;
}

function compileStruct(name: string, args: readonly Expression[], operands: Operands): Compiled {
  const fields = args.flatMap((arg, index) => {
    if (name === "struct") return [{ ...operands.of(arg), name: fieldName(arg, index) }];
    if (index % 2 === 1) return [];
    const [label, value] = [operands.of(arg), args[index + 1]];
    if (label.type === "string" && typeof label.literal?.value === "string" && value)
      return [{ ...operands.of(value), name: label.literal.value }];
    throw sqlError("DATATYPE_MISMATCH", "named_struct takes pairs of a quoted name and a value.");
  });
  const origins = fields.map(({ origin }) => origin);
  const origin = { ...derivedFrom(origins), fields: origins };
  return {
    ...(operands.scope.run.tolerant
      ? { sql: "NULL", type: structOf(fields) }
      : typed(packStruct(fields), structOf(fields))),
    origin,
  };
}

export function compileCall(node: Call, operands: Operands): Compiled {
  const { scope } = operands;
  const name = builtinNameOf(node) ?? "";
  if (node.bare && findField(scope.fields, node.name)) throw bothColumnAndFunction(name);
  if (aggregates.has(name) || windowFunctions.has(name)) return compileAggregate(node, name, operands);
  if (!isBuiltinCall(node))
    throw unsupported(`The function ${node.name.join(".")}`, "Check its name, or run the query on Spark.");
  if (hasAggregateSyntax(node))
    throw sqlError("INVALID_SQL_SYNTAX", `${node.name.join(".")} is not an aggregate or window function.`);
  if (generators.has(name))
    throw unsupported(`${name} inside an expression`, "Make it a whole select item, or use LATERAL VIEW.");
  if (name === "grouping" || name === "grouping_id") return compileGrouping(node, name, operands);
  if (isUserCall(node)) return constantOf(stringLiteral(sessionOf(scope, name).user));
  if (isMembershipCall(node)) return membership(operands.of(node.args[0] as Expression));
  const fromSession = node.args.length === 0 && sessionFunctions.get(name);
  if (fromSession) return fromSession(sessionOf(scope, name));
  const args = withStarsExpanded(node.args, scope);
  if (name.endsWith("struct")) return compileStruct(name, args, operands);
  const values = args.flatMap((arg) => (arg.kind === "lambda" ? [] : [operands.of(arg)]));
  const lambdas = args.flatMap((arg) => (arg.kind === "lambda" ? [arg] : []));
  const higherOrder = lambdas.length > 0 ? higherOrderFunctions.get(name) : undefined;
  const bodies = lambdas.map((lambda) => ({
    arity: lambda.parameters.length,
    apply: (...variables: Typed[]) => operands.lambda(lambda, variables),
  }));
  const result = lambdas.length > 0 ? higherOrder?.(values, bodies) : scalarFunctions.get(name)?.(values, name);
  if (!result)
    throw mismatch(
      name,
      values.map(({ type }) => type),
    );
  return { sql: result.sql, type: result.type };
}

const hasAggregateSyntax = (node: Call): boolean =>
  !!(node.distinct || node.filter || node.ignoreNulls || node.withinGroup) || node.over !== undefined;
