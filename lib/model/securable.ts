import { kinds, type SecurableKind } from "./kinds.ts";
import type { Policy, Tag } from "./policy.ts";
import type { Grant } from "./privileges.ts";
import type { Specs } from "./specs.ts";
import type { StoragePath } from "./storage-path.ts";

export const METASTORE_ID = "metastore";

export type Properties = Readonly<Record<string, string>>;

export interface WorkspaceBinding {
  readonly workspaceId: number;
  readonly readOnly: boolean;
}

export interface Drop {
  readonly at: number;
  readonly by: string;
  readonly purgeAt: number;
  /** Files may already be gone, so the drop can no longer be undone. */
  readonly purging?: boolean;
}

export interface Securable<K extends SecurableKind = SecurableKind> {
  readonly id: string;
  readonly kind: K;
  readonly parentId?: string;
  readonly name: string;
  readonly ownerId: string;
  readonly createdAt: number;
  readonly createdBy: string;
  readonly updatedAt: number;
  readonly updatedBy: string;
  readonly comment?: string;
  readonly properties?: Properties;
  /** An asset's directory, a location's URL, or where a container keeps its managed assets. */
  readonly path?: StoragePath;
  /** The service made the path, from ids. */
  readonly managed?: boolean;
  readonly tags?: readonly Tag[];
  readonly policies?: readonly Policy[];
  /** Reachable only from the workspaces in `workspaces`. */
  readonly isolated?: boolean;
  readonly workspaces?: readonly WorkspaceBinding[];
  readonly dropped?: Drop;
  readonly spec: Specs[K];
}

/** An object with its grants and its ancestors, all from one version of the metastore. */
export interface Resolved<K extends SecurableKind = SecurableKind> {
  readonly object: Securable<K>;
  readonly grants: readonly Grant[];
  readonly parent: Resolved | undefined;
  readonly fullName: string;
}

export function resolved<K extends SecurableKind>(
  parent: Resolved | undefined,
  object: Securable<K>,
  grants: readonly Grant[] = [],
): Resolved<K> {
  return { object, grants, parent, fullName: parent?.parent ? `${parent.fullName}.${object.name}` : object.name };
}

export function isKind<K extends SecurableKind>(target: Resolved | undefined, ...wanted: K[]): target is Resolved<K> {
  return target !== undefined && (wanted as SecurableKind[]).includes(target.object.kind);
}

/** The object and its ancestors, innermost first, without the metastore. */
export function chainOf(target: Resolved): Resolved[] {
  const chain: Resolved[] = [];
  for (let level = target; level.parent; level = level.parent) chain.push(level);
  return chain;
}

/** The object itself or its ancestor of that kind. */
export function enclosing<K extends SecurableKind>(target: Resolved | undefined, kind: K): Resolved<K> | undefined {
  let level = target;
  while (level && level.object.kind !== kind) level = level.parent;
  return level as Resolved<K> | undefined;
}

export function metastoreOf(target: Resolved): Resolved<"metastore"> {
  return target.parent ? metastoreOf(target.parent) : (target as Resolved<"metastore">);
}

export const parentOf = (target: Resolved): Resolved => target.parent ?? target;

/** The innermost dropped level, or undefined when the object is live. */
export const droppedLevelOf = (target: Resolved): Resolved | undefined =>
  target.object.dropped ? target : target.parent && droppedLevelOf(target.parent);

/** Such as "table prod.sales.orders". */
export const titleOf = (target: Resolved): string =>
  target.parent ? `${kinds[target.object.kind].label} ${target.fullName}` : "the metastore";

/** The ids of the objects that this one needs. */
export function dependenciesOf(object: Securable): Set<string> {
  const spec: Partial<Specs["table"] & Specs["external_location"]> = object.spec as object;
  const policies = object.policies ?? [];
  const ids = [
    spec.credentialId,
    spec.rowFilter?.functionId,
    ...(spec.masks ?? []).map((mask) => mask.functionId),
    ...(spec.constraints ?? []).map((constraint) => constraint.parent?.tableId),
    ...[...(spec.bindings?.tables ?? []), ...(spec.bindings?.functions ?? [])].map(({ id }) => id),
    ...policies.flatMap(({ effect, tagIds }) => (effect.type === "deny" ? tagIds : [effect.functionId, ...tagIds])),
  ];
  return new Set(ids.filter((id) => id !== undefined));
}
