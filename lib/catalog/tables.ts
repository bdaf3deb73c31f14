import { randomUUID } from "node:crypto";
import { backingOf } from "../broker/backing.ts";
import { signInLocation } from "../broker/sign.ts";
import type { Call, Change } from "../call/call.ts";
import { storeColumns } from "../metastore/columns.ts";
import { type Column, columnsOf, loggedTypeOf } from "../model/column.ts";
import { failedPrecondition, hasCode, invalid } from "../model/errors.ts";
import { type FullName, partsOf, shown } from "../model/names.ts";
import type { Resolved } from "../model/securable.ts";
import type { TableSpec } from "../model/specs.ts";
import { azurePlaceOf, type StoragePath } from "../model/storage-path.ts";
import { canStartLog, planLog, scheduleLog, startLogNow } from "./new-log.ts";
import { managedPathFor, parseExternalPath, requireExternalPath } from "./paths.ts";
import { type Described, insert, save } from "./save.ts";

export interface NewTable extends Described {
  readonly columns: readonly Column[];
  readonly format?: TableSpec["format"];
  /** Absent for a managed table. */
  readonly location?: string;
  /** Whether an external Delta table's log is started if there is none, and must match the columns if there is. */
  readonly startsLog?: boolean;
}

/** Adds to the new table within the change that creates it, so that it is never seen without its policies. */
export type Finish = (change: Change, table: Resolved<"table">) => Promise<Resolved<"table">>;

const asCreated: Finish = async (_, table) => table;

/** Spark registers an external Delta table with no columns. A folder with no log yet has none. */
async function columnsInLog(call: Call, schema: FullName, path: StoragePath): Promise<readonly Column[]> {
  await call.permit("createTable", "schema", schema);
  const permit = await requireExternalPath(call, "createExternalTable", path);
  try {
    const folder = call.services.lake.open(await signInLocation(call, permit, path, "read"));
    const { readSnapshot } = await import("../lake/delta/snapshot.ts");
    const snapshot = await readSnapshot(folder);
    return columnsOf(snapshot.schema, snapshot.partitionColumns);
  } catch (error) {
    // A path that is taken is reported by the change itself. A table that we cannot read can still be governed.
    if (hasCode(error, "NOT_FOUND", "PERMISSION_DENIED", "UNSUPPORTED", "FAILED_PRECONDITION")) return [];
    throw error;
  }
}

/** The log's columns with the declared comments. A mask on a column that the log spells otherwise would hide nothing. */
function reconciled(logged: readonly Column[], declared: readonly Column[]): readonly Column[] {
  if (logged.length === 0 || declared.length === 0) return logged.length > 0 ? logged : declared;
  const spelled = (columns: readonly Column[]): string[] =>
    columns.map((column) => `${column.name} ${loggedTypeOf(column)}`.toLowerCase());
  if (spelled(logged).sort().join() !== spelled(declared).sort().join()) {
    throw invalid(
      `The folder holds a Delta table with the columns ${shown(spelled(logged).join(", "))}. Declare those, or none.`,
    );
  }
  const comments = new Map(declared.map(({ name, comment }) => [name.toLowerCase(), comment]));
  return logged.map((column) => ({ ...column, comment: comments.get(column.name.toLowerCase()) ?? column.comment }));
}

async function createExternalTable(call: Call, schema: FullName, input: NewTable, location: string, finish: Finish) {
  const path = parseExternalPath(location);
  const { format = "DELTA" } = input;
  const readsLog = format === "DELTA" && (input.columns.length === 0 || input.startsLog);
  const logged = readsLog ? await columnsInLog(call, schema, path) : [];
  const columns = reconciled(logged, input.columns);
  const needsLog = !!readsLog && logged.length === 0 && (await canStartLog(call, path, input));
  const id = randomUUID();
  const created = await call.change(async (change) => {
    const permit = await change.permit("createTable", "schema", schema);
    await requireExternalPath(change, "createExternalTable", path);
    const spec = { tableType: "EXTERNAL", format, columns: storeColumns(change.transaction, id, columns) } as const;
    const table = await insert(change, permit, { ...input, kind: "table", id, path, spec });
    if (needsLog) scheduleLog(change, table);
    return finish(change, table);
  });
  if (needsLog) await startLogNow(call, created);
  return created;
}

async function createManagedTable(call: Call, schema: FullName, input: NewTable, finish: Finish) {
  if ((input.format ?? "DELTA") !== "DELTA")
    throw invalid("A managed table is always DELTA. Give other formats a location.");
  const { columns } = input;
  if (columns.length > 0) await planLog(input, columns);
  const id = randomUUID();
  const needsLog = (table: Resolved): boolean =>
    columns.length > 0 && !!table.object.path && !!azurePlaceOf(table.object.path);

  const created = await call.change(async (change) => {
    const permit = await change.permit("createTable", "schema", schema);
    const path = managedPathFor(permit.target, "tables", id);
    if (azurePlaceOf(path) && (await backingOf(change.services, change.reader, path)).readOnly) {
      throw failedPrecondition(`The managed storage of ${permit.target.fullName} is in a read-only location.`);
    }
    const spec = {
      tableType: "MANAGED",
      format: "DELTA",
      columns: storeColumns(change.transaction, id, columns),
    } as const;
    const table = await insert(change, permit, { ...input, kind: "table", id, path, managed: true, spec });
    if (needsLog(table)) scheduleLog(change, table);
    return finish(change, table);
  });
  if (needsLog(created)) await startLogNow(call, created);
  return created;
}

export function createTable(
  call: Call,
  schema: FullName,
  input: NewTable,
  finish = asCreated,
): Promise<Resolved<"table">> {
  return input.location === undefined
    ? createManagedTable(call, schema, input, finish)
    : createExternalTable(call, schema, input, input.location, finish);
}

/** Renames a table or view, which may move it to another schema of its catalog. */
export function moveTable(call: Call, from: FullName, to: FullName): Promise<Resolved<"table">> {
  const [catalog = "", schema = "", name = ""] = partsOf("table", to);
  return call.change(async (change) => {
    const permit = await change.permit("rename", "table", from);
    const [oldCatalog, oldSchema] = partsOf("table", from);
    if (catalog !== oldCatalog) throw invalid("A table can move only within its catalog.");
    const destination =
      schema === oldSchema ? undefined : await change.permit("createTable", "schema", [catalog, schema]);
    return save(change, permit, { name }, destination);
  });
}
