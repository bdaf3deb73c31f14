// Starts the Delta log of a table that has just been created.
import { backingOf } from "../broker/backing.ts";
import { signInLocation } from "../broker/sign.ts";
import type { Call, Change } from "../call/call.ts";
import type { Services } from "../call/services.ts";
import type { JobStep } from "../jobs/job.ts";
import { loadColumns } from "../metastore/columns.ts";
import { findById } from "../metastore/lookup.ts";
import type { Reader } from "../metastore/reader.ts";
import { type Column, partitionColumnsOf, structOf } from "../model/column.ts";
import { ignoring, invalid } from "../model/errors.ts";
import { describeError } from "../model/logger.ts";
import type { Resolved } from "../model/securable.ts";
import { azurePlaceOf, type StoragePath } from "../model/storage-path.ts";
import { requireExternalPath } from "./paths.ts";
import type { Described } from "./save.ts";

export const START_LOG_JOB = "start-delta-log";

export async function planLog({ comment, properties }: Omit<Described, "name">, columns: readonly Column[]) {
  const { planTable } = await import("../lake/delta/create-table.ts");
  return planTable({
    schema: structOf(columns),
    partitionColumns: partitionColumnsOf(columns),
    description: comment,
    properties,
  });
}

/** A log in a folder that holds other files would make them look like an empty table, and VACUUM would delete them. */
export async function canStartLog(
  call: Call,
  path: StoragePath,
  input: Described & { readonly columns: readonly Column[] },
): Promise<boolean> {
  if (input.columns.length === 0 || !azurePlaceOf(path)) return false;
  await planLog(input, input.columns);
  const permit = await requireExternalPath(call, "createExternalTable", path);
  const sas = await signInLocation(call, permit, path, "write").catch(ignoring("PERMISSION_DENIED"));
  if (!sas) return false;
  const folder = call.services.lake.open(sas);
  if ((await folder.list("", { limit: 1 })).entries.length === 0) return true;
  if (await folder.stat("_delta_log")) return false;
  throw invalid(
    `${path} holds files and no Delta log. Say their format, as in USING PARQUET, or choose an empty folder.`,
  );
}

/** Writes version 0 of a new table's log, unless it has one. */
async function startLog(services: Services, reader: Reader, { object }: Resolved<"table">): Promise<void> {
  if (!object.path) return;
  const { createTable: writeFirstCommit } = await import("../lake/delta/create-table.ts");
  const folder = services.lake.openAs((await backingOf(services, reader, object.path)).identity, object.path);
  const plan = await planLog(object, await loadColumns(reader, object));
  await writeFirstCommit(folder, plan, { now: services.clock, userName: object.createdBy }).catch(
    ignoring("ALREADY_EXISTS"),
  );
}

/** Covers a crash between a table's creation and its first commit. */
export const startLogStep =
  (services: Services): JobStep<{ id: string; path: StoragePath }> =>
  async ({ input }) => {
    const snapshot = await services.metastore.snapshot();
    const table = await findById(snapshot, input.id, "table");
    // A folder that the table has moved to since was never checked for it.
    if (table?.object.path === input.path) await startLog(services, snapshot, table);
    return { finished: true };
  };

export function scheduleLog({ transaction, caller, now }: Change, { object: { id, path }, fullName }: Resolved): void {
  const job = {
    id: `${START_LOG_JOB}-${id}`,
    type: START_LOG_JOB,
    title: `Start the log of ${fullName}`,
    input: { id, path },
  };
  transaction.jobs.push({ ...job, ownerId: caller.id, runAt: now + 10_000 });
}

export const startLogNow = ({ services, reader }: Call, table: Resolved<"table">): Promise<void> =>
  startLog(services, reader, table).catch((error: unknown) =>
    services.logger.warn({ table: table.object.id, error: describeError(error) }, "A job will start the table's log"),
  );
