import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { failedPrecondition, hasCode, ServiceError } from "../../model/errors.ts";
import type { Folder } from "../lake.ts";
import type { Action, CommitInfo } from "./actions.ts";
import { readChanges } from "./changes.ts";
import { isCheckpointDue, writeCheckpoint } from "./checkpoint.ts";
import { damaged } from "./faults.ts";
import { commitInfoAt, type DeltaLog, newestFirst, openRecentLog } from "./log.ts";
import type { RatifiedCommits } from "./log-listing.ts";
import { type DescribedFile, describeFiles, type NewFile } from "./new-files.ts";
import { commitPath, stagedCommitPath, versionPrefix } from "./paths.ts";
import { type Snapshot, snapshotOf } from "./snapshot.ts";
import { hasInCommitTimestamps, hasWriterFeature, isCatalogManaged, isEnabled } from "./table-state.ts";
import { checkWritable, type WriteMode } from "./writer-features.ts";

export interface StagedCommit {
  readonly version: number;
  /** Inside `_delta_log/_staged_commits`. */
  readonly fileName: string;
  readonly fileSize: number;
  /** The in-commit timestamp. */
  readonly timestamp: number;
}

/** The catalog's side of a catalog-managed table. */
export interface CommitCatalog {
  ratified(): Promise<RatifiedCommits>;
  /** Throws ABORTED when another commit has the version. */
  ratify(commit: StagedCommit): Promise<void>;
  /** Every commit up to this version is in the log, so the catalog need not serve them any more. */
  published(version: number): Promise<void>;
}

export interface Write {
  readonly mode: WriteMode;
  readonly files: readonly NewFile[];
  readonly now: () => number;
  readonly userName?: string;
  /** Needed for a catalog-managed table, and unused for any other. */
  readonly catalog?: CommitCatalog;
}

export interface Committed {
  readonly version: number;
  readonly records: number;
  /** False when a ratified commit could not be copied into the log yet, so the catalog must go on serving it. */
  readonly isPublished: boolean;
}

const maxAttempts = 50;

/**
 * Commits files that were written against `base`. An append follows whatever was committed since, and an overwrite
 * follows only commits that changed no data. Otherwise this throws ABORTED, with nothing committed.
 */
export async function commitFiles(base: Snapshot, write: Write): Promise<Committed> {
  checkWritable(base, write.mode);
  const { folder } = base.log;
  const catalog = isCatalogManaged(base) ? write.catalog : undefined;
  if (isCatalogManaged(base) && !catalog)
    throw failedPrecondition("A catalog-managed table is written through its catalog.");
  const files = await describeFiles(folder, base, write.files);
  const records = files.reduce((sum, file) => sum + file.records, 0);
  const txnId = randomUUID();
  const since = { checkpoints: base.log.checkpoints.filter(({ version }) => version <= base.version) };
  const reopen = async (): Promise<DeltaLog> => openRecentLog(folder, await catalog?.ratified(), since);

  // The catalog refuses a commit when other writers have left it too many to serve.
  if (catalog) await publishQuietly(folder, catalog);
  let snapshot = base;
  for (let attempt = 0; attempt < maxAttempts; attempt++) {
    // Log cleanup can free an old version's name, so an old snapshot is never trusted to be the latest.
    const latest = await snapshotOf(await reopen());
    await checkNoConflict(snapshot, latest, write.mode);
    snapshot = latest;
    const version = snapshot.version + 1;
    const commitInfo = await commitInfoFor(snapshot, write, txnId, records);
    const content = serialise([{ commitInfo }, ...(await fileActions(snapshot, write, files))]);
    const fileName = `${versionPrefix(version)}.${randomUUID()}.json`;
    const staged = {
      version,
      fileName,
      fileSize: content.length,
      timestamp: commitInfo.inCommitTimestamp ?? write.now(),
    };
    if (catalog) await folder.write(stagedCommitPath(fileName), content);
    const propose = (): Promise<void> =>
      catalog ? catalog.ratify(staged) : folder.write(commitPath(version), content);
    if (await wins(propose, reopen, version, txnId)) {
      if (isCheckpointDue(snapshot, version)) await checkpointQuietly(reopen, version, write.now());
      return { version, records, isPublished: !catalog || (await publishQuietly(folder, catalog)) };
    }
    await sleep(Math.random() * Math.min(2 ** attempt * 5, 500));
  }
  throw new ServiceError("ABORTED", `Other writers won the table's next version ${maxAttempts} times. Try again.`);
}

export const serialise = (actions: readonly Action[]): Buffer =>
  Buffer.from(actions.map((action) => `${JSON.stringify(action)}\n`).join(""));

/** A reply can be lost, and a resent request then collides with itself, so a failure is checked against the log. */
export async function wins(
  propose: () => Promise<void>,
  reopen: () => Promise<DeltaLog>,
  version: number,
  txnId: string,
): Promise<boolean> {
  try {
    await propose();
    return true;
  } catch (error) {
    const winner = await reopen()
      .then((log) => commitInfoAt(log, version))
      .catch(() => undefined);
    if (winner?.txnId === txnId) return true;
    const mayBeRace = hasCode(error, "ABORTED", "OUTCOME_UNKNOWN", "TEMPORARILY_UNAVAILABLE", "INTERNAL");
    if (!mayBeRace && error instanceof ServiceError) throw error;
    if (winner) return false;
    throw new ServiceError(
      "OUTCOME_UNKNOWN",
      `Version ${version} of the table may or may not have been committed. Check its history before writing again.`,
      { cause: error },
    );
  }
}

async function checkNoConflict(known: Snapshot, latest: Snapshot, mode: WriteMode): Promise<void> {
  const conflict = (what: string): ServiceError =>
    new ServiceError("ABORTED", `Another writer ${what} meanwhile. Nothing was committed: try again.`);
  if (latest.metadata.id !== known.metadata.id || latest.version < known.version) throw conflict("replaced the table");
  if (latest.version === known.version) return;
  for await (const { changesProtocol, changesMetadata, dataChanges } of readChanges(latest.log, known.version + 1)) {
    if (changesProtocol || changesMetadata) throw conflict("changed the table's schema, properties or protocol");
    if (mode === "overwrite") for await (const _ of dataChanges()) throw conflict("changed the table's data");
  }
}

async function commitInfoFor(snapshot: Snapshot, write: Write, txnId: string, records: number): Promise<CommitInfo> {
  const timestamp = write.now();
  const previous = hasInCommitTimestamps(snapshot) ? await commitInfoAt(snapshot.log, snapshot.version) : undefined;
  return {
    inCommitTimestamp: previous && Math.max(timestamp, (previous.inCommitTimestamp ?? 0) + 1),
    timestamp,
    userName: write.userName,
    operation: "WRITE",
    operationParameters: { mode: write.mode === "append" ? "Append" : "Overwrite" },
    operationMetrics: { numFiles: String(write.files.length), numOutputRows: String(records) },
    readVersion: snapshot.version,
    isBlindAppend: write.mode === "append",
    tags: hasWriterFeature(snapshot, "rowTracking") ? { "delta.rowTracking.preserved": "true" } : undefined,
    engineInfo: "Lakewarden",
    txnId,
  };
}

export async function removalsOf(snapshot: Snapshot, deletionTimestamp: number): Promise<Action[]> {
  const actions: Action[] = [];
  for await (const { action } of snapshot.files()) {
    const { modificationTime, clusteringProvider, ...file } = action;
    actions.push({ remove: { ...file, deletionTimestamp, dataChange: true, extendedFileMetadata: true } });
  }
  return actions;
}

/** Whole files come and go, which a change data feed reads as inserts and deletes with no cdc file. */
async function fileActions(
  snapshot: Snapshot,
  { mode, now }: Write,
  files: readonly DescribedFile[],
): Promise<Action[]> {
  const actions = mode === "overwrite" ? await removalsOf(snapshot, now()) : [];
  const tracksRows = hasWriterFeature(snapshot, "rowTracking") && !isEnabled(snapshot, "delta.rowTrackingSuspended");
  return actions.concat(tracksRows ? await withRowIds(snapshot, files) : files.map(({ add }) => ({ add })));
}

const rowTrackingDomain = "delta.rowTracking";

async function withRowIds(snapshot: Snapshot, files: readonly DescribedFile[]): Promise<Action[]> {
  let nextRowId = (await highestRowId(snapshot)) + 1;
  const adds = files.map(({ add, records }) => {
    const baseRowId = nextRowId;
    nextRowId += records;
    return { add: { ...add, baseRowId, defaultRowCommitVersion: snapshot.version + 1 } };
  });
  const configuration = JSON.stringify({ rowIdHighWaterMark: nextRowId - 1 });
  return [...adds, { domainMetadata: { domain: rowTrackingDomain, configuration, removed: false } }];
}

async function highestRowId({ log, version }: Snapshot): Promise<number> {
  for await (const { domainMetadata } of newestFirst(log, version, ["domainMetadata"])) {
    if (domainMetadata?.domain !== rowTrackingDomain) continue;
    if (domainMetadata.removed) break;
    const mark = /"rowIdHighWaterMark"\s*:\s*(-?\d{1,15})\s*[,}]/.exec(domainMetadata.configuration)?.[1];
    if (mark === undefined) throw damaged("its row tracking has no valid high water mark");
    return Number(mark);
  }
  return -1;
}

/** Copies ratified commits into the log, oldest first as the protocol demands. Running it twice is harmless. */
export async function publishCommits(folder: Folder, ratified: RatifiedCommits): Promise<void> {
  for (const { version, fileName } of ratified.commits.toSorted((a, b) => a.version - b.version)) {
    const content = await folder.read(stagedCommitPath(fileName));
    try {
      await folder.write(commitPath(version), content);
    } catch (error) {
      if (!hasCode(error, "ABORTED")) throw error;
      if (!content.equals(await folder.read(commitPath(version)))) {
        throw damaged(`version ${version} in its log differs from the commit that the catalog ratified`);
      }
    }
  }
}

/** A checkpoint only makes reading faster, and the next one that falls due makes up for it. */
const checkpointQuietly = (reopen: () => Promise<DeltaLog>, version: number, now: number): Promise<void> =>
  reopen()
    .then((log) => snapshotOf(log, { version }))
    .then((snapshot) => writeCheckpoint(snapshot, now))
    .catch(() => undefined);

/** The commit already stands, so a failure here must not make the caller write it again. */
const publishQuietly = (folder: Folder, catalog: CommitCatalog): Promise<boolean> =>
  catalog
    .ratified()
    .then(async (ratified) => {
      if (ratified.commits.length === 0) return;
      await publishCommits(folder, ratified);
      await catalog.published(ratified.latestVersion);
    })
    .then(
      () => true,
      () => false,
    );
