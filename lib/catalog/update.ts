// Rename, transfer and describe, for every kind.
import { isDeepStrictEqual } from "node:util";
import { actsAs } from "../access/caller.ts";
import type { Permit } from "../access/decide.ts";
import type { Call, Change } from "../call/call.ts";
import { pinPrincipals } from "../call/principal-names.ts";
import type { Scope } from "../call/scope.ts";
import { ServiceError } from "../model/errors.ts";
import { given } from "../model/json.ts";
import type { SecurableKind } from "../model/kinds.ts";
import { canonicalName, type FullName } from "../model/names.ts";
import { isKind, type Properties, type Resolved, titleOf } from "../model/securable.ts";
import { type Patch, save } from "./save.ts";

/** What is absent stays as it is. */
export interface Edits {
  readonly newName?: string;
  readonly owner?: string;
  /** Empty clears it. */
  readonly comment?: string;
  /** Replaces all of them. */
  readonly properties?: Properties;
  readonly isolated?: boolean;
}

/** Edits that only one kind has. It runs under the right to update, and checks anything further itself. */
export type KindEdit<K extends SecurableKind> = (change: Change, target: Resolved<K>) => Patch<K> | Promise<Patch<K>>;

/** Views, functions, models and shares run with their owner's rights, so nobody may put another's rights behind one. */
export function requireTransfer(scope: Scope, target: Resolved, ownerId: string): Permit<"transfer"> {
  const permit = scope.require("transfer", target);
  const runsAsOwner = isKind(target, "function", "model", "share") || (isKind(target, "table") && !target.object.path);
  if (runsAsOwner && !actsAs(scope.caller, ownerId) && !actsAs(scope.caller, scope.metastore.object.ownerId)) {
    throw new ServiceError(
      "PERMISSION_DENIED",
      `The ${titleOf(target)} runs with its owner's rights. Name yourself or a group you are in, or ask a metastore admin.`,
    );
  }
  return permit;
}

export async function updateSecurable<K extends SecurableKind>(
  call: Call,
  kind: K,
  name: FullName,
  edits: Edits,
  editKind?: KindEdit<K>,
): Promise<Resolved<K>> {
  if (edits.owner !== undefined) await call.permit<SecurableKind, "transfer">("transfer", kind, name);
  const [owner] = await pinPrincipals(call, edits.owner === undefined ? [] : [edits.owner]);

  return call.change(async (change) => {
    const target = await change.find(kind, name);
    const { object } = target;
    const needs = (action: "update" | "rename"): Permit => change.require<SecurableKind, typeof action>(action, target);
    const differs = <T>(wanted: T | undefined, current: T): wanted is T =>
      wanted !== undefined && !isDeepStrictEqual(wanted, current);

    // Clients send back what they read, so only what differs needs the right to change it.
    let permit: Permit | undefined = owner && requireTransfer(change, target, owner.id);
    let patch: Patch<K> = owner ? { ownerId: owner.id } : {};
    const newName = edits.newName === undefined ? undefined : canonicalName(kind, edits.newName);
    if (differs(newName, object.name)) [permit, patch] = [needs("rename"), { ...patch, name: newName }];
    if (differs(edits.comment, object.comment ?? "")) {
      [permit, patch] = [needs("update"), { ...patch, comment: edits.comment || undefined }];
    }
    if (differs(edits.properties, object.properties ?? {})) {
      [permit, patch] = [needs("update"), { ...patch, properties: edits.properties }];
    }
    if (
      differs(edits.isolated, object.isolated ?? false) &&
      isKind(target, "catalog", "external_location", "storage_credential")
    ) {
      permit = change.require<"catalog" | "external_location" | "storage_credential", "bind">("bind", target);
      patch = { ...patch, isolated: edits.isolated };
    }
    if (editKind || !permit) permit = needs("update");
    return save(change, permit as Permit<string, K>, { ...patch, ...(await editKind?.(change, target)) });
  });
}

/** An edit of the spec, or none when no field is given. */
export function specEdit<K extends SecurableKind>(
  fields: Partial<Resolved<K>["object"]["spec"]>,
): KindEdit<K> | undefined {
  const edits = given(fields);
  return edits && ((_, { object }) => ({ spec: { ...object.spec, ...edits } }));
}
