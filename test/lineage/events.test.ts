import { randomUUID } from "node:crypto";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { changeAsService } from "../../lib/call/call.ts";
import { withoutSecrets } from "../../lib/lineage/openlineage/event.ts";
import { findById } from "../../lib/metastore/lookup.ts";
import { writeObject } from "../../lib/metastore/write-object.ts";
import { DAY, HOUR } from "../../lib/model/clock.ts";
import { columnsOf } from "../../lib/model/column.ts";
import { packColumns } from "../../lib/model/packed-columns.ts";
import type { Client, Json } from "../support/client.ts";
import { ANA, BEN, CY, lakeUrl, startWorld, type World } from "../support/world.ts";
import { createTables, dataset, derived, drawn, EVENTS, event, folder, graph, lines, TRACKING } from "./support.ts";

let world: World;
let admin: Client;
beforeAll(async () => {
  world = await startWorld();
  admin = world.admin;
  await admin.admit("account users");
});
afterAll(() => world.close());

const copy = (from: string, to: string) => event([dataset(from)], [dataset(to, derived({ id: [`${from}.id`] }))]);
const lineageWrites = () =>
  world.store.calls.filter(({ method, partition }) => method === "commit" && partition.name === "lineage").length;

test("runs add to one edge, which is not written again while it is unchanged and recent", async () => {
  await createTables(admin, "a1", "a2");
  await admin.post(EVENTS, copy("a1", "a2"));
  const writes = lineageWrites();
  await admin.post(EVENTS, copy("a1", "a2"));
  await admin.post(EVENTS, event([dataset("a1/_delta_log")], [dataset("a2/day=a%3Ab")]));
  expect(lineageWrites()).toBe(writes);
  world.advance(HOUR);
  const other = (await world.newInstance()).as("root@example.com");
  const writing = (column: string) => event([dataset("a1")], [dataset("a2", derived({ [column]: [`a1.${column}`] }))]);
  await Promise.all([admin.post(EVENTS, writing("ssn")), other.post(EVENTS, writing("country"))]);
  const seen = await graph(other, "a2");
  expect(lines(seen)).toEqual(["a1 > a2: country>country id>id ssn>ssn"]);
  expect(seen.edges[0].last_seen - seen.edges[0].first_seen).toBeGreaterThanOrEqual(HOUR);
  const tracked = await admin.get(`${TRACKING}/table-lineage?table_name=prod.sales.a2&include_entity_lineage=true`);
  expect(tracked.upstreams).toMatchObject([{ tableInfo: { name: "a1" }, jobInfos: [{ job_id: "nightly/load" }] }]);
  const columns = await admin.get(`${TRACKING}/column-lineage?table_name=prod.sales.a1&column_name=SSN`);
  expect(columns).toMatchObject({ upstream_cols: [], downstream_cols: [{ name: "ssn", table_name: "a2" }] });
});

test("an event is not acknowledged unless it is stored", async () => {
  await createTables(admin, "b1", "b2");
  world.store.failNext("fail", ({ method, partition }) => method === "commit" && partition.name === "lineage");
  expect((await admin.send("POST", EVENTS, copy("b1", "b2"))).status).toBe(503);
  await admin.post(EVENTS, { ...copy("b1", "b2"), eventType: "FAIL" });
  expect(await drawn(admin, "b2")).toEqual([]);
});

test.each([
  [
    "INSERT INTO $t SELECT id, country, ssn FROM $s UNION SELECT 1, ssn, '' FROM $s",
    "country>country id>id ssn>country ssn>ssn",
  ],
  [
    "MERGE INTO $t t USING (SELECT id, upper(ssn) u FROM $s) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET country = u || ''",
    "ssn>country",
  ],
  ["INSERT INTO $t SELECT s.id, n.country, '' FROM $s s JOIN only_in_spark n", "id>id ?"],
])("the text fills in what the listener drops: %s", async (text, pairs) => {
  const [source, target] = [`s${text.length}`, `t${text.length}`];
  await createTables(admin, source, target);
  const sql = text.replace("$t", `sales.${target}`).replaceAll("$s", `sales.${source}`);
  const symlinks = { identifiers: [{ name: `sales.${target}` }] };
  await admin.post(EVENTS, event([], [dataset(target, { symlinks })], { sql }));
  expect(await drawn(admin, target)).toEqual([`${source} > ${target}: ${pairs}`]);
});

test("the engine's word beats the text, and text that cannot be read leaves the table edge", async () => {
  await createTables(admin, "c1", "c2", "c3");
  const shadowed = dataset("c1", { symlinks: { identifiers: [{ name: "sales.c1" }] } });
  const sql = "INSERT INTO prod.sales.c2 (id) SELECT id FROM c1";
  await admin.post(EVENTS, event([shadowed], [dataset("c2", derived({ id: ["c1.ssn"] }))], { sql }));
  await admin.post(
    EVENTS,
    event([dataset("c2")], [dataset("c3", { columnLineage: 5, other: {} })], { sql: "INSERT ((" }),
  );
  expect(await drawn(admin, "c2")).toEqual(["c1 > c2: ssn>id", "c2 > c3: ?"]);
});

test("a run's inputs and outputs may come apart, and a job that only reads is a node", async () => {
  await createTables(admin, "d1", "d2");
  const run = { runId: randomUUID() };
  await admin.post(EVENTS, event([dataset("d1")], [], { run, eventType: "START" }));
  await admin.post(EVENTS, event([], [dataset("d2")], { run }));
  await admin.grant("table/prod.sales.d2", "account users", "SELECT");
  const job = { namespace: "bi", name: lakeUrl("reports/revenue"), facets: { jobType: { jobType: "DASHBOARD" } } };
  await world.as(BEN).post(EVENTS, event([dataset("d2")], [], { job }));
  const { nodes } = await graph(admin, "d1");
  expect(nodes.map(({ type }: Json) => type)).toEqual(["table", "table", "dashboard"]);
  expect(lines(await world.as(BEN).get(`@/lineage?id=${nodes[2].id}&depth=1`))).toEqual(["d2 > bi/revenue: ?"]);
  expect(await drawn(world.as(ANA), "d2", "direction=downstream")).toEqual(["d2 > *: ?"]);
  await expect(world.as(ANA).get(`@/lineage?id=${nodes[2].id}`)).rejects.toThrow("404");
});

test("the events of a run add up", async () => {
  await createTables(admin, "r1", "r2", "r3");
  const run = { runId: randomUUID() };
  await admin.post(EVENTS, event([dataset("r1")], [], { run, eventType: "START" }));
  await admin.post(EVENTS, event([dataset("r2")], [dataset("r3")], { run }));
  expect(await drawn(admin, "r3")).toEqual(["r1 > r3: ?", "r2 > r3: ?"]);
});

test("a table that only filters or joins has an edge, even where the inputs leave it out", async () => {
  await createTables(admin, "joined1", "joined2", "joined3");
  const key = (table: string) => ({ ...dataset(table), field: "id", transformations: [{ subtype: "JOIN" }] });
  const columnLineage = { fields: { id: { inputFields: [key("joined1")] } }, dataset: [key("joined2")] };
  await admin.post(EVENTS, event([], [dataset("joined3", { columnLineage })]));
  expect(await drawn(admin, "joined3")).toEqual(["joined1 > joined3: ?", "joined2 > joined3: ?"]);
});

test("another engine's SQL names no table here, and a volume is found under a workspace's DBFS", async () => {
  await createTables(admin, "other1", "other2");
  const sql = { query: "INSERT INTO prod.sales.other2 SELECT * FROM prod.sales.other1", dialect: "snowflake" };
  await admin.post(EVENTS, event([], [], { job: { namespace: "dbt", name: "other2", facets: { sql } } }));
  await admin.post("~/volumes", { catalog_name: "prod", schema_name: "sales", name: "drops", volume_type: "MANAGED" });
  await admin.post(
    EVENTS,
    event([{ namespace: "dbfs://adb-1", name: "/Volumes/prod/sales/drops/a" }], [dataset("other2")]),
  );
  expect(await drawn(admin, "other2")).toEqual(["drops > other2: ?"]);
});

test("a malformed event fails alone in its batch", async () => {
  await createTables(admin, "m1", "m2");
  expect(await admin.post(`${EVENTS}/batch`, [{ eventTime: "now" }, copy("m1", "m2")])).toMatchObject({
    status: "partial_success",
    summary: { received: 2, successful: 1, failed: 1, non_retriable: 1 },
    failed_events: [{ index: 0, reason: expect.stringContaining("needs a 'job'") }],
  });
  expect(await drawn(admin, "m2")).toEqual(["m1 > m2: id>id"]);
});

test("only a writer of the target adds an edge to it", async () => {
  await createTables(admin, "e1", "e2");
  for (const table of ["e1", "e2"]) await admin.grant(`table/prod.sales.${table}`, ANA, "SELECT");
  const ana = world.as(ANA);
  await expect(ana.post(EVENTS, copy("e1", "e2"))).rejects.toThrow(/403.*MODIFY/);
  await expect(ana.post(EVENTS, event([], [], { sql: "UPDATE prod.sales.e2 SET ssn = country" }))).rejects.toThrow(
    "403",
  );
  await expect(ana.post(EVENTS, event([dataset("e1")], [folder("export")]))).rejects.toThrow(/403.*WRITE FILES/);
  await admin.grant("table/prod.sales.e1", ANA, "MODIFY");
  const reply = await ana.post(`${EVENTS}/batch`, [copy("e1", "e2"), copy("e2", "e1")]);
  expect(reply).toMatchObject({ status: "partial_success", failed_events: [{ index: 0 }] });
  expect(await drawn(admin, "e1")).toEqual(["e2 > e1: id>id"]);
});

test.each([
  [CY, []],
  [BEN, ["READ FILES", "WRITE FILES"]],
])("a sender cannot tell a hidden table from nothing: %s %j", async (who, onLocation) => {
  const id = who.slice(0, 2);
  await createTables(admin, `${id}_real`, `${id}_real_own`, `${id}_none_own`);
  if (onLocation.length > 0) await admin.grant("external_location/lake", who, ...onLocation);
  const sender = world.as(who);
  async function everythingLearnt(name: string) {
    const own = `${name}_own`;
    await admin.grant(`table/prod.sales.${own}`, who, "SELECT", "MODIFY");
    const byName = { namespace: "lakewarden", name: `prod.sales.${name}` };
    const replies = [];
    for (const sent of [
      event([dataset(name), byName], [dataset(own)]),
      event([], [dataset(own)], { sql: `INSERT INTO prod.sales.${own} SELECT * FROM prod.sales.${name}` }),
      event([], [], { sql: `INSERT INTO prod.sales.${own} SELECT * FROM delta.\`${lakeUrl(`prod/sales/${name}`)}\`` }),
      event([dataset(own)], [dataset(name)]),
      event([dataset(own)], [byName]),
    ]) {
      const { status, body } = await sender.send("POST", EVENTS, sent);
      replies.push(status, body.message, body.ignored);
    }
    const byPath = await sender.get(`@/lineage?path=${lakeUrl(`prod/sales/${name}`)}`);
    return JSON.stringify([replies, await drawn(sender, own), lines(byPath)]).replaceAll(name, "x");
  }
  expect(await everythingLearnt(`${id}_real`)).toBe(await everythingLearnt(`${id}_none`));
  expect(await drawn(admin, `${id}_real`)).toEqual([]);
});

test("a masked node says nothing, and nothing is reached through it", async () => {
  await createTables(admin, "f1", "secret", "f3");
  await admin.post(`${EVENTS}/batch`, [copy("f1", "secret"), copy("secret", "f3")]);
  for (const table of ["f1", "f3"]) await admin.grant(`table/prod.sales.${table}`, ANA, "SELECT");
  const ana = world.as(ANA);
  for (const query of ["", "column=id"]) {
    const { root, nodes, edges } = await graph(ana, "f1", query);
    expect(nodes.slice(1)).toEqual([{ key: "masked-1", type: "masked", hops: 1 }]);
    expect(edges).toEqual([
      { source: root, target: "masked-1", origin: "run", columns: [], columns_complete: false, via: [] },
    ]);
  }
  const { root: id } = await graph(admin, "secret");
  await expect(ana.get(`@/lineage?id=${id}`)).rejects.toThrow("404");
  await expect(graph(ana, "secret")).rejects.toThrow("403");
  const tracked = await ana.get(`${TRACKING}/column-lineage?table_name=prod.sales.f3&column_name=id`);
  expect(tracked).toMatchObject({ upstream_cols: [], columns_complete: false });
});

test("a path is shown to its readers, a volume by its name, and no secret is kept", async () => {
  await createTables(admin, "g1");
  await admin.grant("table/prod.sales.g1", ANA, "SELECT");
  const volume = { catalog_name: "prod", schema_name: "sales", name: "inbox", volume_type: "EXTERNAL" };
  await admin.post("~/volumes", { ...volume, storage_location: lakeUrl("inbox") });
  const database = { namespace: "postgres://app:hunter2@db.example.com:5432", name: "shop.orders?password=hunter2" };
  const inputs = [folder("raw/orders?sv=1&sig=hunter2"), folder("inbox/2025/*.csv"), database];
  await admin.post(EVENTS, event(inputs, [dataset("g1")], { eventType: "START", sql: "SELECT 'hunter2'" }));
  const named = ["postgres://app@db.example.com:5432/shop.orders > g1: ?"];
  expect(await drawn(admin, "g1")).toEqual([`${lakeUrl("raw/orders")} > g1: ?`, "inbox > g1: ?", ...named]);
  expect(await drawn(world.as(ANA), "g1")).toEqual(["* > g1: ?", "* > g1: ?", ...named]);
  const stored = await world.store.scan({ container: "state", name: "lineage" }, { from: "", to: "~", limit: 1000 });
  expect(JSON.stringify(stored)).not.toContain("hunter2");
});

test.each([
  ["jdbc:sqlserver://db.example.com:1433;user=a;password=p@ss", "jdbc:sqlserver://db.example.com:1433"],
  ["jdbc:oracle:thin:app/pass@db.example.com:1521", "jdbc:oracle:thin:app@db.example.com:1521"],
  ["mysql://app:p/a@ss@db.example.com", "mysql://app@db.example.com"],
  ["abfss://c@a.dfs.core.windows.net/day=1/hour=2", "abfss://c@a.dfs.core.windows.net/day=1/hour=2"],
  ["/orders/customer_key=7/part", "/orders/customer_key=7/part"],
  ["load --token=abc", "load --"],
])("%s is stored as %s", (text, kept) => expect(withoutSecrets(text)).toBe(kept));

test("lineage written before its table was registered moves to the table", async () => {
  await createTables(admin, "h1");
  await admin.post(EVENTS, copy("h1", "h2"));
  await createTables(admin, "h2");
  expect(await drawn(admin, "h1")).toEqual(["h1 > h2: id>id"]);
});

test("lineage follows a column that Delta renamed", async () => {
  const metadata = { "delta.columnMapping.physicalName": "col-1" };
  const named = (name: string) =>
    columnsOf({ type: "struct", fields: [{ name, type: "long", nullable: true, metadata }] });
  const { table_id } = await admin.createTable("prod.sales.k2", { columns: named("id") });
  await createTables(admin, "k1", "k3");
  await admin.post(`${EVENTS}/batch`, [copy("k1", "k2"), copy("k2", "k3")]);
  await world.maintain();
  await changeAsService(world.services, "updateTables", async (transaction) => {
    const table: Json = await findById(transaction, table_id);
    const spec = { ...table.object.spec, columns: packColumns(named("number")) };
    await writeObject(transaction, table, { ...table, object: { ...table.object, spec } });
  });
  expect(await drawn(admin, "k2", "column=number")).toEqual(["k1 > k2: id>number", "k2 > k3: number>id"]);
});

test("a walk ends on a cycle, follows one column, and says when it was cut short", async () => {
  await createTables(admin, "i1", "i2", "i3");
  const turn = event([dataset("i3")], [dataset("i1", derived({ country: ["i3.id"] }))]);
  await admin.post(`${EVENTS}/batch`, [copy("i1", "i2"), copy("i2", "i3"), turn]);
  const all = ["i1 > i2: id>id", "i2 > i3: id>id", "i3 > i1: id>country"];
  expect(await drawn(admin, "i1", "depth=20")).toEqual(all);
  expect(await drawn(admin, "i1", "column=ID&direction=downstream")).toEqual(all);
  expect(await drawn(admin, "i1", "column=country&direction=downstream")).toEqual([]);
  expect(await drawn(admin, "i1", "direction=downstream&depth=2")).toEqual(all.slice(0, 2));
  expect(await graph(admin, "i1", "max_nodes=2")).toMatchObject({ truncated: true, nodes: [{}, {}] });
  await expect(graph(admin, "i1", "column=typo")).rejects.toThrow("has no column 'typo'");
  await expect(graph(admin, "i1", "depth=21")).rejects.toThrow("parameter 'depth'");
});

test("bad events get a clear answer", async () => {
  const many = (prefix: string, length: number) =>
    Array.from({ length }, (_, index) => ({ namespace: "kafka://bus", name: prefix + index }));
  await expect(admin.post(EVENTS, "{nope")).rejects.toThrow("not valid JSON");
  await expect(admin.post(EVENTS, { eventTime: "now" })).rejects.toThrow("needs a 'job'");
  await expect(admin.post(EVENTS, event([{ name: "x" }], []))).rejects.toThrow("inputs[0].namespace");
  await expect(admin.post(EVENTS, event(many("in", 1001), []))).rejects.toThrow("1000");
  await expect(admin.post(EVENTS, event(many("in", 200), many("out", 200)))).rejects.toThrow(/413.*10000 edges/);
  await expect(
    admin.post(
      `${EVENTS}/batch`,
      [..."abc"].map((one) => event(many(one, 900), [])),
    ),
  ).rejects.toThrow("2000 datasets");
  for (const sql of [`SELECT ${"(".repeat(20_000)}`, `UPDATE prod.sales.a1 SET id = ${"id + ".repeat(20_000)}1`]) {
    await admin.post(EVENTS, event([], [], { sql }));
  }
  const zipped = async (body: Buffer) =>
    (await admin.fetch(EVENTS, { method: "POST", body, headers: { "content-encoding": "gzip" } })).status;
  const good = gzipSync(JSON.stringify(event([], [])));
  expect(await zipped(good)).toBe(200);
  expect(await zipped(good.subarray(0, 30))).toBe(400);
  expect(await zipped(Buffer.concat(Array(2000).fill(gzipSync(Buffer.alloc(1_000_000, " ")))))).toBe(413);
});

test("lineage survives a rename, hides with a drop, returns with an undrop and goes with the purge", async () => {
  await createTables(admin, "j1", "j2");
  await admin.post(EVENTS, copy("j1", "j2"));
  const { root: id } = await graph(admin, "j1");
  await admin.post("/api/2.0/sql/statements", { statement: "ALTER TABLE prod.sales.j1 RENAME TO prod.sales.j0" });
  await admin.delete("~/tables/prod.sales.j0");
  expect(await drawn(admin, "j2")).toEqual([]);
  await admin.post("@/undrop", { securable_type: "table", id });
  expect(await drawn(admin, "j2")).toEqual(["j0 > j2: id>id"]);
  await admin.delete("~/tables/prod.sales.j0");
  await world.maintain();
  world.advance(8 * DAY);
  await world.maintain();
  await world.maintain();
  const stored = await world.store.scan({ container: "state", name: "lineage" }, { from: "", to: "~", limit: 1000 });
  expect(JSON.stringify(stored)).not.toContain(id);
});
