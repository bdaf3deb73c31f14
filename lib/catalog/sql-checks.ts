// Type-checks a view or function against the catalog when it is saved. Importing this file loads the compiler.
import { applyBindings, type BoundTable, parseFunctionBody } from "../broker/saved-sql.ts";
import type { Scope } from "../call/scope.ts";
import type { Expression, Node, Query } from "../language/ast.ts";
import { compileExpression, compileQuery, type Environment, type NamedType } from "../language/compile.ts";
import { column } from "../language/nodes.ts";
import { parseExpression } from "../language/parse.ts";
import { substituteParameters } from "../language/substitute.ts";
import { walk } from "../language/walk.ts";
import { loadColumns } from "../metastore/columns.ts";
import { findById } from "../metastore/lookup.ts";
import { fieldOf } from "../model/column.ts";
import { type DataType, parseTypeText } from "../model/data-type.ts";
import { hasCode, invalid } from "../model/errors.ts";
import type { Bindings, FunctionSpec } from "../model/specs.ts";

const sessionOf = ({ now, caller }: Scope): Environment["session"] => ({
  now,
  user: caller.name,
  catalog: "",
  schema: "",
});

/** Undefined when the catalog does not know the columns of a table that the tree reads. */
async function environmentFor(scope: Scope, tree: Node): Promise<Environment | undefined> {
  const tables = new Map<string, { id: string; relation: string; columns: NamedType[] } | undefined>();
  walk(tree, (node) => !("bound" in node) || tables.set((node as BoundTable).bound.tableId, undefined));
  for (const id of tables.keys()) {
    const table = await findById(scope.reader, id, "table");
    const columns = table ? (await loadColumns(scope.reader, table.object)).map(fieldOf) : [];
    if (columns.length === 0) return undefined;
    tables.set(id, { id, relation: "stored", columns });
  }
  return {
    table: (reference) => tables.get((reference as Partial<BoundTable>).bound?.tableId ?? ""),
    session: sessionOf(scope),
  };
}

/** An outside engine may save what only it can run. */
function checked<T>(mustRunHere: boolean | undefined, compile: () => T): T | undefined {
  try {
    return compile();
  } catch (error) {
    const isBeyondUs = hasCode(error, "UNSUPPORTED") || Object(error).details?.reason === "UNRESOLVED_ROUTINE";
    if (mustRunHere || !isBeyondUs) throw error;
    return undefined;
  }
}

/** The columns of a view's query, if they can be told. */
export async function checkQuery(
  scope: Scope,
  query: Query,
  bindings: Bindings,
  mustRunHere?: boolean,
): Promise<readonly NamedType[] | undefined> {
  const tree = await applyBindings(scope.reader, query, bindings, scope.caller.id);
  const environment = await environmentFor(scope, tree);
  return environment && checked(mustRunHere, () => compileQuery(tree, environment).columns);
}

/** The type that a function returns, if it can be told. */
export async function checkFunction(
  scope: Scope,
  name: string,
  { parameters, returnType, definition }: Omit<FunctionSpec, "echoed">,
  bindings: Bindings,
  mustRunHere?: boolean,
): Promise<DataType | undefined> {
  if (new Set(parameters.map((parameter) => parameter.name.toLowerCase())).size < parameters.length) {
    throw invalid("Two of the function's parameters share a name. Rename one.");
  }
  const columns = parameters.map(({ typeText }, index) => ({
    name: `parameter ${index}`,
    type: parseTypeText(typeText),
  }));
  const body = substituteParameters(
    await applyBindings(scope.reader, await parseFunctionBody(definition), bindings, scope.caller.id),
    name,
    parameters.map((parameter, index) => ({ name: parameter.name, argument: column(`parameter ${index}`) })),
  );
  const environment = await environmentFor(scope, body);
  const declared = returnType === undefined ? undefined : parseTypeText(returnType);
  return checked(mustRunHere, () => {
    for (const [index, parameter] of parameters.entries()) {
      if (parameter.default !== undefined)
        typeOfConstant(scope, parseExpression(parameter.default), columns[index]?.type);
    }
    return environment && compileExpression(body, { alias: "row", columns }, environment, declared).type;
  });
}

function typeOfConstant(scope: Scope, constant: Expression, castTo?: DataType): DataType {
  const environment = { table: () => undefined, session: sessionOf(scope) };
  return compileExpression(constant, { alias: "row", columns: [] }, environment, castTo).type;
}

export const constantType = (scope: Scope, text: string): DataType => typeOfConstant(scope, parseExpression(text));

/** Whether CAST takes one type to the other. */
export function isCastable(from: DataType, to: DataType): boolean {
  try {
    compileExpression(
      column("value"),
      { alias: "row", columns: [{ name: "value", type: from }] },
      { table: () => undefined },
      to,
    );
    return true;
  } catch (error) {
    if (hasCode(error, "INVALID_PARAMETER_VALUE", "UNSUPPORTED")) return false;
    throw error;
  }
}
