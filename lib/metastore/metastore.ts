import type { Store } from "../store/store.ts";
import { Follower } from "./follower.ts";
import { Snapshot } from "./snapshot.ts";
import type { Transaction } from "./transaction.ts";
import { Writer } from "./writer.ts";

export interface MetastoreOptions {
  readonly store: Store;
  readonly cacheBytes: number;
  /** Called after each of this instance's commits. */
  readonly onCommit?: () => void;
}

/** Versioned state shared by every instance: snapshot reads and serial changes. */
export class Metastore {
  readonly #follower: Follower;
  readonly #writer: Writer;
  #latest: Snapshot | undefined;
  /** Those who share a head read share this promise too. */
  #next: { caughtUp: Promise<void>; snapshot: Promise<Snapshot> } | undefined;

  constructor({ store, cacheBytes, onCommit = () => {} }: MetastoreOptions) {
    this.#follower = new Follower(store, cacheBytes);
    this.#writer = new Writer(this.#follower, onCommit);
  }

  /** Holds every change that was acknowledged, on any instance, before this call. */
  snapshot(): Promise<Snapshot> {
    const caughtUp = this.#follower.catchUp();
    if (this.#next?.caughtUp !== caughtUp) this.#next = { caughtUp, snapshot: caughtUp.then(() => this.latest()) };
    return this.#next.snapshot;
  }

  /** The newest version that this instance knows of, with no round trip. It may be stale, so it decides no access. */
  latest(): Snapshot {
    if (!this.#latest?.timeline.isAt(this.#latest.version)) this.#latest = new Snapshot(this.#follower);
    return this.#latest;
  }

  /**
   * Commits what `decide` writes, whole or not at all. `decide` runs again whenever another instance got in first,
   * and holds up the changes behind it, so it has no side effects and calls no outside service. A refusal is only
   * as fresh as the last `snapshot()`, so take one first.
   */
  change<T>(decide: (transaction: Transaction) => Promise<T>): Promise<T> {
    return this.#writer.submit(decide);
  }
}
