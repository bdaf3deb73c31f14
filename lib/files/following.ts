// Which volumes and locations are indexed, learnt from the metastore's change log, and their daily reconciliation.
import type { Services } from "../call/services.ts";
import type { JobStep } from "../jobs/job.ts";
import { findEvenIfDropped } from "../metastore/lookup.ts";
import type { Consumer } from "../metastore/outbox.ts";
import type { Reader } from "../metastore/reader.ts";
import { keys, OBJECT_PREFIX } from "../metastore/records.ts";
import { DAY } from "../model/clock.ts";
import { NO_COLUMNS } from "../model/packed-columns.ts";
import { droppedLevelOf, isKind, type Securable, titleOf } from "../model/securable.ts";
import { azurePlaceOf, type StoragePath } from "../model/storage-path.ts";
import { commitInBatches } from "../store/batches.ts";
import { numberPart, prefixRange } from "../store/keys.ts";
import type { StoredRecord } from "../store/store.ts";
import { CHANGES_PREFIX, FILE_PREFIX, HEAD_KEY, partitionOf, type Root } from "./file-index.ts";
import { inParallel } from "./in-parallel.ts";
import { rootFor, type Tracked } from "./places.ts";
import { startReconciling } from "./reconcile.ts";
import { followsItsLog, REFRESH_JOB } from "./refresh-columns.ts";
import { statusKey, statusPartition } from "./status.ts";
import { SUBSCRIBE_JOB } from "./subscription.ts";

export const FORGET_JOB = "forget-files";

const RECONCILE_INTERVAL = DAY;
const RECORDS_PER_STEP = 2000;
const DUE_PER_SCAN = 100;

interface Followed {
  readonly path: StoragePath;
  readonly dueAt: number;
}

const followedKey = (id: string): string => `followed:${id}`;
const dueKey = (time: number, id: string): string => `due:${numberPart(time)}:${id}`;

async function readFollowed({ store }: Services, id: string): Promise<StoredRecord<Followed> | undefined> {
  return (await store.read<Followed>(statusPartition, [followedKey(id)]))[0];
}

/** Losing the race is harmless: another instance has set the same thing. */
async function schedule(
  { store, clock }: Services,
  { id, path }: Root,
  before?: StoredRecord<Followed>,
): Promise<void> {
  const value: Followed = { path, dueAt: Math.floor(clock()) + RECONCILE_INTERVAL };
  const key = followedKey(id);
  await store.commit(statusPartition, [
    before ? { type: "replace", key, value, guard: before.guard } : { type: "create", key, value },
    { type: "put", key: dueKey(value.dueAt, id), value: id },
  ]);
}

/** Indexes what is already there, and reconciles from then on. */
export async function follow(services: Services, target: Tracked): Promise<void> {
  const root = rootFor(target);
  const followed = await readFollowed(services, root.id);
  if (followed?.value.path === root.path || !azurePlaceOf(root.path)) return;
  // A managed volume starts empty.
  if (!target.object.managed)
    await startReconciling(services, target, followed ? `${target.object.updatedAt}` : "first");
  await schedule(services, root, followed);
}

export async function reconcileDue(services: Services, until: number): Promise<void> {
  const { store, clock, metastore } = services;
  while (clock() < until) {
    const scan = { from: "due:", to: dueKey(Math.floor(clock()), "~"), limit: DUE_PER_SCAN };
    const due = await store.scan<string>(statusPartition, scan);
    if (due.length === 0) return;
    const snapshot = await metastore.snapshot();
    await inParallel(due, async ({ key, value: id }) => {
      const [target, followed] = await Promise.all([findEvenIfDropped(snapshot, id), readFollowed(services, id)]);
      if (followed && key === dueKey(followed.value.dueAt, id) && isKind(target, "volume", "external_location")) {
        const root = rootFor(target);
        if (!droppedLevelOf(target) && azurePlaceOf(root.path))
          await startReconciling(services, target, `${followed.value.dueAt}`);
        await schedule(services, root, followed);
      }
      await store.commit(statusPartition, [{ type: "delete", key }]);
    });
  }
}

/** Deletes the index of a purged object, or of a location's former URL. */
export const forgetStep =
  (services: Services): JobStep<Root> =>
  async ({ input: root, progress }) => {
    const { store, metastore } = services;
    const target = await findEvenIfDropped(await metastore.snapshot(), root.id);
    if (target?.object.path === root.path) return { finished: true };
    const partition = partitionOf(root);
    // Files go before changes, so that if the URL comes back they are announced again.
    for (const prefix of [FILE_PREFIX, CHANGES_PREFIX]) {
      const records = await store.scan(partition, { ...prefixRange(prefix), limit: RECORDS_PER_STEP });
      if (records.length === 0) continue;
      await commitInBatches(
        store,
        partition,
        records.map(({ key }) => ({ type: "delete", key })),
      );
      return { finished: false, progress: { done: (progress?.done ?? 0) + records.length } };
    }
    if (target) return { finished: true };
    const facts = [followedKey(root.id), statusKey("reconciledAt", root.id), statusKey("lastEventAt", root.id)];
    await store.commit(partition, [{ type: "delete", key: HEAD_KEY }]);
    await store.commit(
      statusPartition,
      facts.map((key) => ({ type: "delete", key })),
    );
    return { finished: true };
  };

const wantsEvents = (object: Securable | undefined): boolean =>
  object?.kind === "external_location" && "fileEvents" in object.spec && object.spec.fileEvents === true;

const isTracked = ({ kind }: Securable): boolean => kind === "volume" || kind === "external_location";

/** Most new objects are tables that have their columns, which spares them a lookup of their ancestors and grants. */
const mayNeedWork = (created: Securable | undefined): boolean =>
  created !== undefined && (isTracked(created) || ("columns" in created.spec && created.spec.columns === NO_COLUMNS));

async function onChanged(
  services: Services,
  reader: Reader,
  id: string,
  before: Securable | undefined,
  version: number,
): Promise<void> {
  if (!(before ? isTracked(before) : mayNeedWork(await reader.get(keys.object(id))))) return;
  const target = await findEvenIfDropped(reader, id);
  const enqueue = (type: string, title: string, input: object) =>
    services.jobs.enqueue({ id: `${type}-${id}-${version}`, type, title, input, ownerId: target?.object.ownerId });

  if (before?.path && before.path !== target?.object.path) {
    await enqueue(FORGET_JOB, `Delete the file index of ${before.path}`, { id, path: before.path });
  }
  if (wantsEvents(before) || wantsEvents(target?.object)) {
    await enqueue(SUBSCRIBE_JOB, `Set up file events for ${(target?.object ?? before)?.name}`, { id });
  }
  // Its first commit may have been announced while it was being registered.
  if (followsItsLog(target) && target.object.spec.columns === NO_COLUMNS) {
    await enqueue(REFRESH_JOB, `Read the columns of ${titleOf(target)}`, { id });
  }
  if (!isKind(target, "volume", "external_location")) return;
  // Listing a whole location is costly, so it waits until someone wants its feed.
  const isWanted = isKind(target, "volume") || wantsEvents(target.object) || (await readFollowed(services, id));
  if (!isWanted) return;
  await follow(services, target);
  const isRestored = before?.dropped && !target.object.dropped && azurePlaceOf(rootFor(target).path);
  if (isRestored) await startReconciling(services, target, `${version}`);
}

export const followChanges =
  (services: Services): Consumer =>
  async (entries) => {
    const objects = entries.flatMap(({ before, version }) =>
      before.filter(([key]) => key.startsWith(OBJECT_PREFIX)).map(([key, object]) => ({ key, object, version })),
    );
    if (objects.length === 0) return;
    const snapshot = await services.metastore.snapshot();
    await inParallel(objects, ({ key, object, version }) =>
      onChanged(services, snapshot, key.slice(OBJECT_PREFIX.length), object as Securable | undefined, version),
    );
  };
