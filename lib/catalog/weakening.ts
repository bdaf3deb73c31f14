// Which policies a change could weaken. Making it needs the right to change each of them.
import { type Cover, coversOf, effectiveTags } from "../access/policy-matching.ts";
import { guardsOf } from "../broker/occupants.ts";
import { loadColumns } from "../metastore/columns.ts";
import { findChild, indexed } from "../metastore/lookup.ts";
import type { Reader } from "../metastore/reader.ts";
import { keys } from "../metastore/records.ts";
import type { Column } from "../model/column.ts";
import { sameName } from "../model/names.ts";
import { columnsPassedTo, type Policy, type Tag, type TagCondition } from "../model/policy.ts";
import { chainOf, isKind, metastoreOf, type Resolved, type Securable } from "../model/securable.ts";
import type { TableSpec } from "../model/specs.ts";

const holdersOf = (target: Resolved, ids: readonly string[]): Resolved[] =>
  chainOf(target).filter((level) => ids.includes(level.object.id));

/** The objects that hold the policies over a table or volume. */
export const holdersOver = (target: Resolved): Resolved[] => holdersOf(target, guardsOf(target));

function callsAsPolicy({ policies = [], spec }: Securable, functionId: string): boolean {
  const { rowFilter, masks = [] } = spec as Partial<TableSpec>;
  const calls = [rowFilter, ...masks, ...policies.map(({ effect }) => (effect.type === "deny" ? undefined : effect))];
  return calls.some((call) => call?.functionId === functionId);
}

/** The objects whose policies use any of these functions, views or tables, at any remove. */
export async function holdersUsing(reader: Reader, ids: readonly string[]): Promise<Resolved[]> {
  const holders: Resolved[] = [];
  const reached = new Set(ids);
  for (const id of reached) {
    for await (const dependent of indexed(reader, keys.dependentsOf(id))) {
      if (callsAsPolicy(dependent.object, id)) holders.push(dependent);
      if (isKind(dependent, "function", "table") && dependent.object.spec.bindings) reached.add(dependent.object.id);
    }
  }
  return holders;
}

export const holdersRelyingOn = (reader: Reader, target: Resolved): Promise<Resolved[]> =>
  holdersUsing(reader, [target.object.id]);

/** How an engine that knows nothing of tags sets one: `TBLPROPERTIES ('lakewarden.tag.sensitive' = 'yes')`. */
export const TAG_PROPERTY = "lakewarden.tag.";

export const isTagProperty = (name: string): boolean => name.toLowerCase().startsWith(TAG_PROPERTY);

export interface TagChange {
  readonly key: string;
  readonly column?: string;
  readonly before?: string;
  readonly after?: string;
}

export function tagChanges(before: readonly Tag[] = [], after: readonly Tag[] = []): TagChange[] {
  if (before === after) return [];
  const changes = new Map<string, TagChange>();
  for (const [side, tags] of [
    ["before", before],
    ["after", after],
  ] as const) {
    for (const { key, column, value } of tags) {
      const id = JSON.stringify([key, column]);
      changes.set(id, { ...changes.get(id), key, column, [side]: value });
    }
  }
  return [...changes.values()].filter((change) => change.before !== change.after);
}

/** How a condition uses a key: false for each use under a NOT, true for each other. */
function usesOf(condition: TagCondition, key: string, positive = true): boolean[] {
  if (condition.op === "tag") return condition.key === key ? [positive] : [];
  if (condition.op === "not") return usesOf(condition.of, key, !positive);
  return condition.of.flatMap((part) => usesOf(part, key, positive));
}

async function holdersMatching(reader: Reader, target: Resolved, change: TagChange): Promise<Resolved[]> {
  const governed = await findChild(reader, metastoreOf(target), "governed_tag", change.key);
  if (!governed) return [];
  const overrides = change.column === undefined && target.parent && effectiveTags(target.parent).get(change.key);
  // A tag where there was none can only make a policy match more, unless the policy asks for its absence.
  const isAddition = change.before === undefined && (typeof overrides !== "string" || overrides === change.after);
  const isWeakened = ({ when, matchColumns }: Policy): boolean =>
    (change.column === undefined ? (when ? [when] : []) : matchColumns)
      .flatMap(({ condition }) => usesOf(condition, change.key))
      .some((positive) => !positive || !isAddition);

  const inScope = chainOf(target);
  if (isKind(target, "catalog", "schema")) {
    for await (const holder of indexed(reader, keys.dependentsOf(governed.object.id))) {
      if (chainOf(holder).some((level) => level.object.id === target.object.id)) inScope.push(holder);
    }
  }
  return inScope.filter((holder) => holder.object.policies?.some(isWeakened));
}

const columnsReadBy = ({ rowFilter, masks }: Cover): string[] => [
  ...masks.map((mask) => mask.column),
  ...columnsPassedTo(rowFilter, masks),
];

async function holdersReadingAltered(
  reader: Reader,
  before: Resolved<"table">,
  after: Securable<"table">,
): Promise<Resolved[]> {
  const covers = coversOf(before);
  if (covers.length === 0 || before.object.spec.columns === after.spec.columns) return [];
  const [old, current] = await Promise.all([loadColumns(reader, before.object), loadColumns(reader, after)]);
  // Files without column names, such as CSV, are read by position, and hold no partition columns.
  const shapeOf = (columns: Column[], name: string): string => {
    const column = columns.find((one) => sameName(one.name, name));
    const { "delta.columnMapping.physicalName": physical } = JSON.parse(column?.type_json ?? "{}").metadata ?? {};
    const inFiles = columns.filter((one) => one.partition_index === undefined);
    return JSON.stringify([
      column?.type_text,
      after.spec.format === "DELTA" ? (physical ?? column?.name) : column && inFiles.indexOf(column),
    ]);
  };
  const altered = covers.filter((cover) =>
    columnsReadBy(cover).some((name) => shapeOf(old, name) !== shapeOf(current, name)),
  );
  return holdersOf(
    before,
    altered.map((cover) => cover.holderId),
  );
}

/** In a policy's subquery, a lookup table's new column takes over the name of a parameter, and a lost one yields to it. */
async function holdersLookingUpAltered(
  reader: Reader,
  before: Resolved<"table">,
  after: Securable<"table">,
): Promise<Resolved[]> {
  if (before.object.spec.columns === after.spec.columns) return [];
  const holders = await holdersRelyingOn(reader, before);
  const shapeOf = async (table: Securable<"table">): Promise<string> =>
    JSON.stringify((await loadColumns(reader, table)).map(({ name, type_text }) => [name.toLowerCase(), type_text]));
  return holders.length > 0 && (await shapeOf(before.object)) !== (await shapeOf(after)) ? holders : [];
}

/** A text table's properties say how a line is cut into columns: another separator puts a masked value in an open one. */
function readerOptionsOf({ object: { spec, properties = {} } }: Resolved<"table">): string {
  const isText = spec.format === "CSV" || spec.format === "JSON" || spec.format === "TEXT";
  // In order, since of two spellings of an option the later one counts.
  return JSON.stringify(isText ? Object.entries(properties).filter(([name]) => !isTagProperty(name)) : []);
}

/** What it computes or points at, as a policy that relies on it sees it. */
function substanceOf(target: Resolved): unknown {
  if (isKind(target, "function")) return target.object.spec;
  return isKind(target, "table") ? (target.object.spec.bindings ?? target.object.path) : undefined;
}

/** The objects that hold the policies which this change could weaken. Undefined `before` is a creation. */
export async function holdersWeakened(
  reader: Reader,
  before: Resolved | undefined,
  after: Resolved,
): Promise<Resolved[]> {
  const holders: Resolved[] = [];
  for (const change of tagChanges(before?.object.tags, after.object.tags)) {
    holders.push(...(await holdersMatching(reader, before ?? after, change)));
  }
  if (!before) return holders;

  const [old, current] = [before.object, after.object];
  if (old.policies !== current.policies) holders.push(before);
  if (old.parentId !== current.parentId || old.path !== current.path) holders.push(...holdersOver(before));
  if (substanceOf(before) !== substanceOf(after)) holders.push(...(await holdersRelyingOn(reader, before)));
  if (isKind(before, "table") && isKind(after, "table")) {
    const [oldSpec, spec] = [before.object.spec, after.object.spec];
    if (oldSpec.rowFilter !== spec.rowFilter || oldSpec.masks !== spec.masks) holders.push(before);
    if (oldSpec.format !== spec.format || oldSpec.viewDefinition !== spec.viewDefinition)
      holders.push(...holdersOver(before));
    if (readerOptionsOf(before) !== readerOptionsOf(after))
      holders.push(...holdersOver(before), ...(await holdersRelyingOn(reader, before)));
    holders.push(...(await holdersReadingAltered(reader, before, after.object)));
    holders.push(...(await holdersLookingUpAltered(reader, before, after.object)));
  }
  return holders;
}
