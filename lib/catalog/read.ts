// Get and list, for every kind.
import { actsAs } from "../access/caller.ts";
import { decide } from "../access/decide.ts";
import { blankChild, type Scope } from "../call/scope.ts";
import { loadChildren } from "../metastore/lookup.ts";
import { type Reader, scan } from "../metastore/reader.ts";
import { keys } from "../metastore/records.ts";
import { Transaction } from "../metastore/transaction.ts";
import { HIVE_CATALOG, HIVE_ID, isInHive } from "../model/hive.ts";
import { kinds, type SecurableKind } from "../model/kinds.ts";
import type { FullName } from "../model/names.ts";
import { isKind, type Resolved } from "../model/securable.ts";
import { openCursor, sealCursor } from "../store/cursor.ts";

export interface Visible<K extends SecurableKind = SecurableKind> {
  readonly target: Resolved<K>;
  /** Only its name, comment, tags and lineage may be shown. */
  readonly browseOnly?: boolean;
}

export interface ListOptions {
  readonly includeBrowse?: boolean;
  /** Everything, when absent. */
  readonly limit?: number;
  readonly pageToken?: string;
}

export interface Listing<K extends SecurableKind> {
  readonly items: Visible<K>[];
  readonly nextPageToken?: string;
}

export function requireVisible<K extends SecurableKind>(
  scope: Scope,
  target: Resolved<K>,
  includeBrowse = false,
): Visible<K> {
  const browseOnly = includeBrowse && !scope.allows<SecurableKind>("get", target);
  scope.require<SecurableKind, "get" | "browse">(browseOnly ? "browse" : "get", target);
  return { target, browseOnly };
}

export async function getSecurable<K extends SecurableKind>(
  scope: Scope,
  kind: K,
  name: FullName,
  includeBrowse?: boolean,
): Promise<Visible<K>> {
  return requireVisible(scope, await scope.lookUp(kind, name), includeBrowse);
}

function visibleAs<K extends SecurableKind>(
  scope: Scope,
  target: Resolved<K>,
  includeBrowse?: boolean,
): Visible<K> | undefined {
  if (scope.allows<SecurableKind>("get", target)) return { target };
  return includeBrowse && scope.allows<SecurableKind>("browse", target) ? { target, browseOnly: true } : undefined;
}

async function listInHive<K extends SecurableKind>(
  scope: Scope,
  parent: Resolved,
  kind: K,
  { includeBrowse, limit = Infinity, pageToken }: ListOptions,
): Promise<Listing<K>> {
  const { hive } = scope.services;
  const items: Visible<K>[] = [];
  if (!hive || (kind !== "schema" && kind !== "table")) return { items };
  const after = pageToken ? openCursor(parent.object.id, pageToken, /^(\w+)$/)[0] : undefined;
  for await (const target of hive.children(scope, parent, after)) {
    const visible = isKind(target, kind) && visibleAs(scope, target, includeBrowse);
    if (visible) items.push(visible);
    const last = items.length > limit && items[limit - 1]?.target.object.name;
    if (last) return { items: items.slice(0, limit), nextPageToken: sealCursor(parent.object.id, last) };
  }
  return { items };
}

/** The name index with `hive_metastore` in it. It is not stored, so walks over the whole metastore never call Hive. */
async function withHiveCatalog({ reader, metastore }: Scope): Promise<Reader> {
  const audience = (await reader.get(keys.grants(HIVE_ID)))?.map(({ principalId }) => principalId) ?? [];
  const names = new Transaction(reader);
  names.put(keys.child(metastore.object.id, "catalog", HIVE_CATALOG), { id: HIVE_ID, audience });
  return names;
}

/** The children of one kind that the caller may see, in name order. */
async function listChildren<K extends SecurableKind>(
  scope: Scope,
  parent: Resolved,
  kind: K,
  options: ListOptions = {},
  names = scope.reader,
): Promise<Listing<K>> {
  if (isInHive(parent)) return listInHive(scope, parent, kind, options);
  const { includeBrowse, limit = Infinity, pageToken } = options;
  const action = includeBrowse ? "browse" : "get";
  const prefix = keys.children(parent.object.id, kind);
  const after = pageToken ? prefix + openCursor(prefix, pageToken, /^([\w.@=!-]{1,300})$/)[0] : undefined;
  // Unless a child with no grants of its own is visible, only those that name the caller are worth loading.
  const seesAll = decide<SecurableKind>(scope, action, blankChild(parent, kind, "")).allowed;

  const items: Visible<K>[] = [];
  for await (const rows of scan(names, prefix, after)) {
    const candidates = seesAll
      ? rows
      : rows.filter(({ value }) => value.audience.some((id) => actsAs(scope.caller, id)));
    for (let next = 0; next < candidates.length; ) {
      const ids = candidates.slice(next, next + limit + 1 - items.length).map(({ value }) => value.id);
      next += ids.length;
      for (const target of await loadChildren(scope.reader, parent, ids)) {
        const visible = isKind(target, kind) && visibleAs(scope, target, includeBrowse);
        if (visible) items.push(visible);
      }
      const last = items.length > limit && items[limit - 1]?.target.object.name;
      if (!last) continue;
      const position = keys.child(parent.object.id, kind, last).slice(prefix.length);
      return { items: items.slice(0, limit), nextPageToken: sealCursor(prefix, position) };
    }
  }
  return { items };
}

/** `parentName` is ignored for the kinds that live in the metastore. */
export async function listSecurables<K extends SecurableKind>(
  scope: Scope,
  kind: K,
  parentName: FullName,
  options?: ListOptions,
): Promise<Listing<K>> {
  const { target } = await scope.permit<SecurableKind, "browse">(
    "browse",
    kinds[kind].parent ?? "metastore",
    parentName,
  );
  const names = kind === "catalog" && scope.services.hive ? await withHiveCatalog(scope) : scope.reader;
  return listChildren(scope, target, kind, options, names);
}

/** Everything of one kind that the caller may see, at any depth below `root`. */
export async function* visibleBelow<K extends SecurableKind>(
  scope: Scope,
  root: Resolved,
  kind: K,
  includeBrowse = false,
): AsyncGenerator<Visible<K>> {
  const parentKind = kinds[kind].parent ?? "metastore";
  const parents =
    parentKind === root.object.kind ? [{ target: root }] : visibleBelow(scope, root, parentKind, includeBrowse);
  for await (const { target } of parents) {
    let pageToken: string | undefined;
    do {
      const page: Listing<K> = await listChildren(scope, target, kind, { includeBrowse, limit: 1000, pageToken });
      yield* page.items;
      pageToken = page.nextPageToken;
    } while (pageToken);
  }
}
