// Tags on objects and columns, and the governed tags that policies match.
import type { Call } from "../call/call.ts";
import type { Scope } from "../call/scope.ts";
import { invalid } from "../model/errors.ts";
import { type FullName, sameName } from "../model/names.ts";
import type { Tag } from "../model/policy.ts";
import { chainOf, isKind, type Resolved } from "../model/securable.ts";
import { existingColumns } from "./constraints.ts";
import { insert, save } from "./save.ts";
import { withTags } from "./tagging.ts";

export type TaggableKind = "catalog" | "schema" | "table" | "volume" | "model";

export interface TagTarget {
  readonly kind: TaggableKind;
  readonly name: FullName;
  readonly column?: string;
}

export interface TagEdit {
  readonly set?: ReadonlyMap<string, string>;
  readonly unset?: readonly string[];
}

const isOn = (tag: Tag, column: string | undefined): boolean =>
  column === undefined || tag.column === undefined ? tag.column === column : sameName(tag.column, column);

export const ownTags = (target: Resolved, column?: string): Tag[] =>
  target.object.tags?.filter((tag) => isOn(tag, column)) ?? [];

/** The object's tags as they would be after the edit. */
async function editedTags(
  scope: Scope,
  target: Resolved,
  column: string | undefined,
  { set = new Map(), unset = [] }: TagEdit,
) {
  const wanted = [...set];
  const [spelled] =
    column !== undefined && wanted.length > 0 && isKind(target, "table")
      ? await existingColumns(scope, target, [column])
      : [];
  if (column !== undefined && !isKind(target, "table")) throw invalid("Only tables and views have columns.");
  // A column's other tags say how it is spelled, even if its case has changed since.
  const name = column === undefined ? undefined : (ownTags(target, column)[0]?.column ?? spelled);
  const kept = target.object.tags?.filter((tag) => !(isOn(tag, column) && unset.includes(tag.key)));
  const tags = withTags(
    scope,
    kept,
    wanted.map(([key, value]) => ({ key, value, column: name })),
  );
  return tags?.length ? tags : undefined;
}

/** `check` sees the tags that are there before the edit, and may refuse it. */
export function editTags(
  call: Call,
  { kind, name, column }: TagTarget,
  edit: TagEdit,
  check?: (tags: Tag[]) => void,
): Promise<Tag[]> {
  return call.change(async (change) => {
    const permit = await change.permit("tag", kind, name);
    check?.(ownTags(permit.target, column));
    return ownTags(await save(change, permit, { tags: await editedTags(change, permit.target, column, edit) }), column);
  });
}

export interface FoundTag extends Tag {
  /** The container that it comes from. */
  readonly inheritedFrom?: Resolved;
}

/** What the object inherits and does not override. Columns inherit nothing. */
export function inheritedTags(target: Resolved): FoundTag[] {
  const found = new Map<string, FoundTag>();
  for (const level of chainOf(target).reverse()) {
    for (const tag of ownTags(level))
      found.set(tag.key, { ...tag, inheritedFrom: level === target ? undefined : level });
  }
  return [...found.values()].filter((tag) => tag.inheritedFrom);
}

export async function getTags(
  scope: Scope,
  { kind, name, column }: TagTarget,
  includeInherited = false,
): Promise<FoundTag[]> {
  const { target } = await scope.permit("browse", kind, name);
  return [...ownTags(target, column), ...(includeInherited && column === undefined ? inheritedTags(target) : [])];
}

const MAX_ALLOWED_VALUES = 500;

/** No values means any value. */
export function allowedValues(values: readonly string[]): string[] {
  if (values.length > MAX_ALLOWED_VALUES) throw invalid(`A governed tag takes at most ${MAX_ALLOWED_VALUES} values.`);
  return [...new Set(values)];
}

export interface NewGovernedTag {
  readonly key: string;
  readonly description?: string;
  readonly values?: readonly string[];
}

export function createGovernedTag(
  call: Call,
  { key, description, values = [] }: NewGovernedTag,
): Promise<Resolved<"governed_tag">> {
  return call.change((change) =>
    insert(change, change.require("createGovernedTag", change.metastore), {
      kind: "governed_tag",
      name: key,
      comment: description,
      spec: { values: allowedValues(values) },
    }),
  );
}
