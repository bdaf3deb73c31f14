import type { Eventually } from "../model/eventually.ts";
import type { SecurableKind } from "../model/kinds.ts";
import type { Resolved } from "../model/securable.ts";

/** A key, or a prefix of keys, whose records hold a `T`. */
export type Key<T> = string & { readonly holds?: T };

export interface Row<T> {
  readonly key: string;
  readonly value: T;
}

export interface Page<T> {
  readonly rows: readonly Row<T>[];
  /** Set when more may follow: the last key that this page covers. */
  readonly end?: string;
}

export interface PageRequest {
  /** Ends in ":". */
  readonly prefix: string;
  readonly after?: string;
  readonly limit: number;
}

/** Objects that have been looked up at one version. */
export class Memo {
  readonly byId = new Map<string, Resolved>();
  /** Kinds that share a full name take turns. */
  readonly byName = new Map<string, Resolved>();
  readonly derived = new Map<object, Map<Resolved, unknown>>();
}

/** Remembers what `work` makes of an object while the version lasts. It must depend on nothing but that version. */
export function perVersion<K extends SecurableKind, T extends {}, C extends { readonly reader: Reader }>(
  work: (context: C, target: Resolved<K>) => Promise<T>,
): (context: C, target: Resolved<K>) => Eventually<T> {
  return (context, target) => {
    const { memo } = context.reader;
    const known = memo?.derived.get(work)?.get(target);
    if (known !== undefined) return known as T;
    return work(context, target).then((value) => {
      // Any other is made afresh for each request, and would pile up.
      if (memo?.byId.get(target.object.id) === target)
        memo.derived.set(work, (memo.derived.get(work) ?? new Map()).set(target, value));
      return value;
    });
  };
}

/** One version of the metastore. Values are shared, and never changed in place. */
export interface Reader {
  /** Take it before a lookup and add to the same one after, since it may be replaced meanwhile. */
  readonly memo?: Memo;
  /** Answers at once when the record is in memory. */
  get<T>(key: Key<T>): T | undefined | Promise<T | undefined>;
  page<T>(request: PageRequest): Promise<Page<T>>;
}

/** Every record under `prefix`, in key order, a batch at a time. */
export async function* scan<T>(reader: Reader, prefix: Key<T>, after?: string): AsyncGenerator<readonly Row<T>[]> {
  let page = await reader.page<T>({ prefix, after, limit: 128 });
  yield page.rows;
  while (page.end !== undefined) {
    page = await reader.page<T>({ prefix, after: page.end, limit: 1024 });
    yield page.rows;
  }
}

export async function scanAll<T>(reader: Reader, prefix: Key<T>, limit = Infinity): Promise<Row<T>[]> {
  const found: Row<T>[] = [];
  for await (const rows of scan(reader, prefix)) {
    if (found.push(...rows) >= limit) return found.slice(0, limit);
  }
  return found;
}

export function pageCovers({ prefix, after }: PageRequest, { end }: Page<unknown>, key: string): boolean {
  return key.startsWith(prefix) && (after === undefined || key > after) && (end === undefined || key <= end);
}

/** The page with other values for some keys, over the whole range that it covers. Undefined removes a key. */
export function overlay<T>(request: PageRequest, page: Page<T>, values: Iterable<readonly [string, unknown]>): Page<T> {
  const inRange = [...values].filter(([key]) => pageCovers(request, page, key));
  if (inRange.length === 0) return page;
  const merged = new Map([...page.rows.map(({ key, value }) => [key, value] as const), ...inRange]);
  const rows = [...merged].flatMap(([key, value]) => (value === undefined ? [] : [{ key, value: value as T }]));
  return { rows: rows.sort((a, b) => (a.key < b.key ? -1 : 1)), end: page.end };
}
