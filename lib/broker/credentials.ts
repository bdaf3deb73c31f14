// Temporary credentials for outside engines.
import type { Permit } from "../access/decide.ts";
import type { Call } from "../call/call.ts";
import type { Scope } from "../call/scope.ts";
import type { Sas, SasRequest } from "../lake/lake.ts";
import { andThen, type Eventually } from "../model/eventually.ts";
import { isKind, type Resolved } from "../model/securable.ts";
import { parseStoragePath } from "../model/storage-path.ts";
import { requireLocation } from "./backing.ts";
import { assetAt } from "./occupants.ts";
import { isFilteredFor, protectionOf } from "./protection.ts";
import { type StoredKind, signDirectory, signInLocation } from "./sign.ts";

export type Access = SasRequest["access"];

/** The right to an asset's files as they are, which a row filter or mask that binds the caller takes away. */
export function requireFiles<K extends StoredKind>(
  scope: Scope,
  access: Access,
  asset: Resolved<K>,
): Eventually<Permit<"readFiles" | "writeFiles", K>> {
  const target: Resolved<StoredKind> = asset;
  // Only those who may select learn why a policy cannot be evaluated.
  const evaluate = isKind(target, "table") && isFilteredFor(scope.caller, target) && scope.allows("select", target);
  const action = access === "read" ? "readFiles" : "writeFiles";
  return andThen(
    evaluate ? protectionOf(scope, target) : undefined,
    (protection) => scope.require(action, target, protection) as Permit<typeof action, K>,
  );
}

export function vendAsset(call: Call, asset: Resolved<StoredKind>, access: Access): Eventually<Sas> {
  call.trail.note({ access });
  return andThen(requireFiles(call, access, asset), (permit) => {
    call.require("externalUse", asset);
    return signDirectory(call, permit);
  });
}

const locationActions = { read: "readFiles", write: "writeFiles", createTable: "createExternalTable" } as const;

/** A path inside an external table or volume is governed by that asset, and any other by its location. */
export async function vendPath(call: Call, url: string, purpose: keyof typeof locationActions): Promise<Sas> {
  const path = parseStoragePath(url);
  const access = purpose === "read" ? "read" : "write";
  call.trail.note({ url: path, access });
  const location = await requireLocation(call.reader, path);
  const asset = await assetAt(call.reader, path);
  if (isKind(asset, "table", "volume") && !asset.object.managed) {
    const sas = await vendAsset(call, asset, access);
    call.require("externalUse", location);
    return sas;
  }
  const permit = call.require(locationActions[purpose], location);
  call.require("externalUse", location);
  return signInLocation(call, permit, path, access);
}
