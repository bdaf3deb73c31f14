import { describe, expect, test } from "vitest";
import { instantOf } from "../../lib/language/statements/instant.ts";
import { endsStatement, onOneLine, parseScript } from "../../lib/language/statements/script.ts";

const parse = (text: string, parameters = []) => parseScript(text, parameters)[0]?.statement;
const table = (...name: string[]) => ({ type: "table", name });

describe("the grammar", () => {
  test.each([
    [
      "GRANT USE CATALOG, browse ON CATALOG TO `a-b`",
      { privileges: ["USE_CATALOG", "BROWSE"], on: { name: [] }, principal: "a-b" },
    ],
    ["GRANT SELECT ON catalog.s.t TO x UNTIL '2030-01-01'", { on: table("catalog", "s", "t"), until: "2030-01-01" }],
    [
      "GRANT SET SHARE PERMISSION ON METASTORE TO x",
      { privileges: ["SET_SHARE_PERMISSION"], on: { type: "metastore" } },
    ],
    ["GRANT ASSIGN ON GOVERNED TAG Pii TO x", { on: { type: "governed_tag", name: ["Pii"] } }],
    ["REVOKE ALL PRIVILEGES ON VIEW v FROM x", { revoke: true, privileges: ["ALL_PRIVILEGES"], on: { isView: true } }],
    ["REVOKE SELECT ON SHARE s FROM RECIPIENT r", { kind: "grantShare", revoke: true, share: "s", recipient: "r" }],
    [
      "CREATE CATALOG IF NOT EXISTS c MANAGED LOCATION 'u' RETAIN DROPPED FOR 8 DAYS COMMENT 'x'",
      { location: "u", retainHours: 192, ifNotExists: true },
    ],
    [
      "CREATE DATABASE s WITH DBPROPERTIES (a.b = 1, 'c' 'd')",
      { kind: "createSchema", properties: { "a.b": "1", c: "d" } },
    ],
    [
      "CREATE OR REPLACE TABLE t (a INT PRIMARY KEY, b STRING COMMENT 'x' MASK f USING COLUMNS (a, 'k')) USING csv PARTITIONED BY (a) LOCATION 'u' WITH (CREDENTIAL c) WITH ROW FILTER g ON (b, -1)",
      {
        columns: [{ nullable: false }, { mask: { function: ["f"], using: [{ column: "a" }, { constant: "'k'" }] } }],
        constraints: [{ columns: ["a"] }],
        format: "CSV",
        rowFilter: { function: ["g"] },
      },
    ],
    ["CREATE TABLE t AS (SELECT 1 a)", { query: { kind: "query" } }],
    [
      "CREATE VIEW v (a COMMENT 'x') COMMENT 'y' AS SELECT  1 -- z",
      { columns: [{ name: "a" }], definition: "SELECT  1" },
    ],
    [
      "CREATE FUNCTION f(a INT DEFAULT 1 + 1) RETURNS INT DETERMINISTIC RETURN a*2",
      { parameters: [{ default: "1 + 1" }], definition: "a*2" },
    ],
    ["CREATE FUNCTION f() RETURN SELECT max(a) FROM t", { definition: "SELECT max(a) FROM t" }],
    ["CREATE EXTERNAL LOCATION l URL 'u' WITH (STORAGE CREDENTIAL c) COMMENT 'x'", { url: "u", credential: "c" }],
    ["CREATE RECIPIENT r COMMENT 'x' PROPERTIES (country 'US')", { name: "r", properties: { country: "US" } }],
    ["CREATE GOVERNED TAG k DESCRIPTION 'd' VALUES ('a', 'b')", { key: "k", values: ["a", "b"] }],
    [
      "CREATE OR REPLACE POLICY p ON SCHEMA s COLUMN MASK f TO a, b EXCEPT c FOR TABLES WHEN has_tag('t') MATCH COLUMNS has_tag('k') AS x, has_tag('j') y ON COLUMN x USING COLUMNS (y, 4)",
      {
        orReplace: true,
        effect: { type: "column_mask", onColumn: "x", using: [{ column: "y" }, { constant: "4" }] },
        to: ["a", "b"],
        except: ["c"],
        when: "has_tag('t')",
        matchColumns: [{ condition: "has_tag('k')", alias: "x" }, { alias: "y" }],
      },
    ],
    ["CREATE POLICY p ON CATALOG c DENY TO a FOR VOLUMES", { effect: { type: "deny" }, forKind: "volume" }],
    ["ALTER STORAGE CREDENTIAL c SET OWNER TO `x@example.com`", { kind: "setOwner", owner: "x@example.com" }],
    ["ALTER CATALOG c RETAIN DROPPED TO 0 HOURS", { kind: "setRetention", hours: 0 }],
    [
      "ALTER TABLE t ADD COLUMNS (a INT FIRST, b INT AFTER a)",
      { alteration: { columns: [{ first: true }, { after: "a" }] } },
    ],
    ["ALTER TABLE t DROP COLUMN IF EXISTS (`a`, b)", { alteration: { columns: ["a", "b"], ifExists: true } }],
    ["ALTER TABLE t SET ROW FILTER s.f ON ()", { call: { function: ["s", "f"], using: [] } }],
    [
      "ALTER TABLE t ALTER COLUMN c SET TAGS ('k' = 'v', 'j')",
      { column: "c", tags: [{ key: "k", value: "v" }, { value: "" }] },
    ],
    [
      "ALTER TABLE t ADD CONSTRAINT k FOREIGN KEY (a) REFERENCES u RELY",
      { constraint: { references: { table: ["u"] }, rely: true } },
    ],
    ["ALTER EXTERNAL LOCATION l SET URL 'u' FORCE", { url: "u", force: true }],
    [
      "ALTER SHARE s ADD TABLE t PARTITION (a = 1, b LIKE 'x%'), (c = CURRENT_RECIPIENT().k) AS x.y WITH HISTORY",
      {
        object: {
          partitions: [[{ value: "1" }, { operator: "LIKE" }], [{ recipientProperty: "k" }]],
          as: ["x", "y"],
          history: true,
        },
      },
    ],
    ["SET TAG ON COLUMN s.t.c pii = ssn", { on: table("s", "t"), column: "c", tags: [{ key: "pii", value: "ssn" }] }],
    [
      "ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES p MATCH FULL ON DELETE NO ACTION ENABLE NOVALIDATE RELY",
      { constraint: { columns: ["a"], rely: true } },
    ],
    ["CREATE VIEW v WITH SCHEMA COMPENSATION COMMENT 'c' AS SELECT 1", { comment: "c", definition: "SELECT 1" }],
    ["CREATE TABLE t USING CSV OPTIONS (PATH 'u', sep ';')", { location: "u", options: { sep: ";" } }],
    ["DESCRIBE detail", { on: table("detail") }],
    ["UNSET TAG ON VOLUME v `a b`", { keys: ["a b"] }],
    ["COMMENT ON VIEW v IS NULL", { kind: "comment", comment: "" }],
    ["DROP SCHEMA IF EXISTS s CASCADE", { ifExists: true, force: true }],
    ["DROP POLICY p ON TABLE t", { kind: "dropPolicy", on: table("t") }],
    ["UNDROP VOLUME WITH ID 'x'", { type: "volume", which: { id: "x" } }],
    ["USE catalog.s", { on: { type: "schema", name: ["catalog", "s"] } }],
    ["USE CATALOG 'c'", { on: { type: "catalog", name: ["c"] } }],
    ["USE SCHEMA c.s", { on: { type: "schema", name: ["c", "s"] } }],
    ["SYNC TABLE a AS EXTERNAL FROM b SET OWNER o DRY RUN", { asExternal: true, owner: "o", dryRun: true }],
    ["SHOW GRANT `x` ON t", { principal: "x", on: table("t") }],
    ["SHOW GRANTS TO RECIPIENT r", { kind: "showRecipientGrants" }],
    ["SHOW TABLES FROM s 'a*'", { within: ["s"], pattern: "a*" }],
    ["SHOW TABLES DROPPED IN s LIMIT 3", { kind: "showDropped", limit: 3 }],
    ["SHOW GROUPS WITH USER u", { type: "group", of: "u" }],
    ["SHOW EFFECTIVE POLICIES ON TABLE t", { effective: true }],
    ["DESC EXTENDED t AS JSON", { on: table("t"), extended: true, asJson: true }],
    ["DESCRIBE history", { kind: "describe", on: table("history") }],
    ["DESCRIBE HISTORY t LIMIT 1", { kind: "describeHistory", limit: 1 }],
    ["LIST 'u' WITH (CREDENTIAL c) LIMIT 2", { url: "u", limit: 2 }],
  ])("%s", (text, expected) => expect(parse(text)).toMatchObject(expected));

  test.each([
    ["SELECT 1;\n  GRANT SELECT ON t x", "line 2, column 21: expected TO but found 'x'"],
    ["ALTER TABLE t SET ROW f", "column 23: expected FILTER but found 'f'"],
    ["GRANT SELCT ON t TO x", "column 7: expected a privilege"],
    ["GRANT SELECT ON t TO data-engineers", "column 26: put a name with - or @ in it in backticks"],
    ["CREATE EXTERNAL VOLUME v", "expected LOCATION"],
    ["CREATE TABLE t COMMENT 'a' COMMENT 'b'", "column 28: this clause was already given"],
    ["DELETE FROM t", "DELETE is not supported. The built-in engine"],
    ["DESCRIBE DETAIL t", "DETAIL is not supported"],
    ["CREATE VIEW v WITH SCHEMA EVOLUTION AS SELECT 1", "EVOLUTION is not supported"],
    ["DROP CONNECTION c", "CONNECTION is not supported"],
    ["ALTER TABLE t CLUSTER BY (a)", "CLUSTER BY is not supported"],
  ])("refuses %s", (text, message) => expect(() => parseScript(text)).toThrow(message));

  test("a parameter stays one value", () => {
    const parameters = [{ name: "p", value: "x'; DROP TABLE t; --" }];
    expect(parse("GRANT SELECT ON t TO :p", parameters)).toMatchObject({ principal: "x'; DROP TABLE t; --" });
    const { definition } = parse("CREATE VIEW v AS SELECT :p AS a", parameters);
    expect(parse(definition).body.items[0].operand.value).toBe("x'; DROP TABLE t; --");
    expect(() => parse("DROP TABLE IDENTIFIER(:p)", parameters)).toThrow();
  });
});

test("a script is split only at semicolons outside quotes and comments", () => {
  const script = "\uFEFF-- a;\r\nUSE `a;`;;\r\n/* ; */ SELECT ';'";
  expect(parseScript(script).map(({ text, line }) => [text, line])).toEqual([
    ["USE `a;`", 2],
    ["SELECT ';'", 3],
  ]);
  expect(["SELECT 1; -- x", "SELECT ';", "SELECT 1"].map(endsStatement)).toEqual([true, false, false]);
});

test("a statement put on one line keeps what followed a comment", () =>
  expect(onOneLine("SELECT a.b, '--\n' -- x\n  FROM t;\n")).toBe("SELECT a.b, '--\\n' FROM t;"));

test("timestamps are in UTC unless they say", () => {
  const instants = ["2030-01-02", "2030-01-02 00:00:00", "2030-01-02T01:00+01:00"].map(instantOf);
  expect(instants).toEqual(Array(3).fill(Date.UTC(2030, 0, 2)));
  expect(["2030-02-30", "01/02/2030", ""].map(instantOf)).toEqual([Number.NaN, Number.NaN, Number.NaN]);
});
