/** One SELECT, built as steps: rows, groups, windows, generated rows, and the select list. */

import { sameName } from "../../model/names.ts";
import type { Expression, Grouping, Select, SortKey } from "../ast.ts";
import { sortClause } from "../functions/aggregates.ts";
import { builtinNameOf } from "../nodes.ts";
import { sqlError, unsupported } from "../sql-errors.ts";
import { requireComparable } from "../values/comparisons.ts";
import { walk } from "../walk.ts";
import { isAggregateCall } from "./calls.ts";
import { expandStar, signatureOf } from "./columns.ts";
import { compileCondition, compileValue } from "./expressions.ts";
import { type Generation, generate, generators } from "./generators.ts";
import { outputName } from "./output-names.ts";
import { noteFilters } from "./pruning.ts";
import { ordinalOf, projection, sorted, spelledOut } from "./query.ts";
import { compileRelation, oneRow, scopeOver } from "./relations.ts";
import {
  type Aggregation,
  type Field,
  findColumn,
  markLive,
  needed,
  type Rows,
  readSlot,
  type Scope,
  type Slot,
  type Step,
  type Value,
} from "./scope.ts";

const maxColumns = 10_000;
const maxKeys = 1000;

function limited<Item>(items: readonly Item[], most: number, what: string): readonly Item[] {
  if (items.length > most) throw sqlError("LIMIT_EXCEEDED", `A SELECT may have at most ${most} ${what}.`);
  return items;
}

const itemsOf = (step: Step): string[] => [...step].map(([sql, name]) => `${sql} AS ${name}`);

const unaliased = (item: Expression): Expression => (item.kind === "alias" ? item.operand : item);

function contains(expression: Expression, test: (node: Expression) => boolean): boolean {
  let found = false;
  walk(expression, (node) => {
    if (node.kind === "query") return false;
    found ||= test(node as Expression);
    return !found;
  });
  return found;
}

const hasAggregate = (expression: Expression): boolean =>
  contains(expression, (node) => node.kind === "call" && isAggregateCall(node));

/** A key may be a position in the select list or, when no column has the name, an alias there. */
function keyExpression(key: Expression, items: readonly Expression[], input: Scope): Expression {
  const position = ordinalOf(key, items.length, "GROUP BY", input.open);
  if (position !== undefined) return unaliased(items[position] as Expression);
  if (key.kind !== "column" || key.path.length > 1 || findColumn(input, key)) return key;
  return unaliased(items.find((item) => item.kind === "alias" && sameName(item.names.join(), key.path.join())) ?? key);
}

function group(
  grouping: Grouping | undefined,
  items: readonly Expression[],
  input: Scope,
): { aggregation: Aggregation; extend(rows: string): string } {
  const keys = new Map<string, Slot>();
  const keyKinds = new Set<string>();
  const computed: string[] = [];
  const step: Step = new Map();
  const slotOf = (expression: Expression): string => {
    const signature = signatureOf(expression, input);
    const known = keys.get(signature);
    if (known) return known.sql;
    const value = compileValue(expression, input);
    if (!input.run.tolerant) requireComparable("GROUP BY", value.type);
    const slot = input.run.slot(value);
    keys.set(signature, slot);
    keyKinds.add(expression.kind);
    computed.push(`${needed(value)} AS ${slot.sql}`);
    return slot.sql;
  };
  const list = (written: readonly Expression[]): string =>
    limited(written, maxKeys, "keys in GROUP BY")
      .map((key) => slotOf(keyExpression(key, items, input)))
      .join(", ");
  const isKey = (item: Expression): boolean =>
    !hasAggregate(item) &&
    contains(item, (node) => node.kind === "column" && (input.open || !!findColumn(input, node)));
  let clause = "";
  if (grouping?.mode === "all") clause = items.map(unaliased).filter(isKey).map(slotOf).join(", ");
  else if (grouping?.mode === "sets")
    clause = `GROUPING SETS (${grouping.sets.map((set) => `(${list(set)})`).join(", ")})`;
  else if (grouping)
    clause = grouping.mode === "plain" ? list(grouping.keys) : `${grouping.mode} (${list(grouping.keys)})`;
  const extend = (rows: string): string => {
    const outputs = [...[...keys.values()].map(({ sql }) => sql), ...itemsOf(step)];
    if (keys.size === 0) outputs.push(`count(*) AS ${input.run.name()}`);
    // Spark gives no row for the empty grouping set of an empty input.
    const having = grouping && grouping.mode !== "all" && grouping.mode !== "plain" ? " HAVING count(*) > 0" : "";
    return `(SELECT ${outputs.join(", ")} FROM (SELECT ${["*", ...computed].join(", ")} FROM ${rows})${clause && ` GROUP BY ${clause}`}${having})`;
  };
  return { aggregation: { input, keys, keyKinds, step }, extend };
}

interface Output {
  readonly field: Field;
  readonly value: Value;
  readonly expression: Expression;
}

function compileItems(
  items: readonly Expression[],
  scope: Scope,
  aliases: Map<string, Value | null>,
): { outputs: Output[]; generation?: Generation } {
  const outputs: Output[] = [];
  let generation: Generation | undefined;
  for (const item of items) {
    const expression = unaliased(item);
    const names = item.kind === "alias" ? item.names : [];
    if (expression.kind === "call" && (generators.has(builtinNameOf(expression) ?? "") || names.length > 1)) {
      if (generation && !scope.run.tolerant)
        throw unsupported("More than one generator in a select list", "Use LATERAL VIEW.");
      generation = generate(expression, scope, names, false);
      for (const field of generation.fields) {
        const value = readSlot(field.slot);
        outputs.push({ field: { ...field, slot: scope.run.slot(value) }, value, expression });
        aliases.set(field.name.toLowerCase(), value);
      }
      continue;
    }
    const value = compileValue(expression, scope);
    const found = expression.kind === "column" ? findColumn(scope, expression) : undefined;
    const scanned = found?.rest.length === 0 ? found.field.scanned : undefined;
    const name = names[0] ?? outputName(expression, scope.run.spellings);
    outputs.push({ field: { name, qualifier: [], slot: scope.run.slot(value), scanned }, value, expression });
    const earlier = aliases.get(name.toLowerCase());
    if (names.length > 0)
      aliases.set(name.toLowerCase(), earlier === undefined || earlier?.sql === value.sql ? value : null);
  }
  return { outputs, generation };
}

/** The output that a sort key names by position, by name or by repeating its expression. */
function outputOf(key: Expression, outputs: readonly Output[], scope: Scope): Output | undefined {
  const position = ordinalOf(key, outputs.length, "ORDER BY", scope.open);
  if (position !== undefined) return outputs[position];
  const named =
    key.kind === "column" && key.path.length === 1
      ? outputs.filter(({ field }) => sameName(field.name, key.path.join()))
      : [];
  if (named.some(({ value }) => value.sql !== named[0]?.value.sql)) {
    throw sqlError(
      "AMBIGUOUS_REFERENCE",
      `More than one output column is called ${named[0]?.field.name}. Sort by position.`,
    );
  }
  if (
    named.length > 0 ||
    contains(key, (node) => node.kind === "column" && !!scope.aliases?.has(node.path.join(".").toLowerCase()))
  )
    return named[0];
  const signature = signatureOf(key, scope);
  return outputs.find(({ expression }) => expression.kind === key.kind && signatureOf(expression, scope) === signature);
}

export function compileSelect(node: Select, parent: Scope, orderBy: readonly SortKey[], limit: string): Rows {
  const { run } = parent;
  const from: Rows = node.from
    ? compileRelation(node.from, parent)
    : { fields: [], open: false, render: () => oneRow(run) };
  const input = scopeOver(from, parent);
  const where = node.where && compileCondition("WHERE", node.where, input);
  if (node.where) noteFilters(node.where, input, from.fields);

  const items = node.items.flatMap((item): Expression[] => (item.kind === "star" ? expandStar(input, item) : [item]));
  limited(items, maxColumns, "columns");
  const later = [
    ...items,
    ...limited(orderBy, maxKeys, "keys in ORDER BY").map((key) => key.expression),
    ...(node.qualify ? [node.qualify] : []),
  ];
  const grouped =
    node.groupBy || node.having || later.some(hasAggregate) ? group(node.groupBy, items, input) : undefined;
  const aliases = new Map<string, Value | null>();
  const windows = {
    step: new Map<string, string>(),
    named: new Map(node.windows?.map(({ name, window }) => [name.toLowerCase(), window])),
  };
  const scope: Scope = { ...input, aliases, aggregation: grouped?.aggregation, windows };
  const { outputs, generation } = compileItems(items, scope, aliases);
  const having = node.having && compileCondition("HAVING", node.having, { ...scope, windows: undefined });
  const qualify = node.qualify && compileCondition("QUALIFY", node.qualify, scope);

  const slots = outputs.map(({ field }) => field.slot);
  const open = (from.open && node.items.some(({ kind }) => kind === "star")) || !!generation?.open;
  const keys = spelledOut(
    orderBy,
    outputs.map(({ field }) => field),
    input,
  ).map((key) => ({ ...key, output: outputOf(key.expression, outputs, scope) }));
  const source = (): string => {
    const filtered = (rows: string, condition: string | undefined): string =>
      condition ? `(SELECT * FROM ${rows} WHERE ${condition})` : rows;
    let rows = filtered(from.render(), where);
    rows = filtered(grouped?.extend(rows) ?? rows, having);
    if (windows.step.size > 0) rows = `(SELECT *, ${itemsOf(windows.step).join(", ")} FROM ${rows})`;
    rows = filtered(rows, qualify);
    return `${projection(slots, (index) => outputs[index]?.value.sql ?? "", run)} FROM ${generation?.extend(rows) ?? rows}`;
  };
  const fieldsOf = (): Field[] => {
    const windowed = later.some((item) => contains(item, (each) => each.kind === "call" && each.over !== undefined));
    const rowByRow = !grouped && !windowed && !limit;
    return outputs.map(({ field }) => (rowByRow ? field : { ...field, scanned: undefined }));
  };

  if (node.distinct) {
    markLive(slots);
    for (const { type } of run.tolerant ? [] : slots) requireComparable("DISTINCT", type);
    // A column that is selected may still be sorted by under its table's name.
    const qualified = outputs.flatMap(({ expression, field }) => {
      const found = expression.kind === "column" ? findColumn(input, expression) : undefined;
      return found?.rest.length === 0 ? [{ ...found.field, slot: field.slot, hidden: true }] : [];
    });
    const rows = { fields: [...fieldsOf(), ...qualified], open, render: () => `(SELECT DISTINCT ${source()})` };
    const result = sorted(
      rows,
      keys.map((key) => ({ ...key, slot: key.output?.field.slot })),
      limit,
      parent,
    );
    return { ...result, fields: result.fields.slice(0, outputs.length) };
  }
  const order = keys.map((key) => {
    const value = key.output
      ? readSlot(key.output.field.slot)
      : compileValue(key.expression, { ...scope, aliasesFirst: true });
    markLive(value.reads);
    // DuckDB takes an output's name as a sort key, but not inside a lambda.
    return run.tolerant ? "" : sortClause(key.output && typeof value.type !== "string" ? key.output.value : value, key);
  });
  return {
    fields: fieldsOf(),
    open,
    render: () => `(SELECT ${source()}${order.length > 0 ? ` ORDER BY ${order.join(", ")}` : ""}${limit})`,
  };
}
