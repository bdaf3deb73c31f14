/** Finds the conditions by which rows of one table may be dropped before the query runs. */
import type { Expression, Node } from "../ast.ts";
import { scalarFunctions } from "../functions/index.ts";
import { builtinNameOf, column } from "../nodes.ts";
import { rewrite, walk } from "../walk.ts";
import { type Field, findColumn, type Scan, type Scope } from "./scope.ts";

const conjunctsOf = (condition: Expression): Expression[] =>
  condition.kind === "logical" && condition.operator === "and" ? condition.operands.flatMap(conjunctsOf) : [condition];

/** Whether a condition cannot be true when all of its columns are NULL. */
function rejectsNulls(node: Expression): boolean {
  if (node.kind === "logical")
    return node.operator === "or" ? node.operands.every(rejectsNulls) : node.operands.some(rejectsNulls);
  if (node.kind === "binary")
    return node.operator !== "<=>" && (node.left.kind === "column" || node.right.kind === "column");
  if (node.kind === "isNull") return node.negated && node.operand.kind === "column";
  if (node.kind === "in" || node.kind === "between" || node.kind === "like") return node.operand.kind === "column";
  return node.kind === "column";
}

function isRepeatable(node: Node): boolean {
  if (node.kind !== "call") return node.kind !== "query" && node.kind !== "lambda" && node.kind !== "star";
  const name = builtinNameOf(node) ?? "";
  return (
    /^current_(date|timestamp)$/.test(name) ||
    (scalarFunctions.has(name) && !/^(rand|random|uuid|raise_error|assert_true)$/.test(name))
  );
}

/** Notes each conjunct that constrains one table alone. Only the fields in `prunable` may lose rows by it. */
export function noteFilters(condition: Expression, scope: Scope, prunable: readonly Field[]): void {
  const allowed = new Set(prunable);
  for (const conjunct of conjunctsOf(condition)) {
    const scans = new Set<Scan | undefined>();
    const names = new Map<Node, Expression>();
    let padded = false;
    walk(conjunct, (node) => {
      if (!isRepeatable(node)) return !scans.add(undefined);
      if (node.kind !== "column") return true;
      const found = findColumn(scope, node);
      const scanned = found && allowed.has(found.field) ? found.field.scanned : undefined;
      scans.add(scanned?.scan);
      padded ||= scanned?.padded ?? false;
      return found && scanned && names.set(node, column(scanned.column, ...found.rest));
    });
    const [scan] = scans;
    if (scan && scans.size === 1 && (!padded || rejectsNulls(conjunct))) {
      scan.filters.push(rewrite(conjunct, (node) => names.get(node) ?? node));
    }
  }
}
