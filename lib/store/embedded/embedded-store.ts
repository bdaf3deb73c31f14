import { type Clock, SECOND } from "../../model/clock.ts";
import { ServiceError } from "../../model/errors.ts";
import type { DumpableStore, DumpedRecord } from "../dump.ts";
import { checkRead, checkScan, closedError, encodeBatch } from "../rules.ts";
import type { CommitResult, Operation, Partition, Scan, StoredRecord } from "../store.ts";
import { Committer } from "./committer.ts";
import { acquireEnvironment, type Environment, type Tables } from "./environment.ts";
import { decodeRecord, expiryOf, NEVER, pathOf } from "./layout.ts";

export interface EmbeddedStoreOptions {
  readonly directory: string;
  readonly clock: Clock;
}

const DUMP_PAGE_BYTES = 1_000_000;

export async function openEmbeddedStore({ directory, clock }: EmbeddedStoreOptions): Promise<DumpableStore> {
  return new EmbeddedStore(await acquireEnvironment(directory), clock);
}

class EmbeddedStore implements DumpableStore {
  readonly #environment: Environment;
  readonly #clock: Clock;
  readonly #committer = new Committer();
  #closed = false;

  constructor(environment: Environment, clock: Clock) {
    this.#environment = environment;
    this.#clock = clock;
  }

  async read<T>(partition: Partition, keys: readonly string[]): Promise<(StoredRecord<T> | undefined)[]> {
    checkRead(partition, keys);
    return this.#ifOpen().read((tables) => {
      const now = this.#clock();
      return keys.map((key) => {
        const entry = tables.entryAt(pathOf(partition, key));
        return entry && expiryOf(entry) > now ? decodeRecord<T>(key, entry) : undefined;
      });
    });
  }

  async scan<T>(partition: Partition, scan: Scan): Promise<StoredRecord<T>[]> {
    checkScan(partition, scan);
    const [low, high] = [pathOf(partition, scan.from), pathOf(partition, scan.to)];
    const range = scan.reverse
      ? { start: high, end: low, reverse: true, exclusiveStart: true, inclusiveEnd: true }
      : { start: low, end: high };
    const keyStart = pathOf(partition, "").length;
    return this.#ifOpen().read(({ records, touch }) => {
      const now = this.#clock();
      const found: StoredRecord<T>[] = [];
      if (scan.limit === 0 || scan.from >= scan.to) return found;
      for (const entry of records.getRange({ ...range, versions: true })) {
        touch(entry.value.length);
        if (expiryOf(entry) > now && found.push(decodeRecord(entry.key.slice(keyStart), entry)) === scan.limit) break;
      }
      return found;
    });
  }

  async commit(partition: Partition, operations: readonly Operation[]): Promise<CommitResult> {
    const batch = encodeBatch(partition, operations);
    const attempt = (tables: Tables) => this.#committer.attempt(tables, partition, batch, this.#clock());
    try {
      for (;;) {
        const result = await this.#ifOpen().write(attempt);
        if (result) return result;
      }
    } catch (error) {
      if (error instanceof ServiceError) throw error;
      // LMDB gives its reason as a second rejected promise, which would end the process if left unhandled.
      const cause: unknown = (await Object(error).commitError?.catch((reason: unknown) => reason)) ?? error;
      throw new ServiceError(
        "OUTCOME_UNKNOWN",
        "The store could not confirm a write. Check that the data folder's disk has room, then check whether the change was made.",
        { cause },
      );
    }
  }

  async *dump(container: Partition["container"]): AsyncIterable<DumpedRecord> {
    // In pages, since a read transaction left open stops LMDB from reusing space.
    for (let after = `${container} `; ; ) {
      const page = await this.#ifOpen().read((tables) => this.#dumpPage(tables, container, after));
      const last = page.at(-1);
      if (!last) return;
      after = pathOf(last.partition, last.key);
      yield* page;
    }
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    await this.#environment.release();
  }

  #ifOpen(): Environment {
    if (this.#closed) throw closedError();
    return this.#environment;
  }

  #dumpPage({ records, touch }: Tables, container: Partition["container"], after: string): DumpedRecord[] {
    const now = this.#clock();
    const page: DumpedRecord[] = [];
    let pageBytes = 0;
    const range = { start: after, end: `${container}!`, exclusiveStart: true };
    for (const entry of records.getRange(range)) {
      touch(entry.value.length);
      const life = expiryOf(entry) - now;
      if (life <= 0) continue;
      const [, name = "", key = ""] = entry.key.split(" ");
      const record = { partition: { container, name }, key, value: decodeRecord(key, entry).value };
      page.push(life === NEVER ? record : { ...record, ttlSeconds: Math.ceil(life / SECOND) });
      pageBytes += entry.value.length;
      if (pageBytes >= DUMP_PAGE_BYTES) break;
    }
    return page;
  }
}
