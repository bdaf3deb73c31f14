// How the index lies in its partition: a guarded manifest, the segments that it names, and the changes not yet in one.
import { LRUCache } from "lru-cache";
import { perInstance, type Services } from "../call/services.ts";
import { HOUR, MINUTE } from "../model/clock.ts";
import { ServiceError } from "../model/errors.ts";
import { commitInBatches } from "../store/batches.ts";
import { numberPart, prefixRange } from "../store/keys.ts";
import type { Partition, StoredRecord } from "../store/store.ts";
import {
  ROWS_PER_BLOCK,
  type RowBlock,
  rowBlockKey,
  type Segment,
  segmentPrefix,
  type TermBlock,
  termBlockKey,
} from "./segment.ts";

export const searchPartition: Partition = { container: "state", name: "search" };

export const MANIFEST_KEY = "manifest";
export const PENDING_PREFIX = "p:";
export const STALE_PREFIX = "x:";
const GARBAGE_PREFIX = "g:";
/** Longer than any search or indexing step that may still use the segment. */
const GARBAGE_DELAY = HOUR;
const CACHE_BYTES = 24 * 2 ** 20;

export interface Manifest {
  readonly segments: readonly Segment[];
  /** How many records list objects whose old rows are still in the segments, and how many ids those records hold. */
  readonly stale?: { readonly records: number; readonly ids: number };
  /** While a rebuild runs: the key of the last object that it has read, and how many it has indexed. */
  readonly rebuild?: { readonly after?: string; readonly done: number };
}

/** The ids of objects whose text changed. Those in `created` were not searchable before. */
export interface Pending {
  readonly created: readonly string[];
  readonly changed: readonly string[];
}

export async function readManifest({ store }: Services): Promise<{ value: Manifest; guard?: string }> {
  const [record] = await store.read<Manifest>(searchPartition, [MANIFEST_KEY]);
  return record ?? { value: { segments: [] } };
}

export const readPending = ({ store }: Services, limit: number): Promise<StoredRecord<Pending>[]> =>
  store.scan<Pending>(searchPartition, { ...prefixRange(PENDING_PREFIX), limit });

export const idsIn = (pending: readonly StoredRecord<Pending>[]): Set<string> =>
  new Set(pending.flatMap(({ value }) => [...value.created, ...value.changed]));

const blockCache = perInstance(
  () =>
    new LRUCache<string, object>({ maxSize: CACHE_BYTES, ttl: 10 * MINUTE, ttlAutopurge: true, updateAgeOnGet: true }),
);

/** Without `keep` for a merge, whose blocks are not wanted again. */
async function readBlocks<T extends object>(services: Services, keys: readonly string[], keep: boolean): Promise<T[]> {
  const cache = blockCache(services);
  const blocks = keys.map((key) => cache.get(key));
  const missing = keys.filter((_, index) => !blocks[index]);
  const records = missing.length > 0 ? await services.store.read<T>(searchPartition, missing) : [];
  return blocks.map((block) => {
    if (block) return block as T;
    const record = records.shift();
    if (!record)
      throw new ServiceError(
        "INTERNAL",
        "Part of the search index is missing. An admin can run `lakewarden search --rebuild`.",
      );
    if (keep) cache.set(record.key, record.value, { size: record.size });
    return record.value;
  });
}

export function readRows(services: Services, segment: Segment, keep = false): Promise<RowBlock[]> {
  const length = Math.ceil(segment.rows / ROWS_PER_BLOCK);
  return readBlocks(
    services,
    Array.from({ length }, (_, block) => rowBlockKey(segment, block)),
    keep,
  );
}

export const readTerms = (
  services: Services,
  segment: Segment,
  blocks: readonly number[],
  keep = false,
): Promise<TermBlock[]> =>
  readBlocks(
    services,
    blocks.map((block) => termBlockKey(segment, block)),
    keep,
  );

/** A record under this key lists segments to delete once nobody can be using them. */
export const garbageKey = ({ clock }: Services, unique: string): string =>
  `${GARBAGE_PREFIX}${numberPart(clock() + GARBAGE_DELAY)}:${unique}`;

export async function collectGarbage({ store, clock }: Services, until: number): Promise<void> {
  const due = { from: GARBAGE_PREFIX, to: GARBAGE_PREFIX + numberPart(clock()), limit: 200 };
  for (const { key, value: ids } of await store.scan<string[]>(searchPartition, due)) {
    for (const id of ids) {
      if (clock() >= until) return;
      const blocks = await store.scan(searchPartition, { ...prefixRange(segmentPrefix(id)), limit: 10_000 });
      await commitInBatches(
        store,
        searchPartition,
        blocks.map((block) => ({ type: "delete", key: block.key })),
      );
    }
    await store.commit(searchPartition, [{ type: "delete", key }]);
  }
}
