// A Delta table's metadata as its writers report it.
import type { Change } from "../../call/call.ts";
import { loadColumns, storeColumns } from "../../metastore/columns.ts";
import { type Column, physicalNameOf } from "../../model/column.ts";
import { failedPrecondition, invalid } from "../../model/errors.ts";
import type { Properties, Securable } from "../../model/securable.ts";
import { columnsInUse } from "../column-changes.ts";
import type { Patch } from "../save.ts";

export const TABLE_ID_PROPERTY = "io.unitycatalog.tableId";
export const METADATA_VERSION_PROPERTY = "delta.lastUpdateVersion";
export const FEATURE_PREFIX = "delta.feature.";

/** What is absent stays as it is. Each function is given the current value. */
export interface MetadataEdit {
  readonly columns?: (columns: readonly Column[]) => readonly Column[];
  readonly properties?: (properties: Properties) => Properties;
  readonly comment?: string;
}

export const metadataCommitProperties = ({ version, timestamp }: { version: number; timestamp: number }) => ({
  [METADATA_VERSION_PROPERTY]: String(version),
  "delta.lastCommitTimestamp": String(timestamp),
});

/** Clients tell a catalog-managed table by these, and would write past the catalog without them. */
const contractKeys = [TABLE_ID_PROPERTY, `${FEATURE_PREFIX}catalogManaged`, "delta.enableInCommitTimestamps"];

export const contractIn = (properties: Properties = {}): Properties =>
  Object.fromEntries(Object.entries(properties).filter(([key]) => contractKeys.includes(key)));

function checkContractKept(before: Properties | undefined, after: Properties | undefined): void {
  const [broken] = Object.entries(contractIn(before)).find(([key, value]) => after?.[key] !== value) ?? [];
  if (broken) throw invalid(`A catalog-managed table keeps its property ${broken} as it is.`);
}

export function checkTableId(properties: Properties | undefined, id: string): void {
  if ((properties?.[TABLE_ID_PROPERTY] ?? id) === id) return;
  throw invalid(`The property ${TABLE_ID_PROPERTY} must be the table's id, ${id}.`);
}

const identityOf = (column: Column): string => physicalNameOf(column).toLowerCase();

/** Tags follow a renamed column and go with a dropped one. A filter, mask or constraint holds its columns in place. */
function columnsPatch(
  change: Change,
  table: Securable<"table">,
  before: readonly Column[],
  after: readonly Column[],
): Patch<"table"> {
  if (after.length === 0) throw invalid("A table needs at least one column.");
  if (JSON.stringify(before) === JSON.stringify(after)) return {};
  const names = new Map(after.map((column) => [identityOf(column), column.name]));
  const moved = new Map(
    before
      .map((column) => [column.name.toLowerCase(), names.get(identityOf(column))] as const)
      .filter(([name, successor]) => name !== successor?.toLowerCase()),
  );
  const held = columnsInUse(table).find((name) => moved.has(name.toLowerCase()));
  if (held !== undefined) {
    throw failedPrecondition(
      `A row filter, mask or constraint uses the column '${held}'. Drop that before renaming or dropping the column.`,
    );
  }
  const isMoved = ({ column }: { column?: string }): boolean => column !== undefined && moved.has(column.toLowerCase());
  const tags = table.tags?.some(isMoved)
    ? table.tags.flatMap((tag) => {
        const column = moved.get(tag.column?.toLowerCase() ?? "");
        return isMoved(tag) ? (column === undefined ? [] : { ...tag, column }) : tag;
      })
    : table.tags;
  return { tags, spec: { ...table.spec, columns: storeColumns(change.transaction, table.id, after) } };
}

export async function patchOf(change: Change, table: Securable<"table">, edit: MetadataEdit): Promise<Patch<"table">> {
  const properties = edit.properties?.(table.properties ?? {}) ?? table.properties;
  if (table.spec.catalogManaged) {
    checkTableId(properties, table.id);
    checkContractKept(table.properties, properties);
  }
  const columns = edit.columns && (await loadColumns(change.reader, table));
  return {
    ...(columns && columnsPatch(change, table, columns, edit.columns(columns))),
    properties,
    comment: edit.comment === undefined ? table.comment : edit.comment || undefined,
  };
}
