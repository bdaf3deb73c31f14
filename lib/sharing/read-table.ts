// A shared table's version, metadata, files and changes.

import { openAsset, signFiles } from "../broker/sign.ts";
import type { Call } from "../call/call.ts";
import { ratifiedOf } from "../catalog/commits/ledger.ts";
import { readChanges } from "../lake/delta/changes.ts";
import { readTimeline } from "../lake/delta/history.ts";
import { type DeltaLog, openLog, openRecentLog, stateAt } from "../lake/delta/log.ts";
import { isTimeTravel, type PointInTime, type Snapshot, snapshotOf } from "../lake/delta/snapshot.ts";
import type { TableState } from "../lake/delta/table-state.ts";
import { failedPrecondition, invalid, ServiceError } from "../model/errors.ts";
import type { SharedObject } from "../model/sharing.ts";
import { type Capabilities, type FormatName, hasDroppedColumns, ResponseFormat } from "./formats.ts";
import { type Hints, hintTest } from "./hints.ts";
import { limitTest, type TableFile } from "./partition-limit.ts";
import { prepareLines } from "./prepare-lines.ts";
import type { SharedTable } from "./shared-tables.ts";

export interface Answer {
  readonly version: number;
  readonly format: FormatName;
  readonly urlsExpireAt?: number;
  /** Whole lines. Nothing is signed until they are asked for. */
  readonly chunks: Iterable<string> | AsyncIterable<string>;
}

const notShared = (what: string): ServiceError =>
  new ServiceError("PERMISSION_DENIED", `${what} Ask the provider to share the table WITH HISTORY.`);

function requireHistory(isShared: boolean | undefined): void {
  if (!isShared) throw notShared("Only the table's latest version is shared.");
}

function requireFrom({ startVersion = 0 }: SharedObject, version: number): void {
  if (version >= startVersion) return;
  throw new ServiceError(
    "PERMISSION_DENIED",
    `The table is shared from version ${startVersion} on. Ask for a later one.`,
  );
}

const sharesChanges = ({ history, changeFeed }: SharedObject): boolean => Boolean(history || changeFeed);

const logOf = async (call: Call, { permit }: SharedTable, withHistory: boolean): Promise<DeltaLog> =>
  (withHistory ? openLog : openRecentLog)(
    await openAsset(call, permit),
    await ratifiedOf(call.services, permit.target),
  );

async function sharedSnapshot(call: Call, table: SharedTable, point: PointInTime): Promise<Snapshot> {
  const log = await logOf(call, table, isTimeTravel(point));
  const { version = log.latestVersion, timestamp } = point;
  if (version !== log.latestVersion || timestamp !== undefined) requireHistory(table.shared.history);
  const snapshot = await snapshotOf(log, point);
  if (snapshot.version !== log.latestVersion) requireFrom(table.shared, snapshot.version);
  call.trail.note({ version: snapshot.version });
  return snapshot;
}

/** The latest version, or the first one that is shared at or after an instant. */
export async function readVersion(call: Call, table: SharedTable, from?: number): Promise<number> {
  if (from !== undefined) requireHistory(sharesChanges(table.shared));
  const log = await logOf(call, table, from !== undefined);
  const version =
    from === undefined
      ? log.latestVersion
      : Math.max(await (await readTimeline(log)).versionAtOrAfter(from), table.shared.startVersion ?? 0);
  call.trail.note({ version });
  return version;
}

function headOf(format: ResponseFormat, { shared }: SharedTable, state: TableState, point: PointInTime): string {
  const version = isTimeTravel(point) || format.name === "delta" ? state.version : undefined;
  return format.protocol(state) + format.metadata(state, version, sharesChanges(shared));
}

export async function readMetadata(
  call: Call,
  table: SharedTable,
  client: Capabilities,
  point: PointInTime,
): Promise<Answer> {
  const snapshot = await sharedSnapshot(call, table, point);
  const format = new ResponseFormat(client, [snapshot]);
  return { version: snapshot.version, format: format.name, chunks: [headOf(format, table, snapshot, point)] };
}

const vectorOf = ({ action }: TableFile) => ("deletionVector" in action ? action.deletionVector : undefined);

/** 0 when the file does not say. */
function rowsIn(file: TableFile): number {
  const stats = "stats" in file.action ? file.action.stats : undefined;
  const records = Number(/^\{\s*"numRecords"\s*:\s*(\d+)/.exec(stats ?? "")?.[1] ?? 0);
  return Math.max(records - (vectorOf(file)?.cardinality ?? 0), 0);
}

export interface FilesQuery extends PointInTime, Hints {
  readonly limitHint?: number;
}

export async function readFiles(
  call: Call,
  table: SharedTable,
  client: Capabilities,
  query: FilesQuery,
): Promise<Answer> {
  const { shared, permit } = table;
  const snapshot = await sharedSnapshot(call, table, query);
  const { version, log } = snapshot;
  if (!shared.history && hasDroppedColumns(snapshot)) throw notShared("The table's files still hold a dropped column.");
  const format = new ResponseFormat(client, [snapshot]);
  const isShared = limitTest(snapshot, shared.partitions, table.recipientProperties);
  const [meetsHints, urls] = await Promise.all([hintTest(snapshot, query), signFiles(call, permit)]);
  const timeline = isTimeTravel(query) && log.commits.has(version) ? await readTimeline(log) : undefined;
  const stamp = isTimeTravel(query) ? { version, timestamp: await timeline?.timestampOf(version) } : undefined;

  const chunks = await prepareLines(call, urls, async function* lines() {
    yield headOf(format, table, snapshot, query);
    let rowsWanted = query.limitHint ?? Infinity;
    for await (const file of snapshot.files()) {
      if (rowsWanted <= 0) return;
      const truth = isShared(file) && meetsHints(file.partitionValues);
      if (truth === false || truth === null) continue;
      if (!shared.history && vectorOf(file)) throw notShared("The table's files still hold deleted rows.");
      // A file that may not meet the hints promises the client no rows.
      if (truth && query.limitHint !== undefined) rowsWanted -= rowsIn(file);
      yield { line: format.file(file, urls.expiresAt, stamp), bytes: file.action.size };
    }
  });
  return { version, format: format.name, urlsExpireAt: urls.expiresAt, chunks };
}

export interface ChangesQuery {
  /** The change data feed, or the files that each version added and removed, as a streaming reader wants them. */
  readonly kind: "changeFeed" | "dataChanges";
  readonly start: PointInTime;
  readonly end: PointInTime;
  readonly historicalMetadata?: boolean;
  readonly historicalProtocol?: boolean;
}

async function rangeOf(log: DeltaLog, { start, end }: ChangesQuery): Promise<[number, number]> {
  if ([start, end].some(({ version, timestamp }) => version !== undefined && timestamp !== undefined)) {
    throw invalid("Give each end of the range as a version or a timestamp, not both.");
  }
  const timeline = await readTimeline(log);
  const first = start.timestamp === undefined ? start.version : await timeline.versionAtOrAfter(start.timestamp);
  const last = end.timestamp === undefined ? end.version : await timeline.versionAtOrBefore(end.timestamp);
  if (first === undefined) throw invalid("Give a startingVersion or a startingTimestamp.");
  if (last !== undefined && last < first)
    throw invalid(`The range ends at version ${last}, before its start at ${first}.`);
  return [first, Math.min(last ?? Infinity, log.latestVersion)];
}

/** A client reads as many bytes of a removed file as it is told, so a guess would lose deleted rows. */
function refuseSizeless(version: number): never {
  throw failedPrecondition(`Version ${version} removes a file without giving its size. Start from a later version.`);
}

export async function readTableChanges(
  call: Call,
  table: SharedTable,
  client: Capabilities,
  query: ChangesQuery,
): Promise<Answer> {
  const { shared, permit } = table;
  requireHistory(query.kind === "changeFeed" ? sharesChanges(shared) : shared.history);
  const log = await logOf(call, table, true);
  const [start, end] = await rangeOf(log, query);
  requireFrom(shared, start);
  call.trail.note({ version: start, ending_version: end });
  const [first, last, urls] = await Promise.all([stateAt(log, start), stateAt(log, end), signFiles(call, permit)]);
  const format = new ResponseFormat(client, [first, last]);
  // A client rebuilds a log from the Delta format, so it needs each version's metadata whether or not it asks.
  const everyMetadata = query.historicalMetadata || format.name === "delta";
  const everyProtocol = query.historicalProtocol && format.name === "delta";
  const metadataOf = (state: TableState): string => format.metadata(state, state.version, true);

  const chunks = await prepareLines(call, urls, async function* lines() {
    yield everyProtocol ? format.protocol(first, start) : format.protocol(last);
    yield metadataOf(everyMetadata ? first : last);
    for await (const changes of readChanges(log, start, end)) {
      const { version, timestamp, state } = changes;
      format.checkReadable(state);
      const isShared = limitTest(state, shared.partitions, table.recipientProperties);
      if (version > start && everyProtocol && changes.changesProtocol) yield format.protocol(state, version);
      if (version > start && everyMetadata && changes.changesMetadata) yield metadataOf(state);
      for await (const file of changes[query.kind]()) {
        if (!isShared(file)) continue;
        const { size = query.kind === "changeFeed" ? refuseSizeless(version) : 0 } = file.action;
        yield { line: format.file(file, urls.expiresAt, { version, timestamp }), bytes: size };
      }
    }
  });
  return { version: start, format: format.name, urlsExpireAt: urls.expiresAt, chunks };
}
