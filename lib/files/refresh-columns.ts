// Keeps an external Delta table's columns as its log has them.

import { isDeepStrictEqual } from "node:util";
import { changeAsService } from "../call/call.ts";
import type { Services } from "../call/services.ts";
import { holdersWeakened } from "../catalog/weakening.ts";
import type { JobStep } from "../jobs/job.ts";
import { loadColumns, storeColumns } from "../metastore/columns.ts";
import { findById } from "../metastore/lookup.ts";
import type { Reader } from "../metastore/reader.ts";
import { writeObject } from "../metastore/write-object.ts";
import { type Column, columnsOf, physicalNameOf } from "../model/column.ts";
import { failedPrecondition, hasCode } from "../model/errors.ts";
import { sameName } from "../model/names.ts";
import { THE_SERVICE } from "../model/principal.ts";
import { isKind, type Resolved, resolved } from "../model/securable.ts";
import { azurePlaceOf, type StoragePath } from "../model/storage-path.ts";
import { openAsService } from "./places.ts";

type LoggedTable = Resolved<"table"> & { readonly object: { readonly path: StoragePath } };

export function followsItsLog(target: Resolved | undefined): target is LoggedTable {
  if (!isKind(target, "table")) return false;
  const { spec, path } = target.object;
  return spec.tableType === "EXTERNAL" && spec.format === "DELTA" && !!path && !!azurePlaceOf(path);
}

async function columnsInLog(services: Services, reader: Reader, table: LoggedTable): Promise<Column[] | undefined> {
  const { readSnapshot } = await import("../lake/delta/snapshot.ts");
  try {
    const { schema, partitionColumns } = await readSnapshot(await openAsService(services, reader, table.object.path));
    return columnsOf(schema, partitionColumns);
  } catch (error) {
    if (hasCode(error, "NOT_FOUND")) return undefined;
    throw error;
  }
}

/** What a column is called now, by its old name in lower case. With column mapping, a rename keeps the column. */
function successorsOf(before: readonly Column[], after: readonly Column[]): Map<string, string | undefined> {
  const byPhysicalName = new Map(after.map((column) => [physicalNameOf(column), column.name]));
  const byName = new Map(after.map(({ name }) => [name.toLowerCase(), name]));
  return new Map(
    before.map((column) => {
      const name = column.name.toLowerCase();
      return [name, byPhysicalName.get(physicalNameOf(column)) ?? byName.get(name)];
    }),
  );
}

/** A comment that was set in the catalog stays until the log's own changes. */
function commentOf(logged: Column, known: Column | undefined): string | undefined {
  const isNew =
    logged.comment !== undefined && logged.comment !== (known && JSON.parse(known.type_json).metadata?.comment);
  return isNew ? logged.comment : known?.comment;
}

/** Throws FAILED_PRECONDITION, and changes nothing, if the log's columns could weaken a policy. */
export async function refreshColumns(services: Services, id: string): Promise<void> {
  // The log is read again after a change, since another instance may have found a newer commit and no difference.
  for (;;) {
    const snapshot = await services.metastore.snapshot();
    const table = await findById(snapshot, id);
    if (!followsItsLog(table)) return;
    const [known, logged] = await Promise.all([
      loadColumns(snapshot, table.object),
      columnsInLog(services, snapshot, table),
    ]);
    if (!logged) return;
    const successors = successorsOf(known, logged);
    const predecessors = new Map(known.map((column) => [successors.get(column.name.toLowerCase()), column]));
    const columns = logged.map((column) => ({ ...column, comment: commentOf(column, predecessors.get(column.name)) }));
    if (isDeepStrictEqual(JSON.parse(JSON.stringify(columns)), known)) return;

    await changeAsService(services, "refreshTableColumns", async (transaction, trail) => {
      const before = await findById(transaction, id, "table");
      if (!before || !isDeepStrictEqual(before.object, table.object)) return;
      const { object } = before;
      const tags = object.tags?.flatMap((tag) => {
        if (tag.column === undefined) return [tag];
        const column = successors.get(tag.column.toLowerCase());
        return column ? [sameName(column, tag.column) ? tag : { ...tag, column }] : [];
      });
      const spec = { ...object.spec, columns: storeColumns(transaction, id, columns) };
      const stamp = { updatedAt: services.clock(), updatedBy: THE_SERVICE.name };
      const after = resolved<"table">(before.parent, { ...object, ...stamp, tags, spec }, before.grants);
      if ((await holdersWeakened(transaction, before, after)).length > 0) {
        throw failedPrecondition(
          `The Delta log of ${before.fullName} alters a column that a policy uses, so its columns were left as they are. ` +
            "Someone who may change that policy can update them.",
        );
      }
      await writeObject(transaction, before, after);
      trail.concerns(after);
    });
  }
}

export const REFRESH_JOB = "refresh-columns";

export const refreshStep =
  (services: Services): JobStep<{ id: string }> =>
  async ({ input }) => {
    await refreshColumns(services, input.id);
    return { finished: true };
  };
