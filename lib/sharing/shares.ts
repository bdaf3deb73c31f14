// The provider's side: what a share holds.
import { openAsset } from "../broker/sign.ts";
import type { Call, Change } from "../call/call.ts";
import type { Scope } from "../call/scope.ts";
import { ratifiedOf } from "../catalog/commits/ledger.ts";
import { type Described, insert } from "../catalog/save.ts";
import { type Edits, updateSecurable } from "../catalog/update.ts";
import { findById } from "../metastore/lookup.ts";
import { failedPrecondition, hasCode, invalid, ServiceError } from "../model/errors.ts";
import { isInHive } from "../model/hive.ts";
import { canonicalName, type FullName, shown } from "../model/names.ts";
import { isKind, parentOf, type Resolved, titleOf } from "../model/securable.ts";
import type { SharedObject } from "../model/sharing.ts";
import { asOwnerOf, type DecideForOwner } from "./owner-access.ts";

const MAX_OBJECTS = 1000;
const MAX_CONDITIONS = 1000;

/** In an update, what is absent stays as it is, so no limit is lifted by omission. Empty `partitions` lifts one. */
export interface ShareUpdate
  extends Pick<SharedObject, "kind" | "comment" | "partitions" | "history" | "changeFeed" | "startVersion"> {
  readonly action: "add" | "update" | "remove";
  /** A removal may also give the name that it is shared as. */
  readonly name: FullName;
  readonly sharedAs?: FullName;
}

export interface Content {
  readonly shared: SharedObject;
  readonly target: Resolved<"table" | "schema">;
}

export const createShare = (call: Call, input: Described): Promise<Resolved<"share">> =>
  call.change((change) =>
    insert(change, change.require("createShare", change.metastore), { ...input, kind: "share", spec: { objects: [] } }),
  );

/** Without what has been dropped. */
export async function contentsOf({ reader }: Scope, share: Resolved<"share">): Promise<Content[]> {
  const found = await Promise.all(
    share.object.spec.objects.map(async (shared) => {
      const target = await findById(reader, shared.id, shared.kind);
      return target ? [{ shared, target }] : [];
    }),
  );
  return found.flat();
}

const dotted = (name: FullName): string => (typeof name === "string" ? name : name.join("."));
const keyOf = (name: FullName): string => dotted(name).toLowerCase().normalize("NFC");

function aliasOf({ kind, sharedAs }: ShareUpdate, target: Resolved): string | undefined {
  if (sharedAs === undefined) return undefined;
  const parts = typeof sharedAs === "string" ? sharedAs.split(".") : sharedAs;
  if (parts.length === (kind === "table" ? 2 : 1)) return parts.map((part) => canonicalName(kind, part)).join(".");
  throw invalid(
    `Share the ${titleOf(target)} as ${kind === "table" ? "<schema>.<table>" : "<schema>"}, not ${shown(dotted(sharedAs))}.`,
  );
}

const ownAliasOf = (target: Resolved): string =>
  isKind(target, "table") ? `${parentOf(target).object.name}.${target.object.name}` : target.object.name;

function checkForm({ kind, partitions = [], startVersion }: ShareUpdate): void {
  if (kind === "schema" && (partitions.length > 0 || startVersion)) {
    throw invalid("Partitions and a start version apply to a table, not a schema. Add the table by itself.");
  }
  if (partitions.some((conditions) => conditions.length === 0))
    throw invalid("Each partition needs at least one value.");
  if (partitions.flat().length > MAX_CONDITIONS)
    throw invalid(`A table's partition limit has at most ${MAX_CONDITIONS} values.`);
}

/** Both the caller and the owner, who may be a group, must be able to read what goes into the share. */
async function requireShareable(scope: Scope, asOwner: DecideForOwner, { kind, name }: ShareUpdate) {
  const target = await scope.find(kind, name);
  // A Hive schema would share nothing, so it gets the refusal that its tables do.
  if (isInHive(target)) scope.require("update", target);
  if (!isKind(target, "table")) return scope.require("get", target).target;
  scope.require("select", target);
  const access = asOwner(target, scope.caller.workspaceId);
  if (!access.allowed) throw failedPrecondition(`The ${titleOf(target)} cannot be shared: ${access.reason}.`);
  return scope.require("readFiles", target).target;
}

/** The log is what counts, as the catalog's columns for an external table can be out of date. */
async function checkAgainstLog(call: Call, table: Resolved<"table">, { partitions = [] }: ShareUpdate): Promise<void> {
  if (partitions.length === 0) return;
  const [{ readSnapshot }, { checkLimit }] = await Promise.all([
    import("../lake/delta/snapshot.ts"),
    import("./partition-limit.ts"),
  ]);
  const folder = await openAsset(call, call.require("readFiles", table));
  try {
    checkLimit(await readSnapshot(folder, { ratified: await ratifiedOf(call.services, table) }), partitions);
  } catch (error) {
    if (!hasCode(error, "NOT_FOUND")) throw error;
  }
}

function without(contents: readonly Content[], { kind, name }: ShareUpdate): Content[] {
  const wanted = keyOf(name);
  const rest = contents.filter(
    ({ shared, target }) => shared.kind !== kind || ![shared.sharedAs, target.fullName].includes(wanted),
  );
  if (rest.length < contents.length) return rest;
  throw new ServiceError("NOT_FOUND", `The share holds no ${kind} ${shown(dotted(name))}.`);
}

function withObject(
  change: Change,
  contents: readonly Content[],
  target: Content["target"],
  update: ShareUpdate,
): Content[] {
  const former = contents.find(({ shared }) => shared.id === target.object.id)?.shared;
  if (!former && update.action === "update")
    throw new ServiceError("NOT_FOUND", `The share does not hold the ${titleOf(target)}.`);
  if (former && update.action === "add")
    throw new ServiceError("ALREADY_EXISTS", `The share already holds the ${titleOf(target)}.`);
  const partitions = update.partitions ?? former?.partitions;
  const shared: SharedObject = {
    id: target.object.id,
    kind: update.kind,
    sharedAs: aliasOf(update, target) ?? former?.sharedAs ?? ownAliasOf(target),
    comment: (update.comment ?? former?.comment) || undefined,
    partitions: partitions?.length ? partitions : undefined,
    history: update.history ?? former?.history,
    // Turning history off takes the change feed with it, unless the same update asks for that.
    changeFeed: update.changeFeed ?? (update.history === false ? undefined : former?.changeFeed),
    startVersion: update.startVersion ?? former?.startVersion,
    workspaceId: change.caller.workspaceId,
    addedAt: former?.addedAt ?? change.now,
    addedBy: former?.addedBy ?? change.caller.name,
  };
  if (contents.some((other) => other.shared !== former && other.shared.sharedAs === shared.sharedAs)) {
    throw new ServiceError(
      "ALREADY_EXISTS",
      `The share already holds something as ${shared.sharedAs}. Choose another alias.`,
    );
  }
  return former
    ? contents.map((one) => (one.shared === former ? { shared, target } : one))
    : [...contents, { shared, target }];
}

/**
 * The entries of dropped tables. Beside a whole schema they stay until they are removed or their name is taken, or
 * that schema would serve the table without its limits once it is undropped or created again.
 */
const stillHeld = (dropped: readonly SharedObject[], live: readonly SharedObject[]): SharedObject[] =>
  live.some(({ kind }) => kind === "schema")
    ? dropped.filter((one) => one.kind === "table" && !live.some(({ sharedAs }) => sharedAs === one.sharedAs))
    : [];

/** Beside its whole schema, a table's entry is all that limits it, so removing that would share more and not less. */
function refuseWidening(before: readonly Content[], after: readonly Content[]): void {
  const staying = new Map(after.map(({ shared }) => [shared.id, shared]));
  for (const { shared, target } of before) {
    const schema = !staying.has(shared.id) && staying.get(target.object.parentId ?? "");
    if (!schema) continue;
    const losesLimit =
      shared.partitions ||
      shared.startVersion ||
      (!shared.history && (schema.history || (schema.changeFeed && !shared.changeFeed)));
    if (!losesLimit) continue;
    throw failedPrecondition(
      `The share also holds the schema of ${target.fullName}, which would then share the table without its limits. Remove the schema too, or lift the limits first.`,
    );
  }
}

export async function updateShare(
  call: Call,
  name: string,
  edits: Edits,
  updates: readonly ShareUpdate[] = [],
): Promise<Resolved<"share">> {
  if (updates.length === 0) return updateSecurable(call, "share", [name], edits);
  const asOwner = await asOwnerOf(call, (await call.permit("update", "share", [name])).target);
  for (const update of updates.filter(({ action }) => action !== "remove")) {
    checkForm(update);
    const target = await requireShareable(call, asOwner, update);
    if (isKind(target, "table")) await checkAgainstLog(call, target, update);
  }
  return updateSecurable(call, "share", [name], edits, async (change, share) => {
    const before = await contentsOf(change, share);
    let contents = before;
    const liveIds = new Set(contents.map(({ shared }) => shared.id));
    const dropped = share.object.spec.objects.filter(({ id }) => !liveIds.has(id));
    for (const update of updates) {
      const gone = dropped.findIndex(
        (one) => update.action === "remove" && one.kind === update.kind && one.sharedAs === keyOf(update.name),
      );
      if (gone >= 0) {
        dropped.splice(gone, 1);
        continue;
      }
      contents =
        update.action === "remove"
          ? without(contents, update)
          : withObject(change, contents, await requireShareable(change, asOwner, update), update);
    }
    refuseWidening(before, contents);
    const live = contents.map(({ shared }) => shared);
    const objects = [...live, ...stillHeld(dropped, live)];
    if (objects.length > MAX_OBJECTS) {
      throw new ServiceError(
        "QUOTA_EXCEEDED",
        `A share holds at most ${MAX_OBJECTS} objects. Share whole schemas instead.`,
      );
    }
    return { spec: { objects } };
  });
}

export interface DescribedContent extends Content {
  /** False when recipients are refused it, because the owner may no longer read it raw. */
  readonly isActive: boolean;
}

export async function describeContents(scope: Scope, share: Resolved<"share">): Promise<DescribedContent[]> {
  const [contents, asOwner] = await Promise.all([contentsOf(scope, share), asOwnerOf(scope, share)]);
  return contents.map(({ shared, target }) => ({
    shared,
    target,
    isActive: !isKind(target, "table") || asOwner(target, shared.workspaceId).allowed,
  }));
}
