import { z } from "zod";
import {
  type DataType,
  decimalOf,
  fieldFromJson,
  parseTypeText,
  type StructField,
  type StructType,
  typeFromJson,
  typeName,
  typeText,
} from "./data-type.ts";
import { hasCode, invalid } from "./errors.ts";
import { hasTooManyValues } from "./json.ts";
import { limits } from "./limits.ts";
import { reportingIssues } from "./reporting-issues.ts";

/** Unity Catalog's wire form. */
export interface Column {
  readonly name: string;
  readonly type_text: string;
  /** A Spark field: name, type, nullable and metadata. */
  readonly type_json: string;
  readonly type_name: string;
  readonly type_precision: number;
  readonly type_scale: number;
  readonly type_interval_type?: string;
  readonly position: number;
  readonly nullable: boolean;
  readonly comment?: string;
  /** Present only on partition columns. */
  readonly partition_index?: number;
}

export const maxColumns = 32_768;

const columnInput = z.object({
  name: z.string().min(1).max(255),
  type_text: z.string().nullish(),
  type_json: z.string().nullish(),
  type_name: z.string().nullish(),
  type_precision: z.int().nullish(),
  type_scale: z.int().nullish(),
  type_interval_type: z.string().max(64).nullish(),
  position: z.int().nullish(),
  nullable: z.boolean().nullish(),
  comment: z.string().nullish(),
  partition_index: z.int().nullish(),
  // Ignoring it would leave the column open.
  mask: z.null("set a mask with ALTER TABLE, or create the table in SQL").optional(),
});
type ColumnInput = z.infer<typeof columnInput>;

/** Whatever a client sends as `columns`. Null and absent both give none. */
export const columnsInput = z
  .array(columnInput)
  .max(maxColumns, `A table may have at most ${maxColumns} columns.`)
  .nullish()
  .transform(reportingIssues((inputs) => normalise(inputs ?? [])));

export function columnsOf(struct: StructType, partitionColumns: readonly string[] = []): Column[] {
  if (struct.fields.length > maxColumns) throw invalid(`A table may have at most ${maxColumns} columns.`);
  const partitionIndexes = new Map(partitionColumns.map((name, index) => [name.toLowerCase(), index]));
  const columns = normalise(
    struct.fields.map((field) => ({
      name: field.name,
      type_json: JSON.stringify(field),
      comment: typeof field.metadata.comment === "string" ? field.metadata.comment : null,
      partition_index: partitionIndexes.get(field.name.toLowerCase()) ?? null,
    })),
  );
  const found = new Set(partitionColumnsOf(columns).map((name) => name.toLowerCase()));
  const missing = partitionColumns.find((name) => !found.has(name.toLowerCase()));
  if (missing !== undefined) throw invalid(`The partition column '${missing}' is not one of the table's columns.`);
  return columns;
}

export function structOf(columns: readonly Column[]): StructType {
  return { type: "struct", fields: columns.map(fieldOf) };
}

/** The column's own name, nullability and comment win over those inside its `type_json`. */
export function fieldOf({ name, nullable, comment, type_json }: Column): StructField {
  const { type, metadata } = fieldFromJson(JSON.parse(type_json));
  return { name, type, nullable, metadata: comment ? { ...metadata, comment } : metadata };
}

/** Under Delta's column mapping a column keeps this name through a rename. */
export const physicalNameOf = (column: Column): string =>
  String(fieldOf(column).metadata["delta.columnMapping.physicalName"] ?? column.name);

/** Its type as a Delta log has it, where char(n) and varchar(n) are strings. */
export const loggedTypeOf = ({ type_text }: Column): string => type_text.replace(/(var)?char\(\d+\)/g, "string");

export function partitionColumnsOf(columns: readonly Column[]): string[] {
  return columns
    .filter((column) => column.partition_index !== undefined)
    .sort((a, b) => (a.partition_index ?? 0) - (b.partition_index ?? 0))
    .map((column) => column.name);
}

function normalise(inputs: readonly ColumnInput[]): Column[] {
  const names = new Set<string>();
  let typesLength = 0;
  return inputs
    .map((input, index) => ({ input, order: input.position ?? index }))
    .sort((a, b) => a.order - b.order)
    .map(({ input }, position) => {
      const key = input.name.toLowerCase();
      if (names.has(key)) throw invalid(`Two columns are named '${input.name}'. Names must differ by more than case.`);
      names.add(key);
      try {
        const column = columnOf(input, position);
        // A type is ten times as long in JSON as in text, so the body's limit does not bound this.
        typesLength += column.type_json.length;
        if (typesLength <= limits.wideBodyBytes) return column;
        throw invalid(`The types up to here pass ${limits.wideBodyBytes} characters as JSON. Split the table.`);
      } catch (error) {
        throw hasCode(error, "INVALID_PARAMETER_VALUE") ? invalid(`Column '${input.name}': ${error.message}`) : error;
      }
    });
}

function columnOf(input: ColumnInput, position: number): Column {
  const { name, comment, partition_index } = input;
  const json = readTypeJson(input.type_json);
  const spelled = readTypeText(input.type_text, json?.type);
  const type = json?.type ?? spelled ?? typeFromName(input);
  if (spelled && familyOf(typeName(spelled)) !== familyOf(typeName(type))) {
    throw invalid(`type_text says ${typeText(spelled)} but type_json says ${typeText(type)}. Send one type.`);
  }
  const nullable = input.nullable ?? json?.nullable ?? true;
  const isWholeField = json?.name === name && json.nullable === nullable && json.metadata !== undefined;
  const derivedName = typeName(spelled ?? type);
  const decimal = decimalOf(type);
  // Beside JSON that says decimal(12,2), a bare "decimal" must not come to mean decimal(10,0).
  const text = input.type_text === "long" ? "long" : typeText(decimal ? type : (spelled ?? type));
  const interval = input.type_interval_type || /^interval (.+)/.exec(text)?.[1]?.toUpperCase();
  return {
    name,
    type_text: text,
    type_json:
      (isWholeField && input.type_json) || JSON.stringify({ name, type, nullable, metadata: json?.metadata ?? {} }),
    type_name: input.type_name && familyOf(input.type_name) === familyOf(derivedName) ? input.type_name : derivedName,
    type_precision: decimal?.precision ?? input.type_precision ?? 0,
    type_scale: decimal?.scale ?? input.type_scale ?? 0,
    ...(interval && { type_interval_type: interval }),
    position,
    nullable,
    ...(typeof comment === "string" && { comment }),
    ...(typeof partition_index === "number" && partition_index >= 0 && { partition_index }),
  };
}

/** A nullable column with nothing to it but a name and a type. Stored columns depend on its every field. */
export const plainColumn = (name: string, type_text: string, position: number): Column =>
  columnOf({ name, type_text }, position);

/** Spark writes char(n) as a string with a note in the field's metadata. */
const familyOf = (name: string): string => (name === "CHAR" ? "STRING" : name);

const looseField = z.looseObject({
  name: z.string().optional(),
  nullable: z.boolean().optional(),
  metadata: z.record(z.string(), z.unknown()).optional(),
});

/** Spark up to 0.4 of its connector sends the bare type; other clients send a field. */
function readTypeJson(text: string | null | undefined): (z.infer<typeof looseField> & { type: DataType }) | undefined {
  if (!text || text === "{}") return undefined;
  if (hasTooManyValues(text)) throw invalid(`type_json may hold at most ${limits.jsonValues} values.`);
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw invalid("type_json is not JSON. Send a Spark field, or leave it out and send type_text.");
  }
  const field = typeof json === "string" ? undefined : looseField.safeParse(json).data;
  if (!field || ["array", "map", "struct", "udt"].includes(field.type as string)) return { type: typeFromJson(json) };
  return { ...field, type: fieldFromJson({ ...field, name: "" }).type };
}

/** Spark leaves field names unquoted in `type_text`, so text that cannot be read gives way to the JSON. */
function readTypeText(text: string | null | undefined, fromJson: DataType | undefined): DataType | undefined {
  if (!text) return undefined;
  try {
    return parseTypeText(text);
  } catch (error) {
    if (fromJson === undefined) throw error;
    return undefined;
  }
}

function typeFromName({ type_name, type_precision, type_scale, type_interval_type }: ColumnInput): DataType {
  if (!type_name) throw invalid("It has no type. Send type_text, type_json or type_name.");
  if (type_name === "DECIMAL") return parseTypeText(`decimal(${type_precision || 10},${type_scale ?? 0})`);
  return parseTypeText(type_name === "INTERVAL" ? `interval ${type_interval_type ?? ""}` : type_name);
}
