// A table's row filter and masks, worked out for one caller.
import { isDeepStrictEqual } from "node:util";
import type { Expression } from "../language/ast.ts";
import { type CallerIdentity, foldForCaller } from "../language/fold.ts";
import { cast, column } from "../language/nodes.ts";
import { substituteParameters } from "../language/substitute.ts";
import type { DataType } from "../model/data-type.ts";
import { failedPrecondition } from "../model/errors.ts";
import { sameName } from "../model/names.ts";
import { columnsPassedTo, type PolicyArgument, type RowFilter } from "../model/policy.ts";
import type { Securable } from "../model/securable.ts";
import type { Caller } from "./caller.ts";
import type { Cover } from "./policy-matching.ts";

/** A SQL function with the functions that it calls written out in its body. */
export interface Routine {
  readonly name: string;
  readonly parameters: readonly { readonly name: string; readonly type: DataType; readonly default?: Expression }[];
  readonly returnType?: DataType;
  readonly body: Expression;
}

export interface PolicyInputs {
  readonly identity: CallerIdentity;
  /** By id. */
  readonly routines: ReadonlyMap<string, Routine>;
  /** By lower-case name. */
  readonly columnTypes: ReadonlyMap<string, DataType>;
  readonly parseConstant: (text: string) => Expression;
}

/** What is left of the policies once the caller's identity is folded in. The expressions see raw values. */
export interface Protection {
  readonly caller: Caller;
  readonly table: Securable;
  /** A row stays only where this is TRUE. */
  readonly rowFilter?: Expression;
  /** Each must be cast to its column's type. */
  readonly masks: readonly { readonly column: string; readonly expression: Expression }[];
}

export const binds = ({ rowFilter, masks }: Protection): boolean => rowFilter !== undefined || masks.length > 0;

/** `types` are the arguments' types where they are known, which saves casts that would stop the folding. */
export function applyRoutine(
  routine: Routine,
  args: readonly Expression[],
  types: readonly (DataType | undefined)[] = [],
): Expression {
  const wrongCount = () =>
    failedPrecondition(
      `The function ${routine.name} takes ${routine.parameters.length} arguments, not ${args.length}.`,
    );
  if (args.length > routine.parameters.length) throw wrongCount();
  const bindings = routine.parameters.map(({ name, type, default: fallback }, index) => {
    const argument = args[index] ?? fallback;
    if (!argument) throw wrongCount();
    return { name, argument: isDeepStrictEqual(types[index], type) ? argument : cast(argument, type) };
  });
  return substituteParameters(routine.body, routine.name, bindings);
}

function theOnly<T extends RowFilter>(calls: readonly T[], what: string): T | undefined {
  const same = (a: T, b: T): boolean => a.functionId === b.functionId && isDeepStrictEqual(a.using, b.using);
  if (calls.some((call) => !same(call, calls[0] ?? call))) throw failedPrecondition(`More than one ${what} applies.`);
  return calls[0];
}

function checkArgumentsUnmasked(covers: readonly Cover[]): void {
  for (const cover of covers) {
    const masked = covers.flatMap((other) => (other === cover ? [] : other.masks.map((mask) => mask.column)));
    const read = columnsPassedTo(cover.rowFilter, cover.masks);
    const clash = masked.find((name) => read.some((other) => sameName(other, name)));
    if (clash) throw failedPrecondition(`The column ${clash} is masked by one policy and read by another.`);
  }
}

/** Throws when the policies conflict, or name something that is gone. */
export function protectionFrom(
  caller: Caller,
  table: Securable,
  covers: readonly Cover[],
  inputs: PolicyInputs,
): Protection {
  const fault = covers.find((cover) => cover.fault)?.fault;
  if (fault) throw failedPrecondition(fault);
  checkArgumentsUnmasked(covers);

  const typeOf = (name: string): DataType => {
    const type = inputs.columnTypes.get(name.toLowerCase());
    if (!type) throw failedPrecondition(`A policy reads the column ${name}, which the table no longer has.`);
    return type;
  };
  const evaluate = (functionId: string, using: readonly PolicyArgument[], resultType: DataType): Expression => {
    const routine = inputs.routines.get(functionId);
    if (!routine) throw failedPrecondition("A policy's function has been dropped.");
    const args = using.map((argument) =>
      "column" in argument ? column(argument.column) : inputs.parseConstant(argument.constant),
    );
    const types = using.map((argument) => ("column" in argument ? typeOf(argument.column) : undefined));
    const body = applyRoutine(routine, args, types);
    const { returnType = resultType } = routine;
    return foldForCaller(isDeepStrictEqual(returnType, resultType) ? body : cast(body, returnType), inputs.identity);
  };

  const filterCall = theOnly(
    covers.flatMap((cover) => cover.rowFilter ?? []),
    "row filter",
  );
  const filter = filterCall && evaluate(filterCall.functionId, filterCall.using, "boolean");
  const maskCalls = covers.flatMap((cover) => cover.masks);
  const masks = [...new Set(maskCalls.map((mask) => mask.column.toLowerCase()))].flatMap((name) => {
    const mask = theOnly(
      maskCalls.filter((call) => sameName(call.column, name)),
      `mask on the column ${name}`,
    );
    if (!mask) return [];
    const expression = evaluate(mask.functionId, [{ column: mask.column }, ...mask.using], typeOf(name));
    return isColumnItself(expression, name, typeOf(name)) ? [] : [{ column: mask.column, expression }];
  });
  return { caller, table, rowFilter: filter?.kind === "literal" && filter.value === true ? undefined : filter, masks };
}

function isColumnItself(expression: Expression, name: string, type: DataType): boolean {
  if (expression.kind === "cast")
    return isDeepStrictEqual(expression.type, type) && isColumnItself(expression.operand, name, type);
  return expression.kind === "column" && expression.path.length === 1 && sameName(expression.path[0] ?? "", name);
}
