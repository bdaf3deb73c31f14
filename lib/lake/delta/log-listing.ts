import { invalid, ServiceError } from "../../model/errors.ts";
import type { Entry, Folder } from "../lake.ts";
import { damaged, limits, tooLarge } from "./faults.ts";
import { lastCheckpointPath, logDirectory, stagedCommitPath, versionPrefix } from "./paths.ts";

/** What the catalog knows of a catalog-managed table: its latest version, and the commits not yet published. */
export interface RatifiedCommits {
  readonly commits: readonly { readonly version: number; readonly fileName: string }[];
  readonly latestVersion: number;
}

export interface LogFile {
  readonly path: string;
  /** Unknown for a staged commit, which no listing shows. */
  readonly size?: number;
  readonly etag?: string;
}

export interface CommitFile extends LogFile {
  readonly version: number;
  readonly modifiedAt?: number;
}

export interface Checkpoint {
  readonly version: number;
  readonly parts: readonly Entry[];
}

export interface LogListing {
  readonly latestVersion: number;
  readonly commits: ReadonlyMap<number, CommitFile>;
  /** Complete ones only, newest first. */
  readonly checkpoints: readonly Checkpoint[];
  /** The log goes on past the version that the catalog gave as the latest. */
  readonly hasLaterFiles: boolean;
}

/** The files that make up one version. */
export interface LogSegment {
  readonly checkpoint: Checkpoint | undefined;
  /** Newest first. */
  readonly commits: readonly CommitFile[];
}

const logFileName =
  /^(\d{20})\.(?:(json)|checkpoint\.(?:parquet|(\d{10})\.(\d{10})\.parquet|[^.]+\.(?:json|parquet)))$/;

/** A log no longer than this is listed whole, which saves asking where its last checkpoint is. */
const shortLog = 200;

export const listLog = (folder: Folder, ratified?: RatifiedCommits): Promise<LogListing> =>
  listingOf(pagesOfLog(folder), ratified).then(existing);

/**
 * Enough of the log to read its latest version. It starts at the checkpoint `from`, or else at the one that
 * `_last_checkpoint` names. Either is only a hint: without a whole checkpoint there, all of the log is listed.
 */
export async function listRecentLog(folder: Folder, ratified?: RatifiedCommits, from?: number): Promise<LogListing> {
  const first = from === undefined ? await folder.list(logDirectory, { limit: shortLog }) : undefined;
  if (first && !first.continuation) return existing(await listingOf([first.entries], ratified));
  const start = from ?? (await lastCheckpointOf(folder));
  const recent = start ? await listingOf(pagesOfLog(folder, versionPrefix(start)), ratified) : undefined;
  return recent?.checkpoints.some(({ version }) => version <= (start ?? 0)) ? recent : listLog(folder, ratified);
}

async function lastCheckpointOf(folder: Folder): Promise<number | undefined> {
  try {
    const { version } = JSON.parse(String(await folder.read(lastCheckpointPath, { offset: 0, length: 2 ** 20 })));
    return Number.isSafeInteger(version) && version > 0 ? version : undefined;
  } catch {
    // Writers overwrite it in place. If storage itself is failing, the listing says so.
    return undefined;
  }
}

function existing(listing: LogListing | undefined): LogListing {
  if (listing) return listing;
  throw new ServiceError(
    "NOT_FOUND",
    "The table's folder holds no Delta log. Write the table, or correct its location.",
  );
}

async function listingOf(
  pages: AsyncIterable<readonly Entry[]> | Iterable<readonly Entry[]>,
  ratified: RatifiedCommits | undefined,
): Promise<LogListing | undefined> {
  // A catalog reports -1 for a table whose first commit, made before it was registered, is its only one.
  const ceiling = ratified ? Math.max(ratified.latestVersion, 0) : Number.MAX_SAFE_INTEGER;
  const commits = new Map<number, CommitFile>();
  const candidates = new Map<string, { version: number; partCount: number; parts: Entry[] }>();
  let latestVersion = -1;
  let hasLaterFiles = false;
  for await (const entries of pages) {
    for (const entry of entries) {
      const [name, digits, json, part = "1", parts] = logFileName.exec(entry.path.slice(logDirectory.length + 1)) ?? [];
      const version = Number(digits);
      hasLaterFiles ||= ratified !== undefined && version > ceiling;
      if (!name || entry.isDirectory || version > ceiling) continue;
      latestVersion = Math.max(latestVersion, version);
      const partCount = Number(parts ?? 1);
      if (json) commits.set(version, { ...entry, version });
      else if (entry.size > 0 && Number(part) >= 1 && Number(part) <= partCount) {
        const key = parts ? `${digits}/${parts}` : name;
        const candidate = candidates.get(key) ?? { version, partCount, parts: [] };
        candidate.parts.push(entry);
        candidates.set(key, candidate);
      }
    }
  }
  for (const { version, fileName } of ratified?.commits ?? []) {
    if (!new RegExp(`^${versionPrefix(version)}\\.[\\w-]{1,64}\\.json$`).test(fileName)) {
      throw damaged(`the catalog's file name for version ${version} is not that of a staged commit`);
    }
    commits.set(version, { version, path: stagedCommitPath(fileName) });
  }
  if (latestVersion < 0 && commits.size === 0) return undefined;
  const checkpoints = [...candidates.values()]
    .filter(({ parts, partCount }) => parts.length === partCount)
    .sort((a, b) => b.version - a.version);
  return { latestVersion: ratified ? ceiling : latestVersion, commits, checkpoints, hasLaterFiles };
}

async function* pagesOfLog(folder: Folder, startFrom?: string): AsyncGenerator<readonly Entry[]> {
  let listed = 0;
  let continuation: string | undefined;
  do {
    const page = await folder.list(logDirectory, { continuation, startFrom, limit: 5000 });
    listed += page.entries.length;
    if (listed > limits.logFiles) throw tooLarge(`its log holds more than ${limits.logFiles} files`);
    yield page.entries;
    continuation = page.continuation;
  } while (continuation);
}

/** The start of the unbroken run of commits that ends at the latest version. */
export function earliestCommit({ commits, latestVersion }: LogListing): number {
  let version = latestVersion + 1;
  while (commits.has(version - 1)) version--;
  return version;
}

export function segmentAt(listing: LogListing, version: number): LogSegment {
  const { latestVersion, checkpoints } = listing;
  if (!Number.isInteger(version) || version < 0 || version > latestVersion) {
    throw invalid(`The table has no version ${version}. Its latest version is ${latestVersion}.`);
  }
  const checkpoint = checkpoints.find((candidate) => candidate.version <= version);
  const commits: CommitFile[] = [];
  for (let next = version; next > (checkpoint?.version ?? -1); next--) {
    const commit = listing.commits.get(next);
    if (!commit) {
      const later = checkpoints.findLast((candidate) => candidate.version > version);
      if (!later) throw damaged(`its log lacks version ${next}, and no checkpoint covers it`);
      throw invalid(`The log no longer holds version ${version}. The next one that can be read is ${later.version}.`);
    }
    if (commits.push(commit) > limits.commitsSinceCheckpoint) {
      throw tooLarge(`it has more than ${limits.commitsSinceCheckpoint} commits since its last checkpoint`);
    }
  }
  return { checkpoint, commits };
}
