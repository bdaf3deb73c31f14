// A Cosmos DB batch fails whole when it deletes an absent item. Leaving that delete out would not be atomic, as the
// key could be created meanwhile. So such a batch is sent again with short-lived tombstones in place of its deletes;
// reads skip tombstones, and a create replaces one.
import type { OperationInput, OperationResponse } from "@azure/cosmos";
import { STORE_FORMAT } from "../format.ts";
import type { EncodedOperation } from "../rules.ts";
import type { CommitResult, Operation, Partition } from "../store.ts";
import type { Connection } from "./connection.ts";
import { Failure, serviceErrorOf } from "./failures.ts";
import { type Item, readItems } from "./items.ts";

const TOMBSTONE_SECONDS = 1;
const MAX_ROUNDS = 5;
const FAILED_WITH_ANOTHER = 424;
/** What Cosmos DB answers when an operation's own condition fails. */
const unmetCondition: Record<Operation["type"], readonly number[]> = {
  put: [],
  delete: [404],
  create: [404, 409, 412],
  replace: [404, 412],
};

interface Plan {
  deleteByTombstone: boolean;
  /** The tombstones that lie where the batch creates. */
  tombstones: ReadonlyMap<string, Item>;
}

/** Built afresh for each attempt, since the SDK alters what it is given. */
function inputOf({ operation, json }: EncodedOperation, pk: string, plan: Plan): OperationInput {
  const id = operation.key;
  const item = { id, pk, format: STORE_FORMAT };
  if (operation.type === "delete") {
    return plan.deleteByTombstone
      ? { operationType: "Upsert", resourceBody: { ...item, ttl: TOMBSTONE_SECONDS } }
      : { operationType: "Delete", id };
  }
  const resourceBody = {
    ...item,
    value: JSON.parse(json),
    size: Buffer.byteLength(json),
    ...(operation.ttlSeconds && { ttl: operation.ttlSeconds }),
  };
  if (operation.type === "put") return { operationType: "Upsert", resourceBody };
  const ifMatch = operation.type === "replace" ? operation.guard : plan.tombstones.get(id)?._etag;
  return ifMatch === undefined
    ? { operationType: "Create", resourceBody }
    : { operationType: "Replace", id, ifMatch, resourceBody };
}

/** Resolves with one answer for each operation if all succeeded, or else with the one whose condition failed. */
function send(
  connection: Connection,
  partition: Partition,
  batch: readonly EncodedOperation[],
  plan: Plan,
): Promise<OperationResponse[] | Operation> {
  return connection.request("write", async (abortSignal) => {
    const inputs = batch.map((encoded) => inputOf(encoded, partition.name, plan));
    const { result = [], headers } = await connection
      .container(partition.container)
      .items.batch(inputs, partition.name, { abortSignal, contentResponseOnWriteEnabled: false });
    // The SDK resolves for a batch that failed, too.
    if (result.length === batch.length && result.every(({ statusCode }) => statusCode < 300)) return result;
    const index = result.findIndex(({ statusCode }) => statusCode >= 300 && statusCode !== FAILED_WITH_ANOTHER);
    const [status, culprit] = [result[index]?.statusCode, batch[index]?.operation];
    if (status && culprit && unmetCondition[culprit.type].includes(status)) return culprit;
    const delay = Object(result[index]).retryAfterMilliseconds || headers["x-ms-retry-after-ms"] || 0;
    throw new Failure(status ?? "unanswered", "A batch failed", 0, Number(delay));
  });
}

/** Cosmos DB takes these to mean "whatever is there". */
const matchesAnything = (guard: string): boolean => !guard || guard === "*";

export async function commitBatch(
  connection: Connection,
  partition: Partition,
  batch: readonly EncodedOperation[],
): Promise<CommitResult> {
  if (batch.length === 0) return { committed: true, guards: [] };
  const operations = batch.map(({ operation }) => operation);
  const unguarded = operations.find((operation) => operation.type === "replace" && matchesAnything(operation.guard));
  if (unguarded) return { committed: false, key: unguarded.key };

  const plan: Plan = { deleteByTombstone: false, tombstones: new Map() };
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const answer = await send(connection, partition, batch, plan);
    if (Array.isArray(answer)) {
      const guards = operations.map(({ type }, index) => (type === "delete" ? undefined : answer[index]?.eTag));
      return { committed: true, guards };
    }
    if (answer.type === "replace") return { committed: false, key: answer.key };
    if (answer.type === "delete") {
      plan.deleteByTombstone = true;
      continue;
    }
    const created = operations.filter(({ type }) => type === "create").map(({ key }) => key);
    const inTheWay = await readItems(connection, partition, created);
    const taken = created.find((key) => inTheWay.get(key)?.value !== undefined);
    if (taken !== undefined) return { committed: false, key: taken };
    plan.tombstones = inTheWay;
  }
  throw serviceErrorOf(new Failure(449, "The keys of a batch kept changing"), "write");
}
