// Every object is created and changed through here, so no operation can skip the rules on names, paths and policies.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Permit } from "../access/decide.ts";
import type { Change } from "../call/call.ts";
import { ensurePrincipal } from "../identity/principals.ts";
import { writeObject } from "../metastore/write-object.ts";
import { invalid, ServiceError } from "../model/errors.ts";
import { HIVE_CATALOG } from "../model/hive.ts";
import type { SecurableKind } from "../model/kinds.ts";
import { limits } from "../model/limits.ts";
import { canonicalName } from "../model/names.ts";
import {
  dependenciesOf,
  isKind,
  type Properties,
  type Resolved,
  resolved,
  type Securable,
} from "../model/securable.ts";
import { claimPath, unclaimPath } from "./paths.ts";
import { checkTags, type TagInput, tagsInProperties, withTags } from "./tagging.ts";
import { holdersWeakened } from "./weakening.ts";

/** What a user gives for an object of any kind. */
export interface Described {
  readonly name: string;
  readonly comment?: string;
  readonly properties?: Properties;
  readonly tags?: readonly TagInput[];
}

export type Draft<K extends SecurableKind> = Described &
  Pick<Securable<K>, "kind" | "spec" | "path" | "managed" | "isolated"> & {
    /** When the path or the spec was made from it. */
    readonly id?: string;
  };

/** A field that is present and undefined is cleared. */
export type Patch<K extends SecurableKind> = Partial<Omit<Securable<K>, "id" | "kind" | "parentId">>;

const reservedNames: Partial<Record<SecurableKind, readonly string[]>> = {
  catalog: ["system", HIVE_CATALOG],
  schema: ["information_schema"],
};

function checkedName(kind: SecurableKind, text: string): string {
  const name = canonicalName(kind, text);
  if (reservedNames[kind]?.includes(name)) throw invalid(`The ${kind} name ${name} is reserved. Choose another.`);
  return name;
}

/** Spark sends its bearer token and SAS along as `fs.` properties. */
function storable(properties: Properties | undefined): Properties | undefined {
  const entries = Object.entries(properties ?? {}).filter(([name]) => !/^(option\.)?fs\./i.test(name));
  if (entries.length > limits.properties) throw invalid(`An object takes at most ${limits.properties} properties.`);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** `former` is the record being replaced. It counts as `before` only if it is of the same kind. */
async function write(change: Change, former: Resolved | undefined, after: Resolved): Promise<void> {
  const before = former?.object.kind === after.object.kind ? former : undefined;
  if ((after.object.comment?.length ?? 0) > limits.commentLength) {
    throw invalid(`A comment has at most ${limits.commentLength} characters.`);
  }
  if (isKind(after, "table", "function") && dependenciesOf(after.object).size > limits.dependencies) {
    throw new ServiceError("QUOTA_EXCEEDED", `An object may use at most ${limits.dependencies} tables and functions.`);
  }
  await checkTags(change, before, after);
  for (const holder of await holdersWeakened(change.reader, before, after)) change.require("setPolicy", holder);

  const moved = former?.object.path !== after.object.path;
  if (moved && former) await unclaimPath(change, former);
  // Together, to share a round trip. A taken name is the first thing to report.
  const steps = await Promise.allSettled([
    writeObject(change.transaction, former, after),
    moved && claimPath(change, after),
  ]);
  for (const step of steps) if (step.status === "rejected") throw step.reason;
  change.trail.concerns(after);
}

/** Creates an object, owned by the caller, in the permit's target. `staged` hands over its id and its path. */
export async function insert<K extends SecurableKind>(
  change: Change,
  permit: Permit,
  draft: Draft<K>,
  staged?: Resolved<"staging_table">,
): Promise<Resolved<K>> {
  const { caller, now } = change;
  if (caller.kind !== "recipient") await ensurePrincipal(change.transaction, { ...caller, kind: caller.kind });
  const properties = storable(draft.properties);
  const created = resolved<K>(permit.target, {
    id: staged?.object.id ?? draft.id ?? randomUUID(),
    kind: draft.kind,
    parentId: permit.target.object.id,
    name: checkedName(draft.kind, draft.name),
    ownerId: caller.id,
    createdAt: now,
    createdBy: caller.name,
    updatedAt: now,
    updatedBy: caller.name,
    comment: draft.comment,
    properties,
    path: staged?.object.path ?? draft.path,
    managed: staged?.object.managed ?? draft.managed,
    isolated: draft.isolated,
    tags: withTags(change, undefined, [...tagsInProperties(undefined, properties), ...(draft.tags ?? [])]),
    spec: draft.spec,
  });
  await write(change, staged, created);
  return created;
}

/** Changes the permit's target. `destination` permits creating it in the container that it moves to. */
export async function save<K extends SecurableKind>(
  change: Change,
  { target }: Permit<string, K>,
  patch: Patch<K>,
  destination?: Permit,
): Promise<Resolved<K>> {
  const { object } = target;
  const parent = destination?.target ?? target.parent;
  const patched = { ...object, ...patch, parentId: parent?.object.id };
  const properties = patched.properties === object.properties ? object.properties : storable(patched.properties);
  const name = patched.name === object.name ? object.name : checkedName(object.kind, patched.name);
  const tags = withTags(change, patched.tags, tagsInProperties(object.properties, properties));
  const next: Securable<K> = { ...patched, name, properties, tags };
  if (isDeepStrictEqual(JSON.parse(JSON.stringify(next)), JSON.parse(JSON.stringify(object)))) return target;

  const saved = resolved(parent, { ...next, updatedAt: change.now, updatedBy: change.caller.name }, target.grants);
  await write(change, target, saved);
  return saved;
}
