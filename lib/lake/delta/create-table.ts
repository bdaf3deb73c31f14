import { randomUUID } from "node:crypto";
import { type DataType, type StructField, type StructType, typeName, typeText } from "../../model/data-type.ts";
import { ignoring, invalid, ServiceError } from "../../model/errors.ts";
import type { Folder } from "../lake.ts";
import type { Protocol } from "./actions.ts";
import { type Committed, serialise, wins } from "./commit.ts";
import { openRecentLog } from "./log.ts";
import { describeFiles, type NewFile } from "./new-files.ts";
import { commitPath } from "./paths.ts";
import { checkProperties } from "./properties.ts";
import { type TableState, tableState } from "./table-state.ts";
import { checkWritable } from "./writer-features.ts";

export interface TableDefinition {
  readonly schema: StructType;
  readonly partitionColumns?: readonly string[];
  readonly description?: string;
  readonly properties?: Readonly<Record<string, string>>;
}

export interface FirstWrite {
  readonly files?: readonly NewFile[];
  readonly now: () => number;
  readonly userName?: string;
}

const storableTypes =
  /^(?:BOOLEAN|BYTE|SHORT|INT|LONG|FLOAT|DOUBLE|DECIMAL|DATE|TIMESTAMP(?:_NTZ)?|STRING|BINARY|VARIANT)$/;

/** Checks a definition, and gives the state that version 0 will have, against which its first files are written. */
export function planTable({
  schema,
  partitionColumns = [],
  description,
  properties = {},
}: TableDefinition): TableState {
  checkProperties(properties);
  const primitives = new Set<string>();
  const stored = storedType(schema, primitives);
  const partitions = partitionColumns.map((name) => {
    const field = schema.fields.find((candidate) => candidate.name.toLowerCase() === name.toLowerCase());
    if (typeof field?.type === "string" && field.type !== "variant") return field.name;
    throw invalid(`The partition column '${name}' must be one of the table's columns, and of a simple type.`);
  });
  if (new Set(partitions).size < partitions.length) throw invalid("A partition column may be named only once.");
  if (partitions.length === schema.fields.length)
    throw invalid("A Delta table needs a column that is not a partition column.");
  const state = tableState(0, protocolFor(primitives, properties), {
    id: randomUUID(),
    description,
    format: { provider: "parquet", options: {} },
    schemaString: JSON.stringify(stored),
    partitionColumns: partitions,
    configuration: properties,
  });
  checkWritable(state, "append");
  return state;
}

/** Writes version 0 of a planned table, with its first files. Throws ALREADY_EXISTS when the folder holds a table. */
export async function createTable(
  folder: Folder,
  table: TableState,
  { files = [], now, userName }: FirstWrite,
): Promise<Committed> {
  const exists = new ServiceError(
    "ALREADY_EXISTS",
    "The folder already holds a Delta table. Register it, or choose another.",
  );
  // Log cleanup removes version 0, so its absence proves nothing.
  const log = await openRecentLog(folder).catch(ignoring("NOT_FOUND"));
  if (log) throw exists;
  const described = await describeFiles(folder, table, files);
  const [timestamp, txnId] = [now(), randomUUID()];
  const operation = files.length > 0 ? "CREATE TABLE AS SELECT" : "CREATE TABLE";
  const content = serialise([
    { commitInfo: { timestamp, userName, operation, operationParameters: {}, engineInfo: "Lakewarden", txnId } },
    { protocol: table.protocol },
    { metaData: { ...table.metadata, createdTime: timestamp } },
    ...described.map(({ add }) => ({ add })),
  ]);
  if (
    !(await wins(
      () => folder.write(commitPath(0), content),
      () => openRecentLog(folder),
      0,
      txnId,
    ))
  )
    throw exists;
  return { version: 0, records: described.reduce((sum, file) => sum + file.records, 0), isPublished: true };
}

/** The basic protocol, which every client reads, unless a column's type or the change data feed needs more. */
function protocolFor(primitives: ReadonlySet<string>, properties: Readonly<Record<string, string>>): Protocol {
  const hasFeed = properties["delta.enableChangeDataFeed"]?.toLowerCase() === "true";
  const readerFeatures = [
    ...(primitives.has("timestamp_ntz") ? ["timestampNtz"] : []),
    ...(primitives.has("variant") ? ["variantType"] : []),
  ];
  if (readerFeatures.length === 0) return { minReaderVersion: 1, minWriterVersion: hasFeed ? 4 : 2 };
  const writerFeatures = [...readerFeatures, "appendOnly", "invariants", ...(hasFeed ? ["changeDataFeed"] : [])];
  return { minReaderVersion: 3, minWriterVersion: 7, readerFeatures, writerFeatures };
}

function storedType(type: DataType, primitives: Set<string>): DataType {
  if (typeof type === "string") {
    if (/^(?:var)?char\(/.test(type)) return "string";
    if (!storableTypes.test(typeName(type)))
      throw invalid(`A Delta table cannot hold the type ${type}. Cast it to another.`);
    primitives.add(type);
    return type;
  }
  const inner = (nested: DataType): DataType => storedType(nested, primitives);
  if (type.type === "array") return { ...type, elementType: inner(type.elementType) };
  if (type.type === "map") return { ...type, keyType: inner(type.keyType), valueType: inner(type.valueType) };
  const names = new Set(type.fields.map((field) => field.name.toLowerCase()));
  if (names.size === 0 || names.size < type.fields.length) {
    throw invalid("A Delta table or struct needs at least one column, and names that differ by more than case.");
  }
  return { type: "struct", fields: type.fields.map((field) => storedField(field, inner(field.type))) };
}

function storedField(field: StructField, type: DataType): StructField {
  if (!/^[^ ,;{}()\n\t=]+$/.test(field.name)) {
    throw invalid(
      `The column name '${field.name}' may not hold a space or any of ,;{}()= in a Delta table. Rename it.`,
    );
  }
  // A schema copied from another table describes that table's files in these keys.
  const kept = Object.entries(field.metadata).filter(([key]) => !/^delta\.(?:columnMapping\.|typeChanges)/.test(key));
  const declared = typeText(field.type);
  // Spark keeps a char or varchar as a string, and finds its length under this key.
  if (declared !== typeText(type)) kept.push(["__CHAR_VARCHAR_TYPE_STRING", declared]);
  return { ...field, type, metadata: Object.fromEntries(kept) };
}
