// Keeps the graph in step with the metastore's change log.
import { isDeepStrictEqual } from "node:util";
import type { Services } from "../call/services.ts";
import { inParallel } from "../files/in-parallel.ts";
import type { LogEntry } from "../metastore/log.ts";
import { findEvenIfDropped, indexed } from "../metastore/lookup.ts";
import type { Consumer } from "../metastore/outbox.ts";
import { keys, OBJECT_PREFIX } from "../metastore/records.ts";
import { NO_COLUMNS } from "../model/packed-columns.ts";
import { droppedLevelOf, isKind, type Resolved, type Securable } from "../model/securable.ts";
import type { Store } from "../store/store.ts";
import { type End, objectEnd, pathEnd } from "./edge.ts";
import { type AtPath, deleteEdges, pagesAround, pagesOfEdges, saveEdges, withReportedPaths } from "./edge-store.ts";
import { followRenames } from "./renames.ts";

const nodeKinds: readonly string[] = ["table", "volume", "external_metadata", "model_version"];

async function redrawView({ store, metastore }: Services, id: string): Promise<void> {
  const { edgesOfView } = await import("./view-edges.ts");
  // A slower instance may overwrite a newer definition's edges, so each goes on until what it drew is current.
  for (let drawn: Resolved | undefined; ; ) {
    const snapshot = await metastore.snapshot();
    const view = await findEvenIfDropped(snapshot, id);
    if (!isKind(view, "table") || isDeepStrictEqual(view.object.spec, drawn?.object.spec)) return;
    const edges = await edgesOfView(snapshot, view);
    await saveEdges(store, edges);
    const sources = new Set(edges.map(({ source }) => source.id));
    for await (const page of pagesOfEdges(store, "upstream", id)) {
      await deleteEdges(
        store,
        page.filter(({ origin, source }) => origin === "view" && !sources.has(source.id)),
      );
    }
    drawn = view;
  }
}

/** Files are often written first and registered after. Only the owner's own reports move: others' would tell on it. */
async function adoptPath(store: Store, object: AtPath): Promise<void> {
  const { path, ownerId } = object;
  for (const { id } of [pathEnd(path), pathEnd(path, ownerId)]) {
    const moved = (end: End): End => (end.id === id ? objectEnd({ object }) : end);
    for await (const page of pagesAround(store, id)) {
      const own = page.filter(({ by }) => by.id === ownerId);
      await saveEdges(
        store,
        own.map((edge) => ({ ...edge, source: moved(edge.source), target: moved(edge.target) })),
      );
      await deleteEdges(store, own);
    }
  }
}

async function forget(store: Store, id: string): Promise<void> {
  for await (const page of pagesAround(store, id)) await deleteEdges(store, page);
}

const isExternalAsset = (object: Securable): object is AtPath =>
  (object.kind === "table" || object.kind === "volume") && object.path !== undefined && !object.managed;

const isTable = (object: Securable | undefined): object is Securable<"table"> => object?.kind === "table";

async function followTable(services: Services, before: Securable | undefined, now: Securable<"table">): Promise<void> {
  const { store, metastore } = services;
  const { id } = now;
  if (isDeepStrictEqual(before?.spec, now.spec)) return;
  if (now.spec.bindings) return redrawView(services, id);
  if (!isTable(before) || isDeepStrictEqual(before.spec.columns, now.spec.columns)) return;
  const snapshot = await metastore.snapshot();
  if (before.spec.columns !== NO_COLUMNS) {
    const table = await findEvenIfDropped(snapshot, id);
    // A purge takes a wide table's columns with it.
    if (table && !droppedLevelOf(table)?.object.dropped?.purging) await followRenames(store, snapshot, before, now);
    return;
  }
  // Views made before the catalog knew this table's columns can now be traced.
  for await (const user of indexed(snapshot, keys.dependentsOf(id))) {
    if (isKind(user, "table") && user.object.spec.bindings) await redrawView(services, user.object.id);
  }
}

/** The objects that the entries wrote, each as it was before the first of them. */
function objectsBefore(entries: readonly LogEntry[]): Map<string, Securable | undefined> {
  const earliest = new Map<string, Securable | undefined>();
  for (const entry of entries) {
    for (const [key, before] of entry.before) {
      if (key.startsWith(OBJECT_PREFIX) && !earliest.has(key)) earliest.set(key, (before as Securable) ?? undefined);
    }
  }
  return earliest;
}

export const followChanges =
  (services: Services): Consumer =>
  async (entries) => {
    const { metastore, store } = services;
    const earliest = objectsBefore(entries);
    if (earliest.size === 0) return;
    const snapshot = await metastore.snapshot();
    const current = await Promise.all(Array.from(earliest.keys(), (key) => snapshot.get<Securable>(key)));
    const work: (() => Promise<void>)[] = [];
    const registered: AtPath[] = [];
    for (const [index, [key, before]] of [...earliest].entries()) {
      const now = current[index];
      if (!now) {
        if (!before || nodeKinds.includes(before.kind)) work.push(() => forget(store, key.slice(OBJECT_PREFIX.length)));
        continue;
      }
      if (!before && isExternalAsset(now)) registered.push(now);
      if (isTable(now) && (before || now.spec.bindings)) work.push(() => followTable(services, before, now));
    }
    await inParallel(await withReportedPaths(store, registered), (asset) => adoptPath(store, asset));
    await inParallel(work, (step) => step());
  };
