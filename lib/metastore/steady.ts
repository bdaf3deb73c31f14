import { andThen, type Eventually } from "../model/eventually.ts";
import type { Key, Reader } from "./reader.ts";

interface Worked<T> {
  readonly value: T;
  readonly reads: ReadonlyMap<string, unknown>;
}

function isCurrent(reader: Reader, { reads }: Worked<unknown>): boolean {
  for (const [key, value] of reads) {
    const now = reader.get(key);
    if (now === value) continue;
    // The work that follows joins this load, unless it fails first.
    if (now instanceof Promise) now.catch(() => {});
    return false;
  }
  return true;
}

/**
 * Remembers what `work` gives for a subject, through any change that leaves alone the records that it read. It must
 * depend on nothing else, and read no pages.
 */
export function whileRecordsLast<Subject extends object, T>(
  work: (reader: Reader, subject: Subject) => Promise<T>,
): (reader: Reader, subject: Subject) => Eventually<T> {
  const worked = new WeakMap<Subject, Worked<T>>();
  return (reader, subject) => {
    const last = worked.get(subject);
    if (last && isCurrent(reader, last)) return last.value;
    const reads = new Map<string, unknown>();
    const noting: Reader = {
      get: <V>(key: Key<V>) =>
        andThen(reader.get(key), (value) => {
          reads.set(key, value);
          return value;
        }),
      page: () => Promise.reject(new Error("Pages cannot be remembered.")),
    };
    return work(noting, subject).then((value) => {
      worked.set(subject, { value, reads });
      return value;
    });
  };
}
