// Which policies cover a table or volume, and which of those bind a caller.
import type { ColumnMask, Policy, PolicyArgument, RowFilter, Tag, TagCondition } from "../model/policy.ts";
import { chainOf, isKind, type Resolved, type Securable } from "../model/securable.ts";
import { actsAs, type Caller } from "./caller.ts";

export type TagValues = ReadonlyMap<string, string>;

export function isMet(condition: TagCondition, tags: TagValues): boolean {
  switch (condition.op) {
    case "tag":
      return condition.value === undefined ? tags.has(condition.key) : tags.get(condition.key) === condition.value;
    case "not":
      return !isMet(condition.of, tags);
    case "and":
      return condition.of.every((part) => isMet(part, tags));
    case "or":
      return condition.of.some((part) => isMet(part, tags));
  }
}

const valuesOf = (tags: readonly Tag[]): TagValues => new Map(tags.map(({ key, value }) => [key, value]));

/** The object's own tags over those that it inherits. */
export const effectiveTags = (target: Resolved): TagValues =>
  valuesOf(
    chainOf(target)
      .reverse()
      .flatMap(({ object }) => object.tags?.filter((tag) => tag.column === undefined) ?? []),
  );

/** Columns inherit nothing. */
function tagsByColumn(table: Securable): [string, TagValues][] {
  const columns = new Map<string, Map<string, string>>();
  for (const { column, key, value } of table.tags ?? []) {
    if (column !== undefined) columns.set(column, (columns.get(column) ?? new Map()).set(key, value));
  }
  return [...columns];
}

/** One policy, or a table's own filter and masks, as it falls on one object. */
export interface Cover {
  /** The id of the object that holds it. Whoever may set policies there may change it. */
  readonly holderId: string;
  /** Absent for the table's own filter and masks, which apply to everyone. */
  readonly policy?: Policy;
  readonly rowFilter?: RowFilter;
  readonly masks: readonly ColumnMask[];
  /** Why it cannot be applied. */
  readonly fault?: string;
}

function coverOf(holder: Securable, policy: Policy, columns: [string, TagValues][]): Cover | undefined {
  const matches = policy.matchColumns.map(({ alias, condition }) => ({
    alias,
    columns: columns.filter(([, tags]) => isMet(condition, tags)).map(([column]) => column),
  }));
  if (matches.some((match) => match.columns.length === 0)) return undefined;

  const { effect } = policy;
  const cover = { holderId: holder.id, policy, masks: [] };
  if (effect.type === "deny") return cover;

  const columnsOf = (alias: string): string[] => matches.find((match) => match.alias === alias)?.columns ?? [];
  const using: PolicyArgument[] = [];
  for (const argument of effect.using) {
    const [column, ...more] = "column" in argument ? columnsOf(argument.column) : [];
    if ("constant" in argument) using.push(argument);
    else if (column !== undefined && more.length === 0) using.push({ column });
    else return { ...cover, fault: `The alias '${argument.column}' of policy ${policy.name} matches several columns.` };
  }
  const call = { functionId: effect.functionId, using };
  if (effect.type === "row_filter") return { ...cover, rowFilter: call };
  return { ...cover, masks: columnsOf(effect.column).map((column) => ({ ...call, column })) };
}

function findCovers(target: Resolved): Cover[] {
  const tags = effectiveTags(target);
  const columns = tagsByColumn(target.object);
  const covers = chainOf(target).flatMap(({ object }) =>
    (object.policies ?? [])
      .filter(({ forKind, when }) => forKind === target.object.kind && (!when || isMet(when.condition, tags)))
      .flatMap((policy) => coverOf(object, policy, columns) ?? []),
  );
  if (!isKind(target, "table")) return covers;
  const { rowFilter, masks = [], tableType } = target.object.spec;
  // A view has no rows of its own to filter or mask: the policies on the tables below it apply.
  if (tableType === "VIEW") return covers.filter(isDeny);
  return rowFilter || masks.length > 0 ? [{ holderId: target.object.id, rowFilter, masks }, ...covers] : covers;
}

export const isDeny = (cover: Cover): boolean => cover.policy?.effect.type === "deny";

const NO_COVERS: readonly Cover[] = [];

function mayBeCovered(target: Resolved): boolean {
  if (isKind(target, "table") && (target.object.spec.rowFilter || target.object.spec.masks)) return true;
  return !!target.object.policies || (!!target.parent && mayBeCovered(target.parent));
}

// Stored objects are immutable, so an answer holds for as long as the same three objects are in play.
const remembered = new WeakMap<Securable, { schema?: Securable; catalog?: Securable; covers: readonly Cover[] }>();

/** Everything that covers the object, whoever asks. */
export function coversOf(target: Resolved): readonly Cover[] {
  const schema = target.parent?.object;
  const catalog = target.parent?.parent?.object;
  if (!mayBeCovered(target)) return NO_COVERS;
  const known = remembered.get(target.object);
  if (known && known.schema === schema && known.catalog === catalog) return known.covers;
  const covers = findCovers(target);
  remembered.set(target.object, { schema, catalog, covers });
  return covers;
}

// Callers are immutable too. A credential asks several times, and each time would go through every policy's principals.
const aimed = new WeakMap<Caller, WeakMap<readonly Cover[], readonly Cover[]>>();

/** The covers that are aimed at the caller. */
export function coversFor(caller: Caller, target: Resolved): readonly Cover[] {
  const covers = coversOf(target);
  const known = covers.length === 0 ? covers : aimed.get(caller)?.get(covers);
  if (known) return known;
  const includes = ({ id }: { id: string }): boolean => actsAs(caller, id);
  const own = covers.filter(({ policy }) => !policy || (policy.to.some(includes) && !policy.except.some(includes)));
  aimed.set(caller, (aimed.get(caller) ?? new WeakMap()).set(covers, own));
  return own;
}
