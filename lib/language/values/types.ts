/** Spark's ANSI rules for which type two values share. */
import {
  type ArrayType,
  type DataType,
  decimalOf,
  type MapType,
  type StructType,
  typeText,
} from "../../model/data-type.ts";
import type { ServiceError } from "../../model/errors.ts";
import { sameName } from "../../model/names.ts";
import { intervalUnits } from "../ast.ts";
import { integerBits } from "../literals.ts";
import { sqlError } from "../sql-errors.ts";

export interface Decimal {
  readonly precision: number;
  readonly scale: number;
}

export const isIntegral = (type: DataType): boolean => integerBits.has(type);
export const isFloating = (type: DataType): boolean => type === "float" || type === "double";
export const isNumeric = (type: DataType): boolean => isIntegral(type) || isFloating(type) || !!decimalOf(type);
export const isTimestamp = (type: DataType): boolean => type === "timestamp" || type === "timestamp_ntz";
export const isDatetime = (type: DataType): boolean => type === "date" || isTimestamp(type);
export const isInterval = (type: DataType): boolean => typeof type === "string" && type.startsWith("interval ");
export const isMonths = (type: DataType): boolean => typeof type === "string" && /^interval (year|month)/.test(type);
export const isArray = (type: DataType): type is ArrayType => typeof type !== "string" && type.type === "array";
export const isMap = (type: DataType): type is MapType => typeof type !== "string" && type.type === "map";
export const isStruct = (type: DataType): type is StructType => typeof type !== "string" && type.type === "struct";

export const arrayOf = (elementType: DataType): ArrayType => ({ type: "array", elementType, containsNull: true });
export const mapOf = (keyType: DataType, valueType: DataType): MapType => ({
  type: "map",
  keyType,
  valueType,
  valueContainsNull: true,
});
export const structOf = (fields: readonly { name: string; type: DataType }[]): StructType => ({
  type: "struct",
  fields: fields.map(({ name, type }) => ({ name, type, nullable: true, metadata: {} })),
});

export const sameType = (a: DataType, b: DataType): boolean => a === b || typeText(a) === typeText(b);

export const decimalType = (precision: number, scale: number): DataType =>
  `decimal(${Math.min(precision, 38)},${Math.min(scale, 38)})`;

/** CHAR and VARCHAR are strings once read. */
export function valueType(type: DataType): DataType {
  if (typeof type === "string") return /^(var)?char\(/.test(type) ? "string" : type;
  if (isArray(type)) return arrayOf(valueType(type.elementType));
  if (isMap(type)) return mapOf(valueType(type.keyType), valueType(type.valueType));
  return structOf(type.fields.map((field) => ({ name: field.name, type: valueType(field.type) })));
}

const integerDigits: Record<string, number> = { byte: 3, short: 5, integer: 10, long: 20 };

/** The decimal that holds every value of an exact numeric type. */
export const asDecimal = (type: DataType): Decimal =>
  decimalOf(type) ?? { precision: integerDigits[type as string] ?? 38, scale: 0 };

/** The units of an interval type, as positions in `intervalUnits`. */
export const unitsOf = (type: DataType): number[] =>
  intervalUnits.flatMap((unit, position) => ((type as string).includes(unit) ? [position] : []));

export function intervalType(positions: readonly number[]): DataType {
  const [first, last] = [intervalUnits[Math.min(...positions)], intervalUnits[Math.max(...positions)]];
  return first === last ? `interval ${first}` : `interval ${first} to ${last}`;
}

function widerNumeric(a: DataType, b: DataType): DataType {
  if (isFloating(a) || isFloating(b)) return "double";
  const [x, y] = [asDecimal(a), asDecimal(b)];
  if (isIntegral(a) && isIntegral(b)) return x.precision > y.precision ? a : b;
  const whole = Math.max(x.precision - x.scale, y.precision - y.scale);
  const scale = Math.max(0, Math.min(Math.max(x.scale, y.scale), 38 - whole));
  return decimalType(whole + scale, scale);
}

function widerNested(a: DataType, b: DataType): DataType | undefined {
  if (isArray(a) && isArray(b)) {
    const element = widerType(a.elementType, b.elementType);
    return element && arrayOf(element);
  }
  if (isMap(a) && isMap(b)) {
    const [key, value] = [widerType(a.keyType, b.keyType), widerType(a.valueType, b.valueType)];
    return key && value && mapOf(key, value);
  }
  if (!isStruct(a) || !isStruct(b) || a.fields.length !== b.fields.length) return undefined;
  const fields = a.fields.flatMap(({ name, type }, index) => {
    const other = b.fields[index];
    const wider = other && sameName(name, other.name) && widerType(type, other.type);
    return wider ? [{ name, type: wider }] : [];
  });
  return fields.length === a.fields.length ? structOf(fields) : undefined;
}

export function widerType(a: DataType, b: DataType): DataType | undefined {
  if (a === b || b === "void") return a;
  if (a === "void") return b;
  if (typeof a !== "string" || typeof b !== "string") return widerNested(a, b);
  if (a === "string" || b === "string") {
    const other = a === "string" ? b : a;
    if (isNumeric(other)) return isIntegral(other) ? "long" : "double";
    return isInterval(other) ? undefined : other;
  }
  if (isNumeric(a) && isNumeric(b)) return widerNumeric(a, b);
  if (isDatetime(a) && isDatetime(b)) return a === "timestamp" || b === "timestamp" ? "timestamp" : "timestamp_ntz";
  const alike = isInterval(a) && isInterval(b) && isMonths(a) === isMonths(b);
  return alike ? intervalType([...unitsOf(a), ...unitsOf(b)]) : undefined;
}

export function mismatch(what: string, types: readonly DataType[]): ServiceError {
  const shown = types.slice(0, 8).map((type) => typeText(type).toUpperCase());
  return sqlError(
    "DATATYPE_MISMATCH",
    `${what} cannot take (${shown.join(", ")}). Check the arguments, or add a CAST.`,
  );
}

export function commonType(what: string, types: readonly DataType[]): DataType {
  const common = types.reduce<DataType | undefined>((sofar, type) => sofar && widerType(sofar, type), "void");
  if (!common) throw mismatch(what, types);
  return common;
}

/** Whether a value may be stored in a column of another type without a CAST. */
export function isAssignable(from: DataType, to: DataType): boolean {
  if (from === "void" || sameType(from, to)) return true;
  if (isArray(from)) return isArray(to) && isAssignable(from.elementType, to.elementType);
  if (isMap(from))
    return isMap(to) && isAssignable(from.keyType, to.keyType) && isAssignable(from.valueType, to.valueType);
  if (!isStruct(from)) return to === "string" || [isNumeric, isDatetime].some((family) => family(from) && family(to));
  if (!isStruct(to) || to.fields.length !== from.fields.length) return false;
  return from.fields.every((field, index) => isAssignable(field.type, to.fields[index]?.type ?? "void"));
}
