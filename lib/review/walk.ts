// Going through many objects: down the tree, or along what reads what.
import { setImmediate } from "node:timers/promises";
import { indexed, loadChildren } from "../metastore/lookup.ts";
import { type Reader, scan } from "../metastore/reader.ts";
import { keys, type NameEntry } from "../metastore/records.ts";
import { chainOf, droppedLevelOf, isKind, parentOf, type Resolved } from "../model/securable.ts";

/** Which children of a container are worth loading. Undefined passes over all of them. */
export type Pruning = (container: Resolved) => ((entry: NameEntry) => boolean) | undefined;

/** Where an object comes in a walk from the metastore. */
export function positionOf(target: Resolved): string[] {
  return chainOf(target)
    .reverse()
    .map((level) => {
      const parentId = parentOf(level).object.id;
      return keys.child(parentId, level.object.kind, level.object.name).slice(keys.children(parentId).length);
    });
}

/** The live objects below `parent`, each container before its contents, from just after a position. */
export async function* walk(
  reader: Reader,
  parent: Resolved,
  pruning: Pruning,
  [first, ...rest]: readonly string[] = [],
): AsyncGenerator<Resolved> {
  const isWanted = isKind(parent, "metastore", "catalog", "schema") && pruning(parent);
  if (!isWanted) return;
  const prefix = keys.children(parent.object.id);
  const after = first && prefix + first;
  const resumed = after && (await reader.get<NameEntry>(after));
  for (const child of resumed ? await loadChildren(reader, parent, [resumed.id]) : []) {
    yield* walk(reader, child, pruning, rest);
  }
  for await (const rows of scan(reader, prefix, after)) {
    const ids = rows.filter(({ value }) => isWanted(value)).map(({ value }) => value.id);
    while (ids.length > 0) {
      for (const child of await loadChildren(reader, parent, ids.splice(0, 100))) {
        yield child;
        yield* walk(reader, child, pruning);
      }
    }
  }
}

/** The live views and functions that read the object, at any remove. */
export async function readersOver(reader: Reader, target: Resolved): Promise<Resolved[]> {
  const found = new Map([[target.object.id, target]]);
  for (const id of found.keys()) {
    for await (const dependent of indexed(reader, keys.dependentsOf(id))) {
      const runsSql = isKind(dependent, "table", "function") && dependent.object.spec.bindings;
      if (runsSql && !droppedLevelOf(dependent)) found.set(dependent.object.id, dependent);
    }
  }
  return [...found.values()].slice(1);
}

/** Lets other requests run during a long loop that never waits. */
export const breathe = (turn: number): Promise<void> | undefined => (turn % 500 === 499 ? setImmediate() : undefined);
