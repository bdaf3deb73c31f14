/** Arrays and maps. */
import type { ArrayType, DataType, MapType } from "../../model/data-type.ts";
import { unsupported } from "../sql-errors.ts";
import { asDuration } from "../values/arithmetic.ts";
import { castTo, unify } from "../values/casts.ts";
import { requireComparable, sortKey } from "../values/comparisons.ts";
import { eachElement, fail, fieldAt, fill, type Typed, typed } from "../values/duckdb.ts";
import {
  arrayOf,
  commonType,
  isArray,
  isDatetime,
  isIntegral,
  isInterval,
  isMap,
  isMonths,
  isStruct,
  mapOf,
  mismatch,
  structOf,
} from "../values/types.ts";
import { computed, constantText, implicitCast, overloads, type ScalarFunction, strict, template } from "./signature.ts";
import { joinList } from "./strings.ts";

export const elementTypeOf = ({ type }: Typed): DataType => (type as ArrayType).elementType;
const mapTypeOf = ({ type }: Typed): MapType => type as MapType;

export function elementOfMap(map: Typed, key: Typed): Typed {
  const { keyType, valueType } = mapTypeOf(map);
  const converted = implicitCast(key, keyType);
  if (!converted) throw mismatch("A map's subscript", [map.type, key.type]);
  return typed(`map_extract_value(${map.sql}, ${converted.sql})`, valueType);
}

const outOfBounds = (reason: string): string =>
  fail(reason, "An index is outside its array. Use get or try_element_at to get NULL.");
const zeroIndex = fail("INVALID_INDEX_OF_ZERO", "This function counts from 1, or from -1 at the end.");
const ofElements = (parameters: string, sql: string): ScalarFunction =>
  computed(parameters, (...values) => typed(fill(sql, values), elementTypeOf(values[0] as Typed)));

export function subscript(container: Typed, index: Typed): Typed {
  if (isMap(container.type)) return elementOfMap(container, index);
  const sql = `CASE WHEN $1 IS NOT NULL AND ($2 < 0 OR $2 >= len($1)) THEN ${outOfBounds("INVALID_ARRAY_INDEX")} ELSE $1[$2 + 1] END`;
  const element = ofElements("array, bigint", sql)([container, index], "");
  if (!element) throw mismatch("A subscript", [container.type, index.type]);
  return element;
}

export function concat(args: readonly Typed[]): Typed {
  const nested = args.some(({ type }) => typeof type !== "string");
  if (nested && !args.every(({ type }) => isArray(type)))
    throw mismatch(
      "concat",
      args.map(({ type }) => type),
    );
  const binary = args.length > 0 && args.every(({ type }) => type === "binary");
  const { type, values } = unify("concat", nested || binary ? args : args.map((value) => castTo(value, "string")));
  return args.length === 0 ? typed("''", "string") : typed(values.map(({ sql }) => sql).join(" || "), type);
}

function arrayFrom(what: string, items: readonly Typed[]): Typed {
  const { type, values } = unify(what, items);
  return typed(`[${values.map(({ sql }) => sql).join(", ")}]`, arrayOf(type));
}

/** A function of an array and a value of its elements' type. */
const withElement = (sql: string, result?: DataType): ScalarFunction =>
  computed("array, any", (list, item) => {
    const type = commonType("An array function", [elementTypeOf(list), item.type]);
    requireComparable("An array function", type);
    return typed(fill(sql, [castTo(list, arrayOf(type)), castTo(item, type)]), result ?? arrayOf(type));
  });

const ofTwoArrays = (sql: string, result?: DataType): ScalarFunction =>
  computed("array, array", (...lists) => {
    const { type, values } = unify("An array function", lists);
    return typed(fill(`CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN ${sql} END`, values), result ?? type);
  });

/** Keeps the first of each value, in order. `list_position` finds NULLs too. */
const distinct = (list: string, also = "TRUE"): string =>
  `list_filter(${list}, lambda e, i: list_position(${list}, e) = i AND ${also})`;
const hasNull = (list: string): string => `list_count(${list}) < len(${list})`;

function sortArray(list: Typed, descending: boolean, nullsFirst: boolean): Typed {
  const order = `'${descending ? "DESC" : "ASC"}', 'NULLS ${nullsFirst ? "FIRST" : "LAST"}'`;
  const type = elementTypeOf(list);
  if (typeof type === "string") return typed(`list_sort(${list.sql}, ${order})`, list.type);
  const keyed = eachElement(
    list.sql,
    type,
    (item) => `CASE WHEN ${item.sql} IS NOT NULL THEN row(${sortKey(item)}, ${item.sql}) END`,
  );
  return typed(
    eachElement(`list_sort(${keyed}, ${order})`, type, ({ sql }) => fieldAt(sql, 1)),
    list.type,
  );
}

const sequence: ScalarFunction = ([first, last, step, extra]) => {
  if (!first || !last || extra) return undefined;
  const { type, values } = unify("sequence", step && isIntegral(step.type) ? [first, last, step] : [first, last]);
  if (!isIntegral(type) && !isDatetime(type)) return undefined;
  if (step && (isIntegral(type) ? !isIntegral(step.type) : !isInterval(step.type))) return undefined;
  const unit = isIntegral(type) ? 1 : 86_400_000_000;
  const stride = step ?? typed(fill(`if($1 <= $2, ${unit}, -${unit})`, values), "long");
  const wrongWay = `($3 = 0 AND $1 <> $2) OR ($3 > 0 AND $1 > $2) OR ($3 < 0 AND $1 < $2)`;
  // Months are added to the start each time, or the 31st would slip to the 28th for good.
  const series = isIntegral(type)
    ? "generate_series($1, $2, $3)"
    : step && isMonths(step.type)
      ? `list_filter(list_transform(generate_series(0, date_diff('month', $1, $2), $3), lambda n: $1 + to_months(CAST(n AS INTEGER))), lambda d: if($3 > 0, d <= $2, d >= $2))`
      : `generate_series(CAST($1 AS TIMESTAMP), CAST($2 AS TIMESTAMP), ${asDuration({ sql: "$3", type: "interval second" })})`;
  const sql = `CASE WHEN ${wrongWay} THEN ${fail("ILLEGAL_SEQUENCE", "The step of a sequence must lead from its start to its end.")} WHEN $3 = 0 THEN [$1] ELSE ${series} END`;
  return typed(fill(sql, [...values.slice(0, 2), stride]), arrayOf(type));
};

const mapFromArrays = (keys: Typed, values: Typed): Typed =>
  typed(`map(${keys.sql}, ${values.sql})`, mapOf(elementTypeOf(keys), elementTypeOf(values)));

const entriesType = ({ keyType, valueType }: MapType): DataType =>
  arrayOf(
    structOf([
      { name: "key", type: keyType },
      { name: "value", type: valueType },
    ]),
  );

const sliceStart = "if($2 > 0, $2, len($1) + $2 + 1)";

export const collectionFunctions: Record<string, ScalarFunction> = {
  concat,
  array: (items) => arrayFrom("array", items),
  "size cardinality array_size": overloads(
    template("array", "int", "len($1)"),
    template("map", "int", "cardinality($1)"),
  ),
  get: ofElements("array, bigint", "CASE WHEN $2 >= 0 THEN $1[$2 + 1] END"),
  element_at: overloads(
    computed("map, any", elementOfMap),
    ofElements(
      "array, int",
      `CASE WHEN $1 IS NULL THEN NULL WHEN $2 = 0 THEN ${zeroIndex} WHEN abs($2) > len($1) THEN ${outOfBounds("INVALID_ARRAY_INDEX_IN_ELEMENT_AT")} ELSE $1[$2] END`,
    ),
  ),
  try_element_at: overloads(
    computed("map, any", elementOfMap),
    ofElements("array, int", `CASE WHEN $1 IS NOT NULL AND $2 = 0 THEN ${zeroIndex} ELSE $1[$2] END`),
  ),
  array_contains: withElement(
    `CASE WHEN list_contains($1, $2) THEN TRUE WHEN $2 IS NOT NULL AND NOT ${hasNull("$1")} THEN FALSE END`,
    "boolean",
  ),
  array_position: withElement(
    "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN coalesce(list_position($1, $2), 0) END",
    "long",
  ),
  array_remove: withElement("CASE WHEN $2 IS NOT NULL THEN list_filter($1, lambda e: e IS DISTINCT FROM $2) END"),
  array_append: withElement("$1 || [$2]"),
  array_prepend: withElement("[$2] || $1"),
  array_distinct: template("array", "same", distinct("$1")),
  array_compact: template("array", "same", "list_filter($1, lambda e: e IS NOT NULL)"),
  array_union: ofTwoArrays(distinct("($1 || $2)")),
  array_intersect: ofTwoArrays(distinct("$1", "list_position($2, e) IS NOT NULL")),
  array_except: ofTwoArrays(distinct("$1", "list_position($2, e) IS NULL")),
  arrays_overlap: ofTwoArrays(
    `CASE WHEN list_has_any($1, $2) THEN TRUE WHEN len($1) = 0 OR len($2) = 0 OR NOT ${hasNull("($1 || $2)")} THEN FALSE END`,
    "boolean",
  ),
  array_min: computed("array", (list) => typed(`${sortArray(list, false, false).sql}[1]`, elementTypeOf(list))),
  array_max: computed("array", (list) => typed(`${sortArray(list, true, false).sql}[1]`, elementTypeOf(list))),
  array_sort: computed("array", (list) => sortArray(list, false, false)),
  sort_array: computed("array, boolean=true", (list, direction) => {
    const ascending = constantText(direction, "A direction") === "true";
    return sortArray(list, !ascending, ascending);
  }),
  array_join: overloads(
    computed("array<string>, string", joinList),
    computed("array<string>, string, string", (list, separator, filler) =>
      joinList(
        typed(
          fill("CASE WHEN $2 IS NOT NULL THEN list_transform($1, lambda e: coalesce(e, $2)) END", [list, filler]),
          list.type,
        ),
        separator,
      ),
    ),
  ),
  array_repeat: computed("any, int", (...values) =>
    typed(fill("list_transform(range($2), lambda n: $1)", values), arrayOf(values[0]?.type ?? "void")),
  ),
  slice: strict(
    "array, int, int",
    "same",
    `CASE WHEN $2 = 0 OR $3 < 0 THEN ${fail("INVALID_PARAMETER_VALUE", "slice counts from 1, and takes a length that is not negative.")}
      WHEN ${sliceStart} < 1 THEN [] ELSE $1[${sliceStart}:${sliceStart} + $3 - 1] END`,
  ),
  flatten: computed("array", (list) =>
    isArray(elementTypeOf(list))
      ? typed(fill(`CASE WHEN NOT ${hasNull("$1")} THEN flatten($1) END`, [list]), elementTypeOf(list))
      : undefined,
  ),
  reverse: overloads(
    template("array", "same", "list_reverse($1)"),
    template(
      "string",
      "string",
      "CASE WHEN strlen($1) = length($1) THEN reverse($1) ELSE array_to_string(list_reverse(regexp_extract_all($1, '(?s).')), '') END",
    ),
  ),
  sequence,
  map: (items) => {
    const every = (parity: number): Typed =>
      arrayFrom(
        "map",
        items.filter((_, index) => index % 2 === parity),
      );
    return items.length % 2 === 0 ? mapFromArrays(every(0), every(1)) : undefined;
  },
  map_from_arrays: computed("array, array", mapFromArrays),
  map_from_entries: computed("array", (list) => {
    const entry = elementTypeOf(list);
    const [key, value, extra] = isStruct(entry) ? entry.fields : [];
    if (!key || !value || extra) return undefined;
    return typed(
      fill(`CASE WHEN NOT ${hasNull("$1")} THEN map_from_entries($1) END`, [list]),
      mapOf(key.type, value.type),
    );
  }),
  map_keys: computed("map", (map) => typed(`map_keys(${map.sql})`, arrayOf(mapTypeOf(map).keyType))),
  map_values: computed("map", (map) => typed(`map_values(${map.sql})`, arrayOf(mapTypeOf(map).valueType))),
  map_entries: computed("map", (map) => typed(`map_entries(${map.sql})`, entriesType(mapTypeOf(map)))),
  map_contains_key: computed("map, any", (map, key) =>
    withElement("list_contains($1, $2)", "boolean")(
      [typed(`map_keys(${map.sql})`, arrayOf(mapTypeOf(map).keyType)), key],
      "",
    ),
  ),
  map_concat: (maps) => {
    if (maps.length === 0) throw unsupported("map_concat without arguments");
    const { type, values } = unify("map_concat", maps);
    return isMap(type)
      ? typed(`map_from_entries(${values.map(({ sql }) => `map_entries(${sql})`).join(" || ")})`, type)
      : undefined;
  },
};
