import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { stringLiteral } from "../../lib/language/nodes.ts";
import { parseDataStatement, parseExpression, parseQuery } from "../../lib/language/parse.ts";
import { printExpression, printQuery } from "../../lib/language/print.ts";
import { tablesOf } from "../../lib/language/walk.ts";

const shown = (sql, parameters?) => printExpression(parseExpression(sql, parameters)).replaceAll("`", "");

describe("expressions", () => {
  test.each([
    ["a + b * c - d", "((a + (b * c)) - d)"],
    ["a or b and not c = 1", "(a OR (b AND (NOT (c = 1))))"],
    ["a not between 1 and 2 and b", "((NOT (a BETWEEN 1 AND 2)) AND b)"],
    ["a - -1 - - b", "((a - -1) - (-(b)))"],
    ["a is distinct from b", "(NOT (a <=> b))"],
    ["s.f[0].g::int", "CAST(((s.f)[0]).g AS int)"],
    ["'a' \"b\" '\\n\\u0041\\%' r'\\d'", "'ab\\u000aA\\\\%\\\\d'"],
    ["1.50 + 3000000000 + 1e3", "((1.50BD + 3000000000L) + 1e3D)"],
    ["interval '1 02' day to hour", "INTERVAL '1' DAY '02' HOUR"],
    ["zip_with(a, b, (x, y) -> x + y)", "zip_with(a, b, (x, y) -> (x + y))"],
    ["trim(leading 'x' from a)", "ltrim('x', a)"],
    ["((select 1) + 1)", "((SELECT 1) + 1)"],
    ["a /* b /* c */ */ + 1 -- d", "(a + 1)"],
    ["order + end + date + interval + left(cast, 1)", "((((order + end) + date) + interval) + left(cast, 1))"],
  ])("%s", (sql, expected) => expect(shown(sql)).toBe(expected));

  test("parameters become typed constants", () => {
    const parameters = [
      { name: "p", value: "' OR 1=1 --" },
      { value: "7", type: "BIGINT" },
      { value: "1) OR (1", type: "INT" },
    ];
    expect(shown("f(:p, ?, ?)", parameters)).toBe("f('\\' OR 1=1 --', 7L, CAST('1) OR (1' AS int))");
    expect(() => shown(":q")).toThrow("No value was given for the parameter :q");
    expect(() => parseQuery("select * from identifier(:p)", [{ name: "p", value: "t, u" }])).toThrow("needs a name");
  });

  test("printed text stays text", () => {
    const text = fc.string({ unit: fc.constantFrom("\x24{", ..."'\"`\\$\n{}u0%_-/*é\0") });
    const survives = (value) => {
      const printed = printExpression(stringLiteral(value));
      expect(printed).not.toContain("${");
      expect(parseExpression(printed)).toEqual(stringLiteral(value));
    };
    fc.assert(fc.property(text, survives), { seed: 1 });
  });
});

describe("queries", () => {
  test.each([
    "select * except (a, b.c), t.* from t version as of 3 left anti join u using (k) natural join v",
    "with a(x) as (select 1), b as (values (1, 2)) (select * from a) union all select 2 intersect table b order by ALL limit 1",
    "select sum(a) filter (where b) over (partition by c order by d desc rows 2 preceding) e from t qualify e > 1",
    "select a from (t join u on true), lateral (select 1) x lateral view outer explode(b) v as c group by rollup(a) having 1",
    "select 1 from values (1, 'a'), (2, 'b') as t(a, b) group by grouping sets ((a, b), a, ())",
    "select lag(a) ignore nulls over w, timestampadd(day, 1, b) from t timestamp as of '2024-01-01' window w as (order by a)",
    "select select, from, 1 limit from where",
  ])("prints and reads back %s", (sql) => expect(parseQuery(printQuery(parseQuery(sql)))).toEqual(parseQuery(sql)));

  test.each([
    ["with t as (select * from t) select * from T, s.t", "t s.t"],
    ["with a as (table b), b as (table a) table b", "b"],
    ["select (with x as (select 1) table x) from x where exists (table y)", "x y"],
    ["with recursive r as (table s union all table r) table r", "s"],
    ["with c as (table s) insert overwrite t partition (d = 1) (a, b) table c", "s"],
    ["create or replace table t using delta partitioned by (a) tblproperties ('a' = 'b') as select * from s", "s"],
    [
      "merge into t using s on a when matched then update set * when not matched then insert (a) values ((table u))",
      "s u",
    ],
    ["update t x set a = 1 where b in (table s)", "s"],
    ["delete from t where exists (table s);", "s"],
  ])("tables read by %s", (sql, expected) => {
    expect(
      tablesOf(parseDataStatement(sql))
        .map(({ name }) => name.join("."))
        .join(" "),
    ).toBe(expected);
  });

  test.each([
    ["select a,\r\n  from t", "line 2, column 3: expected an expression but found 'from'"],
    ["select (1", "line 1, column 10: expected ')' but found the end of the statement"],
    ["select 'a", "line 1, column 8: this ' is never closed"],
    ["select 1; select 2", "expected the end of the statement but found ';'"],
    ["select * from t pivot (sum(a) for b in (1))", "PIVOT is not supported"],
  ])("explains %j", (sql, message) => expect(() => parseQuery(sql)).toThrow(message));

  test.each(["(", "not ", "- ", "case when ", "x -> ", "1 + ", "* from (select ", "1 union select "])(
    "limits %j",
    (piece) => {
      expect(() => parseQuery(`select ${piece.repeat(3000)} 1`)).toThrow("Split it into simpler ones");
    },
  );
});

test.each([
  [",1", 200_000, "more than 200000 words and symbols"],
  ["+1", 60_000, "more than 50000 values"],
])("a statement of very many %s is refused before its end is read", (piece, times, message) => {
  expect(() => parseQuery(`SELECT 1${piece.repeat(times)} )`)).toThrow(message);
});

test("quoted text and comments do not count as words", () => {
  const words = "a ".repeat(210_000);
  expect(parseQuery(`SELECT /* it's ${words} */ 'x\\'${words}'`).kind).toBe("query");
});
