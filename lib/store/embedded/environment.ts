// Every page that LMDB has touched stays mapped, and counts as resident memory, until its file is closed (even with
// `remapChunks`). So the file is closed and opened again whenever the process has grown by a set amount.
import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Database, RootDatabase } from "lmdb";
import { checkFormat, STORE_FORMAT } from "../format.ts";
import type { Entry } from "./layout.ts";

export interface Tables {
  readonly root: RootDatabase<unknown, string>;
  readonly records: Database<Buffer, string>;
  /** One entry for each write of a record that expires, soonest first. */
  readonly expiries: Database<true, [expiresAt: number, path: string]>;
  entryAt(path: string): Entry | undefined;
  /** Notes that a record of this size was read or written. */
  touch(bytes: number): void;
}

type Lmdb = typeof import("lmdb");

const USUAL_GROWTH_BYTES = 5_000_000;
/** Opening takes a millisecond, so within this long of the last time, more growth is allowed. */
const SOON_MS = 100;
const MAX_GROWTH_BYTES = 16_000_000;
const BYTES_BETWEEN_CHECKS = 500_000;
const PAGE_BYTES = 8192;
/** Otherwise a small commit waits for the next turn of the event loop. LMDB's types lack this option. */
const START_AT_ONCE = { txnStartThreshold: 1 };

/** One a folder: opening a file blocks this thread, and would wait for ever on a commit that needs this thread. */
const environments = new Map<string, Environment>();

export async function acquireEnvironment(directory: string): Promise<Environment> {
  const lmdb = await import("lmdb");
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  const folder = realpathSync(directory);
  const environment = environments.get(folder) ?? new Environment(lmdb, folder);
  environments.set(folder, environment);
  await environment.retain();
  return environment;
}

export class Environment {
  readonly #lmdb: Lmdb;
  readonly #folder: string;
  /** Its write lock keeps processes from closing and opening the store at once, which breaks LMDB's own locks. */
  #gate: RootDatabase | undefined;
  #tables: Tables | undefined;
  /** Set while the file is being closed or opened. */
  #turning: Promise<void> | undefined;
  /** Settles once every commit so far has. */
  #commits: Promise<unknown> = Promise.resolve();
  #users = 0;
  #touchedBytes = 0;
  #leastResident = 0;
  #openedAt = 0;

  constructor(lmdb: Lmdb, folder: string) {
    this.#lmdb = lmdb;
    this.#folder = folder;
  }

  async retain(): Promise<void> {
    this.#users++;
    try {
      await this.read(() => undefined);
    } catch (error) {
      await this.release();
      throw error;
    }
  }

  async release(): Promise<void> {
    while (this.#turning) await this.#turning.catch(() => undefined);
    if (--this.#users === 0) await this.#turn();
  }

  /** Runs `work` on a snapshot that holds every commit acknowledged so far, by any process. */
  read<T>(work: (tables: Tables) => T): T | Promise<T> {
    return this.#use((tables) => {
      tables.root.resetReadTxn();
      return work(tables);
    });
  }

  /** Like `read`, for work that also queues writes. The file stays open until it settles. */
  write<T>(work: (tables: Tables) => Promise<T>): Promise<T> {
    return this.read((tables) => {
      const commit = work(tables);
      const earlier = this.#commits;
      this.#commits = commit.then(
        () => earlier,
        () => earlier,
      );
      return commit;
    }) as Promise<T>;
  }

  #use<T>(work: (tables: Tables) => T): T | Promise<T> {
    if (this.#tables && !this.#turning && !this.#hasGrown()) return work(this.#tables);
    return (this.#turning ?? this.#turn()).then(() => this.#use(work));
  }

  #hasGrown(): boolean {
    if (this.#touchedBytes < BYTES_BETWEEN_CHECKS) return false;
    this.#touchedBytes = 0;
    const resident = process.memoryUsage.rss();
    this.#leastResident = Math.min(this.#leastResident, resident);
    const allowed = performance.now() < this.#openedAt + SOON_MS ? MAX_GROWTH_BYTES : USUAL_GROWTH_BYTES;
    return resident - this.#leastResident > allowed;
  }

  #turn(): Promise<void> {
    this.#turning = this.#closeAndReopen().finally(() => {
      this.#turning = undefined;
    });
    return this.#turning;
  }

  async #closeAndReopen(): Promise<void> {
    // The gate's holder may be waiting for the write lock, so we must not hold that while we wait for the gate.
    await this.#commits;
    this.#gate ??= this.#lmdb.open({ path: join(this.#folder, "gate.mdb"), overlappingSync: false });
    await this.#gate.transactionSync(async () => {
      const old = this.#tables;
      this.#tables = undefined;
      // Closing leaks LMDB's list of free pages, which an aborted transaction frees.
      old?.root.transactionSync(() => this.#lmdb.ABORT);
      await old?.root.close();
      if (this.#users > 0) this.#tables = await this.#openTables();
    });
    this.#leastResident = process.memoryUsage.rss();
    this.#openedAt = performance.now();
    if (this.#users > 0) return;
    environments.delete(this.#folder);
    await this.#gate.close();
  }

  async #openTables(): Promise<Tables> {
    const root = this.#lmdb.open<unknown, string>({
      path: join(this.#folder, "store.mdb"),
      // A commit is flushed before anyone can read it, and before its promise resolves.
      overlappingSync: false,
      // Its batches have a promise that nobody can handle, so a full disk would end the process.
      eventTurnBatching: false,
      ...START_AT_ONCE,
      // The smallest page that fits the longest partition name with the longest key.
      pageSize: PAGE_BYTES,
    });
    try {
      const about = root.openDB<unknown, string>("about", { encoding: "json" });
      if (!about.doesExist("format")) about.putSync("format", STORE_FORMAT);
      checkFormat(about.get("format"), `The folder ${this.#folder}`);
      const records = root.openDB<Buffer, string>("records", { encoding: "binary", useVersions: true });
      const touch = (bytes: number): void => {
        this.#touchedBytes += PAGE_BYTES + bytes;
      };
      const entryAt = (path: string): Entry | undefined => {
        const value = records.getBinaryFast(path);
        touch(value?.length ?? 0);
        return value && { value, version: this.#lmdb.getLastVersion() };
      };
      return { root, records, expiries: root.openDB("expiries", {}), entryAt, touch };
    } catch (error) {
      await root.close();
      throw error;
    }
  }
}
