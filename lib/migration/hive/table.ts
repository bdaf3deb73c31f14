// What a Hive table really is. Spark keeps most of that in properties, and leaves stand-ins in Hive's own fields.
import { hash } from "node:crypto";
import { type Column, columnsOf } from "../../model/column.ts";
import { parseTypeText, type StructField, typeFromJson } from "../../model/data-type.ts";
import { invalid } from "../../model/errors.ts";
import { hiveId } from "../../model/hive.ts";
import { sameName } from "../../model/names.ts";
import type { Properties } from "../../model/securable.ts";
import type { Settings } from "../../model/settings.ts";
import { type TableSpec, tableFormats } from "../../model/specs.ts";
import type { ThriftTable } from "./idl.ts";

const SOURCES = "spark.sql.sources";

const formatsBySerde: readonly (readonly [RegExp, TableSpec["format"]])[] = [
  [/\.ParquetHiveSerDe$/, "PARQUET"],
  [/\.OrcSerde$/, "ORC"],
  [/\.AvroSerDe$/, "AVRO"],
];

/** Absent for a table that was made with STORED AS or ROW FORMAT. */
export function providerOf({ parameters }: ThriftTable): string | undefined {
  const provider = parameters?.[`${SOURCES}.provider`]?.toLowerCase();
  return provider === "hive" ? undefined : provider;
}

export function formatOf(table: ThriftTable): TableSpec["format"] {
  // A provider may be a class or package, such as com.databricks.spark.csv.
  const provider = providerOf(table)?.replace(/^(org\.apache\.spark\.sql|com\.databricks\.spark)\./, "");
  if (provider) return tableFormats.find((format) => format.toLowerCase() === provider);
  if (table.parameters?.storage_handler) return undefined;
  return formatsBySerde.find(([serde]) => serde.test(table.sd?.serdeInfo?.serializationLib ?? ""))?.[1];
}

export function typeOf({ tableType = "" }: ThriftTable): TableSpec["tableType"] {
  if (tableType.endsWith("VIEW")) return "VIEW";
  return tableType === "EXTERNAL_TABLE" ? "EXTERNAL" : "MANAGED";
}

const serdeParametersOf = ({ sd }: ThriftTable): [string, string][] => Object.entries(sd?.serdeInfo?.parameters ?? {});

function writtenLocationOf(table: ThriftTable): string | undefined {
  const path = providerOf(table) && serdeParametersOf(table).find(([key]) => key.toLowerCase() === "path")?.[1];
  return path || (table.sd?.location?.endsWith("-__PLACEHOLDER__") ? undefined : table.sd?.location || undefined);
}

/** Through the mount table, and without the password or SAS that a URL can carry. */
export function mounted(url: string, mounts: Settings["hiveMounts"]): string {
  const plain = url.replace(/^(\w+:\/\/)[^/@]*:(?!\d+\/)[^@]*@/, "$1").replace(/\?.*/s, "");
  const inDbfs = /^(?:dbfs:\/*|\/(?:dbfs\/)?)(.*)$/is.exec(plain)?.[1];
  if (inDbfs === undefined) return plain;
  const mount = mounts.find(({ point }) => `/${inDbfs}/`.startsWith(`${point}/`));
  return mount ? mount.path + `/${inDbfs}`.slice(mount.point.length) : `dbfs:/${inDbfs}`;
}

export function locationOf(table: ThriftTable, mounts: Settings["hiveMounts"]): string | undefined {
  const written = writtenLocationOf(table);
  return written && mounted(written, mounts);
}

/** Hive gives a table no id. One that is made later under the same name gets another here, and so none of its grants. */
export function idOf(schema: string, name: string, table: ThriftTable): string {
  const identity = JSON.stringify([table.createTime, writtenLocationOf(table)]);
  return hiveId(schema, name, hash("sha256", identity).slice(0, 16));
}

const readingOptions = new Set(
  `header sep delimiter quote escape nullvalue emptyvalue nanvalue multiline mode comment encoding charset linesep
   dateformat timestampformat timestampntzformat timezone locale skiprows ignoreleadingwhitespace
   ignoretrailingwhitespace compression mergeschema recursivefilelookup pathglobfilter wholetext positiveinf negativeinf
   chartoescapequoteescaping unescapedquotehandling allowcomments allowsinglequotes allowunquotedfieldnames
   datetimerebasemode int96rebasemode avroschema`.split(/\s+/),
);

export const isReadingOption = (key: string): boolean =>
  key.startsWith("option.") && readingOptions.has(key.slice("option.".length).toLowerCase());

/** Any property may hold a key or a password, so only those known to say how the files are read leave Hive. */
export const optionsOf = (table: ThriftTable): Properties =>
  Object.fromEntries(
    serdeParametersOf(table)
      .map(([key, value]) => [`option.${key}`, value] as const)
      .filter(([key]) => isReadingOption(key)),
  );

/** Spark splits a long schema over several properties. */
function sparkFieldsOf({ parameters = {} }: ThriftTable): readonly StructField[] | undefined {
  const parts: string[] = [];
  while (parts.length < Number(parameters[`${SOURCES}.schema.numParts`])) {
    const part = parameters[`${SOURCES}.schema.part.${parts.length}`];
    if (part === undefined) throw invalid(`Part ${parts.length} of the table's schema is missing from Hive.`);
    parts.push(part);
  }
  const text = parameters[`${SOURCES}.schema`] ?? parts.join("");
  if (!text) return undefined;
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw invalid(`The property ${SOURCES}.schema is not JSON. Create the table again in Hive.`);
  }
  const type = typeFromJson(json);
  if (typeof type === "object" && type.type === "struct") return type.fields;
  throw invalid(`The property ${SOURCES}.schema is not a list of columns. Create the table again in Hive.`);
}

function hiveFieldsOf(table: ThriftTable): StructField[] {
  const { cols = [] } = table.sd ?? {};
  const isStandIn =
    providerOf(table) && cols.length === 1 && cols[0]?.name === "col" && cols[0].type === "array<string>";
  return [...(isStandIn ? [] : cols), ...(table.partitionKeys ?? [])].map(({ name = "", type = "", comment }) => ({
    name,
    type: parseTypeText(type),
    nullable: true,
    metadata: comment ? { comment } : {},
  }));
}

function partitionNamesOf({ parameters = {}, partitionKeys = [] }: ThriftTable): string[] {
  const names: string[] = [];
  for (;;) {
    const name = parameters[`${SOURCES}.schema.partCol.${names.length}`];
    if (name === undefined) return names.length > 0 ? names : partitionKeys.map((key) => key.name ?? "");
    names.push(name);
  }
}

function fieldsOf(table: ThriftTable): readonly StructField[] {
  const bySpark = sparkFieldsOf(table);
  if (!bySpark?.length) return hiveFieldsOf(table);
  if (providerOf(table) || typeOf(table) === "VIEW") return bySpark;
  // Hive can alter a table of its own format without Spark's copy following. Then the copy gives only the letter case.
  const plain = ({ type }: StructField): string =>
    JSON.stringify(type, ["type", "fields", "name", "elementType", "keyType", "valueType"]).toLowerCase();
  return hiveFieldsOf(table).map((field) => {
    const copy = bySpark.find(({ name }) => sameName(name, field.name));
    return copy && plain(copy) === plain(field) ? copy : { ...field, name: copy?.name ?? field.name };
  });
}

/** The columns as far as Hive has them. A Delta table's are in its log, and often nowhere else. */
export function columnsInHive(table: ThriftTable): Column[] {
  const fields = fieldsOf(table);
  return columnsOf({ type: "struct", fields }, fields.length > 0 ? partitionNamesOf(table) : []);
}
