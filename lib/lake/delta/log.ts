import { failedPrecondition } from "../../model/errors.ts";
import type { Folder } from "../lake.ts";
import type { Action, ActionKind, CommitInfo, Metadata, Protocol } from "./actions.ts";
import { damaged, limits, tooLarge } from "./faults.ts";
import { JsonFiles } from "./json-actions.ts";
import {
  type Checkpoint,
  type CommitFile,
  type LogListing,
  listLog,
  listRecentLog,
  type RatifiedCommits,
  segmentAt,
} from "./log-listing.ts";
import { parquetActions } from "./parquet-actions.ts";
import { openParquet } from "./parquet-file.ts";
import { resolveSidecarPath } from "./paths.ts";
import { isCatalogManaged, type TableState, tableState } from "./table-state.ts";

/** A table's log as one listing saw it, so that everything read through it agrees. */
export interface DeltaLog extends LogListing {
  readonly folder: Folder;
  readonly json: JsonFiles;
  readonly isFromCatalog: boolean;
}

async function opened(folder: Folder, ratified: RatifiedCommits | undefined, list: typeof listLog): Promise<DeltaLog> {
  const listing = await list(folder, ratified);
  const log = { ...listing, folder, json: new JsonFiles(folder), isFromCatalog: ratified !== undefined };
  // An engine may stage a table without the catalogManaged feature. Its writers then pass the catalog by.
  const bypassesCatalog = listing.hasLaterFiles && !isCatalogManaged(await stateAt(log, log.latestVersion));
  return bypassesCatalog ? opened(folder, undefined, list) : log;
}

/** The whole log, for history and time travel. Throws NOT_FOUND when the folder holds no Delta table. */
export const openLog = (folder: Folder, ratified?: RatifiedCommits): Promise<DeltaLog> =>
  opened(folder, ratified, listLog);

/** The log from a recent checkpoint on. With `earlier`, it holds every version since the latest that that one saw. */
export const openRecentLog = (
  folder: Folder,
  ratified?: RatifiedCommits,
  earlier?: Pick<LogListing, "checkpoints">,
): Promise<DeltaLog> =>
  opened(folder, ratified, (_, known) =>
    listRecentLog(folder, known, earlier && (earlier.checkpoints[0]?.version ?? 0)),
  );

/** Parses no file action, and stops as soon as it has the protocol and the metadata. */
export async function stateAt(log: DeltaLog, version: number): Promise<TableState> {
  let protocol: Protocol | undefined;
  let metadata: Metadata | undefined;
  for await (const action of newestFirst(log, version, ["protocol", "metaData"])) {
    protocol ??= action.protocol;
    metadata ??= action.metaData;
    if (protocol && metadata) return readableState(log, version, protocol, metadata);
  }
  throw damaged(`its log has no ${protocol ? "metaData" : "protocol"} action`);
}

export function readableState(log: DeltaLog, version: number, protocol: Protocol, metadata: Metadata): TableState {
  if (isCatalogManaged({ protocol }) && !log.isFromCatalog) {
    throw failedPrecondition(
      "The Delta table uses 'catalogManaged', so its latest commits are known only to the catalog that manages it. " +
        "Read it through that catalog.",
    );
  }
  return tableState(version, protocol, metadata);
}

/** The actions behind a version, from its own commit back to its checkpoint. Sidecars are not followed. */
export async function* newestFirst<Kind extends ActionKind>(
  log: DeltaLog,
  version: number,
  kinds: readonly Kind[],
): AsyncGenerator<Action<Kind>> {
  const { commits, checkpoint } = segmentAt(log, version);
  for (const commit of log.json.ahead(commits)) {
    for await (const actions of log.json.actions(commit, kinds)) yield* actions;
  }
  for (const part of checkpoint?.parts ?? []) {
    for await (const actions of actionsOfPart(log, part, kinds)) yield* actions;
  }
}

/** A checkpoint's actions together with those of its sidecars, in batches. */
export async function* checkpointActions<Kind extends ActionKind>(
  log: DeltaLog,
  checkpoint: Checkpoint,
  kinds: readonly Kind[],
): AsyncGenerator<Action<Kind>[]> {
  const sidecars = new Map<string, number>();
  for (const part of checkpoint.parts) {
    for await (const actions of actionsOfPart<Kind | "sidecar">(log, part, [...kinds, "sidecar"])) {
      for (const { sidecar } of actions as Action<"sidecar">[]) {
        if (sidecar) sidecars.set(resolveSidecarPath(log.folder.path, sidecar.path), sidecar.sizeInBytes);
      }
      if (sidecars.size > limits.sidecars) throw tooLarge(`its checkpoint has more than ${limits.sidecars} sidecars`);
      yield actions;
    }
  }
  for (const [path, size] of sidecars) {
    yield* parquetActions(path, await openParquet(log.folder, { path, size }), kinds);
  }
}

async function* actionsOfPart<Kind extends ActionKind>(
  log: DeltaLog,
  part: { path: string; size: number },
  kinds: readonly Kind[],
): AsyncGenerator<Action<Kind>[]> {
  if (part.path.endsWith(".json")) yield* log.json.actions(part, kinds);
  else yield* parquetActions(part.path, await openParquet(log.folder, part), kinds);
}

export function commitAt(log: DeltaLog, version: number): CommitFile {
  const commit = log.commits.get(version);
  if (commit) return commit;
  throw failedPrecondition(
    `The Delta log no longer holds the commit of version ${version}. Start from a later version.`,
  );
}

export async function commitInfoAt(log: DeltaLog, version: number): Promise<CommitInfo> {
  for await (const [action] of log.json.actions(commitAt(log, version), ["commitInfo"])) {
    if (action?.commitInfo) return action.commitInfo;
  }
  return {};
}
