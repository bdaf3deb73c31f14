import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { compileExpression, compileInsert, compileQuery } from "../../lib/language/compile.ts";
import { foldForCaller } from "../../lib/language/fold.ts";
import { column } from "../../lib/language/nodes.ts";
import { parseDataStatement, parseExpression, parseQuery } from "../../lib/language/parse.ts";
import { printExpression, quoteName, quoteString } from "../../lib/language/print.ts";
import { substituteParameters } from "../../lib/language/substitute.ts";
import { parseTypeText } from "../../lib/model/data-type.ts";
import { openEngine } from "./corpus/corpus.ts";

const engine = await openEngine();
afterAll(() => engine.close());

const rows = async (sql) => {
  const answer = await engine.answer(sql);
  return answer.rows ?? answer;
};

test.each([
  ["SELECT * FROM read_csv('data.csv')", "The table function read_csv"],
  ["SELECT * FROM duckdb_settings()", "The table function duckdb_settings"],
  ["SELECT current_setting('threads')", "The function current_setting"],
  ["SELECT getenv('HOME')", "The function getenv"],
  ["SELECT main.upper('a')", "The function main.upper"],
  ["SELECT constructor(1)", "The function constructor"],
  ["SELECT reflect('java.lang.System', 'getenv')", "The function reflect"],
  ["SELECT * FROM information_schema.tables", "There is no table"],
  ["SELECT * FROM `data.parquet`", "There is no table"],
  ["SELECT rowid FROM emp", "There is no column rowid"],
  ["SELECT sha2('a', 512)", "sha2 with 512 bits"],
  ["SELECT 'a' RLIKE '(?=a)'", "(?= in a regular expression"],
  ["SELECT regexp_replace('a', 'b*', '')", "can match nothing"],
  ["SELECT date_format(now(), 'YYYY')", "YYYY in a datetime pattern"],
  ["SELECT upper('\ufb01')", "ligature"],
  ["SELECT TRY_CAST('2024-01-01 10:00:00 Europe/Paris' AS TIMESTAMP)", "named zone"],
  ["SELECT string(date_add(DATE'9999-12-31', 1))", "outside the years 1 to 9999"],
  ["SELECT sum(id) OVER (ORDER BY name RANGE 1 PRECEDING) FROM emp", "A RANGE frame"],
  ["SELECT lag(id) FILTER (WHERE true) OVER (ORDER BY id) FROM emp", "FILTER on the window function lag"],
  ["SELECT 'a' RLIKE 'a{2000}'", "repeats more than 1,000 times"],
  ["SELECT CAST('1' AS VARIANT)", "VARIANT"],
  ["WITH RECURSIVE r AS (SELECT 1 UNION ALL TABLE r) TABLE r", "WITH RECURSIVE"],
  ["SELECT current_user FROM (SELECT 1 AS current_user)", "both a column and a function"],
])("refuses %s", async (sql, message) => expect((await engine.answer(sql)).message).toContain(message));

test("answers what Databricks adds to Spark", async () => {
  const best = "SELECT name FROM emp QUALIFY row_number() OVER (PARTITION BY dept ORDER BY salary DESC) = 1 ORDER BY 1";
  expect(await rows(best)).toEqual([["Cy"], ["Flo"], ["ed"]]);
  expect(await rows("SELECT x:b.c[0]::int, current_user(), iff(true, 1, 2) FROM j WHERE id = 1")).toEqual([
    ["10", "ana@example.com", "1"],
  ]);
});

test("users' text stays text", async () => {
  const text = fc.string({
    unit: fc.constantFrom(
      "'",
      '"',
      "\\",
      "$1",
      "--",
      ";",
      ")",
      "`",
      "é",
      "lambda",
      "_c1",
      "error(",
      "(SELECT ",
      "random()",
    ),
    minLength: 1,
  });
  const staysText = async (value) => {
    const [string, name] = [quoteString(value), quoteName(value)];
    const sql = `SELECT ${name}, left(${string}, 999), struct(${name}).${name}, transform(array(1), x -> ${string}) FROM (SELECT ${string} AS ${name})`;
    expect(await rows(sql)).toEqual([[value, value, value, [value]]]);
  };
  await fc.assert(fc.asyncProperty(text, staysText), { seed: 1, numRuns: 40 });
});

test.each(["CAST(ssn AS INT)", "CAST(salary AS DECIMAL(2,1))", "int(salary) * 2147483647", "map(ssn, 1, ssn, 2)"])(
  "the error of %s quotes no value",
  async (expression) =>
    expect((await engine.answer(`SELECT ${expression} FROM emp WHERE id = 1`)).message).not.toMatch(/123|5000/),
);

test("compiles a policy over a row, with a lookup whose column has the argument's name", async () => {
  const body = parseExpression("EXISTS (SELECT 1 FROM access WHERE country = place AND team = 'us')");
  const filter = substituteParameters(body, "f", [{ name: "place", argument: column("country") }]);
  const row = { alias: "r", columns: engine.environment.table({ name: ["emp"] }).columns };
  const { sql, columns, scans } = compileExpression(filter, row, engine.environment, "boolean");
  expect([columns, scans.map((scan) => scan.columns)]).toEqual([["country"], [["team", "country"]]]);
  expect(await engine.rowsOf(`SELECT name FROM emp AS r WHERE ${sql} ORDER BY id`, ["string"])).toEqual([
    ["Bo"],
    ["ed"],
  ]);
});

test("fits an INSERT to its target", async () => {
  const target = parseTypeText("struct<a: tinyint, b: string, c: date, d: int>").fields;
  const compile = (sql) => compileInsert(parseDataStatement(sql), target, engine.environment);
  const { sql, columns } = compile("INSERT INTO t PARTITION (c = '2024-01-02') (b, a) VALUES (1.50, 2.9)");
  expect(
    await engine.rowsOf(
      sql,
      columns.map(({ type }) => type),
    ),
  ).toEqual([["2", "1.50", "2024-01-02", null]]);
  expect(() => compile("INSERT INTO t (a) VALUES ('1')")).toThrow("Cannot store STRING in the TINYINT column a");
  expect(() => compile("INSERT INTO t VALUES (1)")).toThrow("needs 4");
});

test("folding never changes what a filter answers", async () => {
  const leaves = [
    "TRUE",
    "FALSE",
    "NULL",
    "b",
    "i > 0",
    "is_member('eu')",
    "is_member('us')",
    "current_user() = 'x'",
    "1 IN (2, NULL)",
  ];
  const { filter } = fc.letrec((tie) => {
    const forms = (a, b, c) => [
      `${a} AND ${b}`,
      `${a} OR ${b} OR ${c}`,
      `NOT ${a}`,
      `${a} IS NULL`,
      `${a} <=> ${b}`,
      `${a} != ${b}`,
      `IF(${a}, ${b}, ${c})`,
      `CASE ${a} WHEN ${b} THEN ${c} END`,
    ];
    const compound = fc
      .tuple(tie("filter"), tie("filter"), tie("filter"), fc.nat(7))
      .map(([a, b, c, form]) => forms(a, b, c)[form]);
    return {
      filter: fc.oneof({ maxDepth: 3 }, fc.constantFrom(...leaves), compound, compound).map((sql) => `(${sql})`),
    };
  });
  const agrees = async (sql) => {
    const folded = printExpression(foldForCaller(parseExpression(sql), engine.environment.session));
    expect(await rows(`SELECT id FROM n WHERE NOT (${sql} <=> ${folded})`)).toEqual([]);
  };
  await fc.assert(fc.asyncProperty(filter, agrees), { seed: 1, numRuns: 100 });
});

test("what doubles at each step is stopped", () => {
  const doubling = Array.from({ length: 60 }, (_, step) => `a${step} + a${step} AS a${step + 1}`);
  expect(() => compileQuery(parseQuery(`SELECT 1 AS a0, ${doubling}`), engine.environment)).toThrow("too large");
});
