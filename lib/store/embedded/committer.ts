// A commit is handed whole to LMDB's own thread, conditions included, so that it never waits for this one.
import { randomInt } from "node:crypto";
import { MINUTE, SECOND } from "../../model/clock.ts";
import type { EncodedOperation } from "../rules.ts";
import type { CommitResult, Partition } from "../store.ts";
import type { Tables } from "./environment.ts";
import { encodeRecord, expiryOf, NEVER, pathOf } from "./layout.ts";

const SWEEP_SIZE = 500;

/** The record must still have this version, or still be absent. */
interface Condition {
  readonly path: string;
  readonly version: number | undefined;
}

/** Queues what `write` writes, to happen only if every condition holds. True for each one that does. */
function whileUnchanged({ records }: Tables, conditions: readonly Condition[], write: () => void): Promise<boolean>[] {
  if (conditions.length === 0) return [records.batch(write)];
  const outcomes: Promise<boolean>[] = [];
  const nest = (depth: number): void => {
    const condition = conditions[depth];
    const inner = (): void => nest(depth + 1);
    if (!condition) write();
    else if (condition.version === undefined) outcomes.push(records.ifNoExists(condition.path, inner));
    else outcomes.push(records.ifVersion(condition.path, condition.version, inner));
  };
  nest(0);
  return outcomes;
}

export class Committer {
  /** A random start keeps guards apart from those of other processes and earlier runs. */
  #version = randomInt(2 ** 48 - 1);
  #nextSweep = 0;

  /** Undefined when a record changed between looking at it and writing, so that nothing was written. */
  async attempt(
    tables: Tables,
    partition: Partition,
    batch: readonly EncodedOperation[],
    now: number,
  ): Promise<CommitResult | undefined> {
    const conditions: Condition[] = [];
    for (const { operation } of batch) {
      if (operation.type === "put" || operation.type === "delete") continue;
      const path = pathOf(partition, operation.key);
      const entry = tables.entryAt(path);
      const guard = entry && expiryOf(entry) > now ? String(entry.version) : undefined;
      const holds = operation.type === "create" ? !guard : guard && guard === operation.guard;
      if (!holds) return { committed: false, key: operation.key };
      conditions.push({ path, version: entry?.version });
    }
    const first = this.#version;
    this.#version += batch.length;
    const outcomes = whileUnchanged(tables, conditions, () => {
      for (const [index, encoded] of batch.entries()) write(tables, partition, encoded, first + index, now);
    });
    if (now >= this.#nextSweep) outcomes.push(this.#sweep(tables, now).then(() => true));
    if ((await Promise.all(outcomes)).includes(false)) return undefined;
    const guards = batch.map(({ operation }, index) => (operation.type === "delete" ? undefined : `${first + index}`));
    return { committed: true, guards };
  }

  /** Rides on commits: the file grows only with them, and each sweep frees more records than a commit can add. */
  async #sweep(tables: Tables, now: number): Promise<void> {
    const { records, expiries } = tables;
    this.#nextSweep = now + MINUTE;
    const due = [...expiries.getKeys({ end: [now], limit: SWEEP_SIZE })];
    await Promise.all(
      due.flatMap((key) => {
        // The record may have been written again since, with another life.
        const entry = tables.entryAt(key[1]);
        return [entry && expiryOf(entry) <= now && records.remove(key[1], Number(entry.version)), expiries.remove(key)];
      }),
    );
    if (due.length === SWEEP_SIZE) this.#nextSweep = now;
  }
}

function write(tables: Tables, partition: Partition, encoded: EncodedOperation, version: number, now: number): void {
  const { operation, json, jsonBytes } = encoded;
  const path = pathOf(partition, operation.key);
  tables.touch(jsonBytes);
  if (operation.type === "delete") {
    void tables.records.remove(path);
    return;
  }
  const expiresAt = now + (operation.ttlSeconds ?? NEVER) * SECOND;
  void tables.records.put(path, encodeRecord(json, jsonBytes, expiresAt), version);
  if (expiresAt !== NEVER) void tables.expiries.put([expiresAt, path], true);
}
