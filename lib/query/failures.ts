// DuckDB's messages quote values and file names. Only this file turns them into what a caller is told.
import type { Call } from "../call/call.ts";
import type { Node } from "../language/ast.ts";
import { errorOfRun } from "../language/run-errors.ts";
import { failedPrecondition, ServiceError } from "../model/errors.ts";
import { provenanceOf } from "./provenance.ts";
import { RAISED, RaisedError } from "./raised.ts";
import type { Statement } from "./resolve/sources.ts";
import { isOutOfMemory } from "./sandbox/sandbox.ts";
import { DuckDbFailure } from "./sandbox/worker-process.ts";

const isAboutTheQuery = (error: unknown): error is DuckDbFailure =>
  error instanceof DuckDbFailure && !isOutOfMemory(error);

/** Such as "Conversion Error". */
const kindOf = ({ message }: DuckDbFailure): string => /^[A-Za-z ]{1,30} Error(?=:)/.exec(message)?.[0] ?? "Error";

/** A failure of the caller's own SQL. */
export function ownFailure(error: unknown): unknown {
  if (!isAboutTheQuery(error)) return error;
  return (
    errorOfRun(error.message) ??
    new ServiceError("UNSUPPORTED", `The built-in engine cannot run this query (${kindOf(error)}). Run it on Spark.`)
  );
}

/** A failure over rows that the caller may not be allowed to see. Nothing of it is kept but its kind. */
export function guardedFailure(error: unknown, what: string, remedy: string): unknown {
  if (!isAboutTheQuery(error)) return error;
  return failedPrecondition(
    `${what} failed (${errorOfRun(error.message)?.details.reason ?? kindOf(error)}). ${remedy}`,
  );
}

/** Throws for a failure of the caller's statement, in which the functions that it calls run too. */
export async function failStatement(call: Call, statement: Statement<Node>, error: unknown): Promise<never> {
  const failure = ownFailure(error);
  if (!(failure instanceof ServiceError) || failure.details.reason !== RAISED) throw failure;
  if (statement.inputs.some((source) => source.kind !== "system" && source.isBorrowed)) {
    throw guardedFailure(
      error,
      "The query, or a function in it,",
      "Its words are left out, as a function reads a table that you may not.",
    );
  }
  throw new RaisedError(failure, await provenanceOf(call, statement));
}
