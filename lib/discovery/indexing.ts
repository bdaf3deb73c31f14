// Keeps the index in step. The outbox notes only which objects changed; their text is indexed later, many at once.
import { randomUUID } from "node:crypto";
import { perInstance, type Services } from "../call/services.ts";
import type { LogEntry } from "../metastore/log.ts";
import type { Consumer } from "../metastore/outbox.ts";
import { type Reader, scanAll } from "../metastore/reader.ts";
import { keys, OBJECT_PREFIX } from "../metastore/records.ts";
import { sharedRead } from "../metastore/shared-read.ts";
import type { Principal } from "../model/principal.ts";
import type { Securable } from "../model/securable.ts";
import { commitInBatches } from "../store/batches.ts";
import { numberPart } from "../store/keys.ts";
import { isSearchable, signatureOf } from "./document.ts";
import { collectGarbage, idsIn, PENDING_PREFIX, type Pending, readPending, searchPartition } from "./index-store.ts";
import { Revision } from "./revision.ts";

export const SEARCH_CONSUMER = "search";

/** They are deleted in the commit of the revision that takes them in. */
export const RECORDS_PER_REVISION = 90;
const IDS_PER_REVISION = 3000;
const IDS_PER_RECORD = 1000;
const OBJECTS_AT_ONCE = 100;
/** Fewer are cheaper to check in each search than to index. */
const WORTH_A_SEGMENT = 32;

function* inGroups<T>(items: readonly T[], size: number): Generator<T[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

async function indexPendingOnce(services: Services): Promise<void> {
  const [revision, waiting] = await Promise.all([
    Revision.begin(services),
    readPending(services, RECORDS_PER_REVISION),
  ]);
  let count = 0;
  const pending = waiting.filter(({ value }) => {
    const fits = count < IDS_PER_REVISION;
    count += value.created.length + value.changed.length;
    return fits;
  });
  if (pending.length === 0) return;
  const snapshot = await services.metastore.snapshot();
  const superseded = await revision.supersede(new Set(pending.flatMap(({ value }) => value.changed)));
  for (const ids of inGroups([...new Set([...idsIn(pending), ...superseded])], OBJECTS_AT_ONCE)) {
    await revision.add(snapshot, await Promise.all(ids.map((id) => snapshot.get(keys.object(id)))));
  }
  // After a lost race the pending records are still there, or the winner has taken them.
  await revision.commit(
    revision.before.rebuild,
    pending.map(({ key }) => ({ type: "delete", key })),
  );
}

/** Moves the oldest pending changes into a segment. One instance never races itself. */
export const indexerOf = perInstance((services) => {
  let previous: Promise<unknown> = Promise.resolve();
  return sharedRead((): Promise<void> => {
    const turn = previous.then(() => indexPendingOnce(services));
    previous = turn.catch(() => {});
    return turn;
  });
});

/** The last real change to an object always differs from what it is now, so comparing with now misses nothing. */
async function changesIn(reader: Reader, entries: readonly LogEntry[]): Promise<Pending> {
  const objects: (readonly [string, unknown?])[] = [];
  const principals: Principal[] = [];
  for (const entry of entries) {
    for (const write of entry.before) {
      if (write[0].startsWith(OBJECT_PREFIX)) objects.push(write);
      else if (write[1] && write[0].startsWith(keys.principals)) principals.push(write[1] as Principal);
    }
  }
  const [created, changed] = [new Set<string>(), new Set<string>()];
  const current = await Promise.all(objects.map(([key]) => reader.get<Securable>(key)));
  for (const [index, [, value]] of objects.entries()) {
    const [before, now] = [value as Securable | undefined, current[index]];
    if (!isSearchable(before)) {
      if (isSearchable(now)) created.add(now.id);
    } else if (signatureOf(before) !== signatureOf(now)) changed.add(before.id);
  }
  await Promise.all(
    principals.map(async ({ id, name }) => {
      if ((await reader.get(keys.principal(id)))?.name === name) return;
      for (const { value } of await scanAll(reader, keys.ownedBy(id))) changed.add(value);
    }),
  );
  return { created: [...created], changed: [...changed] };
}

export function searchConsumer(services: Services): Consumer {
  const { metastore, store } = services;
  let unindexed = { records: 0, ids: 0 };
  return async (entries) => {
    const version = entries.at(-1)?.version ?? 0;
    const snapshot = metastore.latest().version >= version ? metastore.latest() : await metastore.snapshot();
    const { created, changed } = await changesIn(snapshot, entries);
    const records: Pending[] = [
      ...Array.from(inGroups(created, IDS_PER_RECORD), (ids) => ({ created: ids, changed: [] })),
      ...Array.from(inGroups(changed, IDS_PER_RECORD), (ids) => ({ created: [], changed: ids })),
    ];
    // A key is never written twice, so deleting one that has been indexed cannot lose a later delivery.
    const keyOf = (): string => `${PENDING_PREFIX}${numberPart(version)}:${randomUUID()}`;
    await commitInBatches(
      store,
      searchPartition,
      records.map((value) => ({ type: "put", key: keyOf(), value })),
    );

    unindexed = { records: unindexed.records + records.length, ids: unindexed.ids + created.length + changed.length };
    if (unindexed.records < RECORDS_PER_REVISION && unindexed.ids < IDS_PER_REVISION) return;
    unindexed = { records: 0, ids: 0 };
    // Now, while the objects are still in the cache.
    await indexerOf(services)();
  };
}

export async function maintainIndex(services: Services, until: number): Promise<void> {
  await services.outbox.drain(SEARCH_CONSUMER);
  while (services.clock() < until) {
    const pending = await readPending(services, WORTH_A_SEGMENT);
    if (pending.length < WORTH_A_SEGMENT && idsIn(pending).size < WORTH_A_SEGMENT) break;
    await indexerOf(services)();
  }
  await collectGarbage(services, until);
}
