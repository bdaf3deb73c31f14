// One atomic step from a manifest to the next.
import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import type { Services } from "../call/services.ts";
import { nameOfPrincipal } from "../identity/principals.ts";
import type { Reader } from "../metastore/reader.ts";
import type { Securable } from "../model/securable.ts";
import { commitInBatches } from "../store/batches.ts";
import { numberPart, prefixRange } from "../store/keys.ts";
import type { Operation } from "../store/store.ts";
import { columnTextOf, eachTerm, isSearchable } from "./document.ts";
import {
  garbageKey,
  MANIFEST_KEY,
  type Manifest,
  readManifest,
  readRows,
  readTerms,
  STALE_PREFIX,
  searchPartition,
} from "./index-store.ts";
import { ROWS_PER_BLOCK, type Segment, SegmentBuilder, withDeadRows } from "./segment.ts";

/** A segment this large is merged no further, which bounds the memory and the writes of a step. */
const FULL_BYTES = 512 * 1024;
const MERGE_FACTOR = 4;
const LOWEST_TIER = -4;
/** So an edit pays for reading this many ids, however large the index is. */
const ROWS_PER_STALE_ROW = 128;

const liveBytesOf = ({ bytes, rows, deadRows = 0 }: Segment): number => bytes * (1 - deadRows / rows);
/** 0 for a full segment, and one less for each factor below that. */
const tierOf = (bytes: number): number =>
  Math.max(LOWEST_TIER, Math.floor(Math.log(bytes / FULL_BYTES) / Math.log(MERGE_FACTOR)));

/**
 * Read the objects only after `begin`. The manifest's guard then means that each revision saw a metastore at least
 * as new as the one before it did, whatever instances race.
 */
export class Revision {
  readonly before: Manifest;
  segments: readonly Segment[];
  readonly #services: Services;
  readonly #guard: string | undefined;
  /** Until the commit, what this revision has written counts as garbage, so a crash or a lost race leaks nothing. */
  readonly #garbageKey: string;
  readonly #written: string[] = [];
  readonly #alongside: Operation[] = [];
  #stale: Manifest["stale"];
  #builder = new SegmentBuilder();

  private constructor(services: Services, before: Manifest, guard: string | undefined) {
    this.#services = services;
    this.#guard = guard;
    this.#garbageKey = garbageKey(services, randomUUID());
    this.#stale = before.stale;
    this.before = before;
    this.segments = before.segments;
  }

  static async begin(services: Services): Promise<Revision> {
    const { value, guard } = await readManifest(services);
    return new Revision(services, value, guard);
  }

  /**
   * Notes that these objects' rows are out of date, and returns the objects to add afresh. Finding a row means reading
   * every segment, so that waits until enough are stale. Until then one costs a search a check, and changes no result.
   */
  async supersede(ids: ReadonlySet<string>): Promise<ReadonlySet<string>> {
    if (ids.size === 0) return ids;
    const { records, ids: count } = this.#stale ?? { records: 0, ids: 0 };
    const rows = this.segments.reduce((sum, segment) => sum + segment.rows, 0);
    if ((count + ids.size) * ROWS_PER_STALE_ROW < rows) {
      this.#stale = { records: records + 1, ids: count + ids.size };
      this.#alongside.push({ type: "put", key: STALE_PREFIX + numberPart(records), value: [...ids] });
      return ids;
    }
    const { store } = this.#services;
    const noted = await store.scan<string[]>(searchPartition, { ...prefixRange(STALE_PREFIX), limit: records });
    const all = new Set([...ids, ...noted.flatMap(({ value }) => value)]);
    this.#stale = undefined;
    await this.#remove(all);
    return all;
  }

  async #remove(ids: ReadonlySet<string>): Promise<void> {
    const kept: Segment[] = [];
    for (const segment of this.segments) {
      const rows: number[] = [];
      for (const [block, found] of (segment.retiring ? [] : await readRows(this.#services, segment)).entries()) {
        found.ids.forEach((id, at) => {
          if (ids.has(id)) rows.push(block * ROWS_PER_BLOCK + at);
        });
      }
      kept.push(withDeadRows(segment, rows));
      await setImmediate();
    }
    this.segments = kept.filter(({ rows, deadRows }) => rows !== deadRows);
  }

  async add(reader: Reader, objects: readonly (Securable | undefined)[]): Promise<void> {
    const owners = new Map<string, string>();
    for (const object of objects.filter(isSearchable)) {
      const { id, name, kind, ownerId, parentId = "" } = object;
      const owner = owners.get(ownerId) ?? (await nameOfPrincipal(reader, ownerId));
      owners.set(ownerId, owner);
      const columns = await columnTextOf(reader, object);
      eachTerm(object, owner, columns, this.#builder.add({ id, name, kind, parentId }));
      if (this.#builder.bytes >= FULL_BYTES) await this.#writeSegment();
    }
    await setImmediate();
  }

  /** False when another revision got in first. */
  async commit(rebuild: Manifest["rebuild"], alongside: readonly Operation[] = []): Promise<boolean> {
    if (this.#builder.bytes > 0) {
      await this.#mergeSmallSegments();
      await this.#writeSegment();
    }
    const value: Manifest = { segments: this.segments, stale: this.#stale, rebuild };
    const kept = new Set(this.segments.map(({ id }) => id));
    const unused = [...this.before.segments.map(({ id }) => id), ...this.#written].filter((id) => !kept.has(id));
    const [key, guard] = [MANIFEST_KEY, this.#guard];
    const { committed } = await this.#services.store.commit(searchPartition, [
      guard ? { type: "replace", key, value, guard } : { type: "create", key, value },
      unused.length > 0
        ? { type: "put", key: this.#garbageKey, value: unused }
        : { type: "delete", key: this.#garbageKey },
      ...this.#alongside,
      ...alongside,
    ]);
    return committed;
  }

  /** Segments of a size merge in fours, so an object is written again at most once for each tier. */
  async #mergeSmallSegments(): Promise<void> {
    const services = this.#services;
    for (let tier = LOWEST_TIER; tier < 0; tier++) {
      const peers = this.segments.filter((segment) => !segment.retiring && tierOf(liveBytesOf(segment)) <= tier);
      const equals = peers.filter((segment) => tierOf(liveBytesOf(segment)) === tier).length;
      if (equals + Number(tierOf(this.#builder.bytes) >= tier) < MERGE_FACTOR) continue;
      for (const segment of peers) {
        if (this.#builder.bytes >= FULL_BYTES * 1.5) return;
        const [rows, terms] = await Promise.all([
          readRows(services, segment),
          readTerms(services, segment, [...segment.firstTerms.keys()]),
        ]);
        this.#builder.absorb(segment, rows, terms);
        this.segments = this.segments.filter((other) => other !== segment);
        await setImmediate();
      }
    }
  }

  async #writeSegment(): Promise<void> {
    const { store } = this.#services;
    const { segment, blocks } = this.#builder.build();
    this.#builder = new SegmentBuilder();
    this.#written.push(segment.id);
    await store.commit(searchPartition, [{ type: "put", key: this.#garbageKey, value: this.#written }]);
    await commitInBatches(
      store,
      searchPartition,
      Array.from(blocks, ([key, value]) => ({ type: "put", key, value })),
    );
    this.segments = [...this.segments, segment];
  }
}
