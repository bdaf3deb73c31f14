// Statements that show one object.
import type { Call } from "../../call/call.ts";
import { nameOfPrincipal } from "../../identity/principals.ts";
import { quoteName, quoteString } from "../../language/print.ts";
import type { Statement } from "../../language/statements/statement.ts";
import { loadColumns } from "../../metastore/columns.ts";
import { findById } from "../../metastore/lookup.ts";
import { timeOf } from "../../model/clock.ts";
import { type Column, partitionColumnsOf } from "../../model/column.ts";
import { typeText } from "../../model/data-type.ts";
import type { SecurableKind } from "../../model/kinds.ts";
import { sameName, sqlName } from "../../model/names.ts";
import type { RowFilter } from "../../model/policy.ts";
import { enclosing, isKind, type Resolved } from "../../model/securable.ts";
import type { TableConstraint } from "../../model/specs.ts";
import type { Result } from "../result.ts";
import { systemTable } from "../system/system-tables.ts";
import { strings, tabulate } from "../tabulate.ts";
import { fullNameOf, type Handlers, nounOf, type Session, tableNamed } from "./handler.ts";

type Table = Resolved<"table">;
type Facts = Record<string, string | boolean | undefined>;

const rowsOf = (facts: Facts): unknown[][] => Object.entries(facts).filter(([, value]) => value !== undefined);
const listed = (names: readonly string[]): string => `(${names.map(quoteName).join(", ")})`;
const clause = (keyword: string, text: string | undefined): string[] =>
  text ? [`${keyword} ${quoteString(text)}`] : [];

const propertiesOf = ({ object }: Resolved): string | undefined =>
  object.properties &&
  `(${Object.entries(object.properties)
    .map(([key, value]) => `${quoteString(key)} = ${quoteString(value)}`)
    .join(", ")})`;

/** `joint` is ON or USING COLUMNS. */
async function printCall(call: Call, { functionId, using }: RowFilter, joint: string): Promise<string> {
  const name = sqlName((await findById(call.reader, functionId))?.fullName ?? functionId);
  const args = using.map((argument) => ("column" in argument ? quoteName(argument.column) : argument.constant));
  return args.length > 0 || joint === "ON" ? `${name} ${joint} (${args.join(", ")})` : name;
}

async function printKey(call: Call, { name, type, columns, parent }: TableConstraint): Promise<string[]> {
  const head = `CONSTRAINT ${quoteName(name)}`;
  if (type === "primary_key") return [`${head} PRIMARY KEY ${listed(columns)}`];
  const other = parent && (await findById(call.reader, parent.tableId));
  if (!parent || !other || !call.allows("browse", other)) return [];
  return [`${head} FOREIGN KEY ${listed(columns)} REFERENCES ${sqlName(other.fullName)} ${listed(parent.columns)}`];
}

async function printCreate(call: Call, table: Table): Promise<string> {
  const { spec, comment, managed, path } = table.object;
  const columns = await loadColumns(call.reader, table.object);
  const printColumn = async ({ name, type_text, nullable, comment: note }: Column): Promise<string> => {
    const mask = spec.masks?.find(({ column }) => sameName(column, name));
    const definition = path ? [type_text, ...(nullable ? [] : ["NOT NULL"])] : [];
    const masking = mask ? [`MASK ${await printCall(call, mask, "USING COLUMNS")}`] : [];
    return [quoteName(name), ...definition, ...clause("COMMENT", note), ...masking].join(" ");
  };
  const keys = await Promise.all((spec.constraints ?? []).map((key) => printKey(call, key)));
  const elements = [...(await Promise.all(columns.map(printColumn))), ...keys.flat()];
  const [partitions, properties] = [partitionColumnsOf(columns), propertiesOf(table)];
  return [
    `CREATE ${path ? "TABLE" : "VIEW"} ${sqlName(table.fullName)}${elements.length > 0 ? ` (\n  ${elements.join(",\n  ")})` : ""}`,
    spec.format && `USING ${spec.format}`,
    partitions.length > 0 && `PARTITIONED BY ${listed(partitions)}`,
    ...clause("COMMENT", comment),
    ...clause("LOCATION", managed ? undefined : path),
    properties && `TBLPROPERTIES ${properties}`,
    spec.rowFilter && `WITH ROW FILTER ${await printCall(call, spec.rowFilter, "ON")}`,
    spec.viewDefinition && `AS ${spec.viewDefinition}`,
  ]
    .filter(Boolean)
    .join("\n");
}

const columnHeading = strings("col_name", "data_type", "comment");

async function describeTable(call: Call, table: Table, { extended, asJson }: Statement<"describe">): Promise<Result> {
  const { object } = table;
  const { spec } = object;
  const columns = await loadColumns(call.reader, object);
  const masks = await Promise.all(
    (spec.masks ?? []).map(async (mask) => [mask.column, await printCall(call, mask, "USING COLUMNS")]),
  );
  const facts = {
    Catalog: enclosing(table, "catalog")?.object.name,
    Database: table.parent?.object.name,
    Table: object.name,
    "Created Time": timeOf(object.createdAt),
    "Created By": object.createdBy,
    Type: spec.tableType,
    Comment: object.comment,
    Location: object.path,
    Provider: spec.format?.toLowerCase(),
    Owner: await nameOfPrincipal(call.reader, object.ownerId),
    "View Text": spec.viewDefinition,
    "Table Properties": propertiesOf(table),
    "Row Filter": spec.rowFilter && (await printCall(call, spec.rowFilter, "ON")),
  };
  const partitions = partitionColumnsOf(columns);
  if (asJson) {
    const metadata = {
      ...{ table_name: object.name, catalog_name: facts.Catalog, schema_name: facts.Database, type: facts.Type },
      ...{ provider: facts.Provider, location: object.path, owner: facts.Owner, comment: object.comment },
      columns: columns.map(({ name, type_text, nullable, comment }) => ({
        name,
        type: { name: type_text },
        nullable,
        comment,
      })),
      ...{ partition_columns: partitions, view_text: spec.viewDefinition, table_properties: object.properties },
      ...{
        row_filter: facts["Row Filter"],
        column_masks: Object.fromEntries(masks),
        created_time: facts["Created Time"],
      },
    };
    return tabulate(strings("json_metadata"), [[JSON.stringify(metadata)]]);
  }
  const rowOf = ({ name, type_text, comment }: Column): unknown[] => [name, type_text, comment];
  const section = (title: string, rows: unknown[][]): unknown[][] =>
    rows.length > 0 ? [[`# ${title}`, "", ""], ...rows] : [];
  return tabulate(columnHeading, [
    ...columns.map(rowOf),
    ...section(
      "Partition Information",
      partitions.flatMap((name) => columns.filter((one) => one.name === name).map(rowOf)),
    ),
    ...(extended ? [...section("Detailed Table Information", rowsOf(facts)), ...section("Column Masks", masks)] : []),
  ]);
}

function describeFunction(target: Resolved<"function">, owner: string, extended: boolean): Result {
  const { spec, comment } = target.object;
  const facts = {
    Function: target.fullName,
    Type: spec.bindings ? "SCALAR" : undefined,
    Input: spec.parameters.map(({ name, typeText }) => `${name} ${typeText.toUpperCase()}`).join(", ") || "()",
    Returns: spec.returnType?.toUpperCase(),
    ...(extended && { Comment: comment, Owner: owner, Body: spec.definition }),
  };
  return tabulate(
    strings("function_desc"),
    rowsOf(facts).map(([label, value]) => [`${`${label}:`.padEnd(10)}${value}`]),
  );
}

async function ownFacts(call: Call, target: Resolved): Promise<Facts> {
  const { path, managed } = target.object;
  if (isKind(target, "volume")) {
    const place = { catalog: enclosing(target, "catalog")?.object.name, database: target.parent?.object.name };
    return { ...place, volume_type: managed ? "MANAGED" : "EXTERNAL", storage_location: path };
  }
  if (isKind(target, "external_location")) {
    const { credentialId, readOnly } = target.object.spec;
    return { url: path, credential_name: (await findById(call.reader, credentialId))?.fullName, read_only: readOnly };
  }
  if (!isKind(target, "storage_credential")) return {};
  const { identity, readOnly } = target.object.spec;
  return { credential_type: identity?.type, read_only: readOnly };
}

async function describe(call: Call, statement: Statement<"describe">, session: Session): Promise<Result> {
  const { on, extended } = statement;
  const name = fullNameOf(session, on);
  const system =
    on.type === "table" &&
    systemTable(
      call,
      name.map((part) => part.toLowerCase()),
      [],
    );
  if (system) {
    call.require("get", call.metastore);
    return tabulate(
      columnHeading,
      system.columns.map((column) => [column.name, typeText(column.type)]),
    );
  }
  const { target } = await call.permit<SecurableKind, "get">("get", on.type, name);
  if (isKind(target, "table")) return describeTable(call, target, statement);
  const { object } = target;
  const owner = await nameOfPrincipal(call.reader, object.ownerId);
  if (isKind(target, "function")) return describeFunction(target, owner, extended);
  if (isKind(target, "catalog", "schema")) {
    const isSchema = object.kind === "schema";
    const facts = {
      "Catalog Name": enclosing(target, "catalog")?.object.name,
      "Namespace Name": isSchema ? object.name : undefined,
      Comment: object.comment ?? "",
      Owner: owner,
      "Storage Root": target.object.spec.storageRoot,
      ...(extended && {
        "Created By": object.createdBy,
        "Created At": timeOf(object.createdAt),
        Properties: propertiesOf(target),
      }),
    };
    const heading = isSchema
      ? strings("database_description_item", "database_description_value")
      : strings("info_name", "info_value");
    return tabulate(heading, rowsOf(facts));
  }
  const facts = {
    name: object.name,
    ...(await ownFacts(call, target)),
    ...{ owner, created_by: object.createdBy, created_at: timeOf(object.createdAt), comment: object.comment },
  };
  return tabulate(strings(...Object.keys(facts)), [Object.values(facts)]);
}

export const describeHandlers: Handlers = {
  describe: { action: ({ on }) => `get${nounOf(on.type)}`, metadataRead: true, run: describe },
  showCreateTable: {
    action: "getTable",
    metadataRead: true,
    run: async (call, { table }, session) => {
      const { target } = await call.permit("get", "table", tableNamed(session, table));
      return tabulate(strings("createtab_stmt"), [[await printCreate(call, target)]]);
    },
  },
};
