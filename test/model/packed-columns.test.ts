import fc from "fast-check";
import { expect, test } from "vitest";
import { columnsInput } from "../../lib/model/column.ts";
import { columnPieces, NO_COLUMNS, packColumns } from "../../lib/model/packed-columns.ts";

const simpleTypes = `boolean tinyint smallint int bigint long float double string binary date timestamp timestamp_ntz
  void variant decimal decimal(12,2) char(3) varchar(2000)`.split(/\s+/);
const text = fc.string({ minLength: 1, unit: fc.constantFrom(...'aB_ {"\\\t\n@é😀', "-1", "\ud800") });
const column = fc.record(
  {
    name: text,
    type_text: fc.constantFrom(...simpleTypes, "array<int>", "struct<a:int>", "interval day"),
    nullable: fc.constantFrom(true, true, true, false),
    comment: fc.option(text, { freq: 2 }),
  },
  { requiredKeys: ["name", "type_text"] },
);

test("columns come back exactly as they were", () => {
  const tables = fc.uniqueArray(column, { selector: ({ name }) => name.toLowerCase(), maxLength: 80, size: "max" });
  fc.assert(
    fc.property(tables, (input) => {
      const columns = columnsInput.parse(input);
      expect(columnPieces(packColumns(columns)).join("")).toBe(JSON.stringify(columns));
    }),
    { seed: 1, numRuns: 60 },
  );
});

test("a plain column is stored as its name and type, and read back in the wire form", () => {
  const packed = packColumns(columnsInput.parse([{ name: "price", type_text: "decimal(12,2)" }]));
  expect([packed, packColumns([])]).toEqual(["price\tdecimal(12,2)\n", NO_COLUMNS]);
  expect(JSON.parse(columnPieces(packed).join(""))).toEqual([
    {
      name: "price",
      type_text: "decimal(12,2)",
      type_json: '{"name":"price","type":"decimal(12,2)","nullable":true,"metadata":{}}',
      type_name: "DECIMAL",
      type_precision: 12,
      type_scale: 2,
      position: 0,
      nullable: true,
    },
  ]);
});
