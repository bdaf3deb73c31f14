// What the index proposes for a query, best first. A candidate's points are the most that it can turn out to have.
import type { Scope } from "../call/scope.ts";
import { findById } from "../metastore/lookup.ts";
import { hasCode } from "../model/errors.ts";
import type { SearchableKind } from "./document.ts";
import { readRows } from "./index-store.ts";
import { type Query, type Surroundings, surroundingsOf } from "./query.ts";
import { NO_MATCH, Scorer } from "./scoring.ts";
import { compareRows, ROWS_PER_BLOCK, type RowBlock, type Segment } from "./segment.ts";
import { ownIdsOf, type Sight, sightIn } from "./sight.ts";

export interface Ranked {
  readonly id: string;
  readonly name: string;
  readonly points: number;
}

export const compareRanks = (a: Ranked, b: Ranked): number => b.points - a.points || compareRows(a, b);

/** The objects of one kind in one container. */
type Place = Surroundings & Sight;

interface Slot {
  loading?: Promise<void>;
  place?: Place;
}

/** One segment's candidates, taken from the front. */
interface Run {
  head: Ranked | undefined;
  readonly rest: Iterator<Ranked, undefined>;
}

/** Rows are numbered in the order that breaks ties, so the rows with equal points need no sorting. */
type RowsByPoints = (number[] | undefined)[];

function* inRankOrder(blocks: readonly RowBlock[], byPoints: RowsByPoints): Generator<Ranked, undefined> {
  for (let points = byPoints.length - 1; points >= 0; points--) {
    for (const row of byPoints[points] ?? []) {
      const [block, at] = [blocks[Math.floor(row / ROWS_PER_BLOCK)], row % ROWS_PER_BLOCK];
      yield { id: block?.ids[at] ?? "", name: block?.names[at] ?? "", points };
    }
  }
}

function placesNeeded({ possible }: Scorer, { places, placeOf }: RowBlock, firstRow: number): Uint8Array {
  const isNeeded = new Uint8Array(places.length);
  for (let at = 0; at < placeOf.length; at++) if (possible[firstRow + at]) isNeeded[placeOf[at] ?? 0] = 1;
  return isNeeded;
}

interface Viewpoint {
  readonly places: readonly (Place | undefined)[];
  readonly ownIds?: ReadonlySet<string>;
}

function scoreBlock(
  scorer: Scorer,
  { ids, placeOf }: RowBlock,
  firstRow: number,
  { places, ownIds }: Viewpoint,
  byPoints: RowsByPoints,
): void {
  for (let at = 0; at < ids.length; at++) {
    const row = firstRow + at;
    const place = scorer.possible[row] ? places[placeOf[at] ?? 0] : undefined;
    if (!place) continue;
    let points = scorer.pointsOf(row, place, place.ofOwn);
    if (points !== NO_MATCH && place.ofAny !== place.ofOwn && !ownIds?.has(ids[at] ?? "")) {
      points = place.ofAny === 0 ? NO_MATCH : scorer.pointsOf(row, place, place.ofAny);
    }
    if (points === NO_MATCH) continue;
    const rows = byPoints[points];
    if (rows) rows.push(row);
    else byPoints[points] = [row];
  }
}

class Proposer {
  readonly #scope: Scope;
  readonly #query: Query;
  readonly #places: Partial<Record<SearchableKind, Map<string, Slot>>> = {};
  #ownIds: Promise<ReadonlySet<string>> | undefined;

  constructor(scope: Scope, query: Query) {
    this.#scope = scope;
    this.#query = query;
  }

  async runOf(segment: Segment): Promise<Run | undefined> {
    const { services } = this.#scope;
    const scorer = await Scorer.of(services, segment, this.#query);
    if (!scorer) return undefined;
    const blocks = await readRows(services, segment, true);
    const byPoints: RowsByPoints = [];
    for (const [index, block] of blocks.entries()) {
      const firstRow = index * ROWS_PER_BLOCK;
      const places = await this.#placesOf(block.places, placesNeeded(scorer, block, firstRow));
      const dependsOnOwn = places.some((place) => place && place.ofOwn !== place.ofAny);
      const ownIds = dependsOnOwn ? await this.#loadOwnIds() : undefined;
      if (places.some(Boolean)) scoreBlock(scorer, block, firstRow, { places, ownIds }, byPoints);
    }
    const ranked = inRankOrder(blocks, byPoints);
    return { head: ranked.next().value, rest: ranked };
  }

  #loadOwnIds(): Promise<ReadonlySet<string>> {
    this.#ownIds ??= ownIdsOf(this.#scope);
    return this.#ownIds;
  }

  /** Undefined for a place that is not needed, or can hold no result. */
  async #placesOf(places: RowBlock["places"], isNeeded: Uint8Array): Promise<(Place | undefined)[]> {
    const { kinds } = this.#query;
    const loads: Promise<void>[] = [];
    const slots = places.map(([parentId, kind], index) => {
      if (!isNeeded[index] || (kinds && !kinds.includes(kind))) return undefined;
      this.#places[kind] ??= new Map();
      let slot = this.#places[kind].get(parentId);
      if (!slot) {
        slot = this.#startLoading(parentId, kind);
        this.#places[kind].set(parentId, slot);
      }
      if (slot.loading) loads.push(slot.loading);
      return slot;
    });
    await Promise.all(loads);
    return slots.map((slot) => slot?.place);
  }

  #startLoading(parentId: string, kind: SearchableKind): Slot {
    const scope = this.#scope;
    const slot: Slot = {
      loading: Promise.resolve(findById(scope.reader, parentId)).then((parent) => {
        slot.loading = undefined;
        const surroundings = parent && surroundingsOf(this.#query, parent);
        if (!surroundings) return;
        const { ofAny, ofOwn } = sightIn(scope, parent, kind);
        if (ofOwn !== 0) slot.place = { words: surroundings.words, tags: surroundings.tags, ofAny, ofOwn };
      }),
    };
    return slot;
  }
}

function* merged(runs: readonly Run[]): Generator<Ranked, undefined> {
  for (;;) {
    let best: Run | undefined;
    for (const run of runs) if (run.head && (!best?.head || compareRanks(run.head, best.head) < 0)) best = run;
    if (!best?.head) return;
    yield best.head;
    best.head = best.rest.next().value;
  }
}

export async function candidatesOf(
  scope: Scope,
  query: Query,
  segments: readonly Segment[],
): Promise<Iterator<Ranked, undefined>> {
  const proposer = new Proposer(scope, query);
  const runs = await Promise.all(
    segments.map((segment) =>
      proposer.runOf(segment).catch((error: unknown) => {
        // The rebuild that is under way mends a damaged segment.
        if (segment.retiring && hasCode(error, "INTERNAL")) return undefined;
        throw error;
      }),
    ),
  );
  return merged(runs.filter((run) => run !== undefined));
}
