// Membership tests whose group comes from a column.

import { actsAs } from "../../access/caller.ts";
import type { Scope } from "../../call/scope.ts";
import { pinnedPrincipal } from "../../identity/principals.ts";
import type { Expression, Node } from "../../language/ast.ts";
import { isMembershipCall } from "../../language/fold.ts";
import { booleanLiteral, call, cast, stringLiteral } from "../../language/nodes.ts";
import { rewrite, walk } from "../../language/walk.ts";
import { type Reader, scanAll } from "../../metastore/reader.ts";
import { keys } from "../../metastore/records.ts";
import { failedPrecondition } from "../../model/errors.ts";
import { builtInGroups, type Principal } from "../../model/principal.ts";

/** It does not quote the name, which comes from a row that may be hidden. */
const UNKNOWN_GROUP =
  "A membership test took a name from the data that is no group known here. Correct the data, or grant that group something first.";

/** Undefined when the name is that of no group known here. */
export async function membershipOf({ reader, caller }: Scope, name: string): Promise<boolean | undefined> {
  const group = await pinnedPrincipal(reader, name);
  return group?.kind === "group" ? actsAs(caller, group.id) : undefined;
}

const answers = new WeakMap<Scope, Map<string, boolean>>();

/** What the built-in engine has been told so far, which a stored result rests on. */
export const membershipsTested = (scope: Scope): [name: string, isMember: boolean][] => [...(answers.get(scope) ?? [])];

/** For the built-in engine, which asks about each name when it meets it. */
export async function testMemberships(scope: Scope, names: readonly string[]): Promise<boolean[]> {
  const found = await Promise.all(names.map((name) => membershipOf(scope, name)));
  if (!found.every((isMember) => isMember !== undefined)) throw failedPrecondition(UNKNOWN_GROUP);
  const known = answers.get(scope) ?? new Map();
  for (const [index, name] of names.entries()) known.set(name, found[index]);
  answers.set(scope, known);
  return found;
}

const groupsAt = new WeakMap<Reader, readonly Principal[]>();

async function knownGroups(reader: Reader): Promise<readonly Principal[]> {
  const groups = groupsAt.get(reader) ?? [
    ...builtInGroups,
    ...(await scanAll(reader, keys.principals)).flatMap(({ value }) => (value.kind === "group" ? value : [])),
  ];
  groupsAt.set(reader, groups);
  return groups;
}

/** An outside engine cannot ask, so for it each test is spelled out over all known groups. */
export async function withMembershipsSpelledOut<T extends Node>({ reader, caller }: Scope, tree: T): Promise<T> {
  let hasTests = false;
  walk(tree, (node) => {
    hasTests ||= isMembershipCall(node);
  });
  if (!hasTests) return tree;
  const groups = await knownGroups(reader);
  const lists = [true, false].flatMap((isMember) => {
    const names = groups.flatMap(({ id, name }) => (actsAs(caller, id) === isMember ? [name.toLowerCase(), id] : []));
    return names.length > 0 ? { isMember, list: names.map(stringLiteral) } : [];
  });
  return rewrite(tree, (node) => {
    if (node.kind !== "call" || !isMembershipCall(node)) return node;
    const operand = call("lower", ...node.args);
    const unknown: Expression = { kind: "isNull", operand, negated: true };
    return {
      kind: "case",
      branches: [
        ...lists.map(({ isMember, list }) => ({
          when: { kind: "in" as const, operand, list },
          result: booleanLiteral(isMember),
        })),
        { when: unknown, result: cast(call("raise_error", stringLiteral(UNKNOWN_GROUP)), "boolean") },
      ],
    };
  });
}
