// Each edge is stored twice, under its target and under its source, in one partition so that both change together.
import { DAY, HOUR, SECOND } from "../model/clock.ts";
import { ServiceError } from "../model/errors.ts";
import { sameName } from "../model/names.ts";
import type { Securable } from "../model/securable.ts";
import type { StoragePath } from "../model/storage-path.ts";
import { commitInBatches, type UnconditionalOperation } from "../store/batches.ts";
import { prefixRange } from "../store/keys.ts";
import { type Operation, type Partition, type Store, type StoredRecord, storeLimits } from "../store/store.ts";
import { type Direction, distinctPairs, type Edge, type EdgeIdentity, pathEnd } from "./edge.ts";

const lineagePartition: Partition = { container: "state", name: "lineage" };

/** An edge that is seen again unchanged is not written more often than this. */
export const REFRESH_INTERVAL = HOUR;
export const MAX_COLUMN_BYTES = 400_000;

const RUN_EDGE_SECONDS = (365 * DAY) / SECOND;
const MAX_PROCESSES = 10;
const EDGES_PER_BATCH = storeLimits.operations / 2;
const ATTEMPTS = 10;
const PAGE = 1000;

const prefixOf = (direction: Direction, id?: string): string => `${direction[0]}:${id ? `${id}:` : ""}`;
const upKey = ({ source, target, origin }: EdgeIdentity): string => `u:${target.id}:${source.id}:${origin}`;
const downKey = ({ source, target, origin }: EdgeIdentity): string => `d:${source.id}:${target.id}:${origin}`;

/** With an origin, a key that exists while the principal has reported an edge at the path, so that a new table need not scan for one. */
const pathPrefix = (path: StoragePath, byId: string): string => `p:${pathEnd(path, byId).id}:`;

export const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

export async function readEdge(store: Store, edge: EdgeIdentity): Promise<Edge | undefined> {
  return (await store.read<Edge>(lineagePartition, [upKey(edge)]))[0]?.value;
}

export type AtPath = Securable & { readonly path: StoragePath };

/** Those of the objects whose owner has reported lineage at their path. */
export async function withReportedPaths(store: Store, objects: readonly AtPath[]): Promise<AtPath[]> {
  const [any] = objects.length > 0 ? await store.scan(lineagePartition, { ...prefixRange("p:"), limit: 1 }) : [];
  if (!any) return [];
  const keys = objects.flatMap(({ path, ownerId }) => {
    const start = pathPrefix(path, ownerId);
    return [`${start}run`, `${start}declared`];
  });
  const records = await store.read(lineagePartition, keys);
  return objects.filter((_, index) => records[2 * index] ?? records[2 * index + 1]);
}

export async function edgesOf(store: Store, direction: Direction, id: string, limit: number): Promise<Edge[]> {
  const records = await store.scan<Edge>(lineagePartition, { ...prefixRange(prefixOf(direction, id)), limit });
  return records.map(({ value }) => value);
}

/** All the edges of one node, or of the whole graph, a page at a time. */
export async function* pagesOfEdges(store: Store, direction: Direction, id?: string): AsyncGenerator<Edge[]> {
  let after: string | undefined;
  do {
    const range = prefixRange(prefixOf(direction, id), after);
    const records = await store.scan<Edge>(lineagePartition, { ...range, limit: PAGE });
    yield records.map(({ value }) => value);
    after = records[PAGE - 1]?.key;
  } while (after);
}

export async function* pagesAround(store: Store, id: string): AsyncGenerator<Edge[]> {
  yield* pagesOfEdges(store, "upstream", id);
  for await (const page of pagesOfEdges(store, "downstream", id)) yield page.filter(({ target }) => target.id !== id);
}

export async function deleteEdges(store: Store, edges: readonly EdgeIdentity[]): Promise<void> {
  for (let next = 0; next < edges.length; next += EDGES_PER_BATCH) {
    const keys = edges.slice(next, next + EDGES_PER_BATCH).flatMap((edge) => [upKey(edge), downKey(edge)]);
    await store.commit(
      lineagePartition,
      keys.map((key) => ({ type: "delete", key })),
    );
  }
}

/** Runs add to what is known. A definition or a declaration replaces it. */
function merged(known: Edge | undefined, seen: Edge): Edge {
  const earlier = seen.origin === "run" ? known : undefined;
  const via = [...seen.via, ...(earlier?.via ?? [])].filter(
    (process, index, all) =>
      all.findIndex(({ type, name }) => type === process.type && name === process.name) === index,
  );
  let columns = distinctPairs([...(earlier?.columns ?? []), ...seen.columns]);
  let complete = earlier?.complete === false ? false : (seen.complete ?? earlier?.complete);
  if (bytesOf(columns) > MAX_COLUMN_BYTES) [columns, complete] = [[...(earlier?.columns ?? [])], false];
  const firstSeen = known?.firstSeen ?? seen.firstSeen;
  return { ...seen, columns, complete, firstSeen, via: via.slice(0, MAX_PROCESSES) };
}

const substanceOf = ({ columns, complete, via, properties }: Edge): string =>
  JSON.stringify([columns, complete, properties, via.map(({ type, name }) => type + name).sort()]);

const isStale = (known: Edge, next: Edge): boolean =>
  next.lastSeen - known.lastSeen >= REFRESH_INTERVAL || substanceOf(known) !== substanceOf(next);

/** What to store for an edge, given what is stored. Nothing leaves it alone. */
type Update = (known: Edge | undefined) => Edge | undefined;

/** The writes that bring the store up to date, in batches that it accepts. */
function batchesFor(updates: readonly Update[], records: readonly (StoredRecord<Edge> | undefined)[]): Operation[][] {
  const batches: Operation[][] = [];
  let room = 0;
  for (const [index, update] of updates.entries()) {
    const record = records[index];
    const value = update(record?.value);
    if (!value || (record && !isStale(record.value, value))) continue;
    const bytes = 2 * (bytesOf(value) + storeLimits.keyLength);
    if (bytes > room) {
      batches.push([]);
      room = storeLimits.batchBytes;
    }
    room -= bytes;
    const write = { key: upKey(value), value, ttlSeconds: value.origin === "run" ? RUN_EDGE_SECONDS : undefined };
    const first: Operation = record ? { ...write, type: "replace", guard: record.guard } : { ...write, type: "create" };
    batches.at(-1)?.push(first, { ...write, type: "put", key: downKey(value) });
  }
  return batches;
}

function pathMarksFor(operation: Operation): UnconditionalOperation[] {
  if (operation.type !== "put") return [];
  const { source, target, by, origin } = operation.value as Edge;
  const { ttlSeconds } = operation;
  return [source, target].flatMap((end) =>
    end.type === "path" ? { type: "put", key: pathPrefix(end.name, by.id) + origin, value: 1, ttlSeconds } : [],
  );
}

async function applySome(store: Store, updates: ReadonlyMap<string, Update>): Promise<void> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const batches = batchesFor([...updates.values()], await store.read<Edge>(lineagePartition, [...updates.keys()]));
    await commitInBatches(store, lineagePartition, batches.flat().flatMap(pathMarksFor));
    const results = await Promise.all(batches.map((batch) => store.commit(lineagePartition, batch)));
    if (results.every(({ committed }) => committed)) return;
  }
  throw new ServiceError("RESOURCE_EXHAUSTED", "Others keep changing the same lineage. Send the request again.");
}

async function apply(store: Store, updates: readonly (readonly [key: string, Update])[]): Promise<void> {
  for (let next = 0; next < updates.length; next += EDGES_PER_BATCH) {
    await applySome(store, new Map(updates.slice(next, next + EDGES_PER_BATCH)));
  }
}

/** Durable once it resolves. Repeating it is harmless. */
export function saveEdges(store: Store, edges: readonly Edge[]): Promise<void> {
  const sightings = new Map<string, Edge[]>();
  for (const edge of edges) {
    // That a column was kept as it was is not lineage.
    const isLoop = edge.source.id === edge.target.id;
    const columns = edge.columns.filter(({ source, target = "" }) => !isLoop || !sameName(source, target));
    if (isLoop && columns.length === 0) continue;
    const seen = sightings.get(upKey(edge)) ?? [];
    seen.push({ ...edge, columns });
    sightings.set(upKey(edge), seen);
  }
  return apply(
    store,
    [...sightings].map(([key, seen]) => [key, (known) => seen.reduce(merged, known)]),
  );
}

export const rewriteEdges = (store: Store, edges: readonly Edge[], rewrite: (edge: Edge) => Edge): Promise<void> =>
  apply(
    store,
    edges.map((edge) => [upKey(edge), (known) => known && rewrite(known)]),
  );
