// Makes an index agree with the lake by walking both in order. It writes only what differs.
import type { Services } from "../call/services.ts";
import type { Job, JobStep } from "../jobs/job.ts";
import { findById } from "../metastore/lookup.ts";
import type { Reader } from "../metastore/reader.ts";
import { isKind, titleOf } from "../model/securable.ts";
import type { StoragePath } from "../model/storage-path.ts";
import { keyAfter } from "../store/keys.ts";
import { fileKey, type IndexRecord, isBelow, rangeBelow, type Sighting, sightingOf } from "./file-index.ts";
import { listedPath, occupancyIn, parentOf, rootFor, type Tracked } from "./places.ts";
import { writeStatus } from "./status.ts";
import { trackerOf } from "./tracker.ts";

export const RECONCILE_JOB = "index-files";

const LISTED_PER_STEP = 2000;
const SCANNED_PER_STEP = 2 * LISTED_PER_STEP;

export interface Progress {
  /** Where the lake's next page starts. */
  readonly continuation?: string;
  /** The last key of the index that has been compared. */
  readonly after?: string;
  readonly files: number;
}

interface Input {
  readonly id: string;
  readonly path: StoragePath;
  readonly directory: string;
}

/** A location's index leaves out the folders of tables and volumes. */
async function ownFiles<T extends Sighting>(reader: Reader, target: Tracked, files: T[]): Promise<T[]> {
  if (isKind(target, "volume")) return files;
  const isOccupied = occupancyIn(reader);
  const root = rootFor(target).path;
  const occupied = await Promise.all(files.map(({ path }) => isOccupied(parentOf(listedPath(root, path)))));
  return files.filter((_, at) => !occupied[at]);
}

/** Compares one page of the lake with the part of the index that it spans. */
export async function reconcilePage(
  services: Services,
  reader: Reader,
  target: Tracked,
  directory: string,
  { continuation, after = "", files }: Progress = { files: 0 },
): Promise<Progress & { readonly isFinished: boolean }> {
  const tracker = await trackerOf(services, reader, target);
  const since = tracker.writer.version;
  const page = await tracker.folder.list(directory, { recursive: true, limit: LISTED_PER_STEP, continuation });
  const listed = page.entries.filter((entry) => !entry.isDirectory).map((entry) => sightingOf(entry.path, entry));
  const last = [after, ...listed.map(({ path }) => fileKey(path))].sort().at(-1) ?? after;

  const { from, to: end } = rangeBelow(directory, after);
  const to = page.continuation ? keyAfter(last) : end;
  const scan = { from, to, limit: SCANNED_PER_STEP };
  const scanned = from < to ? await services.store.scan<IndexRecord>(tracker.writer.partition, scan) : [];
  const indexed = scanned.map(({ value }) => value).filter(({ path, file }) => file && isBelow(directory, path));

  const etags = new Map(indexed.map(({ path, file }) => [path, file?.etag]));
  const present = await ownFiles(reader, target, listed);
  await tracker.record(
    present.filter(({ path, file }) => etags.get(path) !== file?.etag),
    since,
  );
  const listedPaths = new Set(listed.map(({ path }) => path));
  const unlisted = indexed.filter(({ path }) => !listedPaths.has(path)).map(({ path }) => ({ path }));
  const missing = await ownFiles(reader, target, unlisted);
  // Storage promises no order, so a file that is not on one page of several may be on another.
  if (continuation || page.continuation) await tracker.look(missing.map(({ path }) => path));
  else await tracker.record(missing, since);

  if (scanned.length === SCANNED_PER_STEP)
    return { continuation, after: scanned.at(-1)?.key, files, isFinished: false };
  return {
    continuation: page.continuation,
    after: last,
    files: files + present.length,
    isFinished: !page.continuation,
  };
}

/** One job for each `occasion`, however often it is asked for. */
export function startReconciling(
  services: Services,
  target: Tracked,
  occasion: string,
  directory = "",
  ownerId = target.object.ownerId,
): Promise<Job> {
  const input: Input = { ...rootFor(target), directory };
  return services.jobs.enqueue({
    id: `${RECONCILE_JOB}-${input.id}-${occasion}`,
    type: RECONCILE_JOB,
    title: `Index the files of ${titleOf(target)}`,
    ownerId,
    input,
  });
}

export const reconcileStep =
  (services: Services): JobStep<Input, Progress> =>
  async ({ input: { id, path, directory }, checkpoint }) => {
    const snapshot = await services.metastore.snapshot();
    const target = await findById(snapshot, id, "volume", "external_location");
    if (target?.object.path !== path) return { finished: true };
    const { isFinished, ...next } = await reconcilePage(services, snapshot, target, directory, checkpoint);
    const progress = { done: next.files };
    if (!isFinished) return { finished: false, checkpoint: next, progress };
    if (directory === "") await writeStatus(services, "reconciledAt", id, services.clock());
    return { finished: true, progress, result: { files: next.files } };
  };
