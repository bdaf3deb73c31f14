import { invalid } from "../../model/errors.ts";
import type { Folder } from "../lake.ts";
import { activeFiles, type DataFile } from "./data-files.ts";
import { readTimeline } from "./history.ts";
import { type DeltaLog, openLog, openRecentLog, stateAt } from "./log.ts";
import type { RatifiedCommits } from "./log-listing.ts";
import type { TableState } from "./table-state.ts";

export interface Snapshot extends TableState {
  readonly log: DeltaLog;
  /** Streams the active files, in no set order. A fault in the log can surface after some were yielded. */
  files(): AsyncGenerator<DataFile>;
}

/** Neither means the latest version. */
export interface PointInTime {
  readonly version?: number;
  /** Milliseconds. As in Spark, an instant after the latest commit is refused, since its answer could still change. */
  readonly timestamp?: number;
}

export const isTimeTravel = ({ version, timestamp }: PointInTime): boolean => (version ?? timestamp) !== undefined;

/** Reads the protocol and the metadata only. File actions are read when `files` is called. */
export async function readSnapshot(
  folder: Folder,
  options: PointInTime & { ratified?: RatifiedCommits } = {},
): Promise<Snapshot> {
  const open = isTimeTravel(options) ? openLog : openRecentLog;
  return snapshotOf(await open(folder, options.ratified), options);
}

export async function snapshotOf(log: DeltaLog, point: PointInTime = {}): Promise<Snapshot> {
  return snapshotWith(log, await stateAt(log, await versionOf(log, point)));
}

export const snapshotWith = (log: DeltaLog, state: TableState): Snapshot => ({
  ...state,
  log,
  files: () => activeFiles(log, state),
});

async function versionOf(log: DeltaLog, { version, timestamp }: PointInTime): Promise<number> {
  if (timestamp === undefined) return version ?? log.latestVersion;
  if (version !== undefined) throw invalid("Give a version or a timestamp, not both.");
  const timeline = await readTimeline(log);
  const found = await timeline.versionAtOrBefore(timestamp);
  return found === log.latestVersion ? timeline.versionAtOrAfter(timestamp) : found;
}
