import { Command } from "commander";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { lineageCommand } from "../../lib/cli/commands/lineage.ts";
import type { Client, Json } from "../support/client.ts";
import { sql } from "../support/sql.ts";
import { ANA, BEN, lakeUrl, ROOT, startWorld, type World } from "../support/world.ts";
import { createTables, drawn, TRACKING } from "./support.ts";

let world: World;
let admin: Client;
const run = (text: string, client = admin) => sql(client, text, { catalog: "prod", schema: "sales" });
const touchesLineage = ({ partition }: { partition: { name: string } }) => partition.name === "lineage";

beforeAll(async () => {
  world = await startWorld();
  admin = world.admin;
  await admin.admit("account users");
  await run(`
    CREATE TABLE bronze AS SELECT 1 AS id, named_struct('email', 'a') AS customer, 5 AS amount;
    CREATE TABLE silver AS WITH o AS (SELECT * FROM bronze)
      SELECT customer.email, sum(amount) OVER (PARTITION BY id) AS total FROM o;
    INSERT INTO silver SELECT 'x', id FROM bronze;
    CREATE VIEW gold (who) AS SELECT upper(email) FROM silver;
    GRANT SELECT ON gold TO \`${ANA}\``);
});
afterAll(() => world.close());

test("CTAS, INSERT and views leave their columns' lineage", async () => {
  expect(await drawn(admin, "gold", "direction=upstream")).toEqual([
    "bronze > silver: amount>total customer.email>email id>total",
    "silver > gold: email>who",
  ]);
});

test("the command prints a column's path", async () => {
  const url = "http://127.0.0.1:1";
  const fetching = vi
    .spyOn(globalThis, "fetch")
    .mockImplementation(async (target, init) => world.service.fetch(new Request(target, init), {}));
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  const program = new Command();
  lineageCommand(program);
  const args = [
    "lineage",
    "prod.sales.bronze.customer",
    "--format",
    "csv",
    "--url",
    url,
    "--token",
    world.tokenOf(ROOT),
  ];
  await program.parseAsync(args, { from: "user" }).finally(() => fetching.mockRestore());
  const printed = log.mock.calls.join();
  log.mockRestore();
  expect(printed.trim().split(/\r?\n/).slice(1)).toEqual([
    `1,prod.sales.bronze,prod.sales.silver,customer.email > email,${ROOT}`,
    "2,prod.sales.silver,prod.sales.gold (view),email > who,",
  ]);
});

test("the system tables show reads and writes, and mask what the caller may not see", async () => {
  await run("SELECT who || 'a value' FROM gold", world.as(ANA));
  const tables = `SELECT source_table_name, source_type, target_table_name, entity_type, created_by
    FROM system.access.table_lineage ORDER BY 1`;
  expect(await run(tables, world.as(ANA))).toEqual([
    [null, "MASKED", "gold", null, null],
    ["gold", "VIEW", null, "DBSQL_QUERY", ANA],
  ]);
  const columns = "SELECT source_column_name, target_column_name FROM system.access.column_lineage";
  expect(await run(columns, world.as(ANA))).toEqual([["who", null]]);
  expect(await run(`${columns} WHERE target_table_full_name = 'prod.sales.gold'`)).toEqual([["email", "who"]]);
  const fromAmount = "source_table_full_name = 'prod.sales.bronze' AND source_column_name = 'amount'";
  expect(await run(`${columns} WHERE ${fromAmount}`)).toEqual([["amount", "total"]]);
});

test("Databricks' table lineage calls a view a PERSISTED_VIEW", async () => {
  const { downstreams } = await admin.get(`${TRACKING}/table-lineage?table_name=prod.sales.silver`);
  expect(downstreams).toMatchObject([{ tableInfo: { name: "gold", table_type: "PERSISTED_VIEW" } }]);
});

test("a replaced view loses its old edges", async () => {
  await createTables(admin, "old", "new");
  await run("CREATE VIEW latest AS SELECT o.id, n.ssn FROM old o JOIN new n USING (country)");
  expect(await drawn(admin, "latest")).toEqual(["new > latest: ssn>ssn", "old > latest: id>id"]);
  await run("CREATE OR REPLACE VIEW latest AS SELECT country AS place FROM new");
  expect(await drawn(admin, "latest")).toEqual(["new > latest: country>place"]);
  expect(await drawn(admin, "old")).toEqual([]);
});

test("a plan succeeds while lineage cannot be stored, and once stored costs nothing more", async () => {
  await admin.grant("table/prod.sales.bronze", BEN, "SELECT");
  const plan = () => world.as(BEN).post("@/query-plans", { sql: "SELECT amount FROM prod.sales.bronze" });
  world.store.faults = { rates: { fail: 1 }, only: touchesLineage };
  await plan();
  await world.maintain();
  world.store.faults = {};
  await world.maintain();
  const { calls } = await world.store.measure(() => plan().then(world.maintain));
  expect(calls.filter(touchesLineage)).toEqual([]);
  expect(await drawn((await world.newInstance()).as(BEN), "bronze")).toContain(`bronze > ${BEN}: amount>`);
  await world.as(BEN).post("@/query-plans", { tables: ["prod.sales.bronze"] });
  expect(await drawn(admin, "bronze", "column=id")).toContain(`bronze > ${BEN}: ?`);
});

test("declared lineage needs the right to change its target, and joins the graph", async () => {
  const [things, relationships] = [`${TRACKING}/external-metadata`, `${TRACKING}/external-lineage`];
  const thing = { name: "board", system_type: "POWER_BI", entity_type: "dashboard" };
  const ana = world.as(ANA);
  await expect(ana.post(things, thing)).rejects.toThrow("CREATE EXTERNAL METADATA");
  await admin.post(things, thing);
  expect((await admin.post(things, { ...thing, name: "theirs", owner: "analysts" })).owner).toBe("analysts");
  const [gold, board] = [{ table: { name: "prod.sales.gold" } }, { external_metadata: { name: "board" } }];
  const declared = { source: gold, target: board, columns: [{ source: "who", target: "Customer" }] };
  await expect(ana.post(relationships, declared)).rejects.toThrow("403");
  await expect(ana.post(relationships, { source: board, target: gold })).rejects.toThrow("403");
  await admin.grant("external_metadata/board", ANA, "MODIFY");
  await ana.post(relationships, declared);
  await expect(ana.post(relationships, declared)).rejects.toThrow("already");
  expect(await drawn(admin, "bronze", "column=customer")).toContain("gold > board: who>Customer");
  const upstream = `${relationships}?lineage_direction=UPSTREAM&object_info.external_metadata.name=board`;
  expect((await ana.get(upstream)).external_lineage_relationships).toMatchObject([{ table_info: { name: "gold" } }]);
  expect((await world.as(BEN).get(upstream)).external_lineage_relationships).toEqual([]);

  await admin.post("~/models", { catalog_name: "prod", schema_name: "sales", name: "churn" });
  await admin.post("~/models/versions", {
    catalog_name: "prod",
    schema_name: "sales",
    model_name: "churn",
    source: "s",
  });
  await admin.post(relationships, {
    source: { model_version: { name: "prod.sales.churn", version: "1" } },
    target: board,
  });
  await admin.post(relationships, { source: { path: { url: lakeUrl("raw") } }, target: board });
  const first = await admin.get(`${upstream}&page_size=2`);
  const second = await admin.get(`${upstream}&page_size=2&page_token=${first.next_page_token}`);
  expect(first.external_lineage_relationships.flatMap(({ model_info }: Json) => model_info ?? [])).toMatchObject([
    { model_name: "prod.sales.churn", version: 1 },
  ]);
  expect(second.external_lineage_relationships).toMatchObject([{ file_info: { path: lakeUrl("raw") } }]);
  await admin.delete(`${things}/board`);
  expect((await drawn(admin, "gold")).join()).not.toContain("board");
});
