// Finding objects. Nothing here checks access.
import { ServiceError } from "../model/errors.ts";
import { allOf, andThen, type Eventually } from "../model/eventually.ts";
import { hiveOutline, isHiveId } from "../model/hive.ts";
import type { SecurableKind } from "../model/kinds.ts";
import type { Grant } from "../model/privileges.ts";
import { droppedLevelOf, isKind, METASTORE_ID, type Resolved, resolved, type Securable } from "../model/securable.ts";
import { type Reader, scan } from "./reader.ts";
import { keys } from "./records.ts";

const ID = /^(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|metastore)$/;

const NO_GRANTS: readonly Grant[] = [];

// What is remembered of a container is keyed by its identity, so it keeps that for as long as it is unchanged.
const containers = new WeakMap<Securable, Resolved>();

function steadily(parent: Resolved | undefined, object: Securable, grants: readonly Grant[] = NO_GRANTS): Resolved {
  if (parent?.parent?.parent) return resolved(parent, object, grants);
  const last = containers.get(object);
  if (last && last.parent === parent && last.grants === grants) return last;
  const found = resolved(parent, object, grants);
  containers.set(object, found);
  return found;
}

/** `parent` saves looking it up again. */
function loadAfresh(reader: Reader, id: string, parent?: Resolved): Eventually<Resolved | undefined> {
  const { memo } = reader;
  const records = allOf([isHiveId(id) ? hiveOutline(id) : reader.get(keys.object(id)), reader.get(keys.grants(id))]);
  return andThen(records, ([object, grants]) => {
    if (!object) return undefined;
    const { parentId } = object;
    return andThen(parentId === undefined ? undefined : (parent ?? load(reader, parentId)), (above) => {
      if (parentId !== undefined && !above) return undefined;
      const found = steadily(above, object, grants);
      // A parent that was passed in may be from another version.
      if (!parent || memo?.byId.get(parent.object.id) === parent) memo?.byId.set(object.id, found);
      return found;
    });
  });
}

const load = (reader: Reader, id: string, parent?: Resolved): Eventually<Resolved | undefined> =>
  reader.memo?.byId.get(id) ?? loadAfresh(reader, id, parent);

export function loadMetastore(reader: Reader): Eventually<Resolved<"metastore">> {
  return andThen(load(reader, METASTORE_ID), (metastore) => {
    if (isKind(metastore, "metastore")) return metastore;
    throw new ServiceError("INTERNAL", "The store holds no metastore. Restart the service, or import a backup.");
  });
}

/** Whether or not it, or an ancestor, is dropped. */
export function findEvenIfDropped(reader: Reader, id: string): Eventually<Resolved | undefined> {
  return reader.memo?.byId.get(id) ?? (ID.test(id) || hiveOutline(id) ? loadAfresh(reader, id) : undefined);
}

/** A live object of one of the kinds, or of any kind when none is given. */
export function findById<K extends SecurableKind>(
  reader: Reader,
  id: string,
  ...kinds: K[]
): Eventually<Resolved<K> | undefined> {
  return andThen(findEvenIfDropped(reader, id), (found) => {
    if (!found || droppedLevelOf(found) || (kinds.length > 0 && !isKind(found, ...kinds))) return undefined;
    return found as Resolved<K>;
  });
}

/** `name` is canonical. A dropped object has no name. */
export function findChild<K extends SecurableKind>(
  reader: Reader,
  parent: Resolved,
  kind: K,
  name: string,
): Eventually<Resolved<K> | undefined> {
  return andThen(reader.get(keys.child(parent.object.id, kind, name)), (entry) =>
    andThen(entry && load(reader, entry.id, parent), (child) => (isKind(child, kind) ? child : undefined)),
  );
}

export async function loadChildren(reader: Reader, parent: Resolved, ids: readonly string[]): Promise<Resolved[]> {
  const children = await allOf(ids.map((id) => load(reader, id, parent)));
  return children.filter((child) => child !== undefined);
}

/** The objects that an index such as `keys.dependentsOf(id)` lists, dropped ones too. */
export async function* indexed(reader: Reader, prefix: string): AsyncGenerator<Resolved> {
  for await (const rows of scan<string>(reader, prefix)) {
    const found = await Promise.all(rows.map(({ value }) => load(reader, value)));
    yield* found.filter((target) => target !== undefined);
  }
}

export async function firstLive(reader: Reader, prefix: string): Promise<Resolved | undefined> {
  for await (const target of indexed(reader, prefix)) if (!droppedLevelOf(target)) return target;
  return undefined;
}
