import { requireFiles } from "../broker/credentials.ts";
import { openAsset } from "../broker/sign.ts";
import { type Call, Change } from "../call/call.ts";
import type { Snapshot } from "../lake/delta/snapshot.ts";
import type { TableState } from "../lake/delta/table-state.ts";
import { unsupported } from "../language/sql-errors.ts";
import { Transaction } from "../metastore/transaction.ts";
import { type Column, columnsOf, fieldOf, loggedTypeOf, partitionColumnsOf, structOf } from "../model/column.ts";
import type { Resolved } from "../model/securable.ts";
import { azurePlaceOf } from "../model/storage-path.ts";
import type { Shape } from "./column-changes.ts";

type Table = Resolved<"table">;

export const tableLog = () => import("./table-log.ts");

/** Needs the right to write the table. Undefined for a table that has no Delta log. */
export async function openLogOf(call: Call, table: Table): Promise<Snapshot | undefined> {
  const permit = await requireFiles(call, "write", table);
  const { path, spec } = table.object;
  if (spec.catalogManaged) throw unsupported("Altering a catalog-managed table", "Run it on Spark.");
  if (spec.format !== "DELTA" || !path || !azurePlaceOf(path)) return undefined;
  return (await tableLog()).openForAltering(await openAsset(call, permit));
}

/** Rehearses the change, so that the log is not written for one that the catalog would refuse. */
export async function changeAfterLog<T>(
  call: Call,
  { object: { id } }: Table,
  decide: (change: Change, table: Table) => Promise<unknown>,
  writeLog: () => Promise<T>,
): Promise<T> {
  const apply = async (change: Change) => decide(change, await change.findById(id, "table"));
  const transaction = new Transaction(call.reader);
  const standpoint = { reader: transaction, metastore: call.metastore, caller: call.caller };
  await apply(new Change(call.services, standpoint, call.trail, transaction));
  const written = await writeLog();
  await call.change(apply);
  return written;
}

export const shapeOf = (columns: readonly Column[]): Shape => ({
  fields: structOf(columns).fields,
  partitionColumns: partitionColumnsOf(columns),
});

export const columnsIn = ({ fields, partitionColumns }: Shape): Column[] =>
  columnsOf({ type: "struct", fields }, partitionColumns);

/** Types as the catalog spells them: a log calls a VARCHAR a string, and Terraform compares the text. */
export function spelledAsIn(known: readonly Column[], columns: readonly Column[]): Column[] {
  const byName = new Map(known.map((column) => [column.name.toLowerCase(), column]));
  return columns.map((column) => {
    const old = byName.get(column.name.toLowerCase());
    const declared = fieldOf(column).metadata.__CHAR_VARCHAR_TYPE_STRING;
    if (old && loggedTypeOf(old) === loggedTypeOf(column))
      return { ...column, type_text: old.type_text, type_name: old.type_name };
    return typeof declared === "string" ? { ...column, type_text: declared } : column;
  });
}

/** The log's columns, with the comments that the catalog has for them. */
export function commented({ schema, partitionColumns }: TableState, known: readonly Column[]): Column[] {
  const comments = new Map(known.map(({ name, comment }) => [name.toLowerCase(), comment]));
  return spelledAsIn(known, columnsOf(schema, partitionColumns)).map((column) => ({
    ...column,
    comment: comments.get(column.name.toLowerCase()) ?? column.comment,
  }));
}
