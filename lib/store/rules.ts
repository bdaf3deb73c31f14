// What Cosmos DB refuses, checked before any back end is asked, so that all of them refuse alike.
import { invalid, ServiceError } from "../model/errors.ts";
import { type Operation, type Partition, type Scan, storeLimits } from "./store.ts";

const ALPHABET = /^[A-Za-z0-9!.:;=@_~-]*$/;
const MAX_TTL_SECONDS = 2 ** 31 - 1;
/** Cosmos DB allows 128 levels, and a batch wraps each value in a few of its own. */
const MAX_NESTING = 120;

function checkText(what: string, text: string, minLength: number, maxLength: number): void {
  if (text.length >= minLength && text.length <= maxLength && ALPHABET.test(text)) return;
  throw invalid(
    `The store ${what} ${JSON.stringify(text.slice(0, 80))} must be ${minLength} to ${maxLength} letters, digits or any of !-.:;=@_~`,
  );
}

const checkKey = (key: string): void => checkText("key", key, 1, storeLimits.keyLength);

const checkPartition = ({ name }: Partition): void => checkText("partition", name, 1, storeLimits.keyLength);

export function checkRead(partition: Partition, keys: readonly string[]): void {
  checkPartition(partition);
  for (const key of keys) checkKey(key);
}

export function checkScan(partition: Partition, { from, to, limit }: Scan): void {
  checkPartition(partition);
  // The bound just past the longest key is one character longer.
  for (const bound of [from, to]) checkText("range bound", bound, 0, storeLimits.keyLength + 1);
  if (!Number.isSafeInteger(limit) || limit < 0) throw invalid(`A scan's limit must be a whole number, not ${limit}.`);
}

function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) return value.some((member) => nestsDeeperThan(member, levels - 1));
  for (const name in value) if (nestsDeeperThan(value[name as keyof object], levels - 1)) return true;
  return false;
}

function jsonOf(operation: Operation): string {
  if (operation.type === "delete") return "";
  const { key, value, ttlSeconds = 1 } = operation;
  if (!Number.isInteger(ttlSeconds) || ttlSeconds < 1 || ttlSeconds > MAX_TTL_SECONDS) {
    throw invalid(`The life of ${key} must be 1 to ${MAX_TTL_SECONDS} whole seconds, not ${ttlSeconds}.`);
  }
  if (nestsDeeperThan(value, MAX_NESTING)) {
    throw invalid(`The value of ${key} is nested more than ${MAX_NESTING} levels deep. Flatten it.`);
  }
  const json: string | undefined = JSON.stringify(value);
  if (json === undefined || json === "null") throw invalid(`The value of ${key} must be JSON other than null.`);
  return json;
}

export interface EncodedOperation {
  readonly operation: Operation;
  /** The value as it was when the commit was asked for; empty for a delete. */
  readonly json: string;
  readonly jsonBytes: number;
  /** What the operation counts toward `storeLimits.batchBytes`. */
  readonly bytes: number;
}

export function encodeOperation(partition: Partition, operation: Operation): EncodedOperation {
  checkKey(operation.key);
  const json = jsonOf(operation);
  const jsonBytes = Buffer.byteLength(json);
  // Cosmos DB is sent the partition's name twice with each operation.
  return { operation, json, jsonBytes, bytes: jsonBytes + operation.key.length + 2 * partition.name.length };
}

export function checkBatchBytes(bytes: number): void {
  if (bytes <= storeLimits.batchBytes) return;
  throw new ServiceError(
    "REQUEST_TOO_LARGE",
    `This change takes ${bytes} bytes, and the store accepts ${storeLimits.batchBytes} at once. Split it into smaller changes.`,
  );
}

export function encodeBatch(partition: Partition, operations: readonly Operation[]): EncodedOperation[] {
  checkPartition(partition);
  if (operations.length > storeLimits.operations) {
    throw new ServiceError(
      "REQUEST_TOO_LARGE",
      `This change writes ${operations.length} records, and the store accepts ${storeLimits.operations} at once. Split it into smaller changes.`,
    );
  }
  const seen = new Set<string>();
  for (const { key } of operations) {
    if (seen.has(key)) throw invalid(`The key ${key} appears twice in one batch.`);
    seen.add(key);
  }
  const batch = operations.map((operation) => encodeOperation(partition, operation));
  checkBatchBytes(batch.reduce((total, { bytes }) => total + bytes, 0));
  return batch;
}

export const closedError = (): ServiceError =>
  new ServiceError("TEMPORARILY_UNAVAILABLE", "The service is shutting down. Try again.", { retryAfterSeconds: 1 });
