import type { SqlQuerySpec } from "@azure/cosmos";
import { checkFormat } from "../format.ts";
import type { Partition } from "../store.ts";
import type { Connection } from "./connection.ts";

export interface Item {
  readonly id: string;
  readonly pk: string;
  readonly format: number;
  /** Absent from a tombstone, which stands for a deleted record until it expires. */
  readonly value?: unknown;
  readonly size: number;
  readonly ttl?: number;
  readonly _etag: string;
  /** Epoch seconds of the last write. */
  readonly _ts: number;
}

export const MAX_PAGE_ITEMS = 1000;
/** Keeps a query of the longest keys under the 512 KB that Cosmos DB allows. */
const KEYS_PER_QUERY = 400;
/** Stated on every read, so that Cosmos DB refuses it if the account is weakened while we run. */
const consistencyLevel = "Strong";

/** A point read names its key in the URL, where dot segments, semicolons and long segments do not travel safely. */
const fitsUrl = (key: string): boolean => key.length <= 255 && !key.endsWith(".") && !key.includes(";");

/** Every item says its format, so an instance notices an upgrade by another without an extra read. */
function checked(item: Item): Item {
  checkFormat(item.format, "The Cosmos DB database");
  return item;
}

/** Pages may be short or empty before the end. Without a partition name the query covers the container. */
export async function* queryPages(
  connection: Connection,
  { container, name }: Pick<Partition, "container"> & Partial<Partition>,
  query: SqlQuerySpec,
  wanted: () => number = () => MAX_PAGE_ITEMS,
): AsyncIterable<Item[]> {
  let continuationToken: string | undefined;
  do {
    const options = {
      partitionKey: name,
      maxItemCount: wanted(),
      continuationToken,
      // The token holds the last key, which can be too long for the SDK's 1 KB.
      continuationTokenLimitInKB: 4,
      consistencyLevel,
    };
    // A new iterator for each attempt, since one that has failed cannot go on.
    const page = await connection.request("read", (abortSignal) =>
      connection
        .container(container)
        .items.query<Item>(query, { ...options, abortSignal })
        .fetchNext(),
    );
    yield page.resources.map(checked);
    continuationToken = page.continuationToken;
  } while (continuationToken);
}

/** The items that exist among `keys`, tombstones included. */
export async function readItems(
  connection: Connection,
  partition: Partition,
  keys: readonly string[],
): Promise<Map<string, Item>> {
  const found = new Map<string, Item>();
  const [first] = keys;
  if (first !== undefined && keys.length === 1 && fitsUrl(first)) {
    const item = connection.container(partition.container).item(first, partition.name);
    const { resource } = await connection.request("read", (abortSignal) =>
      item.read<Item>({ abortSignal, consistencyLevel }),
    );
    return resource ? found.set(first, checked(resource)) : found;
  }
  async function readSome(index: number): Promise<void> {
    const some = keys.slice(index * KEYS_PER_QUERY, (index + 1) * KEYS_PER_QUERY);
    const parameters = some.map((value, position) => ({ name: `@k${position}`, value }));
    const query = `SELECT * FROM c WHERE c.id IN (${parameters.map(({ name }) => name).join(", ")})`;
    for await (const page of queryPages(connection, partition, { query, parameters })) {
      for (const item of page) found.set(item.id, item);
    }
  }
  await Promise.all(Array.from({ length: Math.ceil(keys.length / KEYS_PER_QUERY) }, (_, index) => readSome(index)));
  return found;
}
