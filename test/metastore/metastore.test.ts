import { afterEach, beforeEach, expect, test } from "vitest";
import { HEAD_KEY, logKey, metastorePartition } from "../../lib/metastore/log.ts";
import { Metastore } from "../../lib/metastore/metastore.ts";
import { Outbox } from "../../lib/metastore/outbox.ts";
import { type Reader, scanAll } from "../../lib/metastore/reader.ts";
import { whileRecordsLast } from "../../lib/metastore/steady.ts";
import { FaultyStore } from "../support/faulty-store.ts";
import { temporaryStore } from "../support/temporary-store.ts";

let store: FaultyStore;
const instance = (cacheBytes = 1e6) => new Metastore({ store, cacheBytes });
const contents = async (reader: Reader) =>
  Object.fromEntries((await scanAll(reader, "k:")).map(({ key, value }) => [key, value]));

async function write(metastore: Metastore, values: Record<string, unknown>) {
  await metastore.snapshot();
  await metastore.change(async (transaction) => {
    for (const [key, value] of Object.entries(values)) transaction.put(key, value);
  });
}

const increment = (metastore: Metastore) =>
  metastore.change(async (transaction) => transaction.put("k:n", ((await transaction.get<number>("k:n")) ?? 0) + 1));

beforeEach(async () => {
  store = new FaultyStore(await temporaryStore());
  await write(instance(), { "k:a": 1, "k:b": 2 });
});
afterEach(() => store.close());

test("another instance's change shows in the next snapshot, in records and in pages", async () => {
  const reader = instance();
  const warm = await reader.snapshot();
  expect([await warm.get("k:a"), await warm.get("k:c"), await contents(warm)]).toEqual([
    1,
    undefined,
    { "k:a": 1, "k:b": 2 },
  ]);
  await write(instance(), { "k:a": undefined, "k:c": 3 });
  const next = await reader.snapshot();
  expect([await next.get("k:a"), await next.get("k:c"), await contents(next)]).toEqual([
    undefined,
    3,
    { "k:b": 2, "k:c": 3 },
  ]);
});

test.each(["loaded", "cached"])("a snapshot keeps its version when newer values are %s", async (how) => {
  const reader = instance();
  const old = await reader.snapshot();
  await write(instance(), { "k:a": undefined, "k:b": 20, "k:c": 3 });
  await write(instance(), { "k:b": 200 });
  const readAll = async (snapshot: Reader) => [
    await Promise.all(["k:a", "k:b", "k:c"].map((key) => snapshot.get(key))),
    await contents(snapshot),
  ];
  const newest = [[undefined, 200, 3], { "k:b": 200, "k:c": 3 }];
  if (how === "cached") expect(await readAll(await reader.snapshot())).toEqual(newest);
  expect(await readAll(old)).toEqual([[1, 2, undefined], { "k:a": 1, "k:b": 2 }]);
  expect(await readAll(await reader.snapshot())).toEqual(newest);
});

test("a request never shares a head read that began before it arrived", async () => {
  const reader = instance();
  const release = deferred();
  const read = store.read.bind(store);
  const begun = deferred();
  store.read = async (partition, keys) => {
    store.read = read;
    const stale = await read(partition, keys);
    begun.resolve();
    await release.promise;
    return stale as never;
  };
  const early = reader.snapshot();
  await begun.promise;
  await write(instance(), { "k:a": 10 });
  const late = reader.snapshot();
  release.resolve();
  await early;
  expect(await (await late).get("k:a")).toBe(10);
});

test("a change never joins a batch that is older than its own snapshot", async () => {
  const metastore = instance();
  await (await metastore.snapshot()).get("k:a");
  const [begun, release] = [deferred(), deferred()];
  const slow = metastore.change(async () => {
    begun.resolve();
    await release.promise;
  });
  await begun.promise;
  await write(instance(), { "k:a": 10 });
  await metastore.snapshot();
  const late = metastore.change(async (transaction) => transaction.get("k:a"));
  release.resolve();
  await slow;
  expect(await late).toBe(10);
});

function deferred() {
  let resolve = () => {};
  const promise = new Promise<void>((done) => {
    resolve = done;
  });
  return { promise, resolve };
}

test("an instance that missed trimmed log entries, or a restore, drops its cache", async () => {
  const reader = instance();
  const old = await reader.snapshot();
  expect(await old.get("k:a")).toBe(1);
  await write(instance(), { "k:a": 2 });
  await store.commit(metastorePartition, [{ type: "delete", key: logKey(2) }]);
  expect(await (await reader.snapshot()).get("k:a")).toBe(2);
  expect(() => old.get("k:a")).toThrow("changed too much");

  await store.commit(metastorePartition, [
    { type: "put", key: HEAD_KEY, value: { version: 2, epoch: "restored" } },
    { type: "put", key: "k:a", value: { version: 1, data: 7 } },
  ]);
  expect(await (await reader.snapshot()).get("k:a")).toBe(7);
});

test("racing changes on several instances all apply once, sharing batches", async () => {
  const instances = [instance(), instance(), instance()];
  const { calls } = await store.measure(() =>
    Promise.all(instances.flatMap((one) => Array.from({ length: 40 }, () => increment(one)))),
  );
  expect(await (await instance().snapshot()).get("k:n")).toBe(120);
  expect(calls.filter(({ method }) => method === "commit").length).toBeLessThan(12);
});

test.each(["timeout", "lostReply", "commitLate"] as const)(
  "after a %s, the change is applied exactly once",
  async (fault) => {
    const writer = instance();
    await writer.snapshot();
    store.failNext(fault, "commit");
    await increment(writer);
    await store.landLateCommits();
    await increment(writer);
    expect(await (await instance().snapshot()).get("k:n")).toBe(2);
  },
);

test("a commit that is never confirmed is reported as unknown, and may still land", async () => {
  const writer = instance();
  await writer.snapshot();
  store.faults = { rates: { commitLate: 1 }, only: ({ method }) => method === "commit" };
  await expect(increment(writer)).rejects.toMatchObject({ code: "OUTCOME_UNKNOWN" });
  store.faults = {};
  await store.landLateCommits();
  expect(await (await writer.snapshot()).get("k:n")).toBe(1);
});

test("a refusal that rests on a batch is not given when the batch fails", async () => {
  const writer = instance();
  await writer.snapshot();
  const claim = () =>
    writer.change(async (transaction) => {
      if (await transaction.get("k:name")) throw new Error("taken");
      transaction.put("k:name", true);
    });
  store.failNext("throttle", "commit");
  const outcomes = await Promise.allSettled([claim(), claim()]);
  expect(outcomes).toMatchObject([
    { reason: { code: "RESOURCE_EXHAUSTED" } },
    { reason: { code: "RESOURCE_EXHAUSTED" } },
  ]);
});

test("a refusal is never decided on a mix of versions", async () => {
  const writer = instance();
  expect(await (await writer.snapshot()).get("k:a")).toBe(1);
  await write(instance(), { "k:a": undefined, "k:b": undefined });
  const seen = await writer.change(async (transaction) => [await transaction.get("k:a"), await transaction.get("k:b")]);
  expect(seen).toEqual([undefined, undefined]);
});

test("a change too large for one batch is refused whole", async () => {
  const many = Object.fromEntries(Array.from({ length: 99 }, (_, index) => [`k:${index}`, index]));
  await expect(write(instance(), many)).rejects.toThrow("writes 99 records");
  expect(await contents(await instance().snapshot())).toEqual({ "k:a": 1, "k:b": 2 });
});

test("the cache is bounded in bytes", async () => {
  const values = Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`k:${index}`, "x".repeat(1000)]));
  await write(instance(), values);
  const snapshot = await instance(10_000).snapshot();
  for (const key of Object.keys(values)) await snapshot.get(key);
  expect(snapshot.get("k:49")).toBe(values["k:49"]);
  expect(snapshot.get("k:0")).toBeInstanceOf(Promise);
  await snapshot.get("k:0");
});

test("the outbox redelivers after a failure, and trims only behind its slowest consumer", async () => {
  const writer = instance();
  for (let count = 0; count < 520; count++) await increment(writer);
  const outbox = new Outbox(store);
  const delivered: number[] = [];
  let broken = true;
  outbox.subscribe("quick", async () => {});
  outbox.subscribe("slow", async (entries) => {
    if (broken) throw new Error("down");
    delivered.push(...entries.map(({ version }) => version));
  });
  const isKept = async (version: number) => (await store.read(metastorePartition, [logKey(version)]))[0] !== undefined;
  await outbox.drain("quick");
  await expect(outbox.drain("slow")).rejects.toThrow("down");
  await outbox.trim();
  expect(await isKept(1)).toBe(true);

  broken = false;
  await outbox.drain("slow");
  await outbox.trim();
  expect(delivered).toEqual(Array.from({ length: 521 }, (_, index) => index + 1));
  expect([await isKept(21), await isKept(22)]).toEqual([false, true]);
});

test("remembered work outlives other changes, and never a change to a record that it read or missed", async () => {
  const [reader, subject] = [instance(), {}];
  const sum = whileRecordsLast(async (from) => ({
    total: ((await from.get<number>("k:a")) ?? 0) + ((await from.get<number>("k:c")) ?? 0),
  }));
  const after = async (values) => {
    await write(instance(), values);
    return sum(await reader.snapshot(), subject);
  };
  const old = await reader.snapshot();
  const first = await sum(old, subject);
  expect(await after({ "k:b": 9 })).toBe(first);
  expect(await after({ "k:a": 5 })).toEqual({ total: 5 });
  expect(await after({ "k:c": 2 })).toEqual({ total: 7 });
  expect(await sum(old, subject)).toEqual({ total: 1 });
  expect(await after({ "k:a": undefined })).toEqual({ total: 2 });
});
