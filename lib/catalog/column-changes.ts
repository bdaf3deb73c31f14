// What ALTER TABLE does to a list of columns.

import type { ColumnChange } from "../language/statements/statement.ts";
import { sameType, valueType } from "../language/values/types.ts";
import type { Column } from "../model/column.ts";
import type { StructField } from "../model/data-type.ts";
import { failedPrecondition, invalid } from "../model/errors.ts";
import { sameName, shown } from "../model/names.ts";
import { columnsPassedTo } from "../model/policy.ts";
import type { Securable } from "../model/securable.ts";

export interface Shape {
  readonly fields: readonly StructField[];
  readonly partitionColumns: readonly string[];
}

function indexIn(fields: readonly StructField[], name: string): number {
  const index = fields.findIndex((field) => sameName(field.name, name));
  if (index < 0) throw invalid(`The table has no column ${shown(name)}.`);
  return index;
}

function refuseTaken(fields: readonly StructField[], name: string): void {
  if (fields.some((field) => sameName(field.name, name)))
    throw invalid(`The table already has a column ${shown(name)}.`);
}

function withAdded(before: readonly StructField[], { columns }: ColumnChange & { change: "add" }): StructField[] {
  const fields = [...before];
  for (const { name, type, nullable, comment, first, after } of columns) {
    refuseTaken(fields, name);
    const at = first ? 0 : after === undefined ? fields.length : indexIn(fields, after) + 1;
    fields.splice(at, 0, { name, type, nullable, metadata: comment ? { comment } : {} });
  }
  return fields;
}

/** Fields that do not change stay the same objects. */
export function altered({ fields, partitionColumns }: Shape, alteration: ColumnChange): Shape {
  if (alteration.change === "add") return { fields: withAdded(fields, alteration), partitionColumns };
  if (alteration.change === "drop") {
    const isGoing = (name: string): boolean => alteration.columns.some((going) => sameName(going, name));
    if (!alteration.ifExists) for (const name of alteration.columns) indexIn(fields, name);
    const staying = fields.filter(({ name }) => !isGoing(name));
    if (partitionColumns.some(isGoing) || staying.length <= partitionColumns.length) {
      throw invalid("A table keeps its partition columns, and at least one other.");
    }
    return { fields: staying, partitionColumns };
  }
  const index = indexIn(fields, alteration.column);
  const field = fields[index] as StructField;
  if (alteration.change === "comment") {
    const metadata = { ...field.metadata, comment: alteration.comment || undefined };
    return { fields: fields.with(index, { ...field, metadata }), partitionColumns };
  }
  if (alteration.change === "nullable") {
    return { fields: fields.with(index, { ...field, nullable: alteration.nullable }), partitionColumns };
  }
  refuseTaken(fields.toSpliced(index, 1), alteration.to);
  return {
    fields: fields.with(index, { ...field, name: alteration.to }),
    partitionColumns: partitionColumns.map((name) => (name === field.name ? alteration.to : name)),
  };
}

/** Whether the log has the change and the catalog does not, as after a crash between the two. */
export function isAwaitingCatalog(
  logged: Shape,
  { spec }: Securable<"table">,
  known: readonly Column[],
  alteration: ColumnChange,
): boolean {
  const inLog = (name: string) => logged.fields.find((field) => sameName(field.name, name));
  const isKnown = (name: string): boolean => known.some((column) => sameName(column.name, name));
  if (alteration.change === "add") {
    const isMasked = (name: string): boolean => !!spec.masks?.some(({ column }) => sameName(column, name));
    const isLogged = alteration.columns.every(({ name, type, nullable }) => {
      const field = inLog(name);
      return field?.nullable === nullable && sameType(valueType(field.type), valueType(type));
    });
    // A storage event may have brought an external table's new column over already, without its mask.
    return isLogged && alteration.columns.some(({ name, mask }) => !isKnown(name) || (mask && !isMasked(name)));
  }
  if (alteration.change === "drop") return !alteration.columns.some(inLog) && alteration.columns.some(isKnown);
  if (alteration.change === "nullable") return inLog(alteration.column)?.nullable === alteration.nullable;
  if (alteration.change !== "rename") return false;
  return !inLog(alteration.column) && !!inLog(alteration.to) && isKnown(alteration.column) && !isKnown(alteration.to);
}

/** The columns whose names go away. */
export const namesLost = (alteration: ColumnChange): readonly string[] =>
  alteration.change === "drop" ? alteration.columns : alteration.change === "rename" ? [alteration.column] : [];

/** The tags after the change. Files keep a dropped column's values, so its tags, like its mask, must be removed first. */
export function tagsAfter({ tags }: Securable<"table">, alteration: ColumnChange): Securable["tags"] {
  const isLost = ({ column }: { column?: string }): boolean =>
    column !== undefined && namesLost(alteration).some((name) => sameName(name, column));
  const lost = tags?.find(isLost);
  if (!lost) return tags;
  if (alteration.change === "rename")
    return tags?.map((tag) => (isLost(tag) ? { ...tag, column: alteration.to } : tag));
  throw failedPrecondition(
    `The column ${lost.column} has the tag ${shown(lost.key)}. Unset its tags, and then drop it.`,
  );
}

/** The columns that the table's own filter, masks and constraints name. */
export function columnsInUse({ spec: { rowFilter, masks = [], constraints = [] } }: Securable<"table">): string[] {
  return [
    ...columnsPassedTo(rowFilter, masks),
    ...masks.map(({ column }) => column),
    ...constraints.flatMap(({ columns }) => columns),
  ];
}
