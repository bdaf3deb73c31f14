import { invalid, type ServiceError } from "./errors.ts";
import { limits } from "./limits.ts";
import { backticked } from "./names.ts";

/** Spark's JSON form of a type, which Delta schemas and Unity Catalog's `type_json` share. */
export type DataType = PrimitiveType | ArrayType | MapType | StructType;

/** Such as "long", "decimal(10,2)", "varchar(20)", "timestamp_ntz" or "interval day to second". */
export type PrimitiveType = string;

export interface ArrayType {
  readonly type: "array";
  readonly elementType: DataType;
  readonly containsNull: boolean;
}

export interface MapType {
  readonly type: "map";
  readonly keyType: DataType;
  readonly valueType: DataType;
  readonly valueContainsNull: boolean;
}

export interface StructType {
  readonly type: "struct";
  readonly fields: readonly StructField[];
}

export interface StructField {
  readonly name: string;
  readonly type: DataType;
  readonly nullable: boolean;
  readonly metadata: Readonly<Record<string, unknown>>;
}

const maxTypeNesting = 64;

/** JSON name, Unity Catalog's `type_name`, then the SQL spellings, of which the first is the one written. */
const primitives = [
  ["boolean", "BOOLEAN", "boolean", "bool"],
  ["byte", "BYTE", "tinyint"],
  ["short", "SHORT", "smallint"],
  ["integer", "INT", "int"],
  ["long", "LONG", "bigint"],
  ["float", "FLOAT", "float", "real"],
  ["double", "DOUBLE", "double"],
  ["date", "DATE", "date"],
  ["timestamp", "TIMESTAMP", "timestamp", "timestamp_ltz"],
  ["timestamp_ntz", "TIMESTAMP_NTZ", "timestamp_ntz"],
  ["string", "STRING", "string", "varchar", "char"],
  ["binary", "BINARY", "binary"],
  ["variant", "VARIANT", "variant"],
  ["void", "NULL", "void", "null"],
] as const;

const primitiveBySpelling = new Map(
  primitives.flatMap(([json, name, ...spellings]) =>
    [json, ...spellings].map((spelling) => [spelling as string, { json, name, text: spellings[0] }] as const),
  ),
);

const otherPrimitive =
  /^(?:(?:var)?char\(\d{1,9}\)|time(?:\([0-9]\))?|geo(?:metry|graphy)(?:\([\w:, ]{1,64}\))?|interval(?: (?:year|month|year to month|day|hour|minute|second|day to (?:hour|minute|second)|hour to (?:minute|second)|minute to second))?)$/;

function canonicalPrimitive(spelling: string): PrimitiveType {
  const known = primitiveBySpelling.get(spelling);
  if (known) return known.json;
  if (spelling.length > 100) throw invalid(`'${spelling.slice(0, 100)}...' is not a data type.`);
  const text = spelling
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/ ?([(),]) ?/g, "$1")
    .trim();
  const decimal = /^(?:decimal|dec|numeric)(?:\((\d+)(?:,(\d+))?\))?$/.exec(text);
  if (decimal) {
    const [precision, scale] = [Number(decimal[1] ?? 10), Number(decimal[2] ?? 0)];
    if (precision >= 1 && precision <= 38 && scale <= precision) return `decimal(${precision},${scale})`;
    throw invalid(`'${spelling}' needs a precision from 1 to 38 and a scale no larger than the precision.`);
  }
  if (otherPrimitive.test(text)) return text.startsWith("geo") ? spelling.replace(/^\w+/, lowerCase) : text;
  const json = primitiveBySpelling.get(text)?.json;
  if (json) return json;
  throw invalid(`'${spelling}' is not a data type. Use a Spark SQL type, such as string, bigint or decimal(10,2).`);
}

const lowerCase = (text: string): string => text.toLowerCase();

const tooDeep = (): ServiceError => invalid(`A type may be nested at most ${maxTypeNesting} levels deep.`);

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const isNestedBeyond = (value: unknown, levels: number): boolean =>
  typeof value === "object" &&
  value !== null &&
  (levels === 0 || Object.values(value).some((inner) => isNestedBeyond(inner, levels - 1)));

/** Checks parsed JSON and fills in Spark's defaults. */
export function typeFromJson(json: unknown, depth = 0): DataType {
  if (typeof json === "string") return canonicalPrimitive(json);
  if (depth >= maxTypeNesting) throw tooDeep();
  const inner = (value: unknown): DataType => typeFromJson(value, depth + 1);
  if (isObject(json)) {
    if (json.type === "udt") return inner(json.sqlType);
    if (json.type === "array") {
      return { type: "array", elementType: inner(json.elementType), containsNull: json.containsNull !== false };
    }
    if (json.type === "map") {
      const valueContainsNull = json.valueContainsNull !== false;
      return { type: "map", keyType: inner(json.keyType), valueType: inner(json.valueType), valueContainsNull };
    }
    if (json.type === "struct" && Array.isArray(json.fields)) {
      return { type: "struct", fields: json.fields.map((field) => fieldFromJson(field, depth + 1)) };
    }
  }
  throw invalid('A type in JSON is a name such as "long", or an array, map or struct object as Spark writes it.');
}

export function fieldFromJson(json: unknown, depth = 0): StructField {
  if (!isObject(json) || typeof json.name !== "string")
    throw invalid("Each field of a struct needs a name and a type.");
  if (isNestedBeyond(json.metadata, maxTypeNesting)) throw tooDeep();
  return {
    name: json.name,
    type: typeFromJson(json.type, depth),
    nullable: json.nullable !== false,
    metadata: isObject(json.metadata) ? json.metadata : {},
  };
}

/** The SQL spelling: lower-case keywords and no spaces. */
export function typeText(type: DataType): string {
  if (typeof type === "string") return primitiveBySpelling.get(type)?.text ?? type;
  if (type.type === "array") return `array<${typeText(type.elementType)}>`;
  if (type.type === "map") return `map<${typeText(type.keyType)},${typeText(type.valueType)}>`;
  const quoted = (name: string): string => (/^[A-Za-z_]\w*$/.test(name) ? name : backticked(name));
  return `struct<${type.fields.map((field) => `${quoted(field.name)}:${typeText(field.type)}`).join(",")}>`;
}

/** Unity Catalog's `type_name`. */
export function typeName(type: DataType): string {
  if (typeof type !== "string") return type.type.toUpperCase();
  return primitiveBySpelling.get(type.startsWith("varchar") ? "string" : type)?.name ?? keywordOf(type);
}

const keywordOf = (type: PrimitiveType): string => type.replace(/[( ].*/, "").toUpperCase();

export function decimalOf(type: DataType): { precision: number; scale: number } | undefined {
  const match = typeof type === "string" ? /^decimal\((\d+),(\d+)\)$/.exec(type) : null;
  return match ? { precision: Number(match[1]), scale: Number(match[2]) } : undefined;
}

/** Reads a type as Spark SQL spells it, such as `MAP<STRING, STRUCT<id: BIGINT NOT NULL>>`. */
export function parseTypeText(text: string): DataType {
  let [offset, fieldCount] = [0, 0];

  function accept(token: RegExp): string | undefined {
    while (/\s/.test(text.charAt(offset))) offset++;
    token.lastIndex = offset;
    const found = token.exec(text)?.[0];
    offset += found?.length ?? 0;
    return found;
  }

  function expect(token: RegExp, what: string): string {
    const found = accept(token);
    if (found !== undefined) return found;
    throw invalid(`The type '${text.slice(0, 200)}' needs ${what} at character ${offset + 1}.`);
  }

  function readField(depth: number): StructField {
    if (++fieldCount > limits.structFields) throw invalid(`A type may have at most ${limits.structFields} fields.`);
    const name = expect(/`(?:[^`]|``){1,1024}`|[\p{L}\p{M}\p{N}_]+/uy, "a field name");
    accept(/:/y);
    const type = readType(depth);
    const nullable = !accept(/not\s+null\b/iy);
    const comment =
      accept(/comment\b/iy) && expect(/'(?:[^'\\]|\\.){0,65536}'|"(?:[^"\\]|\\.){0,65536}"/sy, "a comment");
    return {
      name: name.startsWith("`") ? name.slice(1, -1).replaceAll("``", "`") : name,
      type,
      nullable,
      metadata: comment ? { comment: comment.slice(1, -1).replace(/\\(['"\\])/g, "$1") } : {},
    };
  }

  function readNested(keyword: string, depth: number): DataType {
    if (keyword === "array") return { type: "array", elementType: readType(depth), containsNull: true };
    if (keyword === "map") {
      const keyType = readType(depth);
      expect(/,/y, "a comma");
      return { type: "map", keyType, valueType: readType(depth), valueContainsNull: true };
    }
    const fields = accept(/(?=>)/y) === undefined ? [readField(depth)] : [];
    while (accept(/,/y)) fields.push(readField(depth));
    return { type: "struct", fields };
  }

  function readType(depth: number): DataType {
    const keyword = accept(/(?:array|map|struct)\b/iy);
    if (!keyword) {
      const primitive = /interval(?:\s+(?:year|month|day|hour|minute|second|to)\b){0,3}|\w+(?:\s*\([^()]*\))?/iy;
      const type = canonicalPrimitive(expect(primitive, "a type name"));
      if (accept(/collate\b/iy)) expect(/[\w.]+/y, "a collation");
      return type;
    }
    if (depth >= maxTypeNesting) throw tooDeep();
    expect(/</y, "'<'");
    const type = readNested(keyword.toLowerCase(), depth + 1);
    expect(/>/y, "'>'");
    return type;
  }

  const type = primitiveBySpelling.get(text)?.json;
  if (type) return type;
  const parsed = readType(0);
  expect(/$/y, "to end");
  return parsed;
}
