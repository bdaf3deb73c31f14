// Works out what the names in a view or function mean, when it is saved.
import { bindingName } from "../broker/saved-sql.ts";
import type { Call } from "../call/call.ts";
import { pinPrincipals, principalNamed } from "../call/principal-names.ts";
import type { Scope } from "../call/scope.ts";
import type { Node } from "../language/ast.ts";
import { groupNamesOf } from "../language/fold.ts";
import { tablesOf, walk } from "../language/walk.ts";
import { findById } from "../metastore/lookup.ts";
import { ignoring, invalid } from "../model/errors.ts";
import { shown } from "../model/names.ts";
import type { Bindings } from "../model/specs.ts";

/** Completes a name from a catalog and a schema. */
export const qualified = (name: readonly string[], defaults: readonly string[]): string[] => [
  ...defaults.slice(0, Math.max(0, 3 - name.length)),
  ...name,
];

async function functionCalled(call: Call, name: readonly string[], defaults: readonly string[]) {
  if (name.length > 1) return call.find("function", qualified(name, defaults));
  // A single name that the schema lacks may be a function that only Spark has.
  const found = await call
    .find("function", qualified(name, defaults))
    .catch(ignoring("NOT_FOUND", "INVALID_PARAMETER_VALUE"));
  return found && call.allows("execute", found) ? found : undefined;
}

/** The caller must be able to read and run everything that the tree names. Group names get pinned. */
export async function bindSql(call: Call, tree: Node, defaults: readonly string[]): Promise<Bindings> {
  const tables = [];
  for (const [name, parts] of new Map(tablesOf(tree).map((table) => [bindingName(table.name), table.name]))) {
    tables.push({ name, id: (await call.permit("select", "table", qualified(parts, defaults))).target.object.id });
  }
  const { isBuiltinCall } = await import("../language/compile.ts");
  const called = new Map<string, readonly string[]>();
  // A built-in function comes first, or whoever can create functions could plant one named `lower` under a mask.
  walk(
    tree,
    (node) => node.kind !== "call" || node.bare || isBuiltinCall(node) || called.set(bindingName(node.name), node.name),
  );
  const functions = [];
  for (const [name, parts] of called) {
    const found = await functionCalled(call, parts, defaults);
    if (found) functions.push({ name, id: call.require("execute", found).target.object.id });
  }
  const { names } = groupNamesOf(tree);
  for (const name of names) {
    if ((await principalNamed(call, name)).kind !== "group") throw invalid(`${shown(name)} is not a group.`);
  }
  return { tables, functions, groups: await pinPrincipals(call, names) };
}

/** Checks the bindings again on the version being changed, and that the object would not come to use itself. */
export async function recheckBindings(scope: Scope, { tables, functions }: Bindings, ownId?: string): Promise<void> {
  for (const { id } of tables) scope.require("select", await scope.findById(id, "table"));
  for (const { id } of functions) scope.require("execute", await scope.findById(id, "function"));
  const reached = new Set([...tables, ...functions].map(({ id }) => id));
  for (const id of ownId === undefined ? [] : reached) {
    if (id === ownId) throw invalid("A view or function may not use itself, directly or through others.");
    const inner = (await findById(scope.reader, id, "table", "function"))?.object.spec.bindings;
    for (const used of [...(inner?.tables ?? []), ...(inner?.functions ?? [])]) reached.add(used.id);
  }
}
