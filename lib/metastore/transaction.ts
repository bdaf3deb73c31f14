import type { JobRequest } from "../jobs/job.ts";
import type { AuditEvent, RecordChange } from "../model/audit-event.ts";
import { allOf, andThen, type Eventually } from "../model/eventually.ts";
import type { Operation } from "../store/store.ts";
import { type Key, overlay, type Page, type PageRequest, type Reader } from "./reader.ts";

export interface Write {
  readonly before: unknown;
  /** Undefined deletes the key. */
  readonly after: unknown;
}

/** Writes that are not committed yet, seen on top of another reader. */
export class Transaction implements Reader {
  readonly events: AuditEvent[] = [];
  readonly jobs: JobRequest[] = [];
  /** Operations on records of this partition that are not versioned or cached. They share the commit. */
  readonly alongside: Operation[] = [];
  /** Immutable records, too large for the commit, that are written ahead of it. */
  readonly attachments = new Map<string, unknown>();
  readonly #base: Reader;
  readonly #values = new Map<string, unknown>();
  readonly #knownAbsent = new Set<string>();

  constructor(base: Reader) {
    this.#base = base;
  }

  get<T>(key: Key<T>): T | undefined | Promise<T | undefined> {
    if (this.#values.has(key)) return this.#values.get(key) as T | undefined;
    return this.attachments.has(key) ? (this.attachments.get(key) as T) : this.#base.get(key);
  }

  async page<T>(request: PageRequest): Promise<Page<T>> {
    return overlay(request, await this.#base.page<T>(request), this.#values);
  }

  put<T>(key: Key<T>, value: NoInfer<T> | undefined): void {
    this.#values.set(key, value);
  }

  /** For a key that cannot exist, such as one made from a new id. It saves reading it; the commit checks. */
  create<T>(key: Key<T>, value: NoInfer<T>): void {
    if (!this.#values.has(key)) this.#knownAbsent.add(key);
    this.put(key, value);
  }

  delete(key: string): void {
    this.put(key, undefined);
  }

  /** The keys whose value differs from the base's. */
  writes(): Eventually<Map<string, Write>> {
    const keys = [...this.#values.keys()];
    const befores = allOf(keys.map((key) => (this.#knownAbsent.has(key) ? undefined : this.#base.get(key))));
    return andThen(befores, (values) => {
      const writes = new Map<string, Write>();
      for (const [index, key] of keys.entries()) {
        const write = { before: values[index], after: this.#values.get(key) };
        if (write.before !== write.after) writes.set(key, write);
      }
      return writes;
    });
  }
}

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

/** What an audit event keeps of a write: the items of a list, or the fields of an object, that differ. */
export function differenceOf(key: string, { before, after }: Write): RecordChange {
  return { key, before: without(before, after), after: without(after, before) };
}

function without(value: unknown, other: unknown): unknown {
  if (Array.isArray(value) && Array.isArray(other)) {
    const shared = new Set(other);
    return value.filter((item) => !shared.has(item));
  }
  if (!isObject(value) || !isObject(other)) return value;
  const differing = Object.entries(value).filter(([field, inner]) => inner !== other[field]);
  return Object.fromEntries(differing.map(([field, inner]) => [field, without(inner, other[field])]));
}
