import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";
import type { AuditEvent } from "../model/audit-event.ts";
import { DAY } from "../model/clock.ts";
import { ServiceError } from "../model/errors.ts";
import type { Partition, Store } from "../store/store.ts";
import { addTerms } from "./terms.ts";

const BLOCK_CHARACTERS = 128 * 1024;
const PART_CHARACTERS = 1_000_000;
const NEWLINE = 10;

export interface TimeSpan {
  readonly oldest: number;
  readonly newest: number;
}

/** Events of one day as compressed JSON lines. It never changes once stored. */
export interface Block extends TimeSpan {
  readonly lines: string;
}

/** What the index needs to know of a block. */
export interface BlockSummary extends TimeSpan {
  readonly bytes: number;
  readonly terms: Uint32Array;
}

/** With `parts`, it holds only what it is found by, and the whole event is stored beside the blocks. */
export type StoredEvent = AuditEvent & { readonly parts?: number };

export const dayOf = (time: number): number => Math.floor(time / DAY);

function compress(text: string): string {
  // The better quality takes longer to set up than a few events take to compress.
  const quality = text.length < BLOCK_CHARACTERS / 4 ? 0 : 1;
  return brotliCompressSync(text, { params: { [constants.BROTLI_PARAM_QUALITY]: quality } }).toString("base64");
}

// A full block fits one chunk, which saves copying it.
const decompress = (text: string): Buffer =>
  brotliDecompressSync(Buffer.from(text, "base64"), { chunkSize: BLOCK_CHARACTERS + 8192 });

export const partsPartition = (day: number): Partition => ({ container: "audit", name: `parts:${day}` });

export interface Finished {
  readonly block: Block;
  readonly summary: BlockSummary;
}

/** A block being filled. Events are serialised on arrival and compressed once it is full, so that they die young. */
export class Draft {
  readonly day: number;
  /** Pieces of oversized events, to be stored before the block. */
  readonly parts: { key: string; value: string }[] = [];
  #text = "";
  readonly #terms = new Set<number>();
  #oldest = Number.POSITIVE_INFINITY;
  #newest = Number.NEGATIVE_INFINITY;
  #finished: Finished | undefined;

  constructor(day: number) {
    this.day = day;
  }

  get isFinished(): boolean {
    return this.#finished !== undefined;
  }

  /** Returns the event's size in characters. */
  add(event: AuditEvent): number {
    const line = JSON.stringify(event);
    this.#text += `${line.length > BLOCK_CHARACTERS ? this.#setAside(event, line) : line}\n`;
    addTerms(this.#terms, event);
    if (event.time < this.#oldest) this.#oldest = event.time;
    if (event.time > this.#newest) this.#newest = event.time;
    if (this.#text.length >= BLOCK_CHARACTERS) this.finish();
    return line.length;
  }

  finish(): Finished {
    if (!this.#finished) {
      const block = { oldest: this.#oldest, newest: this.#newest, lines: compress(this.#text) };
      this.#finished = { block, summary: summaryOf(block, this.#terms) };
      this.#text = "";
      this.#terms.clear();
    }
    return this.#finished;
  }

  #setAside(event: AuditEvent, line: string): string {
    const packed = compress(line);
    const parts = Math.ceil(packed.length / PART_CHARACTERS);
    for (let part = 0; part < parts; part++) {
      const value = packed.slice(part * PART_CHARACTERS, (part + 1) * PART_CHARACTERS);
      this.parts.push({ key: `${event.id}:${part}`, value });
    }
    const { id, time, action, outcome, principalId, credentialExpiresAt } = event;
    const objects = event.objects.map((object) => ({ id: object.id }));
    return JSON.stringify({ id, time, action, outcome, principalId, credentialExpiresAt, objects, parts });
  }
}

function summaryOf({ oldest, newest, lines }: Block, terms: Set<number>): BlockSummary {
  return { oldest, newest, bytes: lines.length, terms: new Uint32Array([...terms]) };
}

export function summarise(block: Block): BlockSummary {
  const terms = new Set<number>();
  for (const event of eventsIn(block)) addTerms(terms, event);
  return summaryOf(block, terms);
}

/** Parses only the lines in which `value` appears as a string, when one is given. */
export function eventsIn(block: Block, value?: string): StoredEvent[] {
  const text = decompress(block.lines);
  const needle = Buffer.from(value === undefined ? "{" : JSON.stringify(value));
  const events: StoredEvent[] = [];
  for (let hit = text.indexOf(needle); hit >= 0; ) {
    const end = text.indexOf(NEWLINE, hit);
    events.push(JSON.parse(text.toString("utf8", text.lastIndexOf(NEWLINE, hit) + 1, end)));
    hit = text.indexOf(needle, end);
  }
  return events;
}

export const missingRecord = (partition: Partition, key: string | undefined): ServiceError =>
  new ServiceError("INTERNAL", `The audit trail lacks record ${key} of ${partition.name}. Restore it from a backup.`);

export async function wholeEvent(store: Store, event: StoredEvent): Promise<AuditEvent> {
  if (event.parts === undefined) return event;
  const partition = partsPartition(dayOf(event.time));
  const keys = Array.from({ length: event.parts }, (_, part) => `${event.id}:${part}`);
  const parts = (await store.read<string>(partition, keys)).map((record, at) => {
    if (!record) throw missingRecord(partition, keys[at]);
    return record.value;
  });
  return JSON.parse(decompress(parts.join("")).toString());
}
