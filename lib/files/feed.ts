// What readers get from the index of a volume or external location.
import { requireFiles } from "../broker/credentials.ts";
import type { Call } from "../call/call.ts";
import type { Job } from "../jobs/job.ts";
import { MINUTE, SECOND } from "../model/clock.ts";
import { failedPrecondition, invalid, ServiceError } from "../model/errors.ts";
import { isKind } from "../model/securable.ts";
import { openCursor, sealCursor } from "../store/cursor.ts";
import { prefixRange } from "../store/keys.ts";
import type { Partition } from "../store/store.ts";
import {
  CHANGES_PREFIX,
  changesKey,
  type FileChange,
  type FileState,
  type IndexRecord,
  isBelow,
  partitionOf,
  rangeBelow,
} from "./file-index.ts";
import { follow } from "./following.ts";
import { listedPath, occupancyIn, rootFor, type Tracked } from "./places.ts";
import { startReconciling } from "./reconcile.ts";

export type TrackedKind = Tracked["object"]["kind"];

export interface Paging {
  readonly limit: number;
  readonly cursor?: string;
}

const RECORDS_PER_SCAN = 200;
const RECORDS_PER_TAIL_SCAN = 50;
const SCANS_PER_PAGE = 50;
const RECONCILIATIONS_PER_MINUTE = 10;

export async function requireReadable(call: Call, kind: TrackedKind, name: string): Promise<Tracked> {
  if (kind === "volume") return (await requireFiles(call, "read", await call.find(kind, name))).target;
  return (await call.permit("readFiles", kind, [name])).target;
}

/** As things stand now: a location does not show what has since become part of an asset. */
function visibilityIn({ reader }: Call, target: Tracked): (items: readonly { path: string }[]) => Promise<boolean[]> {
  if (isKind(target, "volume")) return async (items) => items.map(() => true);
  const isOccupied = occupancyIn(reader);
  const root = rootFor(target).path;
  return (items) => Promise.all(items.map(async ({ path }) => !(await isOccupied(listedPath(root, path)))));
}

export interface ChangePage {
  readonly changes: FileChange[];
  readonly cursor: string;
  readonly hasMore: boolean;
}

/** A restore takes the feed back and numbers other changes alike, so a cursor holds for one epoch. */
const epochOf = ({ services }: Call): string => services.metastore.latest().timeline.epoch.slice(0, 8);

/** The version to read next, and how many of its changes have been read. */
function positionOf(call: Call, listing: string, cursor: string): number[] {
  const [epoch, ...position] = openCursor(listing, cursor, /^(\w{1,8})\.(\d{1,15})\.(\d{1,3})$/);
  if (epoch === epochOf(call)) return position.map(Number);
  throw failedPrecondition("The metastore has been restored since this cursor was issued. Start again without one.");
}

/** The position just before the newest `count` changes. */
async function tailOf({ services }: Call, partition: Partition, count: number): Promise<number[]> {
  for (let [range, left] = [prefixRange(CHANGES_PREFIX), count]; ; ) {
    const scan = { ...range, limit: RECORDS_PER_TAIL_SCAN, reverse: true };
    const records = await services.store.scan<FileChange[]>(partition, scan);
    for (const { key, value } of records) {
      if (value.length >= left) return [Number(key.slice(CHANGES_PREFIX.length)), value.length - left];
      [range, left] = [{ ...range, to: key }, left - value.length];
    }
    if (records.length < scan.limit) return [];
  }
}

/** Without a cursor, a volume's feed starts `tail` changes before its end. A location's would count hidden ones. */
export async function readChanges(
  call: Call,
  target: Tracked,
  { limit, cursor, tail }: Paging & { tail?: number },
): Promise<ChangePage> {
  const partition = partitionOf(rootFor(target));
  const listing = `changes ${partition.name}`;
  const epoch = epochOf(call);
  if (tail !== undefined && !isKind(target, "volume"))
    throw invalid("Only a volume's feed takes 'tail'. Leave it out.");
  const start = cursor || tail === undefined ? [] : await tailOf(call, partition, tail);
  let [version = 0, offset = 0] = cursor ? positionOf(call, listing, cursor) : start;
  if (!cursor && isKind(target, "external_location")) await follow(call.services, target);
  const areVisible = visibilityIn(call, target);
  const changes: FileChange[] = [];
  const page = (hasMore: boolean): ChangePage => ({
    changes,
    cursor: sealCursor(listing, `${epoch}.${version}.${offset}`),
    hasMore,
  });

  // A record holds from one change to a hundred, so scans start small.
  for (let scans = 1; scans <= SCANS_PER_PAGE; scans++) {
    const scan = {
      ...prefixRange(CHANGES_PREFIX),
      from: changesKey(version),
      limit: Math.min(4 ** (scans + 1), RECORDS_PER_SCAN),
    };
    const records = await call.services.store.scan<FileChange[]>(partition, scan);
    for (const { key, value } of records) {
      version = Number(key.slice(CHANGES_PREFIX.length));
      const unread = value.slice(offset);
      const visible = await areVisible(unread);
      for (const [at, change] of unread.entries()) {
        if (visible[at] && changes.length === limit) return page(true);
        if (visible[at]) changes.push(change);
        offset++;
      }
      [version, offset] = [version + 1, 0];
    }
    if (records.length < scan.limit) return page(false);
  }
  return page(true);
}

/** Every indexed file below a directory, at any depth. A page may be short; only a missing cursor means the end. */
export async function readIndex(
  call: Call,
  volume: Tracked,
  directory: string,
  { limit, cursor }: Paging,
): Promise<{ files: (FileState & { path: string })[]; cursor?: string }> {
  const partition = partitionOf(rootFor(volume));
  const listing = `index ${partition.name} ${directory}`;
  const [after] = cursor ? openCursor(listing, cursor, /^(f:[0-9a-f]{1,980})$/) : [];
  const records = await call.services.store.scan<IndexRecord>(partition, { ...rangeBelow(directory, after), limit });
  const files = records.flatMap(({ value: { path, file } }) =>
    file && isBelow(directory, path) ? [{ path, ...file }] : [],
  );
  const last = records[limit - 1];
  return { files, cursor: last && sealCursor(listing, last.key) };
}

/** Requests by one caller within a minute share a job, unless it has already begun and could have passed a change. */
export async function reconcileNow(call: Call, target: Tracked): Promise<Job> {
  const occasion = `${call.caller.id}-${Math.floor(call.now / MINUTE)}`;
  for (let round = 0; round < RECONCILIATIONS_PER_MINUTE; round++) {
    const job = await startReconciling(call.services, target, `${occasion}-${round}`, "", call.caller.id);
    if (job.state === "waiting") return job;
  }
  throw new ServiceError("RESOURCE_EXHAUSTED", `Reconcile at most ${RECONCILIATIONS_PER_MINUTE} times a minute.`, {
    retryAfterSeconds: MINUTE / SECOND,
  });
}
