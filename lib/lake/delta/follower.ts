import type { Folder } from "../lake.ts";
import { type DeltaLog, openRecentLog, stateAt } from "./log.ts";
import { type LogListing, type RatifiedCommits, segmentAt } from "./log-listing.ts";
import { type Snapshot, snapshotWith } from "./snapshot.ts";
import type { TableState } from "./table-state.ts";

/** Names every file of the version, and changes when one is written again. A staged commit has no such proof. */
function signatureOf(log: DeltaLog): string | undefined {
  const { commits, checkpoint } = segmentAt(log, log.latestVersion);
  const files = [...commits, ...(checkpoint?.parts ?? [])];
  return files.every(({ etag }) => etag) ? JSON.stringify(files.map(({ path, etag }) => [path, etag])) : undefined;
}

/** Reads one table's latest version time after time. While its log stands still, that takes one listing and no file. */
export class LogFollower {
  #last: { listing: Pick<LogListing, "checkpoints">; signature?: string; state: TableState } | undefined;

  async latest(folder: Folder, ratified?: RatifiedCommits): Promise<Snapshot> {
    const last = this.#last;
    const log = await openRecentLog(folder, ratified, last?.listing);
    const signature = signatureOf(log);
    const state = signature && signature === last?.signature ? last.state : await stateAt(log, log.latestVersion);
    this.#last = { listing: { checkpoints: log.checkpoints.slice(0, 1) }, signature, state };
    return snapshotWith(log, state);
  }
}
