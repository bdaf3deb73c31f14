import type { SchemaElement } from "hyparquet-writer";
import { DAY } from "../../model/clock.ts";
import type { Action, ActionKind } from "./actions.ts";
import { dataFile, identityOf } from "./data-files.ts";
import { tooLarge } from "./faults.ts";
import { newestFirst } from "./log.ts";
import { lastCheckpointPath, logDirectory, versionPrefix } from "./paths.ts";
import type { Snapshot } from "./snapshot.ts";
import { hasWriterFeature, isCatalogManaged, isEnabled, type TableState } from "./table-state.ts";

const maxActions = 100_000;
const defaultTombstoneLife = 7 * DAY;

/** Only classic checkpoints with JSON statistics are written, so a table that asks for another kind is left alone. */
export function isCheckpointDue(state: TableState, version: number): boolean {
  const { configuration } = state.metadata;
  return (
    version % (Number(configuration["delta.checkpointInterval"]) || 10) === 0 &&
    !isCatalogManaged(state) &&
    !["v2Checkpoint", "checkpointProtection"].some((feature) => hasWriterFeature(state, feature)) &&
    !isEnabled(state, "delta.checkpoint.writeStatsAsStruct") &&
    configuration["delta.checkpoint.writeStatsAsJson"]?.toLowerCase() !== "false"
  );
}

export async function writeCheckpoint(snapshot: Snapshot, now: number): Promise<void> {
  const actions: Action[] = [];
  for await (const action of reconciled(snapshot, now)) {
    if (actions.push(action) > maxActions) throw tooLarge(`its checkpoint would hold more than ${maxActions} actions`);
  }
  const { version, log } = snapshot;
  await log.folder.write(
    `${logDirectory}/${versionPrefix(version)}.checkpoint.parquet`,
    await encodeCheckpoint(actions),
  );
  const pointer = Buffer.from(JSON.stringify({ version, size: actions.length }));
  await log.folder.write(lastCheckpointPath, pointer, { overwrite: true });
}

async function* reconciled(snapshot: Snapshot, now: number): AsyncGenerator<Action> {
  const { log, version, protocol, metadata } = snapshot;
  yield { protocol };
  yield { metaData: metadata };
  const seen = new Set<string>();
  const isFirst = (key: string): boolean => seen.size < seen.add(key).size;
  for await (const file of snapshot.files()) {
    seen.add(`file ${identityOf(file)}`);
    yield { add: { ...file.action, dataChange: false } };
  }
  // VACUUM spares a file while its tombstone lives, so a table with its own retention keeps them all.
  const expiry = metadata.configuration["delta.deletedFileRetentionDuration"] ? 0 : now - defaultTombstoneLife;
  for await (const { remove, txn, domainMetadata } of newestFirst(log, version, ["remove", "txn", "domainMetadata"])) {
    if (txn && isFirst(`txn ${txn.appId}`)) yield { txn };
    if (domainMetadata && isFirst(`domain ${domainMetadata.domain}`) && !domainMetadata.removed)
      yield { domainMetadata };
    if (!remove || !isFirst(`file ${identityOf(dataFile(log.folder.path, snapshot, remove))}`)) continue;
    if ((remove.deletionTimestamp ?? 0) >= expiry) yield { remove: { ...remove, dataChange: false } };
  }
}

type Shape = "text" | "int" | "long" | "boolean" | "list" | "map" | { readonly [field: string]: Shape };

const fileShape = {
  path: "text",
  partitionValues: "map",
  size: "long",
  dataChange: "boolean",
  deletionVector: {
    storageType: "text",
    pathOrInlineDv: "text",
    offset: "int",
    sizeInBytes: "int",
    cardinality: "long",
  },
  baseRowId: "long",
  defaultRowCommitVersion: "long",
} as const;

const shapes: Partial<Record<ActionKind, Shape>> = {
  protocol: { minReaderVersion: "int", minWriterVersion: "int", readerFeatures: "list", writerFeatures: "list" },
  metaData: {
    id: "text",
    name: "text",
    description: "text",
    format: { provider: "text", options: "map" },
    schemaString: "text",
    partitionColumns: "list",
    configuration: "map",
    createdTime: "long",
  },
  add: { ...fileShape, tags: "map", modificationTime: "long", stats: "text", clusteringProvider: "text" },
  remove: { ...fileShape, deletionTimestamp: "long", extendedFileMetadata: "boolean" },
  txn: { appId: "text", version: "long", lastUpdated: "long" },
  domainMetadata: { domain: "text", configuration: "text", removed: "boolean" },
};

export async function encodeCheckpoint(actions: readonly Action[]): Promise<Uint8Array> {
  const { parquetWriteBuffer } = await import("hyparquet-writer");
  const columnData = Object.entries(shapes).map(([name, shape]) => ({
    name,
    data: actions.map((action) => encode(action[name as ActionKind], shape)),
  }));
  const schema = [{ name: "root", num_children: columnData.length }, ...elementsOfFields(shapes)];
  return new Uint8Array(parquetWriteBuffer({ schema, columnData, rowGroupSize: 10_000 }));
}

function encode(value: unknown, shape: Shape): unknown {
  if (value === undefined || value === null) return null;
  if (typeof shape === "string") return shape === "long" ? BigInt(value as number) : value;
  const fields = value as Record<string, unknown>;
  return Object.fromEntries(Object.entries(shape).map(([name, inner]) => [name, encode(fields[name], inner)]));
}

const leaves = {
  text: { type: "BYTE_ARRAY", converted_type: "UTF8" },
  int: { type: "INT32" },
  long: { type: "INT64" },
  boolean: { type: "BOOLEAN" },
} as const;

const elementsOfFields = (fields: Readonly<Record<string, Shape>>): SchemaElement[] =>
  Object.entries(fields).flatMap(([name, shape]) => elementsOf(name, shape));

function elementsOf(name: string, shape: Shape): SchemaElement[] {
  const element = { name, repetition_type: "OPTIONAL" } as const;
  if (typeof shape === "object")
    return [{ ...element, num_children: Object.keys(shape).length }, ...elementsOfFields(shape)];
  if (shape === "list") {
    return [
      { ...element, converted_type: "LIST", num_children: 1 },
      { name: "list", repetition_type: "REPEATED", num_children: 1 },
      ...elementsOf("element", "text"),
    ];
  }
  if (shape === "map") {
    return [
      { ...element, converted_type: "MAP", num_children: 1 },
      { name: "key_value", repetition_type: "REPEATED", num_children: 2 },
      { name: "key", repetition_type: "REQUIRED", ...leaves.text },
      ...elementsOf("value", "text"),
    ];
  }
  return [{ ...element, ...leaves[shape] }];
}
