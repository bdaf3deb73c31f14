// A table's schema and files, whatever its format.

import { signForTrustedEngine } from "../../broker/sign.ts";
import type { Call } from "../../call/call.ts";
import { ratifiedOf } from "../../catalog/commits/ledger.ts";
import type { DeletionVector } from "../../lake/delta/actions.ts";
import type { PartitionValues } from "../../lake/delta/partitions.ts";
import { type PointInTime, readSnapshot } from "../../lake/delta/snapshot.ts";
import type { TableLayout } from "../../lake/delta/table-state.ts";
import type { Folder, Sas } from "../../lake/lake.ts";
import { unsupported } from "../../language/sql-errors.ts";
import { loadColumns } from "../../metastore/columns.ts";
import { partitionColumnsOf, structOf } from "../../model/column.ts";
import { failedPrecondition, hasCode } from "../../model/errors.ts";
import type { Resolved } from "../../model/securable.ts";
import type { TableSource } from "../resolve/sources.ts";
import { readableFields } from "./drift.ts";
import { followedLog } from "./followed-logs.ts";

export interface StoredFile {
  readonly path: string;
  readonly size: number;
  readonly partitionValues: PartitionValues;
  readonly deletionVector?: DeletionVector;
}

export interface StoredTable extends TableLayout {
  readonly format: "DELTA" | "PARQUET" | "CSV" | "JSON";
  readonly folder: Folder;
  /** Of the Delta log. */
  readonly version?: number;
  files(): AsyncIterable<StoredFile>;
}

export async function catalogLayoutOf(call: Call, { object }: Resolved<"table">): Promise<TableLayout> {
  const columns = await loadColumns(call.reader, object);
  return { schema: structOf(columns), partitionColumns: partitionColumnsOf(columns), columnMapping: "none" };
}

/** For a Delta table that is registered, and that nothing has been written to yet. */
export async function unlessUnwritten(folder: Folder, error: unknown): Promise<undefined> {
  if (!hasCode(error, "NOT_FOUND") || (await folder.list("", { limit: 1 })).entries.length > 0) throw error;
}

/** Hive's escapes are single bytes, and a percent sign that starts none stands for itself. */
const unescaped = (text: string): string =>
  text.replace(/%([0-7][0-9a-f])/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));

function partitionValuesIn(folders: readonly string[], { partitionColumns }: TableLayout): PartitionValues {
  const values = partitionColumns.map((name) => {
    const found = folders.map(unescaped).find((folder) => folder.toLowerCase().startsWith(`${name.toLowerCase()}=`));
    if (found === undefined) {
      throw failedPrecondition(`A file of the table is in no folder named ${name}=<value>. Move it, or remove it.`);
    }
    const value = found.slice(name.length + 1);
    return [name, value === "" || value === "__HIVE_DEFAULT_PARTITION__" ? null : value];
  });
  return Object.fromEntries(values);
}

/** As Spark does, it passes over markers such as _SUCCESS. */
const isHidden = (name: string): boolean => name.startsWith(".") || (name.startsWith("_") && !name.includes("="));

async function* listedFiles(folder: Folder, layout: TableLayout): AsyncGenerator<StoredFile> {
  let continuation: string | undefined;
  do {
    const page = await folder.list("", { recursive: true, continuation });
    for (const { path, size, isDirectory } of page.entries) {
      const parts = path.split("/");
      if (parts[0] === "_delta_log") {
        throw failedPrecondition("The table's folder holds a Delta log. Register the table as DELTA.");
      }
      if (isDirectory || size === 0 || parts.some(isHidden)) continue;
      const folders = parts.slice(0, -1);
      if (folders.length > layout.partitionColumns.length) {
        throw failedPrecondition(
          "The table has files in folders that are not its partitions. Register it with its partition columns.",
        );
      }
      yield { path, size, partitionValues: partitionValuesIn(folders, layout) };
    }
    continuation = page.continuation;
  } while (continuation !== undefined);
}

/** Reads through a SAS for this table alone. */
export async function openStoredTable(
  call: Call,
  { permit, table }: TableSource,
  point?: PointInTime,
): Promise<StoredTable> {
  const { format = "DELTA" } = table.object.spec;
  if (format === "AVRO" || format === "ORC" || format === "TEXT") {
    throw unsupported(`Reading a table of ${format} files`, "Query it on Spark.");
  }
  const folder = call.services.lake.open(await signForTrustedEngine(call, permit));
  if (format === "DELTA") {
    const snapshot = point
      ? await readSnapshot(folder, { ...point, ratified: await ratifiedOf(call.services, table) })
      : await followedLog(call.services, table)
          .snapshot(table, folder)
          .catch((error: unknown) => unlessUnwritten(folder, error));
    if (snapshot) {
      const { schema, partitionColumns, columnMapping, version } = snapshot;
      const files = async function* (): AsyncGenerator<StoredFile> {
        for await (const { path, partitionValues, action } of snapshot.files()) {
          yield { path, partitionValues, size: action.size, deletionVector: action.deletionVector ?? undefined };
        }
      };
      return { format, folder, schema, partitionColumns, columnMapping, version, files };
    }
  }
  const layout = await catalogLayoutOf(call, table);
  if (layout.schema.fields.length === 0) {
    throw failedPrecondition(`${table.fullName} has no columns in the catalog. Register it again with its columns.`);
  }
  return { ...layout, format, folder, files: () => listedFiles(folder, layout) };
}

/** What a plan takes from a Delta log, once that is known to agree with the table's policies. */
export async function checkedAgainstLog(call: Call, source: TableSource, sas: Sas) {
  const layout = await followedLog(call.services, source.table)
    .state(source.table, sas)
    // Perhaps nothing has been written to it yet.
    .catch((error: unknown) => (hasCode(error, "NOT_FOUND") ? openStoredTable(call, source) : Promise.reject(error)));
  return { version: layout.version, partitionColumns: layout.partitionColumns, fields: readableFields(source, layout) };
}
