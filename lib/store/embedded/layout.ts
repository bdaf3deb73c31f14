// How records lie in LMDB. A key is `container partition key`; a value is its expiry, then its JSON. LMDB keeps a
// version beside each value, which is its guard.
import type { Partition, StoredRecord } from "../store.ts";

const JSON_START = 8;

export const NEVER = Number.POSITIVE_INFINITY;

/** A space sorts before every character of a key, so no partition's keys fall among another's. */
export const pathOf = ({ container, name }: Partition, key: string): string => `${container} ${name} ${key}`;

export interface Entry {
  /** Lent until the next call to LMDB. */
  readonly value: Buffer;
  readonly version?: number;
}

export function encodeRecord(json: string, jsonBytes: number, expiresAt: number): Buffer {
  const bytes = Buffer.allocUnsafe(JSON_START + jsonBytes);
  bytes.writeDoubleBE(expiresAt);
  bytes.write(json, JSON_START);
  return bytes;
}

export const expiryOf = ({ value }: Entry): number => value.readDoubleBE(0);

export function decodeRecord<T>(key: string, { value: bytes, version }: Entry): StoredRecord<T> {
  // LMDB lends one large buffer and overrides its `length`, so the end must be named.
  const value: T = JSON.parse(bytes.toString("utf8", JSON_START, bytes.length));
  return { key, value, guard: String(version), size: bytes.length - JSON_START };
}
