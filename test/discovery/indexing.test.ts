import fc from "fast-check";
import { afterEach, beforeEach, expect, test } from "vitest";
import { readManifest, searchPartition } from "../../lib/discovery/index-store.ts";
import { searchConsumer } from "../../lib/discovery/indexing.ts";
import { rebuildStep } from "../../lib/discovery/rebuild.ts";
import { Revision } from "../../lib/discovery/revision.ts";
import { wordsOf } from "../../lib/discovery/words.ts";
import { readLog } from "../../lib/metastore/log.ts";
import { keys } from "../../lib/metastore/records.ts";
import { HOUR } from "../../lib/model/clock.ts";
import { prefixRange } from "../../lib/store/keys.ts";
import { inParallel } from "../support/in-parallel.ts";
import { ANA, BEN, ROOT, startWorld, type World } from "../support/world.ts";
import { ask, columnsNamed, found, indexAll } from "./support.ts";

let world: World;
beforeEach(async () => {
  world = await startWorld();
});
afterEach(() => world.close());

const createTables = (count: number) =>
  inParallel([...Array(count).keys()], 100, (index) => world.admin.createTable(`prod.sales.t${index}`));
const stored = (prefix: string) => world.store.scan(searchPartition, { ...prefixRange(prefix), limit: 10_000 });
const indexCalls = () => world.store.calls.filter(({ partition }) => partition.name === searchPartition.name);
const indexWrites = () => indexCalls().flatMap(({ method, keys }) => (method === "commit" ? keys : []));

async function expectNoGarbage() {
  world.advance(2 * HOUR);
  await world.maintain();
  const { segments } = (await readManifest(world.services)).value;
  expect(new Set((await stored("s:")).map(({ key }) => key.split(":")[1]))).toEqual(
    new Set(segments.map(({ id }) => id)),
  );
}

test("instances that race, fail and repeat deliveries converge", async () => {
  const { admin, store } = world;
  const instances = [world, await world.newInstance(), await world.newInstance()];
  const colours = ["red", "green", "blue"];
  const comments = new Map<string, string>();
  const steps = fc.sample(fc.tuple(fc.nat(24), fc.constantFrom(...colours, "drop")), { seed: 7, numRuns: 120 });
  store.faults = {
    rates: { fail: 0.05, lostReply: 0.05 },
    maxDelayMs: 2,
    only: ({ partition }) => partition.name === searchPartition.name,
  };
  const background: Promise<unknown>[] = [];
  for (const [index, [table, comment]] of steps.entries()) {
    const name = `prod.sales.t${table}`;
    if (comment === "drop") await admin.send("DELETE", `~/tables/${name}`);
    else if (comments.has(name)) await admin.patch(`~/tables/${name}`, { comment });
    else await admin.createTable(name, { comment });
    if (comment === "drop") comments.delete(name);
    else comments.set(name, comment);
    if (index % 2 === 0) background.push(indexAll(instances[index % 3]).catch(() => {}));
  }
  await Promise.all(background);
  store.faults = {};

  async function expectTruth() {
    for (const colour of colours) {
      const expected = [...comments].flatMap(([name, comment]) => (comment === colour ? name : []));
      expect((await found((await world.newInstance()).as(ROOT), colour)).sort()).toEqual(expected.sort());
    }
  }
  await indexAll(world);
  await expectTruth();
  await searchConsumer(world.services)((await readLog(store, 0, 1000)).map(({ value }) => value));
  await indexAll(world);
  await expectTruth();
  await expectNoGarbage();
});

test("a slow indexer cannot put back what a faster one has replaced", async () => {
  const { table_id } = await world.admin.createTable("prod.sales.t", { comment: "red" });
  await indexAll(world);
  const slow = await Revision.begin(world.services);
  const old = await world.services.metastore.snapshot();
  await world.admin.patch("~/tables/prod.sales.t", { comment: "green" });
  await indexAll(world);
  await slow.supersede(new Set([table_id]));
  await slow.add(old, [await old.get(keys.object(table_id))]);
  expect(await slow.commit(undefined)).toBe(false);
  expect(await found(world.admin, "green")).toEqual(["prod.sales.t"]);
  await expectNoGarbage();
});

test("indexing writes few records, and a search reads few", async () => {
  const { admin, store } = world;
  await createTables(150);
  await world.maintain();
  expect(indexWrites().length).toBeLessThan(15);

  store.calls.length = 0;
  await admin.admit(ANA);
  await admin.grant("table/prod.sales.t149", ANA, "SELECT");
  await admin.patch("~/tables/prod.sales.t2", { properties: { a: "b" } });
  await world.maintain();
  expect(indexWrites()).toEqual([]);
  await admin.patch("~/schemas/prod.sales", { new_name: "shop" });
  await world.maintain();
  expect((await stored("p:")).map(({ value }) => value)).toEqual([{ created: [], changed: [expect.any(String)] }]);

  store.calls.length = 0;
  const cold = await world.newInstance();
  await cold.as(ANA).get("~/catalogs");
  expect(indexCalls()).toEqual([]);
  store.calls.length = 0;
  expect(await found(cold.as(ANA), "ssn")).toEqual(["prod.shop.t149"]);
  expect(store.calls.flatMap((call) => call.keys).filter((key) => key.startsWith("o:")).length).toBeLessThan(5);
  store.calls.length = 0;
  await found(cold.as(ANA), "ssn");
  expect(indexCalls()).toEqual([]);

  expect(await ask(admin, { q: "ssn" })).toMatchObject({ total: 100, total_is_exact: false });
  expect(await ask(admin, { q: "ssn", max_results: 500 })).toMatchObject({ total: 150, total_is_exact: true });
});

test("a few edits and drops read no segment, and their old rows go once there are many", async () => {
  const { admin, store } = world;
  await createTables(300);
  await indexAll(world);
  const liveRows = async () =>
    (await readManifest(world.services)).value.segments.reduce((sum, one) => sum + one.rows - (one.deadRows ?? 0), 0);

  store.calls.length = 0;
  await admin.patch("~/tables/prod.sales.t1", { new_name: "first" });
  await indexAll(world);
  await admin.delete("~/tables/prod.sales.t299");
  await indexAll(world);
  const reads = indexCalls().flatMap(({ method, keys }) => (method === "read" ? keys : []));
  expect(reads.filter((key) => key.startsWith("s:"))).toEqual([]);
  expect(await liveRows()).toBe(303);
  expect(await found(admin, "first")).toEqual(["prod.sales.first"]);
  expect(await found(admin, "t299")).toEqual([]);
  expect(await ask(admin, { q: "ssn", max_results: 500 })).toMatchObject({ total: 299 });

  await admin.patch("~/tables/prod.sales.t2", { comment: "third" });
  await indexAll(world);
  expect(await liveRows()).toBe(301);
  expect(await found(admin, "first")).toEqual(["prod.sales.first"]);
  expect(await found(admin, "third")).toEqual(["prod.sales.t2"]);
});

test("ASCII text, which has a quicker path, gives the same words as any other", () => {
  const text = fc.string({ unit: fc.constantFrom(..."abAB12_ -"), maxLength: 12 });
  fc.assert(
    fc.property(text, (ascii) => {
      expect(new Set(wordsOf(ascii))).toEqual(new Set(wordsOf(`${ascii}\u2014`)));
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test("search works through a rebuild, which mends a damaged index", async () => {
  const { admin, services } = world;
  await createTables(40);
  await world.maintain();
  await admin.post("@/search/rebuild");
  await admin.patch("~/tables/prod.sales.t1", { comment: "meanwhile" });
  await indexAll(world);
  expect(await ask(admin, { q: "ssn" })).toMatchObject({ total: 40 });
  const other = await world.newInstance();
  await Promise.all([services, other.services].map((one) => rebuildStep(one)({} as never)));
  expect(await found(admin, "meanwhile")).toEqual(["prod.sales.t1"]);
  await expectNoGarbage();

  await world.store.commit(
    searchPartition,
    (await stored("s:")).map(({ key }) => ({ type: "delete", key })),
  );
  const cold = (await world.newInstance()).as(ROOT);
  await expect(found(cold, "ssn")).rejects.toThrow(/search --rebuild/);
  const { job_id } = await cold.post("@/search/rebuild");
  await world.maintain();
  expect(await admin.get(`@/jobs/${job_id}`)).toMatchObject({ state: "succeeded", progress: { done: 42 } });
  expect(await ask(cold, { q: "ssn" })).toMatchObject({ total: 40 });
});

test("an owner is found under a new name", async () => {
  const { admin } = world;
  await admin.createTable("prod.sales.t");
  const groups = "/api/2.0/preview/scim/v2/Groups";
  const { id } = await admin.post(groups, { displayName: "stewards" });
  await admin.grant("catalog/prod", BEN, "BROWSE");
  await admin.patch("~/tables/prod.sales.t", { owner: "stewards" });
  await indexAll(world);
  await admin.put(`${groups}/${id}`, { displayName: "keepers" });
  await indexAll(world);
  expect(await found(world.as(BEN), "keepers")).toEqual(["prod.sales.t"]);
  expect(await found(world.as(BEN), "stewards")).toEqual([]);
});

test("the last of 32,768 columns is found, and the table takes under 1 MB of index", async () => {
  const columns = columnsNamed(...Array.from({ length: 32_768 }, (_, index) => `sensor_${index}`));
  await world.admin.createTable("prod.sales.wide", { columns });
  await indexAll(world);
  expect((await ask(world.admin, { q: "sensor_32767" })).results[0].columns[0].name).toBe("sensor_32767");
  const blocks = await stored("s:");
  expect(blocks.length).toBeLessThan(20);
  expect(blocks.reduce((bytes, { size }) => bytes + size, 0)).toBeLessThan(1_000_000);
});
