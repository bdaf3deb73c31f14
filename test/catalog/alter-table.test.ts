import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { commitPath } from "../../lib/lake/delta/paths.ts";
import { readSnapshot } from "../../lib/lake/delta/snapshot.ts";
import { ServiceError } from "../../lib/model/errors.ts";
import { lines, metaData, protocol } from "../lake/delta/tables.ts";
import { sql } from "../support/sql.ts";
import { ANA, lakeUrl, startWorld, type World } from "../support/world.ts";

let world: World;
const inSales = { catalog: "prod", schema: "sales" };
const root = (text: string) => sql(world.admin, text, inSales);
const columnsOf = async (table: string) => (await root(`SHOW COLUMNS IN ${table}`)).join();
const MAPPED = "SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')";

/** The statement writes the log, and then loses the store. */
async function interrupt(statement: string) {
  const down = new ServiceError("TEMPORARILY_UNAVAILABLE", "Down.");
  const change = vi.spyOn(world.services.metastore, "change").mockRejectedValue(down);
  await expect(root(statement).finally(() => change.mockRestore())).rejects.toThrow("OUTCOME_UNKNOWN");
}

beforeAll(async () => {
  world = await startWorld();
  await world.admin.admit(ANA, "prod.sales", "SELECT");
  await root("CREATE FUNCTION hide(s STRING) RETURN '***'; CREATE FUNCTION positive(n INT) RETURN n > 0");
});
afterAll(() => world.close());

test.each([
  ["added", "ADD COLUMNS (c VARCHAR(3), d INT)", "a,b,c,d"],
  ["dropped", "DROP COLUMN b", "a"],
  ["renamed", "RENAME COLUMN b TO c", "a,c"],
])(
  "a column that is %s in the log alone gets there in the catalog by the same statement",
  async (table, change, end) => {
    await root(`CREATE TABLE ${table} (a INT, b INT); ALTER TABLE ${table} ${MAPPED}`);
    const statement = `ALTER TABLE ${table} ${change}`;
    await interrupt(statement);
    expect(await columnsOf(table)).toBe("a,b");
    await root(statement);
    expect(await columnsOf(table)).toBe(end);
    expect(await root(`DESCRIBE HISTORY ${table}`)).toHaveLength(3);
    await expect(root(statement)).rejects.toThrow("The table");
  },
);

test("an interrupted start of column mapping is finished", async () => {
  await root("CREATE TABLE mapping (a INT)");
  await interrupt(`ALTER TABLE mapping ${MAPPED}`);
  await root(`ALTER TABLE mapping ${MAPPED}`);
  expect((await world.admin.get("~/tables/prod.sales.mapping")).columns[0].type_json).toContain("physicalName");
});

test("a new column gets its mask, even if the catalog has learnt of the column meanwhile", async () => {
  await root("CREATE TABLE masked (a INT)");
  await interrupt("ALTER TABLE masked ADD COLUMN s STRING MASK hide");
  await expect(root("ALTER TABLE masked ADD COLUMN s INT")).rejects.toThrow("already has");
  await root("ALTER TABLE masked ADD COLUMN z INT; ALTER TABLE masked ADD COLUMN s STRING MASK hide");
  expect((await root("SHOW CREATE TABLE masked")).join()).toContain("`s` string MASK");
});

test("no other statement carries a renamed column over without its tags", async () => {
  await root(`CREATE TABLE tagged (a INT, b INT); ALTER TABLE tagged ${MAPPED};
    ALTER TABLE tagged ALTER COLUMN b SET TAGS ('personal' = '')`);
  await interrupt("ALTER TABLE tagged RENAME COLUMN b TO c");
  for (const other of ["ADD COLUMN z INT", MAPPED]) {
    await expect(root(`ALTER TABLE tagged ${other}`)).rejects.toThrow("The column b has tags");
  }
  await root("ALTER TABLE tagged RENAME COLUMN b TO c");
  expect(JSON.stringify(await world.admin.get("@/tags/table/prod.sales.tagged"))).toContain('"c"');
});

test("an interrupted replacement never leaves its rows without the filter that it declares", async () => {
  await root("CREATE TABLE replaced (n INT)");
  const statement =
    "CREATE OR REPLACE TABLE replaced WITH ROW FILTER positive ON (n) AS SELECT * FROM VALUES (1), (-1) AS t(n)";
  await interrupt(statement);
  expect(await sql(world.as(ANA), "SELECT * FROM replaced", inSales)).toEqual([]);
  expect(await root(statement)).toEqual([["2", "2"]]);
  expect(await sql(world.as(ANA), "SELECT * FROM replaced", inSales)).toEqual([["1"]]);
});

test("no property is committed that other engines would choke on or ignore", async () => {
  await root("CREATE TABLE tuned (_change_type STRING)");
  const set = (key: string, value: string) => root(`ALTER TABLE tuned SET TBLPROPERTIES ('delta.${key}' = '${value}')`);
  await expect(set("logRetentionDuration", "30")).rejects.toThrow("such as 'interval 30 days'");
  await expect(set("checkpointInterval", "0")).rejects.toThrow("above zero");
  await expect(set("enableChangeDataFeed", "true")).rejects.toThrow("a column _change_type of its own");

  const folder = world.folder(lakeUrl("prod/sales/featured"));
  await folder.write(commitPath(0), Buffer.from(lines([protocol([]), metaData()])));
  await world.admin.createTable("prod.sales.featured", { columns: [] });
  await root("ALTER TABLE featured SET TBLPROPERTIES ('delta.appendOnly' = 'true')");
  expect((await readSnapshot(folder)).protocol.writerFeatures).toContain("appendOnly");
});
