import { setImmediate } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { numberPart, prefixRange } from "../store/keys.ts";
import type { Operation, Partition, Store } from "../store/store.ts";
import {
  type Block,
  type BlockSummary,
  type Draft,
  type Finished,
  missingRecord,
  partsPartition,
  summarise,
} from "./blocks.ts";

// A lane is one shard of one day's events. Its blocks are numbered from 0, and block n is only ever created after
// block n - 1 is known to exist. So "indexed up to n" is exact, whatever the clocks say and however late a write
// lands. A seal takes the next number and ends the lane; later events of that day go to another lane.

export interface Lane {
  readonly day: number;
  readonly shard: number;
}

/** A lane that may hold unindexed blocks. It is listed before its first block is written. */
export interface OpenLane extends Lane {
  /** The number of the first block that the index may lack. */
  readonly indexed: number;
}

const SEAL = "sealed";
type Slot = Block | typeof SEAL;

/** Busy instances beyond this many share lanes, and sometimes have to write twice. */
const SHARDS = 32;
const BLOCKS_PER_COMMIT = 8;
const BYTES_PER_COMMIT = 1_000_000;
const BLOCKS_PER_SCAN = 32;
const LANES_PER_SCAN = 1000;

const directory: Partition = { container: "audit", name: "open-lanes" };
export const laneKey = ({ day, shard }: Lane): string => `${day}:${shard}`;
const partitionOf = (lane: Lane): Partition => ({ container: "audit", name: `events:${laneKey(lane)}` });

interface Position extends Lane {
  next: number;
}

export class Lanes {
  readonly #store: Store;
  /** Where this instance writes, by day. */
  readonly #positions = new LRUCache<number, Position>({ max: 16 });
  /** Spares the indexer from reading what this instance wrote or has read before. */
  readonly #summaries = new LRUCache<string, BlockSummary>({
    maxSize: 4_000_000,
    sizeCalculation: (summary) => summary.terms.byteLength + 400,
  });

  constructor(store: Store) {
    this.#store = store;
  }

  /** One call at a time. Repeating a failed call may store a block twice, which readers allow for. */
  async append(drafts: readonly Draft[]): Promise<void> {
    for (const day of new Set(drafts.map((draft) => draft.day))) {
      let batch: Finished[] = [];
      let bytes = 0;
      for (const draft of drafts.filter((each) => each.day === day)) {
        for (const part of draft.parts) await this.#store.commit(partsPartition(day), [{ type: "put", ...part }]);
        const finished = draft.finish();
        bytes += finished.summary.bytes;
        if (batch.length === BLOCKS_PER_COMMIT || (batch.length > 0 && bytes > BYTES_PER_COMMIT)) {
          await this.#commit(day, batch);
          batch = [];
          bytes = finished.summary.bytes;
        }
        batch.push(finished);
      }
      await this.#commit(day, batch);
    }
  }

  async #commit(day: number, batch: readonly Finished[]): Promise<void> {
    let position = this.#positions.get(day) ?? (await this.#join(day, 0));
    for (;;) {
      const first = position.next;
      const operations = batch.map(
        ({ block }, at): Operation => ({ type: "create", key: numberPart(first + at), value: block }),
      );
      if ((await this.#store.commit(partitionOf(position), operations)).committed) break;
      // Whoever loses a number moves on, so busy instances soon have a lane each.
      position = await this.#join(day, (position.shard + 1) % SHARDS);
    }
    for (const { summary } of batch) this.#summaries.set(`${laneKey(position)}:${position.next++}`, summary);
  }

  async #join(day: number, firstShard: number): Promise<Position> {
    for (let shard = firstShard; ; shard++) {
      const lane = { day, shard };
      const [last] = await this.#store.scan<Slot>(partitionOf(lane), { ...prefixRange(""), limit: 1, reverse: true });
      if (last?.value === SEAL) continue;
      if (!last) {
        await this.#store.commit(directory, [{ type: "create", key: laneKey(lane), value: { ...lane, indexed: 0 } }]);
      }
      const position = { ...lane, next: last ? Number(last.key) + 1 : 0 };
      this.#positions.set(day, position);
      return position;
    }
  }

  async *open(): AsyncGenerator<OpenLane> {
    for (let after: string | undefined; ; ) {
      const page = await this.#store.scan<OpenLane>(directory, { ...prefixRange("", after), limit: LANES_PER_SCAN });
      for (const record of page) yield record.value;
      if (page.length < LANES_PER_SCAN) return;
      after = page.at(-1)?.key;
    }
  }

  /** A slow instance may move the mark back, which only repeats some indexing. */
  async markIndexed(lane: OpenLane): Promise<void> {
    await this.#store.commit(directory, [{ type: "put", key: laneKey(lane), value: lane }]);
  }

  /** Only for a lane that is indexed up to its seal. */
  async retire(lane: Lane): Promise<void> {
    await this.#store.commit(directory, [{ type: "delete", key: laneKey(lane) }]);
  }

  /** Does nothing if a block took the number first. */
  async seal(lane: Lane, next: number): Promise<void> {
    await this.#store.commit(partitionOf(lane), [{ type: "create", key: numberPart(next), value: SEAL }]);
  }

  /** From block `first` to the end of the lane. */
  async *summaries(lane: Lane, first: number): AsyncGenerator<BlockSummary | typeof SEAL> {
    let page: Slot[] = [];
    let pageStart = first;
    for (let number = first; ; number++) {
      const key = `${laneKey(lane)}:${number}`;
      let summary = this.#summaries.get(key);
      if (!summary) {
        if (number >= pageStart + page.length) {
          const scan = { from: numberPart(number), to: "~", limit: BLOCKS_PER_SCAN };
          page = (await this.#store.scan<Slot>(partitionOf(lane), scan)).map((record) => record.value);
          pageStart = number;
        }
        const slot = page[number - pageStart];
        if (slot === SEAL) yield SEAL;
        if (slot === undefined || slot === SEAL) return;
        await setImmediate();
        summary = summarise(slot);
        this.#summaries.set(key, summary);
      }
      yield summary;
    }
  }

  async blocks(lane: Lane, numbers: readonly number[]): Promise<Block[]> {
    if (numbers.length === 0) return [];
    const keys = numbers.map(numberPart);
    return (await this.#store.read<Block>(partitionOf(lane), keys)).map((record, at) => {
      if (!record) throw missingRecord(partitionOf(lane), keys[at]);
      return record.value;
    });
  }
}
