// A table's own row filter and masks, and what any policy asks of its function.
import { coversOf, isDeny } from "../access/policy-matching.ts";
import { routineOf } from "../broker/saved-sql.ts";
import type { Change } from "../call/call.ts";
import type { Scope } from "../call/scope.ts";
import { loadColumns } from "../metastore/columns.ts";
import { findById } from "../metastore/lookup.ts";
import { fieldOf } from "../model/column.ts";
import { type DataType, typeText } from "../model/data-type.ts";
import { failedPrecondition, invalid } from "../model/errors.ts";
import { type FullName, sameName } from "../model/names.ts";
import type { PolicyArgument, RowFilter } from "../model/policy.ts";
import { droppedLevelOf, isKind, type Resolved } from "../model/securable.ts";
import { existingColumns } from "./constraints.ts";
import { save } from "./save.ts";
import { holdersRelyingOn } from "./weakening.ts";

type Table = Resolved<"table">;

export interface NewPolicyCall {
  readonly function: FullName;
  readonly using: readonly PolicyArgument[];
}

/** Types are absent where they depend on the table that a policy comes to match. */
export interface PolicyUse {
  readonly isFilter: boolean;
  /** A mask's first argument is the column that it masks. */
  readonly argumentTypes: readonly (DataType | undefined)[];
}

export const policyUseIn = ({ type, using }: { type: string; using: readonly PolicyArgument[] }): PolicyUse => ({
  isFilter: type === "row_filter",
  argumentTypes: Array.from({ length: using.length + (type === "row_filter" ? 0 : 1) }),
});

const spelled = (type: DataType): string => typeText(type).toUpperCase();

/** Policies inside policies could not be evaluated. */
export async function refuseProtectedLookups(scope: Scope, policyFunction: Resolved<"function">): Promise<void> {
  const reached = new Set([policyFunction.object.id]);
  for (const id of reached) {
    const used = await findById(scope.reader, id, "table", "function");
    if (isKind(used, "table") && !coversOf(used).every(isDeny)) {
      const which = scope.allows("browse", used) ? used.fullName : "a table";
      throw failedPrecondition(
        `${policyFunction.fullName} would read ${which}, which is under a row filter or mask. A policy's lookup tables must have none.`,
      );
    }
    const { tables = [], functions = [] } = used?.object.spec.bindings ?? {};
    for (const next of [...tables, ...functions]) reached.add(next.id);
  }
}

export async function checkFit(
  scope: Scope,
  target: Resolved<"function">,
  { isFilter, argumentTypes }: PolicyUse,
): Promise<void> {
  const { isCastable } = await import("./sql-checks.ts");
  const { parameters, returnType } = await routineOf(scope.reader, target);
  const given = argumentTypes.length;
  if (given > parameters.length || parameters.slice(given).some((parameter) => !parameter.default)) {
    throw invalid(
      `The function ${target.fullName} takes ${parameters.length} arguments, and the policy gives it ${given}.`,
    );
  }
  for (const [index, { name, type }] of parameters.entries()) {
    const argument = argumentTypes[index];
    if (!argument || isCastable(argument, type)) continue;
    throw invalid(
      `The parameter ${name} of ${target.fullName} is ${spelled(type)}, and cannot take ${spelled(argument)}.`,
    );
  }
  const [masked] = argumentTypes;
  if (isFilter && (returnType ?? "boolean") !== "boolean") {
    throw invalid(`A row filter returns BOOLEAN, and ${target.fullName} does not.`);
  }
  if (!isFilter && masked && returnType && !isCastable(returnType, masked)) {
    throw invalid(
      `${target.fullName} returns ${spelled(returnType)}, which cannot be cast to the column's ${spelled(masked)}.`,
    );
  }
}

async function policyUseOf(scope: Scope, table: Table, { using }: RowFilter, masked?: string): Promise<PolicyUse> {
  const { constantType } = await import("./sql-checks.ts");
  const columns = await loadColumns(scope.reader, table.object);
  const typeOf = (argument: PolicyArgument): DataType => {
    if ("constant" in argument) return constantType(scope, argument.constant);
    const found = columns.find(({ name }) => sameName(name, argument.column));
    if (found) return fieldOf(found).type;
    throw failedPrecondition(
      `A row filter or mask reads the column ${argument.column}. Keep the column, or drop that first.`,
    );
  };
  const args = masked === undefined ? using : [{ column: masked }, ...using];
  return { isFilter: masked === undefined, argumentTypes: args.map(typeOf) };
}

/** Checks that the table's filter and masks, or those that call one function, fit it as it stands. */
export async function checkOwnPolicies(scope: Scope, table: Table, functionId?: string): Promise<void> {
  const { rowFilter, masks = [] } = table.object.spec;
  for (const call of [...(rowFilter ? [{ ...rowFilter, column: undefined }] : []), ...masks]) {
    const found =
      (functionId ?? call.functionId) === call.functionId &&
      (await findById(scope.reader, call.functionId, "function"));
    if (found) await checkFit(scope, found, await policyUseOf(scope, table, call, call.column));
  }
}

async function callFor(change: Change, table: Table, input: NewPolicyCall, masked?: string): Promise<RowFilter> {
  if (!table.object.path)
    throw invalid(`${table.fullName} is a view. Put the condition in its query, or on its tables.`);
  const { target } = await change.permit("execute", "function", input.function);
  const using: PolicyArgument[] = [];
  for (const argument of input.using) {
    using.push(
      "column" in argument ? { column: (await existingColumns(change, table, [argument.column])).join() } : argument,
    );
  }
  const call = { functionId: target.object.id, using };
  await checkFit(change, target, await policyUseOf(change, table, call, masked));
  await refuseProtectedLookups(change, target);
  return call;
}

async function saveProtected(
  change: Change,
  table: Table,
  policies: Pick<Table["object"]["spec"], "rowFilter" | "masks">,
  isAdded: boolean,
) {
  const saved = await save(change, change.require("setPolicy", table), { spec: { ...table.object.spec, ...policies } });
  // Any reader can make it a lookup table, and must not keep it open that way. Their policy refuses from now on.
  const isCallersOwn = (holder: Resolved): boolean => !droppedLevelOf(holder) && change.allows("setPolicy", holder);
  if (isAdded && (await holdersRelyingOn(change.reader, saved)).some(isCallersOwn)) {
    throw failedPrecondition(
      `A row filter or mask uses ${table.fullName} as a lookup table, so it cannot have one itself. Protect it with grants.`,
    );
  }
  return saved;
}

/** No call drops the filter. */
export async function setRowFilterWithin(
  change: Change,
  table: Table,
  input: NewPolicyCall | undefined,
): Promise<Table> {
  change.require("setPolicy", table);
  return saveProtected(change, table, { rowFilter: input && (await callFor(change, table, input)) }, !!input);
}

/** No call drops the mask. */
export async function setMaskWithin(
  change: Change,
  table: Table,
  name: string,
  input: NewPolicyCall | undefined,
): Promise<Table> {
  change.require("setPolicy", table);
  const { masks: current = [] } = table.object.spec;
  const masks = current.filter((mask) => !sameName(mask.column, name));
  if (input || masks.length === current.length) {
    const [column = name] = await existingColumns(change, table, [name]);
    if (input) masks.push({ ...(await callFor(change, table, input, column)), column });
  }
  return saveProtected(change, table, { masks: masks.length > 0 ? masks : undefined }, !!input);
}
