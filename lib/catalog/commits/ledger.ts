// What the catalog knows of a catalog-managed table's commits. It is one record, never versioned and never cached.
import { notFound } from "../../call/scope.ts";
import type { Services } from "../../call/services.ts";
import { metastorePartition } from "../../metastore/log.ts";
import { keys } from "../../metastore/records.ts";
import { failedPrecondition, invalid, ServiceError } from "../../model/errors.ts";
import { shown } from "../../model/names.ts";
import type { Resolved } from "../../model/securable.ts";
import type { Echoed } from "../../model/specs.ts";
import type { Operation, StoredRecord } from "../../store/store.ts";

const MAX_UNPUBLISHED = 50;

export interface Commit {
  readonly version: number;
  readonly timestamp: number;
  /** Inside `_delta_log/_staged_commits`. */
  readonly fileName: string;
  readonly fileSize: number;
  readonly fileModifiedAt: number;
}

export interface Ledger {
  readonly latestVersion: number;
  /** Those not yet published to the log, newest first. */
  readonly commits: readonly Commit[];
  /** The last commit that changed the table's metadata. */
  readonly metadataCommit: Pick<Commit, "version" | "timestamp">;
  readonly rowIdHighWaterMark?: number;
  readonly uniform?: Echoed;
}

/** What a writer can tell the catalog without changing the table's metadata. */
export interface Progress extends Pick<Ledger, "rowIdHighWaterMark" | "uniform"> {
  readonly commit?: Commit;
  readonly publishedVersion?: number;
}

/** Beside the table's column chunks, so that the purge deletes it with them and no commit can land afterwards. */
const ledgerKey = ({ object }: Resolved): string => `${keys.columnChunks(object.id)}commits`;

export const createLedger = (table: Resolved<"table">, value: Ledger): Operation => ({
  type: "create",
  key: ledgerKey(table),
  value,
});

export const replaceLedger = ({ key, guard }: StoredRecord<Ledger>, value: Ledger): Operation => ({
  type: "replace",
  key,
  guard,
  value,
});

export async function readLedger({ store }: Services, table: Resolved<"table">): Promise<StoredRecord<Ledger>> {
  if (!table.object.spec.catalogManaged) {
    throw failedPrecondition(
      `The commits of ${table.fullName} are not managed by the catalog. Write them to its Delta log directly.`,
    );
  }
  const [record] = await store.read<Ledger>(metastorePartition, [ledgerKey(table)]);
  if (!record) throw notFound("table", shown(table.fullName));
  return record;
}

/** The `ratified` option for reading a table's log. Undefined for a table that is not catalog-managed. */
export const ratifiedOf = async (services: Services, table: Resolved<"table">): Promise<Ledger | undefined> =>
  table.object.spec.catalogManaged ? (await readLedger(services, table)).value : undefined;

/** A staged file's name holds a UUID, so it tells a retry from a rival. */
export const holdsCommit = ({ commits }: Ledger, commit: Commit | undefined): boolean =>
  commits.some(({ fileName }) => fileName === commit?.fileName);

function checkNext({ latestVersion }: Ledger, { version, fileName }: Commit): void {
  if (Number(/^(\d{20})\.[\w-]{1,64}\.json$/.exec(fileName)?.[1]) !== version) {
    throw invalid(
      `${shown(fileName)} does not name a staged commit of version ${version}. Send the bare name of a file in ` +
        "_delta_log/_staged_commits: the version in 20 digits, a period, a UUID and '.json'.",
    );
  }
  if (version <= latestVersion) {
    throw new ServiceError(
      "ABORTED",
      `Another commit has version ${version}. Read the table again and commit version ${latestVersion + 1}.`,
      { reason: "COMMIT_VERSION_CONFLICT" },
    );
  }
  if (version > latestVersion + 1) throw invalid(`The next version is ${latestVersion + 1}, not ${version}.`);
}

export function advanced(ledger: Ledger, { commit, publishedVersion = 0, ...progress }: Progress): Ledger {
  if (commit) checkNext(ledger, commit);
  // Only a commit that is already ratified may be published.
  if (publishedVersion > ledger.latestVersion) {
    throw invalid(`Version ${publishedVersion} cannot have been published: the latest is ${ledger.latestVersion}.`);
  }
  const unpublished = ledger.commits.filter(({ version }) => version > publishedVersion);
  if (commit && unpublished.length >= MAX_UNPUBLISHED) {
    throw new ServiceError(
      "RESOURCE_EXHAUSTED",
      `The table has ${MAX_UNPUBLISHED} commits that are not in its log yet. Backfill them, then commit again.`,
      { reason: "TOO_MANY_UNBACKFILLED_COMMITS" },
    );
  }
  return {
    latestVersion: commit?.version ?? ledger.latestVersion,
    commits: commit ? [commit, ...unpublished] : unpublished,
    metadataCommit: ledger.metadataCommit,
    rowIdHighWaterMark: progress.rowIdHighWaterMark ?? ledger.rowIdHighWaterMark,
    uniform: commit ? progress.uniform : ledger.uniform,
  };
}
