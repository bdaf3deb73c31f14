import { expect, test } from "vitest";
import { parseTypeText, typeFromJson, typeName, typeText } from "../../lib/model/data-type.ts";

test.each([
  ["INTEGER", "int", "INT"],
  ["long", "bigint", "LONG"],
  ["DECIMAL( 12, 2 )", "decimal(12,2)", "DECIMAL"],
  ["numeric", "decimal(10,0)", "DECIMAL"],
  ["VARCHAR(20)", "varchar(20)", "STRING"],
  ["char(2)", "char(2)", "CHAR"],
  ["string collate UTF8_LCASE", "string", "STRING"],
  ["INTERVAL DAY TO SECOND", "interval day to second", "INTERVAL"],
  ["void", "void", "NULL"],
  ["struct<>", "struct<>", "STRUCT"],
  ["MAP<STRING, ARRAY<STRUCT<Id: LONG, `a``b c` DATE>>>", "map<string,array<struct<Id:bigint,`a``b c`:date>>>", "MAP"],
])("%s is written %s", (input, text, name) => {
  const type = parseTypeText(input);
  expect([typeText(type), typeName(type)]).toEqual([text, name]);
  expect(parseTypeText(text)).toEqual(type);
  expect(typeFromJson(type)).toEqual(type);
});

test("a struct keeps nullability and comments", () => {
  expect(parseTypeText("struct<id int not null comment 'it\\'s'>")).toEqual({
    type: "struct",
    fields: [{ name: "id", type: "integer", nullable: false, metadata: { comment: "it's" } }],
  });
});

test.each(["", "strng", "decimal(39,0)", "decimal(2,3)", "array<int", "map<int>", "int; drop", "interval year to day"])(
  "'%s' is refused",
  (text) => expect(() => parseTypeText(text)).toThrow(/needs|not a data type/),
);

test("nesting is bounded in text and in JSON", () => {
  expect(() => parseTypeText("array<".repeat(100_000))).toThrow("at most 64 levels");
  const json = JSON.parse(`${'{"type":"array","elementType":'.repeat(5000)}"long"${"}".repeat(5000)}`);
  expect(() => typeFromJson(json)).toThrow("at most 64 levels");
});
