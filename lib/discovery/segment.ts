// A segment is an immutable inverted index over some objects, cut into blocks that are read one by one.
import { randomUUID } from "node:crypto";
import { ALL_FIELDS, FIELD_BITS, type SearchableKind } from "./document.ts";

export const ROWS_PER_BLOCK = 1024;
const TERM_BLOCK_BYTES = 48_000;

export interface Row {
  readonly id: string;
  readonly name: string;
  readonly kind: SearchableKind;
  readonly parentId: string;
}

/** Rows are numbered in the order that breaks ties. */
export interface RowBlock {
  readonly ids: readonly string[];
  readonly names: readonly string[];
  /** For each row, an index into `places`. */
  readonly placeOf: readonly number[];
  readonly places: readonly (readonly [parentId: string, kind: SearchableKind])[];
}

/** In order. A posting is the distance from the previous row, with the fields in its low bits. */
export interface TermBlock {
  readonly terms: readonly string[];
  readonly postings: readonly (readonly number[])[];
}

export interface Segment {
  readonly id: string;
  readonly rows: number;
  readonly bytes: number;
  /** The first term of each term block. */
  readonly firstTerms: readonly string[];
  /** The rows of objects that have changed since, as a bitmap in base64. */
  readonly dead?: string;
  readonly deadRows?: number;
  /** It serves until the rebuild that replaces it is done. */
  readonly retiring?: boolean;
}

export interface BuiltSegment {
  readonly segment: Segment;
  readonly blocks: ReadonlyMap<string, RowBlock | TermBlock>;
}

export const segmentPrefix = (id: string): string => `s:${id}:`;
export const rowBlockKey = ({ id }: Segment, block: number): string => `${segmentPrefix(id)}r${block}`;
export const termBlockKey = ({ id }: Segment, block: number): string => `${segmentPrefix(id)}t${block}`;

const compareText = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

/** Of two equal matches, the shorter name is the closer one. */
export const compareRows = (a: Pick<Row, "id" | "name">, b: Pick<Row, "id" | "name">): number =>
  a.name.length - b.name.length || compareText(a.name, b.name) || compareText(a.id, b.id);

export function deadRowsOf({ rows, dead = "" }: Segment): Buffer {
  const bitmap = Buffer.alloc(Math.ceil(rows / 8));
  bitmap.write(dead, "base64");
  return bitmap;
}

export const isDead = (bitmap: Buffer, row: number): boolean => ((bitmap[row >> 3] ?? 0) & (1 << (row & 7))) !== 0;

export function withDeadRows(segment: Segment, rows: readonly number[]): Segment {
  const bitmap = deadRowsOf(segment);
  const newlyDead = rows.filter((row) => !isDead(bitmap, row));
  if (newlyDead.length === 0) return segment;
  for (const row of newlyDead) bitmap[row >> 3] = (bitmap[row >> 3] ?? 0) | (1 << (row & 7));
  return { ...segment, dead: bitmap.toString("base64"), deadRows: (segment.deadRows ?? 0) + newlyDead.length };
}

export function eachPosting(postings: readonly number[], visit: (row: number, found: number) => void): void {
  let row = 0;
  for (const posting of postings) {
    row += posting >> FIELD_BITS;
    visit(row, posting & ALL_FIELDS);
  }
}

/** The term blocks that may hold a term that starts with `prefix`. */
export function blocksWith({ firstTerms }: Segment, prefix: string): number[] {
  return firstTerms.flatMap((first, index) => {
    const next = firstTerms[index + 1];
    return first.startsWith(prefix) || (first < prefix && (next === undefined || next > prefix)) ? index : [];
  });
}

/** The index of the first of the sorted terms that is not before `term`. */
export function firstAtOrAfter(terms: readonly string[], term: string): number {
  let [low, high] = [0, terms.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((terms[middle] ?? "") < term) low = middle + 1;
    else high = middle;
  }
  return low;
}

function rowBlockOf(rows: readonly Row[]): RowBlock {
  const places: [string, SearchableKind][] = [];
  const indexes = new Map<string, number>();
  const placeOf = rows.map(({ parentId, kind }) => {
    const index = indexes.get(parentId + kind) ?? places.push([parentId, kind]) - 1;
    indexes.set(parentId + kind, index);
    return index;
  });
  return { ids: rows.map(({ id }) => id), names: rows.map(({ name }) => name), placeOf, places };
}

/** Renumbers, sorts and takes distances, in place. */
function asStored(postings: number[], renumbered: Int32Array): number[] {
  for (let at = 0; at < postings.length; at++) {
    const posting = postings[at] ?? 0;
    postings[at] = ((renumbered[posting >> FIELD_BITS] ?? 0) << FIELD_BITS) | (posting & ALL_FIELDS);
  }
  if (postings.length === 1) return postings;
  // A typed array sorts without a call for each comparison.
  const sorted = new Int32Array(postings).sort();
  for (let at = 0, previous = 0; at < sorted.length; previous = (sorted[at++] ?? 0) & ~ALL_FIELDS) {
    postings[at] = (sorted[at] ?? 0) - previous;
  }
  return postings;
}

export class SegmentBuilder {
  readonly #rows: Row[] = [];
  readonly #postings = new Map<string, number[]>();
  /** Roughly what it will take in the store. */
  bytes = 0;

  /** Returns what to call with each of the row's terms, before the next row is added. */
  add(row: Row): (term: string, found: number) => void {
    const number = this.#addRow(row);
    return (term, found) => this.#post(term, number, found);
  }

  /** Takes in the live rows of another segment. */
  absorb(segment: Segment, rowBlocks: readonly RowBlock[], termBlocks: readonly TermBlock[]): void {
    const dead = deadRowsOf(segment);
    const numbers = rowBlocks.flatMap(({ ids, names, placeOf, places }, block) =>
      ids.map((id, at) => {
        const place = places[placeOf[at] ?? 0];
        if (!place || isDead(dead, block * ROWS_PER_BLOCK + at)) return undefined;
        return this.#addRow({ id, name: names[at] ?? "", parentId: place[0], kind: place[1] });
      }),
    );
    for (const { terms, postings } of termBlocks) {
      for (const [index, term] of terms.entries()) {
        eachPosting(postings[index] ?? [], (row, found) => {
          const number = numbers[row];
          if (number !== undefined) this.#post(term, number, found);
        });
      }
    }
  }

  /** The builder is spent afterwards. */
  build(): BuiltSegment {
    const sorted = this.#rows.map((row, number) => ({ row, number })).sort((a, b) => compareRows(a.row, b.row));
    const renumbered = new Int32Array(sorted.length);
    for (const [position, { number }] of sorted.entries()) renumbered[number] = position;

    const firstTerms: string[] = [];
    const segment = { id: randomUUID(), rows: sorted.length, bytes: this.bytes, firstTerms };
    const blocks = new Map<string, RowBlock | TermBlock>();
    for (let start = 0; start < sorted.length; start += ROWS_PER_BLOCK) {
      const rows = sorted.slice(start, start + ROWS_PER_BLOCK).map(({ row }) => row);
      blocks.set(rowBlockKey(segment, start / ROWS_PER_BLOCK), rowBlockOf(rows));
    }
    let block = { terms: [] as string[], postings: [] as number[][] };
    let room = 0;
    for (const term of [...this.#postings.keys()].sort()) {
      if (room <= 0) {
        block = { terms: [], postings: [] };
        blocks.set(termBlockKey(segment, firstTerms.push(term) - 1), block);
        room = TERM_BLOCK_BYTES;
      }
      const postings = asStored(this.#postings.get(term) ?? [], renumbered);
      block.terms.push(term);
      block.postings.push(postings);
      room -= term.length + 6 + 4 * postings.length;
    }
    return { segment, blocks };
  }

  #addRow(row: Row): number {
    this.bytes += row.id.length + row.name.length + 10;
    return this.#rows.push(row) - 1;
  }

  #post(term: string, row: number, found: number): void {
    const posting = (row << FIELD_BITS) | found;
    const postings = this.#postings.get(term);
    if (!postings) {
      this.#postings.set(term, [posting]);
      this.bytes += term.length + 10;
      return;
    }
    const last = postings[postings.length - 1] ?? 0;
    if (last >> FIELD_BITS === row) postings[postings.length - 1] = last | found;
    else {
      postings.push(posting);
      this.bytes += 4;
    }
  }
}
