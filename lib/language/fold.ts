/**
 * Evaluates what a policy can know from its caller alone. A filter that folds to TRUE, or a mask that folds to its
 * column, hands out raw data, so every rule here holds whatever the columns' types and values are.
 */

import type { Binary, Call, Case, Expression, Like, Literal, Logical, Node } from "./ast.ts";
import { integerBits } from "./literals.ts";
import { booleanLiteral, builtinNameOf, isComparison, nullLiteral, stringLiteral } from "./nodes.ts";
import { mapChildren, walk } from "./walk.ts";
import { matchesWildcards } from "./wildcards.ts";

export interface CallerIdentity {
  readonly user: string;
  /** Throws for a name that is no known group, since answering false would open `NOT is_member(...)`. */
  isMember(group: string): boolean;
}

const isPlainCall = (node: Call): boolean =>
  !node.distinct && !node.filter && node.over === undefined && !node.withinGroup && !node.ignoreNulls;

const isCallOf = (node: Node, names: readonly string[], arity: number): boolean =>
  node.kind === "call" && names.includes(builtinNameOf(node) ?? "") && node.args.length === arity && isPlainCall(node);

export const isUserCall = (node: Node): boolean => isCallOf(node, ["current_user", "session_user", "user"], 0);
export const isMembershipCall = (node: Node): boolean => isCallOf(node, ["is_member", "is_account_group_member"], 1);

const isNull = (node: Expression): boolean => node.kind === "literal" && node.value === null;

const textOf = (node: Expression | undefined): string | undefined =>
  node?.kind === "literal" && node.type === "string" && typeof node.value === "string" ? node.value : undefined;

/** True, false, null for SQL's unknown, or undefined when it depends on more than the caller. */
function truthOf(node: Expression): boolean | null | undefined {
  if (node.kind !== "literal" || (node.type !== "boolean" && node.type !== "void")) return undefined;
  return node.value as boolean | null;
}

const predicateKinds = new Set(["logical", "not", "isNull", "between", "in", "inQuery", "exists", "like"]);

const isBoolean = (node: Expression): boolean =>
  predicateKinds.has(node.kind) ||
  (node.kind === "binary" && isComparison(node.operator)) ||
  (node.kind === "literal" && node.type === "boolean");

/** Only where Spark would compare without a cast. */
function equals(left: Expression, right: Expression): boolean | null | undefined {
  if (left.kind !== "literal" || right.kind !== "literal") return undefined;
  if (left.value === null || right.value === null) return null;
  const exact = left.type === right.type && (left.type === "string" || left.type === "boolean");
  if (exact) return left.value === right.value;
  return integerBits.has(left.type) && integerBits.has(right.type)
    ? BigInt(left.value) === BigInt(right.value)
    : undefined;
}

function foldBinary({ operator, left, right }: Binary): Expression | undefined {
  if (operator === "||") return foldText("concat", [left, right]);
  const equal = isComparison(operator) ? equals(left, right) : undefined;
  if (equal === undefined) return undefined;
  if (operator === "<=>") return booleanLiteral(equal ?? (isNull(left) && isNull(right)));
  if (equal === null || operator === "=") return booleanLiteral(equal);
  if (operator === "!=") return booleanLiteral(!equal);
  const [a, b] = [left as Literal, right as Literal];
  if (!integerBits.has(a.type)) return undefined;
  if (equal) return booleanLiteral(operator.endsWith("="));
  return booleanLiteral(BigInt(a.value as string) < BigInt(b.value as string) === operator.startsWith("<"));
}

function foldLogical(node: Logical): Expression {
  const decisive = node.operator === "or";
  if (node.operands.some((operand) => truthOf(operand) === decisive)) return booleanLiteral(decisive);
  const operands = node.operands.filter((operand) => truthOf(operand) !== !decisive);
  const [first] = operands;
  if (!first) return booleanLiteral(!decisive);
  if (operands.every((operand) => truthOf(operand) === null)) return booleanLiteral(null);
  if (operands.length > 1) return { ...node, operands };
  // Alone, an operand of unknown type would lose its implicit cast to BOOLEAN.
  return isBoolean(first) ? first : node;
}

function foldIn(operand: Expression, list: readonly Expression[]): Expression | undefined {
  const matches = list.map((item) => equals(operand, item));
  if (matches.includes(undefined)) return undefined;
  return booleanLiteral(matches.includes(true) || (matches.includes(null) ? null : false));
}

/** Only patterns of plain text and `%`. */
function foldLike(node: Like): Expression | undefined {
  const [text, pattern] = [textOf(node.operand), textOf(node.patterns[0])];
  if (node.operator !== "like" || node.quantifier || node.escape !== undefined) return undefined;
  if (text === undefined || pattern === undefined || /[_\\]/.test(pattern)) return undefined;
  return booleanLiteral(matchesWildcards(text, pattern, "%"));
}

function foldText(name: string | undefined, args: readonly Expression[]): Expression | undefined {
  const texts = args.map(textOf);
  if (!texts.every((text) => text !== undefined)) return undefined;
  const [first = "", second = ""] = texts;
  if (name === "concat") return stringLiteral(texts.join(""));
  if (texts.length === 2 && name === "startswith") return booleanLiteral(first.startsWith(second));
  if (texts.length === 2 && name === "endswith") return booleanLiteral(first.endsWith(second));
  if (texts.length !== 1 || !/^\p{ASCII}*$/u.test(first)) return undefined;
  if (name === "lower") return stringLiteral(first.toLowerCase());
  return name === "upper" ? stringLiteral(first.toUpperCase()) : undefined;
}

function asCase(node: Expression): Case | undefined {
  if (node.kind === "case") return node;
  if (node.kind !== "call" || !isCallOf(node, ["if", "iff"], 3)) return undefined;
  const [when, result, otherwise] = node.args as [Expression, Expression, Expression];
  return { kind: "case", branches: [{ when, result }], otherwise };
}

/** The branch that is certain to be taken, and every branch that has a say in the result's type. */
function choose(node: Expression): { chosen: Expression; typed: Expression[] } | undefined {
  const conditional = asCase(node);
  if (!conditional) return undefined;
  const { operand, branches, otherwise = nullLiteral } = conditional;
  const typed = [...branches.map(({ result }) => result), otherwise].filter(
    (result) => result.kind !== "literal" || result.type !== "void",
  );
  for (const { when, result } of branches) {
    const truth = operand ? equals(operand, when) : truthOf(when);
    if (truth === undefined) return undefined;
    if (truth) return { chosen: result, typed };
  }
  return { chosen: otherwise, typed };
}

const literalTypesOf = (nodes: readonly Expression[]): Set<unknown> =>
  new Set(nodes.flatMap((node) => (node.kind === "literal" ? [node.type] : [])));

/** Inside an expression, a branch may replace its conditional only if their types are known to be the same. */
function foldConditional(node: Expression): Expression | undefined {
  const { chosen, typed = [] } = choose(node) ?? {};
  if (!chosen) return undefined;
  if (typed.length > 0 && typed.every(isBoolean)) return isNull(chosen) ? booleanLiteral(null) : chosen;
  const uniform = typed.every(({ kind }) => kind === "literal") && literalTypesOf(typed).size === 1;
  return uniform && typed.includes(chosen) ? chosen : undefined;
}

/** A policy's result is cast to BOOLEAN or to the column's type, so there the branch taken is all that matters. */
function foldResult(node: Expression): Expression {
  const { chosen, typed = [] } = choose(node) ?? {};
  if (!chosen) return node;
  // Floating point would round the column on its way through.
  const rounds = typed.some(
    (other) => other !== chosen && other.kind === "literal" && /^(float|double)$/.test(`${other.type}`),
  );
  return rounds || (chosen.kind === "literal" && literalTypesOf(typed).size > 1) ? node : foldResult(chosen);
}

/** A place that takes only a BOOLEAN. */
function foldCondition(node: Expression): Expression {
  const chosen = choose(node)?.chosen;
  return chosen && isBoolean(chosen) ? chosen : node;
}

function foldCall(node: Call, caller: CallerIdentity): Expression | undefined {
  if (isUserCall(node)) return stringLiteral(caller.user);
  if (!isMembershipCall(node))
    return foldConditional(node) ?? (isPlainCall(node) ? foldText(builtinNameOf(node), node.args) : undefined);
  const group = textOf(node.args[0]);
  return group === undefined ? undefined : booleanLiteral(caller.isMember(group));
}

function foldNode(node: Node, caller: CallerIdentity): Expression | undefined {
  switch (node.kind) {
    case "call":
      return foldCall(node, caller);
    case "case":
      return foldConditional(node);
    case "binary":
      return foldBinary(node);
    case "logical":
      return foldLogical({ ...node, operands: node.operands.map(foldCondition) });
    case "not": {
      const truth = truthOf(foldCondition(node.operand));
      return truth === undefined ? undefined : booleanLiteral(truth === null ? null : !truth);
    }
    case "isNull": {
      // A date or timestamp literal is not checked yet, and may be an error.
      const known = isNull(node.operand) || equals(node.operand, node.operand);
      return known ? booleanLiteral(isNull(node.operand) !== node.negated) : undefined;
    }
    case "in":
      return foldIn(node.operand, node.list);
    case "like":
      return foldLike(node);
    case "cast":
      return node.operand.kind === "literal" && node.operand.type === node.type ? node.operand : undefined;
    default:
      return undefined;
  }
}

/** Replaces only the identity functions. In a query, folding more would rename columns and turn GROUP BY expressions into positions. */
export function bindCaller<T extends Node>(node: T, caller: CallerIdentity): T {
  if (isUserCall(node) || isMembershipCall(node)) return foldAll(node, caller) as T;
  return mapChildren(node, (child) => bindCaller(child, caller));
}

function foldAll<T extends Node>(node: T, caller: CallerIdentity): T | Expression {
  if (node.kind === "query") return bindCaller(node, caller);
  const folded = mapChildren(node, (child) => foldAll(child, caller));
  return foldNode(folded, caller) ?? folded;
}

/**
 * A policy's expression with the caller's identity folded in. The result must be cast to its declared type. A
 * membership test whose group comes from a column is left in place.
 */
export function foldForCaller(expression: Expression, caller: CallerIdentity): Expression {
  return foldResult(foldAll(expression, caller));
}

/** The groups that membership tests name, and whether any test computes its group. */
export function groupNamesOf(root: Node): { names: string[]; computed: boolean } {
  const names = new Set<string>();
  let computed = false;
  walk(root, (node) => {
    if (node.kind !== "call" || !isMembershipCall(node)) return;
    const name = textOf(node.args[0]);
    if (name === undefined) computed = true;
    else names.add(name);
  });
  return { names: [...names], computed };
}
