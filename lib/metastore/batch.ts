import { randomUUID } from "node:crypto";
import { ServiceError } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import { type Operation, storeLimits } from "../store/store.ts";
import { HEAD_KEY, type Head, type LogEntry, logKey, type Stamped } from "./log.ts";
import type { Snapshot } from "./snapshot.ts";
import { Transaction, type Write } from "./transaction.ts";

// The head and the log entry take two operations, and each operation has some wrapping.
const MAX_OPERATIONS = storeLimits.operations - 2;
const MAX_BYTES = storeLimits.batchBytes - 150_000;

const bytesOf = (value: unknown): number => (value === undefined ? 0 : Buffer.byteLength(JSON.stringify(value)));

const tooLarge = (what: string): ServiceError =>
  new ServiceError("REQUEST_TOO_LARGE", `This change is too large: ${what}. Split it into smaller ones.`);

/** The changes that go into one commit, each decided on top of those before it. */
export class Batch {
  readonly #snapshot: Snapshot;
  readonly #all: Transaction;
  readonly #writes = new Map<string, Write & { readonly bytes: number }>();
  #bytes = 0;

  constructor(snapshot: Snapshot) {
    this.#snapshot = snapshot;
    this.#all = new Transaction(snapshot);
  }

  get isEmpty(): boolean {
    return this.#writes.size + this.#all.alongside.length + this.#all.events.length + this.#all.jobs.length === 0;
  }

  get bytes(): number {
    return this.#bytes;
  }

  begin(): Transaction {
    return new Transaction(this.#all);
  }

  /** False when the change must wait for the next batch. Throws when no batch could hold it. */
  async add(change: Transaction): Promise<boolean> {
    const writes = [...(await change.writes())].map(([key, { before, after }]) => ({
      key,
      before,
      after,
      bytes: bytesOf(after),
    }));
    if (writes.some(({ bytes }) => bytes > limits.recordBytes)) {
      throw tooLarge(`an object may take ${limits.recordBytes} bytes with its properties, tags and policies`);
    }
    const bytes = writes.reduce(
      (sum, write) => sum + write.bytes + bytesOf(write.before) + 3 * write.key.length,
      bytesOf([change.events, change.jobs, change.alongside]),
    );
    const operations = writes.length + change.alongside.length;
    if (operations > MAX_OPERATIONS)
      throw tooLarge(`it writes ${operations} records, and the limit is ${MAX_OPERATIONS}`);
    if (bytes > MAX_BYTES) throw tooLarge(`it writes ${bytes} bytes, and the limit is ${MAX_BYTES}`);

    const all = this.#all;
    if (this.#writes.size + all.alongside.length + operations > MAX_OPERATIONS) return false;
    if (this.#bytes + bytes > MAX_BYTES) return false;
    if (change.alongside.some(({ key }) => all.alongside.some((earlier) => earlier.key === key))) return false;

    for (const write of writes) {
      all.put(write.key, write.after);
      const earlier = this.#writes.get(write.key);
      this.#writes.set(write.key, earlier ? { ...write, before: earlier.before } : write);
    }
    for (const [key, value] of change.attachments) all.attachments.set(key, value);
    all.alongside.push(...change.alongside);
    all.events.push(...change.events);
    all.jobs.push(...change.jobs);
    this.#bytes += bytes;
    return true;
  }

  /** Version 0 is never later than a snapshot, so reading an attachment needs no head read. */
  attachments(): Operation[] {
    return [...this.#all.attachments].map(([key, data]) => ({ type: "put", key, value: { version: 0, data } }));
  }

  /** The head comes first. Guarding it means that a batch decided at V can only commit as V + 1. */
  seal(headGuard: string | undefined): { entry: LogEntry; operations: Operation[] } {
    const version = this.#snapshot.version + 1;
    const head: Head = { version, epoch: this.#snapshot.timeline.epoch || randomUUID() };
    const writes = [...this.#writes].filter(([, { before, after }]) => before !== after);
    const entry: LogEntry = {
      version,
      id: randomUUID(),
      before: writes.map(([key, { before }]) => (before === undefined ? [key] : [key, before])),
      events: this.#all.events,
      jobs: this.#all.jobs,
    };
    const operations: Operation[] = [
      headGuard === undefined
        ? { type: "create", key: HEAD_KEY, value: head }
        : { type: "replace", key: HEAD_KEY, value: head, guard: headGuard },
      { type: "create", key: logKey(version), value: entry },
      ...writes.map(([key, { before, after }]): Operation => {
        if (after === undefined) return { type: "delete", key };
        return {
          type: before === undefined ? "create" : "put",
          key,
          value: { version, data: after } satisfies Stamped,
        };
      }),
      ...this.#all.alongside,
    ];
    return { entry, operations };
  }

  /** Saves the next request from reading back what was just committed. */
  cacheWrites(): void {
    const { timeline, version } = this.#snapshot;
    for (const [key, { after, bytes }] of this.#writes) timeline.keep(key, after, bytes, version + 1);
  }
}
