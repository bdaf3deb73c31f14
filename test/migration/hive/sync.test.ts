import { afterAll, beforeAll, expect, test } from "vitest";
import { createTable, planTable } from "../../../lib/lake/delta/create-table.ts";
import { MINUTE } from "../../../lib/model/clock.ts";
import type { Client } from "../../support/client.ts";
import { sql } from "../../support/sql.ts";
import { ANA, BEN, lakeUrl, startWorld, type World } from "../../support/world.ts";
import { sparkSchema, startHiveDouble } from "./hive-double.ts";

let hive: Awaited<ReturnType<typeof startHiveDouble>>;
let world: World;
let admin: Client;

beforeAll(async () => {
  hive = await startHiveDouble();
  const mounts = `/mnt/raw=${lakeUrl("raw")}, dbfs:/mnt/raw/deep/=${lakeUrl("deep")}`;
  world = await startWorld({
    environment: { LAKEWARDEN_HIVE_METASTORE: hive.address, LAKEWARDEN_HIVE_MOUNTS: mounts },
  });
  admin = world.admin;
  await sql(admin, "CREATE FUNCTION prod.sales.hide(text STRING) RETURN '***'");
});
afterAll(() => Promise.all([world.close(), hive.close()]));

const codesOf = (rows) => Object.fromEntries(rows.map((row) => [row[1], row[6]]));
const target = (name: string) => admin.get(`~/tables/prod.sales.${name}`);
const columnsOf = async (name: string) => (await target(name)).columns.map((one) => `${one.name} ${one.type_text}`);

/** The status code and the description. */
async function sync(name: string, clauses = "", client = admin) {
  const [row] = await sql(client, `SYNC TABLE prod.sales.${name} FROM hive_metastore.old.${name} ${clauses}`);
  return row.slice(6).join(" ");
}

const hiveFormat = (serde: string, name: string, cols = [{ name: "id", type: "int" }]) => ({
  parameters: {},
  sd: { cols, location: lakeUrl(`hive/${name}`), serdeInfo: { serializationLib: `org.apache.hadoop.hive.${serde}` } },
});

test("each table gets its status, and a dry run foretells it and changes nothing", async () => {
  await admin.createTable("prod.sales.taken");
  hive.put("mixed.good");
  hive.put("mixed.good_too", { path: lakeUrl("hive/mixed/good/inner") });
  hive.put("mixed.taken");
  hive.put("mixed.onto", { path: lakeUrl("prod/sales/taken") });
  hive.put("mixed.view", {}, { tableType: "VIRTUAL_VIEW" });
  hive.put("mixed.managed", {}, { tableType: "MANAGED_TABLE" });
  hive.put("mixed.root", { path: "dbfs:/user/hive/warehouse/root" });
  hive.put("mixed.unmounted", { path: "dbfs:/mnt/rawer/t" });
  hive.put("mixed.climbing", { path: "dbfs:/mnt/raw/../t" });
  hive.put("mixed.hdfs", { path: "hdfs://cluster/t" });
  hive.put("mixed.inside", { path: lakeUrl("__unitystorage/t") });
  hive.put("mixed.jdbc", { provider: "jdbc" });
  hive.put("mixed.logless", { provider: "delta" });
  hive.put("mixed.acid", { parameters: { transactional: "TRUE" } });
  hive.put("mixed.buckets", { parameters: { "spark.sql.sources.schema.numBuckets": "4" } });
  hive.put("mixed.broken", { parameters: { "spark.sql.sources.schema": "{" } });
  hive.put("mixed.serde", {}, hiveFormat("serde2.lazy.LazySimpleSerDe", "serde"));
  const expected = (success: string) => ({
    ...{ good: success, good_too: "LOCATION_OVERLAP", taken: "TABLE_ALREADY_EXISTS", onto: "LOCATION_OVERLAP" },
    ...{ view: "VIEWS_NOT_SUPPORTED", managed: "NOT_EXTERNAL", root: "DBFS_ROOT_LOCATION", serde: "HIVE_SERDE" },
    ...{ unmounted: "UNSUPPORTED_FILE_SCHEME", climbing: "UNSUPPORTED_FILE_SCHEME", hdfs: "UNSUPPORTED_FILE_SCHEME" },
    ...{ inside: "EXTERNAL_TABLE_IN_MANAGED_LOCATION", buckets: "BUCKETED_TABLE", broken: "INVALID_PARAMETER_VALUE" },
    ...{ jdbc: "INVALID_DATASOURCE_FORMAT", logless: "INVALID_DATASOURCE_FORMAT", acid: "INVALID_DATASOURCE_FORMAT" },
  });
  const statement = "SYNC SCHEMA prod.sales FROM hive_metastore.mixed";
  const { version } = world.services.metastore.latest();
  expect(codesOf(await sql(admin, `${statement} SET OWNER engineers DRY RUN`))).toEqual(expected("DRY_RUN_SUCCESS"));
  expect(world.services.metastore.latest().version).toBe(version);
  expect(codesOf(await sql(admin, statement))).toEqual(expected("SUCCESS"));
  expect((await admin.get("~/tables?catalog_name=hive_metastore&schema_name=mixed")).tables).toHaveLength(17);

  const more = codesOf(await sql(admin, "SYNC SCHEMA prod.sales AS EXTERNAL FROM hive_metastore.mixed"));
  expect(more).toEqual({ ...expected("SUCCESS"), managed: "SUCCESS" });
  const twice = await sql(admin, "SYNC TABLE prod.sales.twice FROM hive_metastore.mixed.good");
  expect(twice[0].slice(0, 7)).toEqual([
    "mixed",
    "good",
    "EXTERNAL",
    "prod",
    "sales",
    "twice",
    "MULTIPLE_TARGET_TABLE",
  ]);
});

test.each([
  ["dbfs:/mnt/raw/one", "raw/one"],
  ["/mnt/raw/two/", "raw/two"],
  ["dbfs:///mnt/raw/deep/three", "deep/three"],
])("%s is mounted at %s", async (path, folder) => {
  const name = folder.replace("/", "_");
  hive.put(`old.${name}`, { path });
  await sync(name);
  expect((await target(name)).storage_location).toBe(lakeUrl(folder));
});

test("the schema comes from where it is really kept", async () => {
  const text = sparkSchema({ Id: "long", Day: "date" });
  const parameters = {
    "spark.sql.sources.provider": "CSV",
    "spark.sql.sources.schema.numParts": "2",
    "spark.sql.sources.schema.part.0": text.slice(0, 30),
    "spark.sql.sources.schema.part.1": text.slice(30),
    "spark.sql.sources.schema.partCol.0": "Day",
  };
  hive.put("old.split", { options: { header: "true", password: "hunter2" } }, { parameters });
  await sync("split");
  const split = await target("split");
  expect(split).toMatchObject({
    data_source_format: "CSV",
    columns: [{ name: "Id" }, { name: "Day", partition_index: 0 }],
  });
  expect(split.properties).toEqual({ "option.header": "true", upgraded_from: "hive_metastore.old.split" });

  const cols = [
    { name: "id", type: "bigint" },
    { name: "added", type: "map<string,int>" },
  ];
  const stale = { parameters: { "spark.sql.sources.schema": sparkSchema({ Id: "integer" }) } };
  hive.put("old.stored", {}, { ...hiveFormat("ql.io.parquet.serde.ParquetHiveSerDe", "stored", cols), ...stale });
  await sync("stored");
  expect(await columnsOf("stored")).toEqual(["Id bigint", "added map<string,int>"]);

  const plan = planTable({ schema: JSON.parse(sparkSchema({ Logged: "double" })) });
  await createTable(world.folder(lakeUrl("hive/old/delta")), plan, { now: world.clock });
  hive.put("old.delta", { provider: "delta" });
  expect(await sync("delta", "SET OWNER engineers")).toBe("SUCCESS Created.");
  expect(await columnsOf("delta")).toEqual(["Logged double"]);
  expect(await sync("delta")).toBe("SUCCESS Already up to date.");
  expect((await target("delta")).owner).toBe("engineers");
});

test("a table that would lose a partition's rows is refused", async () => {
  hive.put("old.days", { path: "dbfs:/mnt/raw/days" }, { partitionKeys: [{ name: "name", type: "string" }] });
  const usual = Object.fromEntries(
    Array.from({ length: 400 }, (_, day) => [`d:${day}`, lakeUrl(`raw/days/Name=d%3A${day}`)]),
  );
  for (const stray of ["dbfs:/mnt/raw/archive/name=last", "dbfs:/mnt/raw/days/last", "dbfs:/mnt/raw/days/name=other"]) {
    hive.partitions.set("old.days", { ...usual, last: stray });
    expect(await sync("days")).toMatch(/^PARTITION_OUTSIDE_TABLE.*name=last/);
  }
  hive.partitions.set("old.days", { ...usual, last: "dbfs:/mnt/raw/days/name=last/" });
  expect(await sync("days")).toBe("SUCCESS Created.");
});

test("running again changes only what changed", async () => {
  hive.put("old.again");
  await sync("again");
  await sql(
    admin,
    `USE prod.sales; ALTER TABLE again ALTER COLUMN Id COMMENT 'The key'; ALTER TABLE again SET TBLPROPERTIES ('team' = 'x');
     ALTER TABLE again ALTER COLUMN Name SET MASK hide; GRANT SELECT ON TABLE again TO analysts`,
  );
  const before = await target("again");
  expect(await sync("again")).toBe("SUCCESS Already up to date.");
  expect(await target("again")).toEqual(before);

  hive.put("old.again", { columns: { Id: "long", Name: "string", Age: "integer" } });
  expect(await sync("again")).toBe("SUCCESS Updated.");
  expect(await target("again")).toMatchObject({
    table_id: before.table_id,
    properties: { team: "x" },
    columns: [{ comment: "The key" }, { mask: { function_name: "prod.sales.hide" } }, { name: "Age" }],
  });
  expect(await sql(admin, "SHOW GRANTS analysts ON TABLE prod.sales.again")).toHaveLength(1);
});

test("it weakens no policy, even for someone who could", async () => {
  hive.put("old.masked", { provider: "csv" });
  await sync("masked");
  await sql(admin, "ALTER TABLE prod.sales.masked ALTER COLUMN Name SET MASK prod.sales.hide");
  const before = await target("masked");
  for (const change of [
    { columns: { Id: "long", FullName: "string" } },
    { columns: { Name: "string", Id: "long" } },
    { path: lakeUrl("moved") },
    { provider: "text" },
    { options: { sep: "|" } },
  ]) {
    hive.put("old.masked", { provider: "csv", ...change });
    expect(await sync("masked")).toMatch(/^NON_PERMITTED_OPERATION/);
  }
  expect(await target("masked")).toEqual(before);
  await admin.delete("~/tables/prod.sales.masked");
  expect(await sync("masked")).toMatch(/^LOCATION_OVERLAP.*under a policy/);
});

test("it needs the source, the target schema, the location, and the target table", async () => {
  const ben = world.as(BEN);
  hive.put("old.bens");
  await expect(sync("bens", "", ben)).rejects.toThrow("CREATE TABLE");
  await admin.admit(BEN, "prod.sales", "CREATE TABLE");
  await admin.admit(BEN, "hive_metastore.old", "SELECT");
  await expect(sync("bens", "", ben)).rejects.toThrow("MANAGE");
  await admin.grant("table/hive_metastore.old.bens", BEN, "MANAGE");
  expect(await sync("bens", "", ben)).toMatch(/^PERMISSION_DENIED.*CREATE EXTERNAL TABLE/);
  await admin.grant("external_location/lake", BEN, "CREATE EXTERNAL TABLE");
  expect(await sync("bens", "SET OWNER analysts", ben)).toBe("SUCCESS Created.");
  expect(await sync("bens", "", ben)).toMatch(/^PERMISSION_DENIED/);
  await expect(sql(admin, "SYNC SCHEMA prod.sales FROM prod.sales")).rejects.toThrow("in hive_metastore");
});

test("a job checks its owner's rights at each step, and resumes where it stopped", async () => {
  for (let index = 100; index < 600; index++) hive.put(`large.t${index}`, {}, { tableType: "VIRTUAL_VIEW" });
  hive.put("large.z");
  await admin.admit(ANA, "prod.sales", "CREATE TABLE");
  await admin.admit(ANA, "hive_metastore.large", "MANAGE");
  await admin.grant("external_location/lake", ANA, "CREATE EXTERNAL TABLE");
  const ana = world.as(ANA);
  const { id } = await ana.post("@/hive-syncs", { source: "hive_metastore.large", target: "prod.sales" });
  const run = async () => {
    await admin.send("POST", `@/jobs/${id}/retry`);
    await world.maintain();
    return admin.get(`@/hive-syncs/${id}`);
  };

  // The first step lists the names, and fetches five batches.
  hive.calls.length = 0;
  hive.afterCall = () => {
    if (hive.calls.length === 6) hive.fault = (socket) => socket.end();
  };
  expect(await run()).toMatchObject({ state: "failed", progress: { done: 500, total: 501 } });
  [hive.afterCall, hive.fault] = [undefined, undefined];

  await admin.revoke("schema/hive_metastore.large", ANA, "MANAGE");
  expect(await run()).toMatchObject({ state: "failed", error: expect.stringContaining("MANAGE") });
  await expect(ana.get(`@/hive-syncs/${id}`)).rejects.toThrow("403");
  await expect(world.as(BEN).get(`@/hive-syncs/${id}`)).rejects.toThrow("404");

  await admin.grant("schema/hive_metastore.large", ANA, "MANAGE");
  hive.calls.length = 0;
  const { state, tables } = await run();
  expect([state, tables.length, hive.calls]).toEqual(["succeeded", 501, ["get_table_objects_by_name_req"]]);
  expect(tables.at(-1)).toMatchObject({ source_name: "z", status_code: "SUCCESS" });
  expect((await target("z")).owner).toBe(ANA);
});

test("a statement that runs long hands the rest to a job", async () => {
  for (let index = 100; index < 200; index++) hive.put(`slow.t${index}`, {}, { tableType: "VIRTUAL_VIEW" });
  hive.put("slow.zz");
  hive.afterCall = (method) => method === "get_table_objects_by_name_req" && world.advance(3 * MINUTE);
  const [, name, , , , , code, description] = (await sql(admin, "SYNC SCHEMA prod.sales FROM slow")).at(-1);
  hive.afterCall = undefined;
  expect([name, code]).toEqual(["zz", "TIMEOUT"]);
  await world.maintain();
  const { tables } = await admin.get(`@/hive-syncs/${description.split(" ").at(-1)}`);
  expect(tables).toMatchObject([{ source_name: "zz", status_code: "SUCCESS" }]);
});
