// The process in which DuckDB runs, one query at a time. It holds no credential, and may be killed at any moment.

import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { type DuckDBConnection, type DuckDBDataChunk, DuckDBInstance } from "@duckdb/node-api";
import { quoteText } from "../../language/values/duckdb.ts";
import type { DataType } from "../../model/data-type.ts";
import type { Row } from "../result.ts";
import { membershipFunction } from "./membership-function.ts";
import { textOf } from "./value-text.ts";

const MEGABYTE = 2 ** 20;
/** Node.js and DuckDB before they hold any rows. */
const IDLE_BYTES = 160 * MEGABYTE;

const databases = new Map<number, { instance: DuckDBInstance; connection: DuckDBConnection; isSealed: boolean }>();
const memberships = new Map<string, boolean>();
let query: { folder: string; megabytes: number; spillMegabytes: number; watchdog: NodeJS.Timeout } | undefined;

function connectionOf(database: number): DuckDBConnection {
  const found = databases.get(database);
  if (!found) throw new Error("The database is closed");
  return found.connection;
}

async function seal(database: number): Promise<void> {
  const found = databases.get(database);
  if (!found || found.isSealed) return;
  await found.connection.run("SET enable_external_access = false; SET lock_configuration = true");
  found.isSealed = true;
}

/** Closing a database blocks this thread until its query ends, and `is_member` needs this thread to get there. */
async function abandon(connection: DuckDBConnection, fetching: Promise<unknown>): Promise<void> {
  connection.interrupt();
  await fetching.catch(() => {});
  await connection.run("SELECT 1").catch(() => {});
}

/** Users' SQL runs nowhere else, and so never with file access. */
async function* chunksOf(database: number, sql: string): AsyncGenerator<DuckDBDataChunk> {
  await seal(database);
  const result = await connectionOf(database).stream(sql);
  let next = result.fetchChunk();
  let chunk = await next;
  try {
    for (let count = 1; chunk?.rowCount; count++, chunk = await next) {
      // DuckDB makes the next chunk while this one is used. A reader that stops early has no use for its failure.
      next = result.fetchChunk();
      next.catch(() => {});
      yield chunk;
      // The collector does not know how much memory a chunk holds.
      if (count % 64 === 0) globalThis.gc?.(true);
    }
  } finally {
    if (chunk?.rowCount) await abandon(connectionOf(database), next);
  }
}

const operations = {
  /** DuckDB's own limit misses what one call of a function allocates, so the whole process is watched too. */
  begin(folder: string, megabytes: number, spillMegabytes: number): void {
    const watchdog = setInterval(() => {
      if (process.memoryUsage.rss() > IDLE_BYTES + megabytes * MEGABYTE) process.kill(process.pid, "SIGKILL");
    }, 10);
    memberships.clear();
    query = { folder, megabytes, spillMegabytes, watchdog };
  },

  /** Once sealed, it can reach no file outside `reachable`, apart from its own spill folder. */
  async open(database: number, reachable: string | null): Promise<void> {
    if (!query) throw new Error("No query has begun");
    const instance = await DuckDBInstance.create(":memory:", {
      autoinstall_known_extensions: "false",
      autoload_known_extensions: "false",
      allow_community_extensions: "false",
      enable_external_file_cache: "false",
      memory_limit: `${Math.floor(query.megabytes * 0.6)}MiB`,
      temp_directory: join(query.folder, `spill-${database}`),
      max_temp_directory_size: `${query.spillMegabytes}MiB`,
    });
    const connection = await instance.connect();
    databases.set(database, { instance, connection, isSealed: false });
    connection.registerScalarFunction(membershipFunction(memberships));
    await connection.run("SET TimeZone = 'UTC'");
    if (!reachable) return;
    await connection.run(`SET allowed_directories = [${quoteText(reachable)}]`);
    await seal(database);
  },

  /** For our own SQL. */
  async run(database: number, sql: string): Promise<Row[]> {
    const rows = (await connectionOf(database).runAndReadAll(sql)).getRows();
    return rows.map((row) => row.map((value) => (value === null ? null : String(value))));
  },

  /** Stops after the row that passes either limit. */
  async read(database: number, sql: string, types: readonly DataType[], limit: { rows: number; bytes: number }) {
    const rows: Row[] = [];
    let bytes = 0;
    for await (const chunk of chunksOf(database, sql)) {
      for (const values of chunk.getRows()) {
        const row = types.map((type, index) => textOf(values[index] ?? null, type));
        for (const text of row) bytes += Buffer.byteLength(text ?? "") + 4;
        if (bytes > limit.bytes && rows.length < limit.rows) return { rows: [], passed: "bytes" as const };
        if (rows.length === limit.rows) return { rows, passed: "rows" as const };
        rows.push(row);
      }
    }
    return { rows, passed: undefined };
  },

  /** Adds a query's rows to a table of another database. */
  async pipe(from: number, sql: string, to: number, table: string): Promise<void> {
    const appender = await connectionOf(to).createAppender(table);
    for await (const chunk of chunksOf(from, sql)) {
      appender.appendDataChunk(chunk);
    }
    appender.closeSync();
  },

  /** As `pipe`, for many rows: through a file, which both sides handle on every core. */
  async ferry(from: number, sql: string, to: number, table: string, path: string): Promise<void> {
    const most = (query?.spillMegabytes ?? 0) * MEGABYTE;
    const watchdog = setInterval(() => {
      if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > most) process.kill(process.pid, "SIGKILL");
    }, 10);
    try {
      await connectionOf(from).run(
        `COPY (${sql}) TO ${quoteText(path)} (FORMAT parquet, COMPRESSION uncompressed, WRITE_BLOOM_FILTER false)`,
      );
      await connectionOf(to).run(
        `INSERT INTO ${table} FROM read_parquet(${quoteText(path)}, hive_partitioning = false)`,
      );
    } finally {
      clearInterval(watchdog);
      rmSync(path, { force: true });
    }
  },

  /** Every column of the table is text. */
  async append(database: number, table: string, rows: readonly Row[]): Promise<void> {
    const appender = await connectionOf(database).createAppender(table);
    for (const row of rows) {
      for (const text of row) text === null ? appender.appendNull() : appender.appendVarchar(text);
      appender.endRow();
    }
    appender.closeSync();
  },

  close(database: number): void {
    const found = databases.get(database);
    found?.connection.closeSync();
    found?.instance.closeSync();
    databases.delete(database);
  },

  /** Says whether the process is small enough to be given another query. */
  end(): boolean {
    for (const database of databases.keys()) operations.close(database);
    const mayKeep = IDLE_BYTES + ((query?.megabytes ?? 0) / 3) * MEGABYTE;
    clearInterval(query?.watchdog);
    query = undefined;
    // Results and appenders keep their database alive until they are collected.
    globalThis.gc?.();
    return process.memoryUsage.rss() < mayKeep;
  },
};

export type Operations = typeof operations;

export type Reply = { readonly value: unknown } | { readonly failure: string };

process.on("message", async ([name, ...args]: [keyof Operations, ...unknown[]]) => {
  const reply: Reply = await (async () => ({ value: await Reflect.apply(operations[name], undefined, args) }))().catch(
    (error: Error) => ({ failure: error.message }),
  );
  process.send?.(reply);
});

process.on("disconnect", () => {
  if (query) rmSync(query.folder, { recursive: true, force: true });
  process.kill(process.pid, "SIGKILL");
});
