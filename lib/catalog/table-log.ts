// Commits that change a Delta table's definition. Importing this file loads the Delta reader.

import { randomUUID } from "node:crypto";
import type { Call } from "../call/call.ts";
import type { Action, Protocol } from "../lake/delta/actions.ts";
import { commitFiles, removalsOf, serialise, wins } from "../lake/delta/commit.ts";
import { planTable } from "../lake/delta/create-table.ts";
import { openRecentLog } from "../lake/delta/log.ts";
import { describeFiles, type NewFile } from "../lake/delta/new-files.ts";
import { commitPath } from "../lake/delta/paths.ts";
import { readSnapshot, type Snapshot } from "../lake/delta/snapshot.ts";
import {
  fieldId,
  fieldsWithin,
  hasInCommitTimestamps,
  hasWriterFeature,
  type TableState,
  tableState,
} from "../lake/delta/table-state.ts";
import { checkWritable } from "../lake/delta/writer-features.ts";
import type { Folder } from "../lake/lake.ts";
import { unsupported } from "../language/sql-errors.ts";
import type { DataType, StructField } from "../model/data-type.ts";
import { ignoring, ServiceError } from "../model/errors.ts";
import type { Properties } from "../model/securable.ts";

export const MAPPING_MODE = "delta.columnMapping.mode";
const MAX_ID = "delta.columnMapping.maxColumnId";
const ID = "delta.columnMapping.id";
const PHYSICAL_NAME = "delta.columnMapping.physicalName";
const FEED = "delta.enableChangeDataFeed";

/** Undefined when the folder has no log. */
export async function openForAltering(folder: Folder): Promise<Snapshot | undefined> {
  const snapshot = await readSnapshot(folder).catch(ignoring("NOT_FOUND"));
  if (!snapshot) return undefined;
  if (hasInCommitTimestamps(snapshot))
    throw unsupported("Altering a table with in-commit timestamps", "Run it on Spark.");
  checkWritable(snapshot, "append");
  return snapshot;
}

export async function hasFiles(snapshot: Snapshot): Promise<boolean> {
  for await (const _ of snapshot.files()) return true;
  return false;
}

/** The features that each legacy writer version stands for. */
const featuresByWriterVersion = [
  [],
  [],
  ["appendOnly", "invariants"],
  ["checkConstraints"],
  ["changeDataFeed", "generatedColumns"],
  ["columnMapping"],
  ["identityColumns"],
];

/** The least protocol that has all that either has, and `a` itself if that will do. */
function merged(a: Protocol, b: Protocol): Protocol {
  const minReaderVersion = Math.max(a.minReaderVersion, b.minReaderVersion);
  const minWriterVersion = Math.max(a.minWriterVersion, b.minWriterVersion);
  const union = (of: (protocol: Protocol) => readonly string[]): string[] => [...new Set([...of(a), ...of(b)])];
  const forReaders = union((one) => one.readerFeatures ?? (one.minReaderVersion === 2 ? ["columnMapping"] : []));
  const forWriters = union(
    (one) => one.writerFeatures ?? featuresByWriterVersion.slice(0, one.minWriterVersion + 1).flat(),
  );
  const both = {
    minReaderVersion,
    minWriterVersion,
    readerFeatures: minReaderVersion === 3 ? forReaders : undefined,
    writerFeatures: minWriterVersion === 7 ? forWriters : undefined,
  };
  const summary = (one: Protocol): string =>
    [one.minReaderVersion, one.minWriterVersion, one.readerFeatures, one.writerFeatures].join(" ");
  return summary(both) === summary(a) ? a : both;
}

/** Gives each field that lacks them an id and a name for the files. */
function mapped(type: DataType, identify: (field: StructField) => StructField["metadata"]): DataType {
  if (typeof type === "string") return type;
  if (type.type === "array") return { ...type, elementType: mapped(type.elementType, identify) };
  if (type.type === "map")
    return { ...type, keyType: mapped(type.keyType, identify), valueType: mapped(type.valueType, identify) };
  const fields = type.fields.map((field) => ({
    ...field,
    metadata: ID in field.metadata ? field.metadata : { ...field.metadata, ...identify(field) },
    type: mapped(field.type, identify),
  }));
  return { ...type, fields };
}

export interface Redefinition {
  /** A field that the log does not have yet is checked and stored as in a new table. */
  readonly fields?: readonly StructField[];
  readonly partitionColumns?: readonly string[];
  readonly set?: Properties;
  readonly unset?: readonly string[];
}

/** What the table would be at its next version. */
export function redefined(base: Snapshot, edit: Redefinition): TableState {
  const { fields = base.schema.fields, partitionColumns = base.partitionColumns, unset = [] } = edit;
  const { [MAPPING_MODE]: mode = base.columnMapping, ...set } = edit.set ?? {};
  const startsMapping = base.columnMapping === "none" && mode === "name";
  if ((mode !== base.columnMapping && !startsMapping) || unset.some((key) => key.startsWith("delta.columnMapping."))) {
    throw unsupported("This change of column mapping", "Run it on Spark.");
  }
  // These two ask for a protocol, and the one that the table needs is worked out here.
  const properties = Object.fromEntries(
    Object.entries(set).filter(([key]) => !/^delta\.min(Read|Writ)erVersion$/.test(key)),
  );
  const isStored = ({ type, metadata }: StructField): boolean =>
    base.schema.fields.some((known) => known.type === type && known.metadata === metadata);
  const standIn = { name: randomUUID(), type: "integer", nullable: true, metadata: {} };
  const fresh = fields.filter((field) => !isStored(field) || (mode === "none" && !base.schema.fields.includes(field)));
  const plan = planTable({ schema: { type: "struct", fields: [...fresh, standIn] }, properties });
  let schema: DataType = {
    type: "struct",
    fields: fields.map((field) => plan.schema.fields[fresh.indexOf(field)] ?? field),
  };

  const kept = Object.entries(base.metadata.configuration).filter(([key]) => !unset.includes(key));
  const configuration: Record<string, string | null> = { ...Object.fromEntries(kept), ...properties };
  let protocol = base.protocol;
  if (plan.protocol.minReaderVersion > 1 || configuration[FEED]?.toLowerCase() === "true")
    protocol = merged(protocol, plan.protocol);
  // Other writers honour these two only if the protocol names them.
  const isConstrained =
    properties["delta.appendOnly"]?.toLowerCase() === "true" ||
    fields.some((field) => !field.nullable && !base.schema.fields.includes(field));
  if (isConstrained) protocol = merged(protocol, { minReaderVersion: 1, minWriterVersion: 2 });
  if (startsMapping) protocol = merged(protocol, { minReaderVersion: 2, minWriterVersion: 5 });
  if (mode !== "none") {
    let last = fieldsWithin(base.schema).reduce(
      (most, field) => Math.max(most, fieldId(field) || 0),
      Number(configuration[MAX_ID]) || 0,
    );
    // Files that exist hold the columns under the names that they have now.
    schema = mapped(schema, ({ name }) => ({
      [ID]: ++last,
      [PHYSICAL_NAME]: startsMapping ? name : `col-${randomUUID()}`,
    }));
    Object.assign(configuration, { [MAPPING_MODE]: mode, [MAX_ID]: String(last) });
  }
  const metadata = {
    ...base.metadata,
    schemaString: JSON.stringify(schema),
    partitionColumns: [...partitionColumns],
    configuration,
  };
  const next = tableState(base.version + 1, protocol, metadata);
  checkWritable(next, "append");
  return next;
}

/** Gives the number of rows. */
export async function appendFiles(
  call: Call,
  folder: Folder,
  version: number,
  files: readonly NewFile[],
): Promise<number> {
  const write = { mode: "append", files, now: call.services.clock, userName: call.caller.name } as const;
  return (await commitFiles(await readSnapshot(folder, { version }), write)).records;
}

/** Commits `next`, with `files` in place of the table's if they are given, and gives the number of rows in those. */
export async function commitDefinition(
  call: Call,
  base: Snapshot,
  next: TableState,
  operation: string,
  files?: readonly NewFile[],
): Promise<number> {
  const { services, caller } = call;
  const { folder } = base.log;
  const [timestamp, txnId] = [services.clock(), randomUUID()];
  const actions: Action[] = [
    {
      commitInfo: {
        timestamp,
        userName: caller.name,
        operation,
        operationParameters: {},
        engineInfo: "Lakewarden",
        txnId,
      },
    },
    ...(next.protocol === base.protocol ? [] : [{ protocol: next.protocol }]),
    { metaData: next.metadata },
  ];
  const added = await describeFiles(folder, next, files ?? []);
  if (files) {
    checkWritable(base, "overwrite");
    if (added.length > 0 && hasWriterFeature(base, "rowTracking"))
      throw unsupported("Replacing a table with row tracking", "Run it on Spark.");
    for (const removal of await removalsOf(base, timestamp)) actions.push(removal);
    for (const { add } of added) actions.push({ add });
  }
  const propose = (): Promise<void> => folder.write(commitPath(next.version), serialise(actions));
  if (await wins(propose, () => openRecentLog(folder, undefined, base.log), next.version, txnId)) {
    // From here on, a failure must not say that nothing changed.
    call.hasCommitted = true;
    return added.reduce((sum, { records }) => sum + records, 0);
  }
  throw new ServiceError("ABORTED", "Another writer changed the table meanwhile. Nothing was committed: try again.");
}
