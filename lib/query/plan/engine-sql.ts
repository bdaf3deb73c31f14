// Resolved trees as Spark SQL, in which each source is a relation of its own name.

import type { Node, TableReference } from "../../language/ast.ts";
import { builtinNameOf, literal } from "../../language/nodes.ts";
import { bothColumnAndFunction } from "../../language/sql-errors.ts";
import { rewrite, walk } from "../../language/walk.ts";
import { sameName } from "../../model/names.ts";
import type { Source } from "../resolve/sources.ts";
import { sourceNameOf } from "../resolve/sources.ts";

const sessionNames = new Map([
  ["current_catalog", 0],
  ["current_schema", 1],
  ["current_database", 1],
]);

/** `prefix` must be unguessable, or a CTE could stand in for a function's lookup table. */
export function forEngine<T extends Node>(tree: T, prefix: string, defaults: readonly string[]): T {
  const unaliased: TableReference[] = [];
  walk(tree, (node) => node.kind !== "table" || node.alias || !sourceNameOf(node) || unaliased.push(node));
  /** A relation's alias has one part, so `catalog.schema.table.column` loses its first two. */
  const shortened = (path: readonly string[], room: number): readonly string[] => {
    const length = [3, 2].find(
      (parts) =>
        parts <= room &&
        unaliased.some(({ name }) => name.slice(-parts).every((part, index) => sameName(part, path[index] ?? ""))),
    );
    return length ? path.slice(length - 1) : path;
  };
  return rewrite(tree, (node) => {
    if (node.kind === "column") return { ...node, path: shortened(node.path, node.path.length - 1) };
    if (node.kind === "star") return { ...node, qualifier: shortened(node.qualifier, node.qualifier.length) };
    if (node.kind === "call" && node.args.length === 0) {
      const position = sessionNames.get(builtinNameOf(node) ?? "");
      return position === undefined ? node : literal("string", defaults[position] ?? null);
    }
    const source = node.kind === "table" && sourceNameOf(node);
    if (!source) return node;
    return {
      kind: "table",
      name: [prefix + source],
      alias: node.alias ?? { name: node.name.at(-1) ?? "", columns: [] },
    };
  });
}

/** A bare `current_date` is sent as the function, so it is refused where the user may have meant a column. */
export function refuseAmbiguousCalls(written: Node, inputs: readonly Source[]): void {
  const calls: string[] = [];
  walk(written, (node) => node.kind !== "call" || !node.bare || calls.push(node.name.join()));
  if (calls.length === 0) return;
  const columns = inputs.flatMap((source) =>
    source.kind !== "system" && source.isBorrowed ? [] : source.fields.map(({ name }) => name),
  );
  const clash = [...new Set(calls)].find((name) => columns.some((column) => sameName(column, name)));
  if (clash) throw bothColumnAndFunction(clash.toLowerCase());
}
