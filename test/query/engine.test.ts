import { readdirSync, writeFileSync } from "node:fs";

import { crc32, gzipSync } from "node:zlib";
import roaring from "roaring-wasm";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { readSnapshot } from "../../lib/lake/delta/snapshot.ts";
import { withSandbox } from "../../lib/query/sandbox/sandbox.ts";
import { add, commitOf, managedTable } from "../api/delta/support.ts";
import { metaData, protocol } from "../lake/delta/tables.ts";
import type { Client } from "../support/client.ts";
import { lakeUrl, type World } from "../support/world.ts";
import { refusalOf, run, startSales, submit } from "./support.ts";

let world: World;
let admin: Client;

beforeAll(async () => {
  world = await startSales();
  admin = world.admin;
  vi.stubEnv("TMPDIR", world.data);
});
afterAll(() => {
  vi.unstubAllEnvs();
  return world.close();
});

const logFile = (version: number) => `_delta_log/${`${version}`.padStart(20, "0")}.json`;
const lines = (...actions: object[]) => Buffer.from(actions.map((action) => JSON.stringify(action)).join("\n"));

const folderOf = async (table: string) =>
  world.folder((await admin.get(`~/tables/prod.sales.${table}`)).storage_location);

test("gives values in the statements API's text forms", async () => {
  const forms = {
    "1e10": "1.0E10",
    "0.1F": "0.1",
    "100D": "100.0",
    "-0.05": "-0.05",
    "9007199254740993": "9007199254740993",
    "DATE'2024-02-29'": "2024-02-29",
    "TIMESTAMP'1969-12-31 23:59:59.999999'": "1969-12-31T23:59:59.999999Z",
    "TIMESTAMP_NTZ'2024-01-31 08:00:00'": "2024-01-31T08:00:00.000",
    "X'00FF'": "AP8=",
    "array(1, NULL)": '["1",null]',
    "map(2, true, 1, false)": '{"2":"true","1":"false"}',
    "named_struct('a', array('x'))": '{"a":["x"]}',
    NULL: null,
  };
  expect(await run(admin, `SELECT ${Object.keys(forms)}`)).toEqual([Object.values(forms)]);
});

test("stops at a row limit, and says so", async () => {
  const { manifest, result } = await submit(admin, "SELECT * FROM range(5000)", { row_limit: 2 });
  expect([manifest.truncated, result.data_array]).toEqual([true, [["0"], ["1"]]]);
});

describe("writing", () => {
  test("appends, overwrites and keeps earlier versions", async () => {
    await run(admin, "CREATE TABLE stock (id INT NOT NULL, code VARCHAR(3), day DATE) PARTITIONED BY (day)");
    const added = await run(admin, "INSERT INTO stock VALUES (1, 'a', DATE'2024-01-31'), (2, NULL, NULL)");
    expect(added).toEqual([["2", "2"]]);
    const both = "SELECT * FROM stock UNION ALL SELECT * FROM stock VERSION AS OF 1 ORDER BY id";
    expect(await run(admin, "INSERT OVERWRITE stock SELECT id + 2, code, day FROM stock WHERE id = 1", both)).toEqual([
      ["1", "a", "2024-01-31"],
      ["2", null, null],
      ["3", "a", "2024-01-31"],
    ]);
  });

  test.each([
    ["INSERT INTO stock VALUES (NULL, 'a', NULL)", /column id is NULL/],
    ["INSERT INTO stock VALUES (1, 'long', NULL)", /column code .* longer/],
    ["INSERT OVERWRITE stock PARTITION (day = '2024-01-31') VALUES (1, 'a')", /Overwriting part of a table/],
  ])("refuses %s, and leaves the table as it was", async (statement, message) => {
    expect(await refusalOf(run(admin, statement))).toMatch(message);
    expect((await readSnapshot(await folderOf("stock"))).version).toBe(2);
  });

  test("leaves no table behind when its query fails late, or its folder is taken", async () => {
    const late = "CREATE TABLE half AS SELECT 1 / (id - 300000) AS n FROM range(300001)";
    expect(await refusalOf(run(admin, late))).toMatch(/zero/i);
    const taken = `CREATE TABLE half LOCATION '${lakeUrl("taken")}' AS SELECT 1 AS n`;
    await run(admin, taken, "DROP TABLE half");
    expect(await refusalOf(run(admin, taken))).toMatch(/already holds a Delta table/);
    expect((await admin.send("GET", "~/tables/prod.sales.half")).status).toBe(404);
  });
});

test("replaces a table with one of other columns, but not for a caller whom it binds", async () => {
  await run(admin, "CREATE FUNCTION is_even(n INT) RETURN n % 2 = 0", "CREATE TABLE numbers (old STRING)");
  const replace = "CREATE OR REPLACE TABLE numbers AS SELECT * FROM VALUES (1), (2) AS t(n)";
  expect(
    await run(admin, replace, "ALTER TABLE numbers SET ROW FILTER is_even ON (n)", "SELECT * FROM numbers"),
  ).toEqual([["2"]]);
  expect(await refusalOf(run(admin, replace))).toMatch(/has a row filter/);
});

test("refuses a comparison that Spark would pad, and answers one that it would not", async () => {
  await run(admin, "CREATE TABLE padded (code CHAR(3))", "INSERT INTO padded VALUES ('a')");
  expect(await run(admin, "SELECT code FROM padded WHERE code = 'a  '")).toEqual([["a  "]]);
  expect(await refusalOf(run(admin, "SELECT code FROM padded WHERE code = 'a'"))).toMatch(/CHAR column/);
});

test("writes a catalog-managed table, and reads a commit that only the catalog knows", async () => {
  const table = await managedTable(admin, "managed");
  const folder = world.folder(table.location);
  await folder.write(logFile(0), lines({ commitInfo: {} }, protocol(["catalogManaged"], []), metaData({})));
  expect(await run(admin, "INSERT INTO managed (id) VALUES (7)", "SELECT id FROM managed")).toEqual([["7"]]);
  const { value: file } = await (await readSnapshot(folder, { ratified: { commits: [], latestVersion: 1 } }))
    .files()
    .next();
  const commit = commitOf(2);
  await folder.write(
    `_delta_log/_staged_commits/${commit["file-name"]}`,
    lines({ remove: { path: file.action.path, dataChange: true } }),
  );
  expect(await table.update(admin, add(commit))).toBe("200");
  expect(await run(admin, "SELECT id FROM managed")).toEqual([]);
});

describe("reading", () => {
  let count = 0;
  async function tableOf(format: string, files: Record<string, string | Buffer>, properties = {}, partitioned = false) {
    const name = `files_${count++}`;
    const columns = [
      { name: "id", type_text: "int" },
      { name: "name", type_text: "string" },
      ...(partitioned ? [{ name: "place", type_text: "string", partition_index: 0 }] : []),
    ];
    await admin.createTable(`prod.sales.${name}`, { data_source_format: format, columns, properties });
    for (const [path, content] of Object.entries(files)) await (await folderOf(name)).write(path, Buffer.from(content));
    return name;
  }
  const rowsOf = async (table: Promise<string>) => run(admin, `SELECT * FROM ${await table} ORDER BY id`);
  const rows = [
    ["1", "Zoë, A"],
    ["2", null],
  ];

  test("CSV, however it was saved", async () => {
    const files = {
      "place=a%2Fb/saved.csv": '\ufeffID;Name\r\n1;"Zoë, A"\r\n\r\n',
      "place=__HIVE_DEFAULT_PARTITION__/packed.csv.gz": gzipSync("id;name\n2;\n"),
      _SUCCESS: "done",
    };
    expect(await rowsOf(tableOf("CSV", files, { header: "true", "option.sep": ";" }, true))).toEqual([
      ["1", "Zoë, A", "a/b"],
      ["2", null, null],
    ]);
  });

  test("CSV that does not fit its table is refused with the likely cause", async () => {
    expect(await refusalOf(rowsOf(tableOf("CSV", { "a.csv": "id,name\n1,a\n" })))).toMatch(/options header, sep/);
    const titled = tableOf("CSV", { "a.csv": "Report\nID,Name\n1,a\n" }, { header: "true" });
    expect(await refusalOf(rowsOf(titled))).toMatch(/no title row/);
  });

  test("JSON lines", async () => {
    expect(await rowsOf(tableOf("JSON", { "a.json": '{"name":"Zoë, A","id":1}\r\n\n{"id":2,"more":[]}' }))).toEqual(
      rows,
    );
  });

  test("Parquet, and Delta with a deletion vector", async () => {
    await run(admin, "CREATE TABLE two AS SELECT * FROM VALUES (1, 'Zoë, A'), (2, NULL) AS t(ID, name)");
    const folder = await folderOf("two");
    const { value: file } = await (await readSnapshot(folder)).files().next();
    expect(await rowsOf(tableOf("PARQUET", { "a.parquet": await folder.read(file.path) }))).toEqual(rows);

    // The vector deletes row 0.
    const bitmap = Buffer.concat([
      Buffer.from("d1d33964010000000000000000000000", "hex"),
      new roaring.RoaringBitmap32([0]).serialize(true),
    ]);
    const word = (value: number) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
    await folder.write("vector.bin", Buffer.concat([Buffer.of(1), word(bitmap.length), bitmap, word(crc32(bitmap))]));
    const deletionVector = {
      storageType: "p",
      pathOrInlineDv: `${folder.path}/vector.bin`,
      offset: 1,
      sizeInBytes: bitmap.length,
      cardinality: 1,
    };
    const features = ["deletionVectors"];
    const actions = [
      { protocol: { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: features, writerFeatures: features } },
      { remove: { path: file.action.path, dataChange: true } },
      { add: { ...file.action, deletionVector } },
    ];
    await folder.write(logFile(2), lines(...actions));
    expect(await run(admin, "SELECT * FROM two")).toEqual([["2", null]]);

    await folder.write(logFile(3), lines(protocol(["hologram"], [])));
    expect(await refusalOf(run(admin, "SELECT * FROM two"))).toMatch(/cannot read .* 'hologram'/);
  });
});

test("the database that runs a user's SQL cannot reach the fetched files", () =>
  withSandbox({ services: world.services }, undefined, async (sandbox) => {
    const path = sandbox.newPath();
    writeFileSync(path, "raw");
    const sql = `SELECT content FROM read_text('${path}')`;
    expect((await sandbox.withFiles().read(sql, ["string"])).rows).toEqual([["raw"]]);
    await expect(sandbox.sealed().read(sql, ["string"])).rejects.toThrow(/Permission Error/);
  }));

describe("limits", () => {
  const endless = "SELECT sum((a.id + b.id) % 7) FROM range(1000000) a, range(1000000) b";
  const folders = () => readdirSync(world.data).filter((name) => name.startsWith("lakewarden-query-"));
  /** The settings are read for each query. */
  async function withSettings(settings: object, work: () => Promise<void>) {
    const usual = { ...world.services.settings };
    Object.assign(world.services.settings, settings);
    await work().finally(() => Object.assign(world.services.settings, usual));
  }

  test.each([
    ["time", { querySeconds: 0.2 }, endless, /more than 0.2 s.*LAKEWARDEN_QUERY_SECONDS/],
    [
      "memory",
      { queryMemoryMegabytes: 64 },
      "SELECT length(repeat(CAST(id AS STRING), 5000000)) FROM range(2000)",
      /more than 64 MB of memory/,
    ],
    ["bytes", { queryScanMegabytes: 0.0001 }, "SELECT * FROM stock", /would read more than/],
  ])(
    "a query is stopped past its %s, its files are removed, and the next one runs",
    async (_, settings, sql, message) => {
      await withSettings(settings, async () => expect(await refusalOf(run(admin, sql))).toMatch(message));
      expect(folders()).toEqual([]);
      expect(await run(admin, "SELECT 1")).toEqual([["1"]]);
    },
  );

  test("queries past the number that may run at once wait their turn, and a cancelled one gives it up", () =>
    withSettings({ concurrentQueries: 1 }, async () => {
      const { statement_id } = await submit(admin, endless, { wait_timeout: "0s" });
      await expect.poll(folders).not.toEqual([]);
      let isDone = false;
      const waiting = run(admin, "SELECT 2").finally(() => {
        isDone = true;
      });
      await new Promise((resolve) => setTimeout(resolve, 200));
      expect(isDone).toBe(false);
      await admin.post(`/api/2.0/sql/statements/${statement_id}/cancel`);
      expect(await waiting).toEqual([["2"]]);
    }));
});

test("a query that tests memberships can be left at its row limit", async () => {
  const query = "SELECT repeat('x', 500), is_member(IF(id >= 0, 'account users', NULL)) FROM range(300000)";
  const { result, manifest } = await submit(world.admin, query, { row_limit: 1 });
  expect([result.data_array[0][1], manifest.truncated]).toEqual(["true", true]);
});
