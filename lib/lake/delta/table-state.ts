import { type DataType, type StructField, type StructType, typeFromJson } from "../../model/data-type.ts";
import { hasTooManyValues } from "../../model/json.ts";
import type { Metadata, Protocol } from "./actions.ts";
import { damaged, tooLarge, unsupported } from "./faults.ts";

export type ColumnMapping = "none" | "name" | "id";

/** How rows are laid out in files. */
export interface TableLayout {
  /** With the names that users see. */
  readonly schema: StructType;
  /** Spelled as in the schema. */
  readonly partitionColumns: readonly string[];
  readonly columnMapping: ColumnMapping;
}

/** What a table is at one version, apart from its files. */
export interface TableState extends TableLayout {
  readonly version: number;
  readonly protocol: Protocol;
  readonly metadata: Metadata;
}

const catalogFeatures = ["catalogManaged", "catalogOwned-preview"];

export const readerFeatures: ReadonlySet<string> = new Set([
  ...catalogFeatures,
  "columnMapping",
  "deletionVectors",
  "timestampNtz",
  "typeWidening",
  "typeWidening-preview",
  "v2Checkpoint",
  "vacuumProtocolCheck",
  "variantType",
  "variantType-preview",
  "variantShredding",
  "variantShredding-preview",
]);

export const isCatalogManaged = ({ protocol }: Pick<TableState, "protocol">): boolean =>
  catalogFeatures.some((feature) => protocol.readerFeatures?.includes(feature));

export const isEnabled = ({ metadata }: TableState, property: string): boolean =>
  metadata.configuration[property]?.toLowerCase() === "true";

export const hasWriterFeature = ({ protocol }: TableState, feature: string): boolean =>
  protocol.writerFeatures?.includes(feature) ?? false;

export const hasInCommitTimestamps = (state: TableState): boolean =>
  hasWriterFeature(state, "inCommitTimestamp") && isEnabled(state, "delta.enableInCommitTimestamps");

/** The name that a field, at any depth, has in data files, statistics and partition values. */
export const physicalName = (field: StructField, mapping: ColumnMapping): string =>
  mapping === "none" ? field.name : String(field.metadata["delta.columnMapping.physicalName"]);

/** The Parquet `field_id` of a field in a table with column mapping. In `id` mode, readers must match by it. */
export const fieldId = (field: StructField): number => Number(field.metadata["delta.columnMapping.id"]);

/** Every struct field inside a type, at any depth. */
export function fieldsWithin(type: DataType): StructField[] {
  if (typeof type === "string") return [];
  if (type.type === "array") return fieldsWithin(type.elementType);
  if (type.type === "map") return [...fieldsWithin(type.keyType), ...fieldsWithin(type.valueType)];
  return type.fields.flatMap((field) => [field, ...fieldsWithin(field.type)]);
}

export function refuseFeatures(verb: "read" | "write", features: readonly string[]): void {
  if (features.length === 0) return;
  const names = features.slice(0, 10).map((feature) => `'${feature.slice(0, 100)}'`);
  throw unsupported(`Lakewarden cannot ${verb} a Delta table that uses ${names.join(", ")}. Use Spark to ${verb} it.`);
}

/** Refuses a table that would be misread. */
export function tableState(version: number, protocol: Protocol, metadata: Metadata): TableState {
  if (protocol.minReaderVersion > 3) refuseFeatures("read", [`reader version ${protocol.minReaderVersion}`]);
  refuseFeatures("read", protocol.readerFeatures?.filter((feature) => !readerFeatures.has(feature)) ?? []);
  if (metadata.format.provider.toLowerCase() !== "parquet")
    refuseFeatures("read", [`${metadata.format.provider} files`]);
  const schema = schemaOf(metadata);
  if (protocol.readerFeatures?.some((feature) => feature.startsWith("typeWidening")))
    refuseFeatures("read", unknownTypeChanges(schema));
  const names = new Map(schema.fields.map(({ name }) => [name.toLowerCase(), name]));
  if (names.size < schema.fields.length) throw damaged("two of its columns share a name");
  const partitionColumns = metadata.partitionColumns.map((column) => {
    const name = names.get(column.toLowerCase());
    if (name === undefined) throw damaged("it is partitioned by a column that its schema lacks");
    return name;
  });
  return {
    version,
    protocol,
    metadata,
    schema,
    partitionColumns,
    columnMapping: mappingOf(protocol, metadata, schema),
  };
}

const widening =
  /^(?:(?:byte|short|integer|long|decimal\S*) to decimal\S*|(?:byte|short|integer) to (?:short|integer|long|double)|float to double|date to timestamp_ntz)$/;

/** Old files are cast to today's types, which is right only for the changes that the protocol lists. */
const unknownTypeChanges = (schema: StructType): string[] =>
  fieldsWithin(schema)
    .flatMap(({ metadata }) => metadata["delta.typeChanges"] ?? [])
    .map((change) => `${Object(change).fromType} to ${Object(change).toType}`.replaceAll(", ", ","))
    .filter((change) => !widening.test(change))
    .map((change) => `a change of type from ${change}`);

function schemaOf({ schemaString }: Metadata): StructType {
  if (hasTooManyValues(schemaString)) throw tooLarge("its schema has too many fields");
  let schema: DataType;
  try {
    schema = typeFromJson(JSON.parse(schemaString));
  } catch (error) {
    if (error instanceof SyntaxError) throw damaged("its schema is not JSON");
    throw unsupported(`The Delta table's schema cannot be read. ${(error as Error).message}`);
  }
  if (typeof schema === "string" || schema.type !== "struct") throw damaged("its schema is not a struct");
  return schema;
}

function mappingOf(protocol: Protocol, { configuration }: Metadata, schema: StructType): ColumnMapping {
  const isSupported = protocol.minReaderVersion === 2 || protocol.readerFeatures?.includes("columnMapping");
  const mode = configuration["delta.columnMapping.mode"]?.toLowerCase() ?? "none";
  if (!isSupported || mode === "none") return "none";
  if (mode !== "name" && mode !== "id")
    throw unsupported(`The column mapping mode '${mode.slice(0, 100)}' is unknown.`);
  const isMapped = ({ metadata }: StructField): boolean =>
    typeof metadata["delta.columnMapping.physicalName"] === "string" &&
    Number.isInteger(metadata["delta.columnMapping.id"]);
  if (!fieldsWithin(schema).every(isMapped)) throw damaged("a mapped column has no physical name or no id");
  return mode;
}
