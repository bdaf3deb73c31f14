// What one query may use: a DuckDB process and a private folder, for a limited time.

import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Scope } from "../../call/scope.ts";
import { perInstance, type Services } from "../../call/services.ts";
import { duckdbType, quoteIdentifier } from "../../language/values/duckdb.ts";
import { SECOND } from "../../model/clock.ts";
import type { DataType } from "../../model/data-type.ts";
import { ServiceError } from "../../model/errors.ts";
import type { Settings } from "../../model/settings.ts";
import { testMemberships } from "../resolve/membership.ts";
import type { Result, ResultColumn, Row } from "../result.ts";
import { DuckDbFailure, WorkerLost, WorkerProcess } from "./worker-process.ts";

const MEGABYTE = 2 ** 20;
const RESULT_MEGABYTES = 64;
const MAX_WAITING = 64;

const pastLimit = (what: string, setting: string): ServiceError =>
  new ServiceError("QUOTA_EXCEEDED", `The query ${what}. Narrow it, run it on Spark, or raise LAKEWARDEN_${setting}.`);

export class Database {
  readonly #worker: WorkerProcess;
  readonly #id: number;

  constructor(worker: WorkerProcess, id: number) {
    this.#worker = worker;
    this.#id = id;
  }

  run(sql: string): Promise<Row[]> {
    return this.#worker.ask("run", this.#id, sql);
  }

  async read(
    sql: string,
    types: readonly DataType[],
    rowLimit = Infinity,
  ): Promise<Pick<Result, "rows" | "truncated">> {
    const limit = { rows: Math.min(rowLimit, Number.MAX_SAFE_INTEGER), bytes: RESULT_MEGABYTES * MEGABYTE };
    const { rows, passed } = await this.#worker.ask("read", this.#id, sql, types, limit);
    if (passed !== "bytes") return { rows, truncated: passed === "rows" };
    throw new ServiceError(
      "QUOTA_EXCEEDED",
      `The result is over ${RESULT_MEGABYTES} MB. Add a LIMIT, or write it to a table with CREATE TABLE AS.`,
    );
  }

  /** A table needs a column, even when only its rows are counted. */
  async create(table: string, columns: readonly ResultColumn[]): Promise<void> {
    const definitions = columns.map(({ name, type }) => `${quoteIdentifier(name)} ${duckdbType(type)}`);
    await this.run(`CREATE TABLE ${table} (${definitions.join() || "_ BOOLEAN"})`);
  }

  /** Adds to a table here from a query that runs in `from`. Only its rows cross over, perhaps `through` a file. */
  async receive(table: string, from: Database, sql: string, through?: string): Promise<void> {
    if (from === this) await this.run(`INSERT INTO ${table} ${sql}`);
    else if (through) await this.#worker.ask("ferry", from.#id, sql, this.#id, table, through);
    else await this.#worker.ask("pipe", from.#id, sql, this.#id, table);
  }

  /** Makes a table of text columns named t0, t1 and so on. */
  async loadText(table: string, width: number, rows: readonly Row[]): Promise<void> {
    await this.run(`CREATE TABLE ${table} (${Array.from({ length: width }, (_, index) => `t${index} VARCHAR`)})`);
    await this.#worker.ask("append", this.#id, table, rows);
  }

  close(): Promise<void> {
    return this.#worker.ask("close", this.#id);
  }
}

export class Sandbox {
  readonly signal: AbortSignal;
  readonly #worker: WorkerProcess;
  readonly #files: string;
  readonly #settings: Settings;
  #names = 0;
  #bytes = 0;
  #withFiles: Database | undefined;

  constructor(worker: WorkerProcess, files: string, settings: Settings, signal: AbortSignal) {
    this.#worker = worker;
    this.#files = files;
    this.#settings = settings;
    this.signal = signal;
  }

  #open(reachable: string | null): Database {
    const id = this.#names++;
    this.#worker.tell("open", id, reachable);
    return new Database(this.#worker, id);
  }

  /** The one database that can reach the fetched files. It runs policies and our own SQL, never a user's. */
  withFiles(): Database {
    this.#withFiles ??= this.#open(this.#files);
    return this.#withFiles;
  }

  /** A new, empty database. It loses all file access before any query is read from it. */
  sealed(): Database {
    return this.#open(null);
  }

  newName(): string {
    return `lw${this.#names++}`;
  }

  newPath(): string {
    return join(this.#files, this.newName());
  }

  /** The refusal gives no size, which would count rows that a filter hides. */
  countFetched(bytes: number): void {
    const { queryScanMegabytes: most } = this.#settings;
    this.#bytes += bytes;
    if (this.#bytes > most * MEGABYTE) throw pastLimit(`would read more than ${most} MB`, "QUERY_SCAN_MEGABYTES");
  }
}

const turns = perInstance(() => ({ running: 0, waiting: new Set<() => void>() }));

/** Gives the function that ends the turn. */
async function takeTurn(services: Services, signal: AbortSignal): Promise<() => void> {
  const line = turns(services);

  signal.throwIfAborted();
  if (line.running < services.settings.concurrentQueries) line.running++;
  else if (line.waiting.size >= MAX_WAITING) {
    throw new ServiceError("RESOURCE_EXHAUSTED", "Too many queries are waiting to run. Try again shortly.");
  } else {
    await new Promise<void>((start, fail) => {
      line.waiting.add(start);
      signal.addEventListener("abort", () => line.waiting.delete(start) && fail(signal.reason));
    });
  }
  return () => {
    const [next] = line.waiting;
    if (next && line.waiting.delete(next)) next();
    else line.running--;
  };
}

export const isOutOfMemory = (error: unknown): boolean =>
  error instanceof WorkerLost
    ? error.wasKilled
    : error instanceof DuckDbFailure && /^(\w+( \w+)*: )*Out of Memory Error/.test(error.message);

async function inFolder<T>(scope: Scope, signal: AbortSignal, work: (sandbox: Sandbox) => Promise<T>): Promise<T> {
  const { settings } = scope.services;
  const folder = await mkdtemp(join(tmpdir(), "lakewarden-query-"));
  const worker = WorkerProcess.take((names) => testMemberships(scope, names));
  const kill = (): Promise<void> => worker.kill();
  signal.addEventListener("abort", kill);
  try {
    signal.throwIfAborted();
    const files = join(folder, "files");
    await mkdir(files);
    worker.tell("begin", folder, settings.queryMemoryMegabytes, settings.queryScanMegabytes);
    return await work(new Sandbox(worker, files, settings, signal));
  } finally {
    signal.removeEventListener("abort", kill);
    await worker.release();
    await rm(folder, { recursive: true, force: true });
  }
}

/** Runs `work` within the limits. However it ends, its files are removed and its databases closed. */
export async function withSandbox<T>(
  scope: Scope,
  cancelled: AbortSignal | undefined,
  work: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  const { services } = scope;
  const { querySeconds, queryMemoryMegabytes } = services.settings;
  const stop = new AbortController();
  const cancel = (): void => stop.abort(new ServiceError("ABORTED", "The query was cancelled."));
  const timer = setTimeout(
    () => stop.abort(pastLimit(`took more than ${querySeconds} s`, "QUERY_SECONDS")),
    querySeconds * SECOND,
  );
  if (cancelled?.aborted) cancel();
  cancelled?.addEventListener("abort", cancel);
  try {
    const endTurn = await takeTurn(services, stop.signal);
    return await inFolder(scope, stop.signal, work).finally(endTurn);
  } catch (error) {
    if (stop.signal.aborted && !(error instanceof ServiceError)) throw stop.signal.reason;
    if (!isOutOfMemory(error)) throw error;
    throw pastLimit(`needs more than ${queryMemoryMegabytes} MB of memory`, "QUERY_MEMORY_MEGABYTES");
  } finally {
    clearTimeout(timer);
    cancelled?.removeEventListener("abort", cancel);
  }
}
