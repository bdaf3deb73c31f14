import { sameName } from "../model/names.ts";
import type { Expression, Lambda, Node } from "./ast.ts";
import { column, selectFrom } from "./nodes.ts";
import { sqlError } from "./sql-errors.ts";
import { mapChildren, walk } from "./walk.ts";

export interface Binding {
  readonly name: string;
  /** Already of the parameter's type: wrap it in `cast` where the two differ. */
  readonly argument: Expression;
}

/** Functions that pass a parameter on twice double in size with each call. */
const maxNodes = 100_000;

function namesIn(nodes: readonly Node[]): Set<string> {
  const names = new Set<string>();
  const note = (node: Node): void => {
    const found = node.kind === "column" ? node.path : node.kind === "lambda" ? node.parameters : [];
    for (const name of found) names.add(name.toLowerCase());
  };
  for (const node of nodes) walk(node, note);
  return names;
}

/**
 * The body of a SQL function with arguments in place of its parameters, written `name` or `functionName.name`.
 * Inside a subquery only the tables' schemas can tell a parameter from a column, so a subquery is left as it is and
 * placed under a one-row table of the arguments: `(SELECT subquery FROM (SELECT argument AS name) AS functionName)`.
 */
export function substituteParameters(body: Expression, functionName: string, bindings: readonly Binding[]): Expression {
  const taken = namesIn([body, ...bindings.map(({ argument }) => argument)]);

  function resolve(path: readonly string[], variables: readonly Binding[]): Expression | undefined {
    const find = (among: readonly Binding[], [name = "", ...fields]: readonly string[]): Expression | undefined => {
      const found = among.findLast((binding) => sameName(binding.name, name))?.argument;
      return found && fields.reduce<Expression>((operand, field) => ({ kind: "field", operand, name: field }), found);
    };
    const qualified = sameName(path[0] ?? "", functionName) ? find(bindings, path.slice(1)) : undefined;
    return find(variables, path) ?? qualified ?? find(bindings, path);
  }

  function renameVariables(lambda: Lambda, variables: readonly Binding[]): Lambda {
    const renamed = lambda.parameters.map((name) => {
      let fresh = name;
      for (let suffix = taken.size; taken.has(fresh.toLowerCase()); suffix++) fresh = `${name}_${suffix}`;
      taken.add(fresh.toLowerCase());
      return { name, fresh, argument: column(fresh) };
    });
    const inner = substitute(lambda.body, [...variables, ...renamed]) as Expression;
    return { kind: "lambda", parameters: renamed.map(({ fresh }) => fresh), body: inner };
  }

  function underArguments(node: Expression): Expression {
    const mentioned = namesIn([node]);
    const items = bindings
      .filter(({ name }) => mentioned.has(name.toLowerCase()))
      .map(({ name, argument }): Expression => ({ kind: "alias", operand: argument, names: [name] }));
    if (items.length === 0) return node;
    const alias = { name: functionName, columns: [] };
    return {
      kind: "subquery",
      query: selectFrom([node], { kind: "derived", query: selectFrom(items), lateral: false, alias }),
    };
  }

  function substitute(node: Node, variables: readonly Binding[]): Node {
    if (node.kind === "lambda") return renameVariables(node, variables);
    if (node.kind === "subquery" || node.kind === "exists" || node.kind === "inQuery") return underArguments(node);
    // Left bare, `current_date` would yield to a column of that name where the function is called.
    if (node.kind === "call" && node.bare) return resolve(node.name, variables) ?? { ...node, bare: undefined };
    if (node.kind !== "column") return mapChildren(node, (child) => substitute(child, variables));
    const argument = resolve(node.path, variables);
    if (argument) return argument;
    throw sqlError("UNRESOLVED_COLUMN", `The function ${functionName} has no parameter ${node.path.join(".")}.`);
  }

  const result = substitute(body, []) as Expression;
  let size = 0;
  walk(result, () => {
    if (++size > maxNodes)
      throw sqlError("LIMIT_EXCEEDED", `The function ${functionName} is too large once expanded. Simplify it.`);
  });
  return result;
}
