// Turns a statement's sources into tables of permitted rows. Policies run in the database that has the files, and
// each view and statement in a sealed one of its own, so no optimiser can move anyone's SQL beneath a filter or mask.
import type { Call } from "../call/call.ts";
import { type PartitionValues, partitionFields } from "../lake/delta/partitions.ts";
import type { PointInTime } from "../lake/delta/snapshot.ts";
import type { Expression } from "../language/ast.ts";
import { type CompiledExpression, compileExpression, type TableScan } from "../language/compile.ts";
import { unsupported } from "../language/sql-errors.ts";
import { quoteIdentifier } from "../language/values/duckdb.ts";
import { isInterval, valueType } from "../language/values/types.ts";
import type { DataType, StructField } from "../model/data-type.ts";
import { invalid, ServiceError } from "../model/errors.ts";
import { sameName } from "../model/names.ts";
import { guardedFailure, ownFailure } from "./failures.ts";
import type { Naming } from "./options.ts";
import { concealed } from "./resolve/concealed.ts";
import {
  isBound,
  policyExpressions,
  type Source,
  type SystemSource,
  type TableSource,
  type ViewSource,
} from "./resolve/sources.ts";
import type { Database, Sandbox } from "./sandbox/sandbox.ts";
import { readableFields } from "./scan/drift.ts";
import { fetchInBatches } from "./scan/fetch.ts";
import { mayMeet, type Need, needOf, partitionFilterOf } from "./scan/pruning.ts";
import { checkFieldIds, rawRowsSql } from "./scan/raw-rows.ts";
import { openStoredTable, type StoredFile, type StoredTable } from "./scan/stored-table.ts";
import { fromText, partitionTexts } from "./scan/stored-values.ts";
import { compiledOver, Schemas } from "./schemas.ts";

const MAX_FILES = 100_000;

const selectList = (values: readonly (readonly [sql: string, name: string])[]): string =>
  values.map(([sql, name]) => `${sql} AS ${quoteIdentifier(name)}`).join(", ") || "TRUE";

const checks: Readonly<Record<string, string>> = {
  CSV: "its columns and its options header, sep, quote and escape match its files, and that those are UTF-8 with no title row",
  JSON: "its columns match its files, and that those are UTF-8 with no byte order mark, one object a line unless multiLine is set",
};

function tableFailure(source: TableSource, error: unknown): unknown {
  const failure = guardedFailure(
    error,
    `Reading ${source.table.fullName}${isBound(source) ? " through its row filter and masks" : ""}`,
    `Its owner can check that ${checks[source.table.object.spec.format ?? ""] ?? "its files, columns and policies agree"}.`,
  );
  return source.isVisible ? failure : concealed(failure);
}

export class Execution {
  readonly schemas: Schemas;
  readonly #call: Call;
  readonly #naming: Naming;
  readonly #sandbox: Sandbox;
  readonly #tables = new Map<string, StoredTable>();
  readonly #copies = new Map<string, string>();

  constructor(call: Call, naming: Naming, sandbox: Sandbox) {
    this.#call = call;
    this.#naming = naming;
    this.#sandbox = sandbox;
    this.schemas = new Schemas(call, naming.defaults, async (source) => (await this.open(source)).fields);
  }

  /** A statement reads one version of a table, however often it names it. */
  async open(source: TableSource): Promise<{ stored: StoredTable; fields: readonly StructField[] }> {
    const key = JSON.stringify([source.table.object.id, source.asOf]);
    try {
      const stored = this.#tables.get(key) ?? (await openStoredTable(this.#call, source, await this.#pointOf(source)));
      this.#tables.set(key, stored);
      return { stored, fields: readableFields(source, stored) };
    } catch (error) {
      throw tableFailure(source, error);
    }
  }

  async #pointOf({ asOf }: TableSource): Promise<PointInTime | undefined> {
    if (!asOf) return undefined;
    const environment = await this.schemas.environmentOf([], []);
    const type = asOf.by === "version" ? "long" : "timestamp";
    const { sql } = compileExpression(asOf.value, { alias: "none", columns: [] }, environment, type);
    const database = this.#sandbox.sealed();
    const { rows } = await database.read(`SELECT ${sql}`, [type]).catch((error) => Promise.reject(ownFailure(error)));
    await database.close();
    const text = rows[0]?.[0];
    if (!text) throw invalid("AS OF was given NULL. Give it a version or a timestamp.");
    return asOf.by === "version" ? { version: Number(text) } : { timestamp: Date.parse(text) };
  }

  /** Gives the database a table for each input that the scans read, with only the columns that they use. */
  async fill(database: Database, inputs: readonly Source[], scans: readonly TableScan[]): Promise<void> {
    for (const source of inputs) {
      const need = needOf(source, scans);
      if (need.readings.length === 0) continue;
      if (source.kind === "system") await this.#fillSystem(database, source, need);
      else if (source.kind === "view") await this.#fillView(database, source, need);
      else await this.#fillTable(database, source, need).catch((error) => Promise.reject(tableFailure(source, error)));
    }
  }

  async #fillSystem(database: Database, { name, fullName, fields }: SystemSource, { readings }: Need): Promise<void> {
    const [comparisons = []] = readings.length === 1 ? readings : [];
    const hints = comparisons.map(({ literals, ...rest }) => ({
      ...rest,
      values: literals.map(({ value }) => `${value}`),
    }));
    const rows = await this.#naming.systemTable?.(this.#call, fullName, hints)?.rows();
    await database.loadText(`${name}_text`, fields.length, rows ?? []);
    const list = selectList(fields.map((field, index) => [fromText(`t${index}`, field.type), field.name]));
    await database.run(`CREATE TABLE ${name} AS SELECT ${list} FROM ${name}_text`);
  }

  async #fillView(database: Database, view: ViewSource, need: Need): Promise<void> {
    const { sql, columns, scans } = (await this.schemas.view(view)).compile(need.columns);
    if (columns.some(({ type }) => isInterval(type))) throw unsupported("A view with an INTERVAL column");
    const own = this.#sandbox.sealed();
    await this.fill(own, view.inputs, scans);
    await database.create(view.name, columns);
    await database.receive(view.name, own, sql).catch((error: unknown) => {
      const what = view.isVisible ? `The view ${view.table.fullName}` : "A view";
      throw guardedFailure(error, what, "Its owner can run its query to learn why.");
    });
    await own.close();
  }

  /** Compiles a table's policies, and gives the database with the files the tables that they look in. */
  async #policiesOf(source: TableSource, masked: readonly StructField[]) {
    const { stored, fields } = await this.open(source);
    const environment = await this.schemas.environmentOf(policyExpressions(source), source.inputs, fields);
    const compile = (expression: Expression, type: DataType): CompiledExpression =>
      compiledOver([source], () => compileExpression(expression, { alias: "raw", columns: fields }, environment, type));
    const masks = new Map(
      masked.flatMap((field) => {
        const mask = source.masks.find(({ column }) => sameName(column, field.name));
        return mask ? [[field, compile(mask.expression, valueType(field.type))] as const] : [];
      }),
    );
    const filter = source.rowFilter && compile(source.rowFilter, "boolean");
    const inFiles = fields.flatMap(({ name }) => (stored.partitionColumns.includes(name) ? [] : name.toLowerCase()));
    const implied = source.rowFilter && partitionFilterOf(source.rowFilter, new Set(inFiles));
    const all = [...(filter ? [filter] : []), ...masks.values()];
    const scans = all.flatMap((each) => each.scans);
    if (scans.length > 0) await this.fill(this.#sandbox.withFiles(), source.inputs, scans);
    return {
      filter,
      masks,
      partitionFilter: implied && compile(implied, "boolean"),
      reads: all.flatMap(({ columns }) => columns),
    };
  }

  /** The files in the partitions that both the row filter and the query could want. */
  async #filesOf(source: TableSource, filter: CompiledExpression | undefined, readings: Need["readings"]) {
    const { stored } = await this.open(source);
    const partitions = new Map<string, StoredFile[]>();
    let count = 0;
    for await (const file of stored.files()) {
      this.#sandbox.signal.throwIfAborted();
      if (!readings.some((comparisons) => mayMeet(stored, file.partitionValues, comparisons))) continue;
      if (++count > MAX_FILES) {
        throw new ServiceError(
          "QUOTA_EXCEEDED",
          `The query would look at more than ${MAX_FILES} files. Narrow it, or run it on Spark.`,
        );
      }
      const key = JSON.stringify(file.partitionValues);
      const files = partitions.get(key) ?? [];
      partitions.set(key, files);
      files.push(file);
    }
    const groups = [...partitions.values()];
    if (!filter) return groups;

    const database = this.#sandbox.withFiles();
    const [name, fields] = [this.#sandbox.newName(), partitionFields(stored)];
    const rows = groups.map(([file], index) => [`${index}`, ...partitionTexts(stored, file?.partitionValues ?? {})]);
    await database.loadText(name, fields.length + 1, rows);
    const values = selectList(fields.map((field, index) => [fromText(`t${index + 1}`, field.type), field.name]));
    const kept = await database.run(
      `SELECT raw."\t" FROM (SELECT t0 AS "\t", ${values} FROM ${name}) AS raw WHERE ${filter.sql}`,
    );
    return kept.map(([index]) => groups[Number(index)] ?? []);
  }

  /** The partitions that the caller's row filter does not rule out. */
  async partitionsOf(source: TableSource, readings: Need["readings"]): Promise<PartitionValues[]> {
    try {
      const { partitionFilter } = await this.#policiesOf(source, []);
      return (await this.#filesOf(source, partitionFilter, readings)).map(([file]) => file?.partitionValues ?? {});
    } catch (error) {
      throw tableFailure(source, error);
    }
  }

  async #fillTable(database: Database, source: TableSource, need: Need): Promise<void> {
    const { stored, fields } = await this.open(source);
    const wanted = fields.filter(({ name }) => need.columns.includes(name));
    const { filter, masks, partitionFilter, reads } = await this.#policiesOf(source, wanted);
    const files = (await this.#filesOf(source, partitionFilter, need.readings)).flat();
    // A Delta log gives its newest files first.
    if (stored.format === "DELTA") files.reverse();
    const read = fields.filter((field) => reads.includes(field.name) || (wanted.includes(field) && !masks.has(field)));
    const list = selectList(
      wanted.map((field) => [masks.get(field)?.sql ?? `raw.${quoteIdentifier(field.name)}`, field.name]),
    );

    await database.create(source.name, wanted);
    const withFiles = this.#sandbox.withFiles();
    for await (const fetched of fetchInBatches(this.#sandbox, this.#copies, stored, files)) {
      await checkFieldIds(withFiles, stored, fetched);
      const raw = rawRowsSql(stored, source.table.object.properties ?? {}, fetched, read);
      const sql = `SELECT ${list} FROM (${raw}) AS raw${filter ? ` WHERE ${filter.sql}` : ""}`;
      await database.receive(source.name, withFiles, sql, this.#sandbox.newPath());
    }
  }
}
