// The built-in engine's writes: INSERT and CREATE TABLE AS, into Delta tables.
import { requireFiles } from "../broker/credentials.ts";
import { openAsset } from "../broker/sign.ts";
import type { Call } from "../call/call.ts";
import { qualified } from "../catalog/bind-sql.ts";
import { ratifiedOf } from "../catalog/commits/ledger.ts";
import { commitCatalogOf } from "../catalog/commits/ratify.ts";
import { dropWithin } from "../catalog/drop.ts";
import { parseExternalPath, requireExternalPath } from "../catalog/paths.ts";
import { replaceTable } from "../catalog/replace-table.ts";
import { type Finish, type NewTable, createTable as registerTable } from "../catalog/tables.ts";
import { commitFiles } from "../lake/delta/commit.ts";
import { createTable, planTable } from "../lake/delta/create-table.ts";
import { readSnapshot } from "../lake/delta/snapshot.ts";
import type { TableLayout, TableState } from "../lake/delta/table-state.ts";
import { checkWritable, type WriteMode } from "../lake/delta/writer-features.ts";
import type { Folder } from "../lake/lake.ts";
import type { CreateTableAs, Insert, Node } from "../language/ast.ts";
import { type CompiledQuery, compileInsert, compileQuery, type Environment } from "../language/compile.ts";
import { unsupported } from "../language/sql-errors.ts";
import { structOf } from "../language/values/types.ts";
import { findById, findChild } from "../metastore/lookup.ts";
import { columnsOf } from "../model/column.ts";
import { hasCode, ServiceError } from "../model/errors.ts";
import { partsOf } from "../model/names.ts";
import type { Resolved } from "../model/securable.ts";
import { captureLineage } from "./capture.ts";
import { Execution } from "./execution.ts";
import { failStatement } from "./failures.ts";
import type { QueryOptions } from "./options.ts";
import { Resolver } from "./resolve/resolve.ts";
import { type Statement, withInputs } from "./resolve/sources.ts";
import type { Result } from "./result.ts";
import { type Sandbox, withSandbox } from "./sandbox/sandbox.ts";
import { catalogLayoutOf, unlessUnwritten } from "./scan/stored-table.ts";
import { compiledOver } from "./schemas.ts";
import { type LocalFile, uploadFiles, writeLocalFiles } from "./write-files.ts";

const counted = (rows: number): Result => ({
  columns: ["num_affected_rows", "num_inserted_rows"].map((name) => ({ name, type: "long" })),
  rows: [[`${rows}`, `${rows}`]],
});

interface Target {
  readonly layout: TableState;
  /** Gives the number of rows. */
  commit(sandbox: Sandbox, files: readonly LocalFile[]): Promise<number>;
}

/** A table that is registered and has no log yet is given one. */
async function openTarget(call: Call, table: Resolved<"table">, mode: WriteMode): Promise<Target> {
  const permit = await requireFiles(call, "write", table);
  const { spec, comment, properties } = table.object;
  if (spec.format !== "DELTA") {
    throw unsupported(
      `Writing to a ${spec.format ? `${spec.format} table` : "view"}`,
      "Write to a Delta table, or use Spark.",
    );
  }
  const folder = await openAsset(call, permit);
  const catalog = commitCatalogOf(call, permit);
  const ratified = await ratifiedOf(call.services, table);
  const snapshot = await readSnapshot(folder, { ratified }).catch((error: unknown) => unlessUnwritten(folder, error));
  const layout = snapshot ?? planTable({ ...(await catalogLayoutOf(call, table)), description: comment, properties });
  checkWritable(layout, mode);
  return {
    layout,
    async commit(sandbox, local) {
      const files = await uploadFiles(sandbox, folder, layout, local);
      const write = { files, now: call.services.clock, userName: call.caller.name };
      const { records } = await (snapshot
        ? commitFiles(snapshot, { ...write, mode, catalog })
        : createTable(folder, layout, write));
      // From here on, no failure may tell the client to send the rows again.
      call.hasCommitted = true;
      return records;
    },
  };
}

/** Compiles a statement, and gives the function that runs it into local files. */
async function prepare(
  call: Call,
  options: QueryOptions,
  sandbox: Sandbox,
  statement: Statement<Node>,
  compile: (environment: Environment) => CompiledQuery,
) {
  const { tree, inputs } = statement;
  const execution = new Execution(call, options, sandbox);
  const environment = await execution.schemas.environmentOf([tree], inputs);
  const { sql, columns, scans } = compiledOver(inputs, () => compile(environment));
  const run = async (layout: TableLayout): Promise<LocalFile[]> => {
    const database = sandbox.sealed();
    await execution.fill(database, inputs, scans);
    return writeLocalFiles(sandbox, database, sql, layout).catch((error) => failStatement(call, statement, error));
  };
  /** Replacing a table with rows made from an earlier version of it would lose what was written since. */
  const checkReadAt = async ({ object }: Resolved<"table">, version: number): Promise<void> => {
    for (const source of withInputs(inputs)) {
      if (source.kind !== "table" || source.table.object.id !== object.id || source.asOf) continue;
      if ((await execution.open(source)).stored.version === version) continue;
      throw new ServiceError(
        "ABORTED",
        "Another writer changed the table meanwhile. Nothing was committed: try again.",
      );
    }
  };
  return { columns, run, checkReadAt };
}

export async function runInsert(call: Call, insert: Insert, options: QueryOptions): Promise<Result> {
  if (insert.replaceWhere || (insert.overwrite && insert.partition.some(({ value }) => value))) {
    throw unsupported("Overwriting part of a table", "Overwrite all of it, or run the statement on Spark.");
  }
  const table = await call.find("table", qualified(insert.target.name, options.defaults));
  const statement = await new Resolver(call, options).statement(insert);
  await requireFiles(call, "write", table);
  return withSandbox(call, options.signal, async (sandbox) => {
    const { layout, commit } = await openTarget(call, table, insert.overwrite ? "overwrite" : "append");
    const { columns, run } = await prepare(call, options, sandbox, statement, (environment) =>
      compileInsert(statement.tree, layout.schema.fields, environment),
    );
    const rows = await commit(sandbox, await run(layout));
    await captureLineage(call, { inputs: statement.inputs, columns, target: table });
    return counted(rows);
  });
}

export interface TableOptions extends Pick<NewTable, "location" | "comment" | "properties"> {
  readonly partitionColumns?: readonly string[];
  readonly ifNotExists?: boolean;
  readonly orReplace?: boolean;
  readonly finish?: Finish;
}

/** Registers the table and fills it. If filling it fails, it is dropped again. */
async function created(
  call: Call,
  sandbox: Sandbox,
  schema: readonly string[],
  definition: NewTable,
  finish: Finish | undefined,
  files: readonly LocalFile[],
) {
  const { location } = definition;
  const table = await registerTable(call, schema, definition, async (change, bare) => {
    const finished = (await finish?.(change, bare)) ?? bare;
    await requireFiles(change, "write", finished);
    return finished;
  });
  try {
    const target = await openTarget(call, table, "append");
    if (location !== undefined && "log" in target.layout) {
      throw new ServiceError(
        "FAILED_PRECONDITION",
        `${location} already holds a Delta table. Register it, or choose another folder.`,
      );
    }
    return { table, rows: await target.commit(sandbox, files) };
  } catch (error) {
    if (hasCode(error, "OUTCOME_UNKNOWN")) throw error;
    await call.changeFirst("deleteTable", async (change) => {
      const current = await findById(change.reader, table.object.id, "table");
      if (current) await dropWithin(change, current);
    });
    throw error;
  }
}

export async function runCreateTableAs(
  call: Call,
  { target, query }: CreateTableAs,
  options: QueryOptions,
  table: TableOptions = {},
): Promise<Result> {
  const name = partsOf("table", qualified(target.name, options.defaults));
  const schema = await call.permit("createTable", "schema", name.slice(0, 2));
  const existing = await findChild(call.reader, schema.target, "table", name[2] ?? "");
  if (existing && table.ifNotExists) return counted(0);
  if (existing && !table.orReplace) {
    throw new ServiceError(
      "ALREADY_EXISTS",
      `Table ${name.join(".")} already exists. Choose another name, or drop it.`,
      { subject: "table" },
    );
  }
  if (existing) await requireFiles(call, "write", call.require("replace", existing).target);
  else if (table.location !== undefined)
    await requireExternalPath(call, "createExternalTable", parseExternalPath(table.location));
  const statement = await new Resolver(call, options).statement(query);

  return withSandbox(call, options.signal, async (sandbox) => {
    const { columns, run, checkReadAt } = await prepare(call, options, sandbox, statement, (environment) =>
      compileQuery(statement.tree, environment),
    );
    const layout = planTable({ ...table, schema: structOf(columns), description: table.comment });
    const { location, comment, properties, finish } = table;
    const definition = {
      name: name[2] ?? "",
      columns: columnsOf(layout.schema, layout.partitionColumns),
      location,
      comment,
      properties,
    };
    const replace = async (folder: Folder, next: TableState) => {
      if (existing) await checkReadAt(existing, next.version - 1);
      return uploadFiles(sandbox, folder, next, await run(next));
    };
    const written = existing
      ? { table: existing, rows: await replaceTable(call, name, definition, finish, replace) }
      : await created(call, sandbox, name.slice(0, 2), definition, finish, await run(layout));
    await captureLineage(call, { inputs: statement.inputs, columns, target: written.table });
    return counted(written.rows);
  });
}
