// Seeded ways to spoil one part of a good input.
import type { Json } from "../support/client.ts";

/** LAKEWARDEN_FUZZ_ROUNDS=50 runs fifty times as many cases, and LAKEWARDEN_FUZZ_SEED picks other ones. */
export const rounds = Number(process.env.LAKEWARDEN_FUZZ_ROUNDS ?? 1);
export const timeout = 60_000 * rounds;

export class Dice {
  #state = Number(process.env.LAKEWARDEN_FUZZ_SEED ?? 1);

  below(bound: number) {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.#state / 2 ** 32) * bound);
  }

  pick = <T>(items: readonly T[]): T => items[this.below(items.length)];
}

const nested = (depth: number): unknown => (depth === 0 ? 1 : { a: [nested(depth - 1)] });

const texts = [
  ...["", " ", "\0", "a\0b", "\ud800", "a\udfff", "\r\n", "\u202e", "İ", "ﬃ", "🙂", "\ufeff"],
  ...["__proto__", "constructor", "toString", "null", "true", "*", ".", "..", "a..b", "a.b.c.d", "/", "../.."],
  ...["%", "%zz", "%00", "%2f", "%ed%a0%80", "'", '"', "`", "\\", "(", "[", "$&", "{}", "[]", "--", "/*"],
  ...["0", "-1", "1.5", "1e999", "NaN", "2147483648", "999999999999999", "9223372036854775808"],
  ...["0000-00-00", "9999-12-31T23:59:59Z", "+275760-09-13T00:00:00Z", "1969-01-01T00:00:00Z"],
  ...["00000000-0000-0000-0000-000000000000", "é".repeat(255), "語".repeat(999), "a".repeat(3000), "a".repeat(70_000)],
];
const numbers = [0, -1, 0.5, 2 ** 31, 2 ** 32, 9e15, Number.MAX_SAFE_INTEGER, Number.MIN_SAFE_INTEGER, 2 ** 63, 1e308];
const others = [null, undefined, true, [], {}, [null], [[]], [{}], nested(90), JSON.parse('{"__proto__": {"a": "b"}}')];

export function spoilText(dice: Dice, text: string): string {
  const [at, bad] = [dice.below(text.length + 1), dice.pick(texts)];
  return dice.pick([bad, bad, bad, text + bad, text.slice(0, at) + bad + text.slice(at), text.slice(0, at)]);
}

/** Mostly keeps the type, so that the value gets past the schema. */
export function spoilValue(dice: Dice, value: unknown): unknown {
  if (dice.below(6) === 0) return dice.pick([...others, dice.pick(numbers), dice.pick(texts)]);
  if (typeof value === "string") return spoilText(dice, value);
  if (typeof value === "number") return dice.pick(numbers);
  if (Array.isArray(value)) return dice.pick([[], [...value, ...value], Array(150).fill(value[0]), [...value, null]]);
  if (typeof value === "object") return dice.pick([{}, { ...value, [dice.pick(texts)]: dice.pick(texts) }]);
  return !value;
}

function placesIn(value: Json): string[][] {
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  return [[], ...entries.flatMap(([key, inner]) => placesIn(inner).map((place) => [key, ...place]))];
}

/** A copy with one value spoiled, at any depth. */
export function spoilJson(dice: Dice, value: unknown): Json {
  const root: Json = { value: structuredClone(value) };
  const place = ["value", ...dice.pick(placesIn(value))];
  const key = place.pop() as string;
  const parent = place.reduce((outer, name) => outer[name], root);
  parent[key] = spoilValue(dice, parent[key]);
  return root.value;
}

/** An ordinary instance of a JSON schema, with some of its optional fields. */
export function instanceOf(dice: Dice, schema: Json, depth = 0): Json {
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return instanceOf(dice, dice.pick(choices), depth);
  if (schema.enum || "const" in schema) return dice.pick(schema.enum ?? [schema.const]);
  if (schema.type === "array") return [instanceOf(dice, schema.items ?? {}, depth + 1)];
  if (schema.type === "boolean") return dice.below(2) === 0;
  if (/integer|number/.test(schema.type)) return 1;
  if (schema.type !== "object") return dice.pick(["1", "a", "true"]);
  const fields = Object.entries(schema.properties ?? { a: schema.additionalProperties || {} })
    .filter(([name]) => schema.required?.includes(name) || dice.below(2) === 0)
    .map(([name, inner]) => [name, instanceOf(dice, inner, depth + 1)]);
  return Object.fromEntries(fields);
}

const tokensOf = (sql: string): string[] => sql.match(/'[^']*'|`[^`]*`|\w+|\s+|./gs) ?? [];
const literals = [
  ...["NULL", "''", "0", "-1", "1e999", "2147483648", "9223372036854775807", "9".repeat(50), "0.".padEnd(60, "1")],
  ...["*", "array()", "map()", "struct()", "X'00'", "DATE'9999-12-31'", "INTERVAL 99999999999 YEARS", ":a", "?"],
  ...["__proto__", "constructor", "x -> x", "(SELECT 1)", "count(*)", "(".repeat(3000), "NOT ".repeat(3000)],
];

/** One token is changed, dropped, repeated, or swapped for a token of another statement. */
export function spoilSql(dice: Dice, sql: string, corpus: readonly string[]): string {
  const tokens = tokensOf(sql);
  const kind = dice.pick([/^['`\d]/, /^['`\d]/, /^\w/, /\S/]);
  const at =
    dice.pick(tokens.flatMap((token, index) => (kind.test(token) ? [index] : []))) ?? dice.below(tokens.length);
  const token = tokens[at];
  const quote = token[0] === "'" ? "'" : "`";
  const quoted = quote + spoilText(dice, token.replace(/['`]/g, "")) + quote;
  const other = dice.pick(tokensOf(dice.pick(corpus)));
  tokens[at] = dice.pick([quoted, quoted, dice.pick(literals), dice.pick(literals), other, "", `${token}, ${token}`]);
  return tokens.join("");
}

/** Keeps one example of each fault, short enough to read. */
export class Faults {
  readonly #examples = new Map<string, string>();

  add(fault: string, input: unknown) {
    const short = (text = "") => text.replace(/(.{1,4}?)\1{30,}/gs, "$1$1$1...").slice(0, 600);
    const kind = short(fault).replace(/[\da-f-]{36}/g, "<id>");
    if (!this.#examples.has(kind)) this.#examples.set(kind, `${kind} <= ${short(JSON.stringify(input))}`);
  }

  get all() {
    return [...this.#examples.values()];
  }
}
