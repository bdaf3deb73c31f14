// Which files of a table a recipient may have.

import type { FileChange } from "../lake/delta/changes.ts";
import type { DataFile } from "../lake/delta/data-files.ts";
import { parsePartitionValue, partitionFields } from "../lake/delta/partitions.ts";
import { physicalName, type TableLayout } from "../lake/delta/table-state.ts";
import { type StructField, typeText } from "../model/data-type.ts";
import { failedPrecondition, invalid } from "../model/errors.ts";
import { isLike } from "../model/like.ts";
import { sameName, shown } from "../model/names.ts";
import type { Properties } from "../model/securable.ts";
import type { PartitionCondition, PartitionLimit } from "../model/sharing.ts";

export type TableFile = DataFile | FileChange;

const fieldNamed = (layout: TableLayout, column: string): StructField | undefined =>
  partitionFields(layout).find(({ name }) => sameName(name, column));

/** For the provider, when the limit is set. */
export function checkLimit(layout: TableLayout, limit: PartitionLimit): void {
  for (const condition of limit.flat()) {
    const field = fieldNamed(layout, condition.column);
    if (!field) {
      const choices = layout.partitionColumns.join(", ") || "none";
      throw invalid(`${shown(condition.column)} is not a partition column. The table's are: ${choices}.`);
    }
    if (!("value" in condition) || condition.operator === "LIKE") continue;
    if (parsePartitionValue(field.type, condition.value) === undefined) {
      throw invalid(
        `${shown(condition.value ?? "")} is not a value of ${field.name}, which is a ${typeText(field.type)}.`,
      );
    }
  }
}

function textTest(field: StructField, condition: PartitionCondition, properties: Properties) {
  // A property that is unset or empty matches nothing, not the null partition.
  const property = (key: string): string | undefined =>
    (Object.hasOwn(properties, key) && properties[key]) || undefined;
  const wanted = "value" in condition ? condition.value : property(condition.recipientProperty);
  if (wanted === undefined) return () => false;
  if (condition.operator === "LIKE")
    return (text: string | null) => text !== null && wanted !== null && isLike(text, wanted);
  const expected = parsePartitionValue(field.type, wanted);
  return (text: string | null): boolean => {
    const value = parsePartitionValue(field.type, text);
    return expected !== undefined && (expected instanceof Uint8Array ? text === wanted : value === expected);
  };
}

/** Refuses a version that is not partitioned by the limit's columns, since its files mix shared and other rows. */
export function limitTest(
  layout: TableLayout,
  limit: PartitionLimit | undefined,
  properties: Properties = {},
): (file: TableFile) => boolean {
  if (!limit) return () => true;
  const alternatives = limit.map((conditions) =>
    conditions.map((condition) => {
      const field = fieldNamed(layout, condition.column);
      if (!field) {
        throw failedPrecondition(
          "This version of the table is not partitioned by the columns that its share is limited by, so none of it can " +
            "be served. Read another version, or ask the provider to share it again.",
        );
      }
      const [key, test] = [physicalName(field, layout.columnMapping), textTest(field, condition, properties)];
      // A file from before a repartitioning has no value for the column, which is not the same as null.
      return ({ action, partitionValues }: TableFile): boolean => {
        const text = partitionValues[field.name] ?? null;
        return (text !== null || Object.hasOwn(action.partitionValues ?? {}, key)) && test(text);
      };
    }),
  );
  return (file) => alternatives.some((tests) => tests.every((test) => test(file)));
}
