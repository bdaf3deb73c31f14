// The Delta API's spelling of tables, credentials and errors.
import { z } from "zod";
import type { Scope } from "../../call/scope.ts";
import { type DeltaTable, etagOf } from "../../catalog/commits/delta-tables.ts";
import { METADATA_VERSION_PROPERTY, metadataCommitProperties } from "../../catalog/commits/metadata.ts";
import type { Sas } from "../../lake/lake.ts";
import { loadColumns } from "../../metastore/columns.ts";
import { partitionColumnsOf, structOf } from "../../model/column.ts";
import { type StructType, typeFromJson } from "../../model/data-type.ts";
import { type ErrorCode, invalid, type ServiceError } from "../../model/errors.ts";
import { reportingIssues } from "../../model/reporting-issues.ts";
import type { Securable } from "../../model/securable.ts";

export const ROW_ID_PROPERTY = "delta.rowTracking.rowIdHighWaterMark";

const toWire = new Map([
  ["elementType", "element-type"],
  ["containsNull", "contains-null"],
  ["keyType", "key-type"],
  ["valueType", "value-type"],
  ["valueContainsNull", "value-contains-null"],
]);
const fromWire = new Map([...toWire].map(([ours, theirs]) => [theirs, ours]));

/** A field's metadata is the user's, and keeps its keys. */
function respelled(json: unknown, names: ReadonlyMap<string, string>): unknown {
  if (Array.isArray(json)) return json.map((item) => respelled(item, names));
  if (typeof json !== "object" || json === null) return json;
  return Object.fromEntries(
    Object.entries(json).map(([key, value]) => [
      names.get(key) ?? key,
      key === "metadata" ? value : respelled(value, names),
    ]),
  );
}

export const structInput = z.looseObject({ fields: z.array(z.unknown()) }).transform(
  reportingIssues((json: { fields: unknown[] }): StructType => {
    const type = typeFromJson(respelled({ type: "struct", ...json }, fromWire));
    if (typeof type === "string" || type.type !== "struct") throw invalid("expected a struct");
    return type;
  }),
);

const layouts = new WeakMap<Securable, string>();

/** The JSON members that follow from the columns, which every commit's reply repeats. */
async function layoutOf({ reader }: Scope, table: Securable<"table">): Promise<string> {
  let layout = layouts.get(table);
  if (layout === undefined) {
    const columns = await loadColumns(reader, table);
    const members = { columns: respelled(structOf(columns), toWire), "partition-columns": partitionColumnsOf(columns) };
    layout = JSON.stringify(members).slice(1, -1);
    layouts.set(table, layout);
  }
  return layout;
}

const numberIn = (text: string | undefined): number | undefined =>
  /^\d{1,15}$/.test(text ?? "") ? Number(text) : undefined;

export async function presentDeltaTable(scope: Scope, { table: { object }, ledger }: DeltaTable): Promise<string> {
  const properties: Record<string, string | undefined> = {
    ...object.properties,
    ...(ledger && metadataCommitProperties(ledger.metadataCommit)),
    ...(ledger?.rowIdHighWaterMark !== undefined && { [ROW_ID_PROPERTY]: String(ledger.rowIdHighWaterMark) }),
  };
  const metadata = JSON.stringify({
    etag: etagOf(object),
    "table-type": object.spec.tableType,
    "table-uuid": object.id,
    location: object.path,
    "created-time": object.createdAt,
    "updated-time": object.updatedAt,
    properties,
    "last-commit-version": numberIn(properties[METADATA_VERSION_PROPERTY]),
    "last-commit-timestamp-ms": numberIn(properties["delta.lastCommitTimestamp"]),
  });
  const rest = JSON.stringify({
    commits: (ledger?.commits ?? []).map((commit) => ({
      version: commit.version,
      timestamp: commit.timestamp,
      "file-name": commit.fileName,
      "file-size": commit.fileSize,
      "file-modification-timestamp": commit.fileModifiedAt,
    })),
    "latest-table-version": ledger?.latestVersion,
    uniform: ledger?.uniform,
    // The service does no compaction or cleanup of its own, so writers are free to.
    "allowed-maintenance-operations": ledger && ["DATA_REORGANIZATION", "DATA_CLEANUP", "METADATA_CLEANUP"],
  });
  return `{"metadata":{${await layoutOf(scope, object)},${metadata.slice(1)},${rest.slice(1)}`;
}

export const presentCredentials = ({ path, token, expiresAt }: Sas, operation: string) => ({
  "storage-credentials": [
    { prefix: path, operation, "expiration-time-ms": expiresAt, config: { "azure.sas-token": token } },
  ],
});

const typeByCode: Readonly<Record<ErrorCode, string>> = {
  INVALID_PARAMETER_VALUE: "InvalidParameterValue",
  FAILED_PRECONDITION: "BadRequest",
  ALREADY_EXISTS: "AlreadyExists",
  QUOTA_EXCEEDED: "BadRequest",
  UNSUPPORTED: "BadRequest",
  UNAUTHENTICATED: "NotAuthorized",
  PERMISSION_DENIED: "PermissionDenied",
  NOT_FOUND: "NotFound",
  ABORTED: "UpdateRequirementConflict",
  REQUEST_TOO_LARGE: "BadRequest",
  RESOURCE_EXHAUSTED: "TooManyRequests",
  OUTCOME_UNKNOWN: "CommitStateUnknown",
  INTERNAL: "InternalServerError",
  TEMPORARILY_UNAVAILABLE: "InternalServerError",
};

const typeByReason: Readonly<Record<string, string>> = {
  UNSUPPORTED_TABLE_FORMAT: "UnsupportedTableFormat",
  COMMIT_VERSION_CONFLICT: "CommitVersionConflict",
  TOO_MANY_UNBACKFILLED_COMMITS: "ResourceExhausted",
};

const typeByMissing: Readonly<Record<string, string>> = {
  catalog: "NoSuchCatalog",
  schema: "NoSuchSchema",
  table: "NoSuchTable",
  staging_table: "NoSuchTable",
};

export function deltaError({ code, message, details: { reason = "", subject = "" } }: ServiceError, usual: number) {
  const status = code === "ALREADY_EXISTS" ? 409 : usual;
  const type = typeByReason[reason] ?? (code === "NOT_FOUND" ? typeByMissing[subject] : undefined) ?? typeByCode[code];
  return { status, body: { error: { message, type: `${type}Exception`, code: status } } };
}
