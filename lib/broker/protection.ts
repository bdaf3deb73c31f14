import type { Caller } from "../access/caller.ts";
import { type Cover, coversFor, coversOf, isDeny } from "../access/policy-matching.ts";
import { type Protection, protectionFrom, type Routine } from "../access/protection.ts";
import type { Scope } from "../call/scope.ts";
import { valueType } from "../language/values/types.ts";
import { loadColumns } from "../metastore/columns.ts";
import { findById } from "../metastore/lookup.ts";
import type { Reader } from "../metastore/reader.ts";
import { fieldOf } from "../model/column.ts";
import { httpStatusOf, ServiceError } from "../model/errors.ts";
import type { Resolved, Securable } from "../model/securable.ts";
import { routineOf, withIdentity } from "./saved-sql.ts";

/** Whether any row filter or mask is aimed at the caller. It may still fold away. */
export const isFilteredFor = (caller: Caller, table: Resolved<"table">): boolean =>
  !coversFor(caller, table).every(isDeny);

async function evaluate(
  { reader, caller }: Pick<Scope, "reader" | "caller">,
  table: Resolved<"table">,
): Promise<Protection> {
  const covers = coversFor(caller, table).filter((cover) => !isDeny(cover));
  if (covers.length === 0) return { caller, table: table.object, masks: [] };
  const routines = new Map<string, Routine>();
  const calls = covers.flatMap(({ rowFilter, masks }) => [...(rowFilter ? [rowFilter] : []), ...masks]);
  for (const id of new Set(calls.map((call) => call.functionId))) {
    const found = await findById(reader, id, "function");
    if (found) routines.set(id, await routineOf(reader, found));
  }
  const columns = await loadColumns(reader, table.object);
  const columnTypes = new Map(columns.map((column) => [column.name.toLowerCase(), valueType(fieldOf(column).type)]));
  const { parseExpression: parseConstant } = await import("../language/parse.ts");
  return withIdentity(reader, caller, (identity) =>
    protectionFrom(caller, table.object, covers, { identity, routines, columnTypes, parseConstant }),
  );
}

interface Remembered {
  readonly reader: Reader;
  readonly covers: readonly Cover[];
  readonly protection: Protection;
}

// By table, since all tables that have no policy share one list of covers.
const remembered = new WeakMap<Caller, WeakMap<Securable, Remembered>>();

/** The table's filter and masks for the caller. A policy that cannot be evaluated is a refusal. */
export async function protectionOf(
  scope: Pick<Scope, "reader" | "caller">,
  table: Resolved<"table">,
): Promise<Protection> {
  const { reader, caller } = scope;
  const covers = coversOf(table);
  const known = remembered.get(caller)?.get(table.object);
  if (known?.reader === reader && known.covers === covers) return known.protection;
  try {
    const protection = await evaluate(scope, table);
    const byTable = remembered.get(caller) ?? new WeakMap<Securable, Remembered>();
    remembered.set(caller, byTable.set(table.object, { reader, covers, protection }));
    return protection;
  } catch (error) {
    if (!(error instanceof ServiceError) || httpStatusOf[error.code] !== 400) throw error;
    throw new ServiceError(
      "PERMISSION_DENIED",
      `The table's policies cannot be evaluated for ${caller.name}, so access is refused. ${error.message} Its owner can mend that.`,
    );
  }
}
