// Registers one Hive table as an external table, or brings the one that an earlier sync made up to date.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Permit } from "../../access/decide.ts";
import { backingOf } from "../../broker/backing.ts";
import { describeOccupant, occupantsAround } from "../../broker/occupants.ts";
import { signInLocation } from "../../broker/sign.ts";
import { type Call, Change } from "../../call/call.ts";
import type { Scope } from "../../call/scope.ts";
import { columnsInUse } from "../../catalog/column-changes.ts";
import { requireExternalPath } from "../../catalog/paths.ts";
import { insert, save } from "../../catalog/save.ts";
import { requireTransfer } from "../../catalog/update.ts";
import { holdersOver, holdersRelyingOn, holdersWeakened } from "../../catalog/weakening.ts";
import { loadColumns, storeColumns } from "../../metastore/columns.ts";
import { findChild } from "../../metastore/lookup.ts";
import { Transaction } from "../../metastore/transaction.ts";
import { type Column, columnsOf, fieldOf, partitionColumnsOf } from "../../model/column.ts";
import { hasCode } from "../../model/errors.ts";
import { sameName, shown } from "../../model/names.ts";
import { isKind, type Properties, type Resolved, resolved, titleOf } from "../../model/securable.ts";
import type { TableSpec } from "../../model/specs.ts";
import { azurePlaceOf, type StoragePath } from "../../model/storage-path.ts";
import { refusal } from "./source.ts";
import { isReadingOption } from "./table.ts";

const UPGRADED_FROM = "upgraded_from";

type Table = Resolved<"table">;

export interface Registration {
  /** The Hive table's full name. */
  readonly source: string;
  readonly schemaId: string;
  readonly name: string;
  readonly path: StoragePath;
  readonly format: NonNullable<TableSpec["format"]>;
  readonly columns: readonly Column[];
  readonly comment?: string;
  readonly options: Properties;
  readonly ownerId?: string;
}

export type Outcome = "created" | "updated" | "unchanged";

/** A log in another cloud cannot be read, so Hive's columns are all that there is. */
export const isDefinedByLog = ({ format, path }: Pick<Registration, "format" | "path">): boolean =>
  format === "DELTA" && azurePlaceOf(path) !== undefined;

const isCopyOf = ({ object }: Table, source: string): boolean =>
  object.spec.tableType === "EXTERNAL" && object.properties?.[UPGRADED_FROM] === source;

/** A dropped table's path is never taken here, even by someone who could release it: its policies would be gone. */
async function refuseIfOccupied(scope: Scope, { path, source }: Registration, ownId?: string): Promise<void> {
  for await (const occupant of occupantsAround(scope.reader, path)) {
    if (occupant.state === "free" || occupant.claim.id === ownId) continue;
    const what = describeOccupant(scope, occupant);
    const { state, asset } = occupant;
    if (state === "live" && isKind(asset, "table") && scope.allows("get", asset) && isCopyOf(asset, source)) {
      throw refusal("MULTIPLE_TARGET_TABLE", `It was synced to ${what}. Sync to that, or drop it.`);
    }
    throw refusal("LOCATION_OVERLAP", `${path} overlaps ${what}. Only one table or volume may hold a folder.`);
  }
}

/** `location` is absent when the table stays where it is. */
async function requireRights(scope: Scope, wanted: Registration) {
  const schema = scope.require("createTable", await scope.findById(wanted.schemaId, "schema"));
  const found = await findChild(scope.reader, schema.target, "table", wanted.name);
  const existing = found && scope.require("replace", found);
  if (found && !isCopyOf(found, wanted.source)) {
    throw refusal("TABLE_ALREADY_EXISTS", `The ${titleOf(found)} was not synced from this table. Drop or rename it.`);
  }
  if (found?.object.path === wanted.path) return { schema, existing };
  const location = await requireExternalPath(scope, "createExternalTable", wanted.path);
  await refuseIfOccupied(scope, wanted, found?.object.id);
  return { schema, existing, location };
}

async function columnsInLog(
  call: Call,
  path: StoragePath,
  location?: Permit<"createExternalTable", "external_location">,
): Promise<Column[]> {
  const { services, reader } = call;
  // Whoever may replace a table may see its columns, even if they may not read its rows.
  const folder = location
    ? services.lake.open(await signInLocation(call, location, path, "read"))
    : services.lake.openAs((await backingOf(services, reader, path)).identity, path);
  const { readSnapshot } = await import("../../lake/delta/snapshot.ts");
  const { schema, partitionColumns } = await readSnapshot(folder).catch((error: unknown) => {
    if (!hasCode(error, "NOT_FOUND")) throw error;
    throw refusal(
      "INVALID_DATASOURCE_FORMAT",
      `${path} holds no Delta log. Check the table's location and the mounts.`,
    );
  });
  return columnsOf(schema, partitionColumns);
}

async function create(change: Change, schema: Permit, wanted: Registration): Promise<Table> {
  const { name, path, format, comment, options, source } = wanted;
  const id = randomUUID();
  const columns = storeColumns(change.transaction, id, wanted.columns);
  const properties = { ...options, [UPGRADED_FROM]: source };
  const spec = { tableType: "EXTERNAL", format, columns } as const;
  return insert(change, schema, { kind: "table", id, name, path, comment, properties, spec });
}

/** Even someone who may change a policy does not mean to by syncing. */
async function refuseIfWeakening({ reader }: Scope, before: Table, after: Table, isReadAnew: boolean): Promise<void> {
  const holders = [
    ...(await holdersWeakened(reader, before, after)),
    ...(isReadAnew ? [...holdersOver(before), ...(await holdersRelyingOn(reader, before))] : []),
  ];
  if (holders.length === 0) return;
  throw refusal(
    "NON_PERMITTED_OPERATION",
    `The change could weaken a row filter, mask or policy that involves ${before.fullName}. Alter that table yourself.`,
  );
}

function refuseIfColumnLost({ object, fullName }: Table, columns: readonly Column[]): void {
  const held = [...columnsInUse(object), ...(object.tags ?? []).flatMap(({ column }) => column ?? [])];
  const lost = held.find((name) => !columns.some((column) => sameName(column.name, name)));
  if (lost === undefined) return;
  throw refusal(
    "NON_PERMITTED_OPERATION",
    `The column ${shown(lost)} is gone, and a filter, mask, tag or constraint of ${fullName} uses it. Remove that first.`,
  );
}

/** The known column itself, unless Hive says something new about it. */
function refreshed(known: Column | undefined, fromHive: Column): Column {
  const column = { ...fromHive, comment: fromHive.comment ?? known?.comment };
  const meaningOf = (one: Column) => [fieldOf(one), one.position, one.partition_index];
  return known && isDeepStrictEqual(meaningOf(known), meaningOf(column)) ? known : column;
}

/** Grants, tags, policies, other properties, and comments that Hive lacks all stay. */
async function update(change: Change, permit: Permit<"replace", "table">, wanted: Registration): Promise<Table> {
  const { target } = permit;
  const { object } = target;
  const known = await loadColumns(change.reader, object);
  const byName = new Map(known.map((column) => [column.name.toLowerCase(), column]));
  const columns = wanted.columns.map((column) => refreshed(byName.get(column.name.toLowerCase()), column));
  refuseIfColumnLost(target, columns);
  const isSame = columns.length === known.length && columns.every((column, index) => column === known[index]);
  const others = Object.entries(object.properties ?? {}).filter(([key]) => !isReadingOption(key));
  const patch = {
    path: wanted.path,
    comment: wanted.comment ?? object.comment,
    properties: { ...Object.fromEntries(others), ...wanted.options },
    spec: {
      ...object.spec,
      format: wanted.format,
      columns: isSame ? object.spec.columns : storeColumns(change.transaction, object.id, columns),
    },
  };
  const isReadAnew =
    !isDeepStrictEqual(patch.properties, object.properties) ||
    !isDeepStrictEqual(partitionColumnsOf(columns), partitionColumnsOf(known));
  await refuseIfWeakening(change, target, resolved(target.parent, { ...object, ...patch }, target.grants), isReadAnew);
  return save(change, permit, patch);
}

async function apply(change: Change, wanted: Registration): Promise<Outcome> {
  const { schema, existing } = await requireRights(change, wanted);
  let table = await (existing ? update(change, existing, wanted) : create(change, schema, wanted));
  const { ownerId } = wanted;
  if (ownerId && ownerId !== table.object.ownerId) {
    table = await save(change, requireTransfer(change, table, ownerId) as Permit<"transfer", "table">, { ownerId });
  }
  if (!existing) return "created";
  return table === existing.target ? "unchanged" : "updated";
}

/** `requireSource` is repeated inside the change. A dry run makes the same change, and does not commit it. */
export async function register(
  call: Call,
  given: Registration,
  requireSource: (scope: Scope) => Promise<unknown>,
  dryRun: boolean,
): Promise<Outcome> {
  let wanted = given;
  if (isDefinedByLog(given)) {
    const { location } = await requireRights(call, given);
    wanted = { ...given, columns: await columnsInLog(call, given.path, location) };
  }
  if (wanted.columns.length === 0 && wanted.format !== "DELTA") {
    throw refusal("INVALID_DATASOURCE_FORMAT", "Hive has no columns for the table. Register it with CREATE TABLE.");
  }
  if (dryRun) {
    const transaction = new Transaction(call.reader);
    const standpoint = { reader: transaction, metastore: call.metastore, caller: call.caller };
    return apply(new Change(call.services, standpoint, call.trail, transaction), wanted);
  }
  return call.change(async (change) => {
    await requireSource(change);
    return apply(change, wanted);
  });
}
