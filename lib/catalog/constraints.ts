// Primary and foreign keys. As in Databricks, they inform and are not enforced.
import type { Call, Change } from "../call/call.ts";
import type { Scope } from "../call/scope.ts";
import { loadColumns } from "../metastore/columns.ts";
import { indexed } from "../metastore/lookup.ts";
import { keys } from "../metastore/records.ts";
import { failedPrecondition, invalid, ServiceError } from "../model/errors.ts";
import { type FullName, sameName, shown } from "../model/names.ts";
import { droppedLevelOf, isKind, type Resolved } from "../model/securable.ts";
import type { TableConstraint } from "../model/specs.ts";
import { save } from "./save.ts";

export type NewConstraint = Omit<TableConstraint, "parent"> & {
  /** Without columns, it refers to that table's primary key. */
  readonly parent?: { readonly table: FullName; readonly columns?: readonly string[] };
};

/** The columns, spelled as in the table. */
export async function existingColumns(
  { reader }: Scope,
  table: Resolved<"table">,
  names: readonly string[],
): Promise<string[]> {
  const columns = await loadColumns(reader, table.object);
  return names.map((name) => {
    const column = columns.find((candidate) => sameName(candidate.name, name));
    if (!column) throw invalid(`The table ${table.fullName} has no column ${shown(name)}.`);
    return column.name;
  });
}

async function constraintFor(scope: Scope, table: Resolved<"table">, input: NewConstraint): Promise<TableConstraint> {
  const others = table.object.spec.constraints ?? [];
  const clashes = ({ name, type }: TableConstraint): boolean =>
    sameName(name, input.name) || (type === "primary_key" && input.type === type);
  if (others.some(clashes)) {
    throw new ServiceError("ALREADY_EXISTS", `${table.fullName} already has that constraint's name, or a primary key.`);
  }
  const columns = await existingColumns(scope, table, input.columns);
  if (!input.parent) return { ...input, columns, parent: undefined };
  const { target } = await scope.permit("get", "table", input.parent.table);
  const referred =
    input.parent.columns ?? target.object.spec.constraints?.find(({ type }) => type === "primary_key")?.columns;
  if (referred?.length !== columns.length) throw invalid("A foreign key names as many columns as it refers to.");
  const parent = { tableId: target.object.id, columns: await existingColumns(scope, target, referred) };
  return { ...input, columns, parent };
}

export async function addConstraintWithin(
  change: Change,
  table: Resolved<"table">,
  input: NewConstraint,
): Promise<Resolved<"table">> {
  const permit = change.require("replace", table);
  const { spec } = table.object;
  const constraints = [...(spec.constraints ?? []), await constraintFor(change, table, input)];
  return save(change, permit, { spec: { ...spec, constraints } });
}

export const addConstraint = (call: Call, table: FullName, input: NewConstraint): Promise<Resolved<"table">> =>
  call.change(async (change) => addConstraintWithin(change, await change.find("table", table), input));

/** No name means the primary key. `cascade` also drops the foreign keys that refer to one. */
export function dropConstraint(call: Call, table: FullName, name: string | undefined, cascade: boolean): Promise<void> {
  return call.change(async (change) => {
    const remove = async (target: Resolved<"table">, isGoing: (constraint: TableConstraint) => boolean) => {
      const { spec } = target.object;
      const constraints = spec.constraints?.filter((constraint) => !isGoing(constraint));
      await save(change, change.require("replace", target), { spec: { ...spec, constraints } });
    };
    const { target } = await change.permit("replace", "table", table);
    const going = target.object.spec.constraints?.find((one) =>
      name === undefined ? one.type === "primary_key" : sameName(one.name, name),
    );
    if (!going)
      throw new ServiceError(
        "NOT_FOUND",
        `${target.fullName} has no ${name === undefined ? "primary key" : `constraint ${shown(name)}`}.`,
      );
    await remove(target, (constraint) => constraint === going);
    if (going.type !== "primary_key") return;

    const refersHere = ({ parent }: TableConstraint): boolean => parent?.tableId === target.object.id;
    for await (const child of indexed(change.reader, keys.dependentsOf(target.object.id))) {
      if (!isKind(child, "table") || droppedLevelOf(child) || !child.object.spec.constraints?.some(refersHere))
        continue;
      if (!cascade)
        throw failedPrecondition("Foreign keys refer to this primary key. Drop them first, or use cascade.");
      await remove(child, refersHere);
    }
  });
}
