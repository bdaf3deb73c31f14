import type { Call, Change } from "../call/call.ts";
import type { Snapshot } from "../lake/delta/snapshot.ts";
import { unsupported } from "../language/sql-errors.ts";
import type { ColumnChange } from "../language/statements/statement.ts";
import { loadColumns, storeColumns } from "../metastore/columns.ts";
import type { Column } from "../model/column.ts";
import { failedPrecondition, invalid } from "../model/errors.ts";
import type { SecurableKind } from "../model/kinds.ts";
import { type FullName, sameName, shown } from "../model/names.ts";
import { isKind, type Properties, type Resolved } from "../model/securable.ts";
import { altered, columnsInUse, isAwaitingCatalog, namesLost, tagsAfter } from "./column-changes.ts";
import { TABLE_ID_PROPERTY } from "./commits/metadata.ts";
import { changeAfterLog, columnsIn, commented, openLogOf, shapeOf, spelledAsIn, tableLog } from "./log-first.ts";
import { parseExternalPath, requireExternalPath } from "./paths.ts";
import { save } from "./save.ts";
import type { Finish } from "./tables.ts";

type Table = Resolved<"table">;

async function refuseIfFilesForbid(
  table: Table,
  snapshot: Snapshot | undefined,
  alteration: ColumnChange,
): Promise<void> {
  const { format } = table.object.spec;
  const isPlaced = alteration.change === "add" && alteration.columns.some(({ first, after }) => first || after);
  const losesNames = namesLost(alteration).length > 0;
  if (format !== "DELTA" && (losesNames || isPlaced)) {
    throw unsupported(`Dropping, renaming or moving the columns of a ${format} table`, "Register the table again.");
  }
  const addsNotNull =
    alteration.change === "add"
      ? alteration.columns.some(({ nullable }) => !nullable)
      : alteration.change === "nullable" && !alteration.nullable;
  const needsMapping = losesNames && snapshot?.columnMapping === "none";
  if (!snapshot || !(addsNotNull || needsMapping) || !(await (await tableLog()).hasFiles(snapshot))) return;
  if (addsNotNull) throw unsupported("NOT NULL on a table that has rows", "Run it on Spark, which checks them.");
  throw failedPrecondition(
    "Dropping or renaming a column needs column mapping. First run ALTER TABLE ... SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name').",
  );
}

function refuseIfHeld({ object }: Table, names: readonly string[]): void {
  const held = columnsInUse(object).find((used) => names.some((name) => sameName(name, used)));
  if (held)
    throw failedPrecondition(`A row filter, mask or constraint uses the column ${shown(held)}. Drop that first.`);
}

/** The log may have renamed a tagged column, and under its new name no policy would match it. */
function refuseStrandedTags(tags: Table["object"]["tags"], columns: readonly Column[]): void {
  const names = new Set(columns.map(({ name }) => name.toLowerCase()));
  const stranded = tags?.find(({ column }) => column !== undefined && !names.has(column.toLowerCase()));
  if (!stranded) return;
  throw failedPrecondition(
    `The column ${stranded.column} has tags, and the Delta log no longer has it. If it was renamed, run that RENAME COLUMN here first. Otherwise unset its tags.`,
  );
}

export async function alterColumns(
  call: Call,
  name: FullName,
  alteration: ColumnChange,
  finish?: Finish,
): Promise<void> {
  const { target } = await call.permit("update", "table", name);
  const isComment = alteration.change === "comment";
  if (!isComment && !target.object.path)
    throw invalid(`${target.fullName} is a view, whose columns come from its query.`);
  const snapshot = isComment ? undefined : await openLogOf(call, target);
  const logged = snapshot && { fields: snapshot.schema.fields, partitionColumns: snapshot.partitionColumns };
  const resumes =
    logged && isAwaitingCatalog(logged, target.object, await loadColumns(call.reader, target.object), alteration);
  if (!resumes) await refuseIfFilesForbid(target, snapshot, alteration);
  const next = resumes
    ? snapshot
    : snapshot && logged && (await tableLog()).redefined(snapshot, altered(logged, alteration));

  const decide = async (change: Change, table: Table) => {
    const { object } = table;
    refuseIfHeld(table, namesLost(alteration));
    const known = await loadColumns(change.reader, object);
    const renamed = known.map((one) =>
      alteration.change === "rename" && sameName(one.name, alteration.column) ? { ...one, name: alteration.to } : one,
    );
    const columns = next
      ? commented(next, renamed)
      : spelledAsIn(known, columnsIn(altered(shapeOf(known), alteration)));
    const spec = { ...object.spec, columns: storeColumns(change.transaction, object.id, columns) };
    const tags = tagsAfter(object, alteration);
    if (next) refuseStrandedTags(tags, columns);
    const saved = await save(change, change.require("update", table), { spec, tags });
    await finish?.(change, saved);
  };
  const operation = { add: "ADD COLUMNS", drop: "DROP COLUMNS", rename: "RENAME COLUMN" }[alteration.change as string];
  await changeAfterLog(
    call,
    target,
    decide,
    async () =>
      snapshot &&
      next &&
      !resumes &&
      (await tableLog()).commitDefinition(call, snapshot, next, operation ?? "CHANGE COLUMN"),
  );
}

export interface PropertyEdit {
  readonly set: Properties;
  readonly unset: readonly string[];
  /** Whether unsetting an absent property succeeds. */
  readonly ifExists: boolean;
}

/** A Delta table's `delta.` properties go into its log as well. */
export async function setProperties(
  call: Call,
  kind: SecurableKind,
  name: FullName,
  edit: PropertyEdit,
): Promise<void> {
  const patchOf = ({ object: { properties = {} } }: Resolved) => {
    const absent = edit.unset.find((key) => !Object.hasOwn(properties, key));
    if (absent !== undefined && !edit.ifExists)
      throw invalid(`There is no property ${shown(absent)}. Add IF EXISTS to pass over it.`);
    const kept = Object.entries(properties).filter(([key]) => !edit.unset.includes(key));
    return { properties: { ...Object.fromEntries(kept), ...edit.set } };
  };
  const isDelta = (key: string): boolean => /^delta\./i.test(key);
  const { target } = await call.permit<SecurableKind, "update">("update", kind, name);
  const keys = [...Object.keys(edit.set), ...edit.unset];
  if (isKind(target, "table") && target.object.spec.catalogManaged && keys.includes(TABLE_ID_PROPERTY)) {
    throw invalid(`The property ${TABLE_ID_PROPERTY} is the table's id, and stays as it is.`);
  }
  const snapshot =
    isKind(target, "table") && target.object.path && keys.some(isDelta) && (await openLogOf(call, target));
  if (!snapshot) {
    await call.change(async (change) => {
      const permit = await change.permit<SecurableKind, "update">("update", kind, name);
      return save(change, permit, patchOf(permit.target));
    });
    return;
  }
  const { redefined, commitDefinition, MAPPING_MODE } = await tableLog();
  const next = redefined(snapshot, {
    set: Object.fromEntries(Object.entries(edit.set).filter(([key]) => isDelta(key))),
    unset: edit.unset,
  });
  const decide = async (change: Change, table: Table) => {
    const permit = change.require("update", table);
    if (!keys.includes(MAPPING_MODE) || next.columnMapping === "none") return save(change, permit, patchOf(table));
    const { id, spec, tags } = table.object;
    const columns = commented(next, await loadColumns(change.reader, table.object));
    refuseStrandedTags(tags, columns);
    const remapped = { ...spec, columns: storeColumns(change.transaction, id, columns) };
    return save(change, permit, { ...patchOf(table), spec: remapped });
  };
  await changeAfterLog(call, target, decide, () => commitDefinition(call, snapshot, next, "SET TBLPROPERTIES"));
}

export function setTableLocation(call: Call, name: FullName, location: string): Promise<Table> {
  const path = parseExternalPath(location);
  return call.change(async (change) => {
    const permit = await change.permit("replace", "table", name);
    if (permit.target.object.spec.tableType !== "EXTERNAL")
      throw invalid("Only an external table has a location to set.");
    await requireExternalPath(change, "createExternalTable", path);
    return save(change, permit, { path });
  });
}
