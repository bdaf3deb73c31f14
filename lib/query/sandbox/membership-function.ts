// `is_member` inside the DuckDB process. A scalar function cannot wait for a message, so it asks the service over
// standard output and blocks on standard input: one line of JSON each way.
import { readSync, writeFileSync } from "node:fs";
import { BOOLEAN, DuckDBScalarFunction, VARCHAR } from "@duckdb/node-api";
import { MEMBERSHIP_FUNCTION } from "../../language/values/duckdb.ts";

/** Null when the service refuses. */
function ask(names: readonly string[]): boolean[] | null {
  writeFileSync(1, `${JSON.stringify(names)}\n`);
  const buffer = Buffer.alloc(16_384);
  let line = "";
  while (!line.endsWith("\n")) {
    const length = readSync(0, buffer);
    if (length === 0) return null;
    line += buffer.toString("latin1", 0, length);
  }
  return JSON.parse(line);
}

/** No group's name is longer, so a longer text is as unknown when cut to this. */
const NAME_LENGTH = 1000;

/** Each name is asked about once, and kept in `known`. */
export const membershipFunction = (known: Map<string, boolean>): DuckDBScalarFunction =>
  DuckDBScalarFunction.create({
    name: MEMBERSHIP_FUNCTION,
    parameterTypes: [VARCHAR],
    returnType: BOOLEAN,
    mainFunction(info, input, output) {
      const names = input
        .getColumnValues(0)
        .map((value) => (value as string | null)?.slice(0, NAME_LENGTH).toLowerCase());
      const unseen = [...new Set(names)].filter((name): name is string => name !== undefined && !known.has(name));
      const answers = unseen.length > 0 ? ask(unseen) : [];
      if (!answers) return info.setError("A membership test was refused");
      for (const [index, name] of unseen.entries()) known.set(name, answers[index] === true);
      for (const [row, name] of names.entries())
        output.setItem(row, name === undefined ? null : known.get(name) === true);
      output.flush();
    },
  });
