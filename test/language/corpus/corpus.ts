/** Queries that Spark and the built-in engine must answer alike, and the form in which answers are compared. */

import { readFileSync } from "node:fs";
import { DuckDBInstance } from "@duckdb/node-api";
import { compileQuery } from "../../../lib/language/compile.ts";
import { foldForCaller } from "../../../lib/language/fold.ts";
import { cast } from "../../../lib/language/nodes.ts";
import { parseExpression, parseQuery } from "../../../lib/language/parse.ts";
import { printQuery } from "../../../lib/language/print.ts";
import { errorOfRun } from "../../../lib/language/run-errors.ts";
import { substituteParameters } from "../../../lib/language/substitute.ts";
import { MEMBERSHIP_FUNCTION } from "../../../lib/language/values/duckdb.ts";
import { rewrite } from "../../../lib/language/walk.ts";
import { parseTypeText, typeText } from "../../../lib/model/data-type.ts";
import { ServiceError } from "../../../lib/model/errors.ts";

const read = (name) => readFileSync(new URL(name, import.meta.url), "utf8");
const linesOf = (name) =>
  read(name)
    .split("\n")
    .filter((line) => line && !line.startsWith("--"));

export const setup = JSON.parse(read("setup.json"));

/** Column names are compared only for the lines that are whole queries. */
export const cases = ["numbers", "casts", "strings", "dates", "collections", "queries", "policies"]
  .flatMap((topic) => linesOf(`${topic}.sql`))
  .map((line) => {
    const named = /^(\(?SELECT|WITH|VALUES|TABLE) /.test(line);
    return { sql: named ? line : `SELECT ${line}`, named };
  });

export const answersFile = new URL("spark-answers.jsonl", import.meta.url);
export const recordedAnswers = () => new Map(linesOf("spark-answers.jsonl").map((line) => JSON.parse(line)));

const session = {
  user: "ana@example.com",
  now: Date.UTC(2025, 0, 15),
  isMember: (name) => setup.groups[name],
};

function sqlFunction([name]) {
  if (!Object.hasOwn(setup.functions, name)) return undefined;
  const [parameters, returns, body] = setup.functions[name];
  return {
    parameters: parseTypeText(`struct<${parameters}>`).fields,
    returns: parseTypeText(returns),
    body: parseExpression(body),
  };
}

/** The catalog's functions are written out, as the service does for both engines. */
function written(sql) {
  const inline = (node) => {
    const definition = node.kind === "call" && sqlFunction(node.name);
    if (!definition || definition.parameters.length !== node.args.length) return node;
    const bindings = definition.parameters.map(({ name, type }, index) => ({
      name,
      argument: cast(node.args[index], type),
    }));
    return cast(substituteParameters(definition.body, node.name[0], bindings), definition.returns);
  };
  return rewrite(parseQuery(sql), inline);
}

/** The query as a trusted Spark would be sent it: functions substituted, filters folded, and printed. */
export function printed(sql) {
  const fold = (node) =>
    node.kind === "select" && node.where ? { ...node, where: foldForCaller(node.where, session) } : node;
  return printQuery(rewrite(written(sql), fold));
}

/** Which of the many ways a query is wrong before it runs is not compared, nor which kind of overflow. */
function errorKind(reason, beforeRunning) {
  // Spark finds a bad pattern only when it runs.
  if (beforeRunning && !/^INVALID_(FORMAT|PARAMETER_VALUE)$/.test(reason)) return "analysis";
  return /OVERFLOW|OUT_OF_RANGE/.test(reason) ? "overflow" : reason;
}

/** Rows are sorted unless the query sorts them, and floating point is cut to 13 digits. */
export function comparable({ sql, named }, { error, beforeRunning, names, types, rows }) {
  if (error) return { error: errorKind(error, beforeRunning) };
  const texts = rows.map((row) =>
    JSON.stringify(row, (_, value) => (typeof value === "number" ? +value.toPrecision(13) : value)),
  );
  return {
    ...(named && { names }),
    types,
    rows: (parseQuery(sql).orderBy ? texts : texts.sort()).map((text) => JSON.parse(text)),
  };
}

function plain(value, type) {
  if (value === null || typeof value === "boolean") return value;
  if (type.type === "array") return value.items.map((item) => plain(item, type.elementType));
  if (type.type === "map")
    return value.entries.map((entry) => [plain(entry.key, type.keyType), plain(entry.value, type.valueType)]);
  if (type.type === "struct") return type.fields.map((field) => plain(value.entries[field.name], field.type));
  if (type === "float" || type === "double") return Number.isFinite(value) ? value : `${value}`;
  if (type === "binary") return Buffer.from(value.bytes).toString("hex");
  return `${value.micros ?? value}`.replace(/^(-?)\./, type.startsWith("decimal") ? "$10." : "$&");
}

/** A DuckDB that holds the corpus's tables. */
export async function openEngine() {
  const instance = await DuckDBInstance.create(":memory:", {
    threads: "1",
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
  });
  const connection = await instance.connect();
  await connection.run("SET TimeZone = 'UTC'");
  const arms = Object.entries(setup.groups).map(([name, isMember]) => `WHEN '${name}' THEN ${isMember}`);
  await connection.run(`CREATE MACRO ${MEMBERSHIP_FUNCTION}(name) AS CASE name ${arms.join(" ")} END`);
  const tables = new Map();
  const environment = { table: ({ name }) => tables.get(name.join(".")), session };
  for (const [id, definition] of Object.entries(setup.tables)) {
    const { sql, columns } = compileQuery(parseQuery(definition), environment);
    await connection.run(`CREATE TABLE "${id}" AS ${sql}`);
    tables.set(id, { id, columns, relation: `"${id}"` });
  }
  const rowsOf = async (sql, types) =>
    (await connection.runAndReadAll(sql)).getRows().map((row) => row.map((value, index) => plain(value, types[index])));

  async function answer(text) {
    try {
      const { sql, columns } = compileQuery(written(text), environment);
      const types = columns.map(({ type }) => type);
      return {
        names: columns.map(({ name }) => name),
        types: types.map((type) => typeText(type).replaceAll("`", "")),
        rows: await rowsOf(sql, types),
      };
    } catch (thrown) {
      const error = thrown instanceof ServiceError ? thrown : errorOfRun(thrown.message);
      if (!error) return { error: `unexpected: ${thrown.message}` };
      return {
        error: error.details.reason,
        message: error.message,
        beforeRunning: error === thrown && error.code !== "UNSUPPORTED",
      };
    }
  }

  function close() {
    connection.closeSync();
    instance.closeSync();
  }
  return { environment, answer, rowsOf, close };
}
