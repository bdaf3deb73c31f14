// The text of stored views and functions as trees, in which every name means what it meant when it was saved.
import { actsAs, type Caller } from "../access/caller.ts";
import { applyRoutine, type Routine } from "../access/protection.ts";
import { pinnedPrincipal } from "../identity/principals.ts";
import type { Call, Node, TableReference } from "../language/ast.ts";
import { type CallerIdentity, isMembershipCall } from "../language/fold.ts";
import { cast, stringLiteral } from "../language/nodes.ts";
import { mapTables, rewrite } from "../language/walk.ts";
import { findById } from "../metastore/lookup.ts";
import type { Reader } from "../metastore/reader.ts";
import { parseTypeText } from "../model/data-type.ts";
import { failedPrecondition, invalid } from "../model/errors.ts";
import { sameName, shown } from "../model/names.ts";
import type { NamedPrincipal } from "../model/policy.ts";
import type { Resolved } from "../model/securable.ts";
import type { Bindings } from "../model/specs.ts";

export const MAX_SQL_DEPTH = 16;

/** A table that a view or function reads, with its owner's rights. The parser never makes one. */
export interface BoundTable extends TableReference {
  readonly bound: { readonly tableId: string; readonly ownerId: string };
}

export const bindingName = (name: readonly string[]): string => name.join(".").toLowerCase();

/** A function's text as an expression. */
export async function parseFunctionBody(definition: string) {
  const { parseExpression } = await import("../language/parse.ts");
  const text = definition.replace(/^\s*return\b/i, "").replace(/;\s*$/, "");
  return parseExpression(/^\s*(select|with)\b/i.test(text) ? `(${text}\n)` : text);
}

/** No name can hold this, so a pinned id is never taken for a name. */
const PINNED = "\u0000";

/** Writes out each call to one of the routines, which are keyed by `bindingName`. */
export const withRoutines = <T extends Node>(tree: T, routines: ReadonlyMap<string, Routine>): T =>
  rewrite(tree, (node) => {
    const routine = node.kind === "call" && !node.bare && routines.get(bindingName(node.name));
    if (!routine) return node;
    if (node.distinct || node.filter || node.withinGroup || node.over !== undefined) {
      throw invalid(`${routine.name} is a scalar function, so it takes no DISTINCT, FILTER, WITHIN GROUP or OVER.`);
    }
    const body = applyRoutine(routine, node.args);
    return routine.returnType ? cast(body, routine.returnType) : body;
  });

/** Writes out the functions that the tree calls, and ties its tables and groups to ids. */
export async function applyBindings<T extends Node>(
  reader: Reader,
  tree: T,
  bindings: Bindings,
  ownerId: string,
  depth = 0,
  expanded = new Map<string, Routine>(),
): Promise<T> {
  const routines = new Map<string, Routine>();
  for (const { name, id } of bindings.functions) {
    const called = await findById(reader, id, "function");
    if (!called) throw failedPrecondition(`The function ${name} has been dropped.`);
    // Functions that share the functions they call would otherwise be expanded exponentially often.
    const routine = expanded.get(id) ?? (await routineOf(reader, called, depth + 1, expanded));
    expanded.set(id, routine);
    routines.set(name, routine);
  }
  const withTables = mapTables(tree, (table): BoundTable => {
    const tableId = bindings.tables.find(({ name }) => name === bindingName(table.name))?.id ?? "";
    return { ...table, bound: { tableId, ownerId } };
  });
  const withGroup = (node: Call): Call => {
    const [name] = node.args;
    const group =
      name?.kind === "literal" && bindings.groups.find((pinned) => sameName(pinned.name, String(name.value)));
    return group ? { ...node, args: [stringLiteral(PINNED + group.id)] } : node;
  };
  const withGroups = rewrite(withTables, (node) =>
    node.kind === "call" && isMembershipCall(node) ? withGroup(node) : node,
  );
  return withRoutines(withGroups, routines);
}

export async function routineOf(
  reader: Reader,
  { object }: Resolved<"function">,
  depth = 0,
  expanded = new Map<string, Routine>(),
): Promise<Routine> {
  const { bindings, definition, parameters, returnType } = object.spec;
  if (!bindings) throw failedPrecondition(`${object.name} is not a scalar SQL function, the only sort that runs here.`);
  if (depth > MAX_SQL_DEPTH) throw failedPrecondition(`Functions may call each other at most ${MAX_SQL_DEPTH} deep.`);
  const { parseExpression } = await import("../language/parse.ts");
  return {
    name: object.name,
    parameters: parameters.map((parameter) => ({
      name: parameter.name,
      type: parseTypeText(parameter.typeText),
      default: parameter.default === undefined ? undefined : parseExpression(parameter.default),
    })),
    returnType: returnType === undefined ? undefined : parseTypeText(returnType),
    body: await applyBindings(reader, await parseFunctionBody(definition), bindings, object.ownerId, depth, expanded),
  };
}

class UnseenGroup extends Error {}

/**
 * Runs `fold` with the caller's identity. A group name that was computed, and so not pinned with its function,
 * must be among `groups` or pinned some other way: answering false for an unknown name would open `NOT is_member(...)`.
 */
export async function withIdentity<T>(
  reader: Reader,
  caller: Caller,
  fold: (identity: CallerIdentity) => T,
  groups: readonly NamedPrincipal[] = [],
): Promise<T> {
  const ids = new Map(groups.map(({ name, id }) => [name, id]));
  const isMember = (name: string): boolean => {
    const id = name.startsWith(PINNED) ? name.slice(PINNED.length) : ids.get(name);
    if (id === undefined) throw new UnseenGroup(name);
    return actsAs(caller, id);
  };
  for (;;) {
    try {
      return fold({ user: caller.name, isMember });
    } catch (error) {
      if (!(error instanceof UnseenGroup)) throw error;
      const group = await pinnedPrincipal(reader, error.message);
      if (group?.kind !== "group") {
        throw failedPrecondition(`No group named ${shown(error.message)} is known here. Grant it something first.`);
      }
      ids.set(error.message, group.id);
    }
  }
}
