import { LRUCache } from "lru-cache";
import { sharedText } from "../model/shared-text.ts";
import { Memo, type Page, type PageRequest, pageCovers } from "./reader.ts";

interface Cached {
  /** A record's value, undefined for a key known to be absent, or a page. */
  readonly value: unknown;
  readonly request?: PageRequest;
}

// What an entry takes on the heap besides its JSON.
const ENTRY_BYTES = 200;

const REPEATED_FIELDS = ["parentId", "ownerId", "createdBy", "updatedBy", "principalId", "grantedAs", "grantedBy"];

/** Swaps texts for equal ones, which no holder of the record can tell. */
function shareRepeats(record: unknown): void {
  for (const item of Array.isArray(record) ? record : [record]) {
    if (typeof item !== "object" || item === null) return;
    for (const field of REPEATED_FIELDS) if (typeof item[field] === "string") item[field] = sharedText(item[field]);
  }
}

const idOf = ({ prefix, after = "", limit }: PageRequest): string => `${prefix} ${after} ${limit}`;

/** Records and pages as they are at the instance's version, bounded in bytes. */
export class Cache {
  readonly #entries: LRUCache<string, Cached>;
  /** Work done on cached records. It is dropped whenever one of them is, so it is current and keeps none alive. */
  memo = new Memo();
  readonly #pagesByPrefix = new Map<string, Map<string, Cached>>();

  constructor(maxBytes: number) {
    this.#entries = new LRUCache({
      maxSize: maxBytes,
      dispose: ({ request }, id, reason) => {
        if (reason === "evict") this.memo = new Memo();
        const pages = request && this.#pagesByPrefix.get(request.prefix);
        if (pages?.delete(id) && pages.size === 0 && request) this.#pagesByPrefix.delete(request.prefix);
      },
    });
  }

  record(key: string): Cached | undefined {
    return this.#entries.get(key);
  }

  keepRecord(key: string, value: unknown, bytes: number): void {
    shareRepeats(value);
    this.#entries.set(key, { value }, { size: bytes + key.length + ENTRY_BYTES });
  }

  page<T>(request: PageRequest): Page<T> | undefined {
    return this.#entries.get(idOf(request))?.value as Page<T> | undefined;
  }

  keepPage(request: PageRequest, page: Page<unknown>, bytes: number): void {
    const id = idOf(request);
    const cached = { value: page, request };
    this.#entries.set(id, cached, { size: bytes + (page.rows.length + 2) * ENTRY_BYTES + 2 * id.length });
    // A page larger than the whole cache is not kept.
    if (!this.#entries.has(id)) return;
    this.#pagesByPrefix.set(request.prefix, (this.#pagesByPrefix.get(request.prefix) ?? new Map()).set(id, cached));
  }

  /** Forgets the records, and every page whose range holds one of the keys. */
  evict(keys: Iterable<string>): void {
    this.memo = new Memo();
    for (const key of keys) this.#evictOne(key);
  }

  #evictOne(key: string): void {
    this.#entries.delete(key);
    for (let colon = key.indexOf(":"); colon >= 0; colon = key.indexOf(":", colon + 1)) {
      for (const [id, { request, value }] of this.#pagesByPrefix.get(key.slice(0, colon + 1)) ?? []) {
        if (request && pageCovers(request, value as Page<unknown>, key)) this.#entries.delete(id);
      }
    }
  }
}
