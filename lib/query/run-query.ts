// The built-in engine's queries.
import type { Call } from "../call/call.ts";
import type { Query } from "../language/ast.ts";
import { compileQuery } from "../language/compile.ts";
import { captureLineage } from "./capture.ts";
import { Execution } from "./execution.ts";
import { failStatement } from "./failures.ts";
import type { QueryOptions } from "./options.ts";
import { provenanceOf } from "./provenance.ts";
import { Resolver } from "./resolve/resolve.ts";
import type { Result, ResultColumn } from "./result.ts";
import { withSandbox } from "./sandbox/sandbox.ts";
import { compiledOver } from "./schemas.ts";

const resultColumns = (columns: readonly ResultColumn[]): ResultColumn[] =>
  columns.map(({ name, type }) => ({ name, type }));

export async function runQuery(call: Call, query: Query, options: QueryOptions): Promise<Result> {
  const statement = await new Resolver(call, options).statement(query);
  const { tree, inputs } = statement;
  const { columns, rows } = await withSandbox(call, options.signal, async (sandbox) => {
    const database = sandbox.sealed();
    const execution = new Execution(call, options, sandbox);
    const environment = await execution.schemas.environmentOf([tree], inputs);
    const { sql, columns, scans } = compiledOver(inputs, () => compileQuery(tree, environment));

    await execution.fill(database, inputs, scans);
    const types = columns.map(({ type }) => type);
    const rows = await database
      .read(sql, types, options.rowLimit)
      .catch((error) => failStatement(call, statement, error));
    return { columns, rows };
  });
  await captureLineage(call, { inputs, columns });
  return { columns: resultColumns(columns), ...rows, provenance: await provenanceOf(call, statement) };
}
