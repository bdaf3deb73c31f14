import { occupantsAround } from "../broker/occupants.ts";
import type { Call, Change } from "../call/call.ts";
import { firstLive, indexed } from "../metastore/lookup.ts";
import { type Reader, scanAll } from "../metastore/reader.ts";
import { keys } from "../metastore/records.ts";
import { failedPrecondition, ServiceError } from "../model/errors.ts";
import type { SecurableKind } from "../model/kinds.ts";
import type { FullName } from "../model/names.ts";
import { isKind, type Resolved, titleOf } from "../model/securable.ts";
import type { StoragePath } from "../model/storage-path.ts";
import { dropObject } from "./drop-object.ts";
import { holdersRelyingOnContents } from "./reliance.ts";
import { holdersRelyingOn } from "./weakening.ts";

const contentsOf: Partial<Record<SecurableKind, readonly SecurableKind[]>> = {
  catalog: ["schema"],
  schema: ["table", "volume", "function"],
  model: ["model_version"],
};

export async function holdsLiveAssets(reader: Reader, path: StoragePath): Promise<boolean> {
  for await (const { state } of occupantsAround(reader, path)) if (state === "live") return true;
  return false;
}

async function refuseIfInUse(reader: Reader, target: Resolved): Promise<void> {
  const { id, kind, path } = target.object;
  for (const contents of contentsOf[kind] ?? []) {
    if ((await scanAll(reader, keys.children(id, contents), 1)).length === 0) continue;
    throw new ServiceError(
      "FAILED_PRECONDITION",
      `The ${titleOf(target)} is not empty. Empty it, or use force (CASCADE).`,
      {
        subject: kind,
        reason: "NOT_EMPTY",
      },
    );
  }
  if (kind === "external_location" && path && (await holdsLiveAssets(reader, path))) {
    throw failedPrecondition(`Tables, volumes or managed storage lie in ${titleOf(target)}. Drop them, or use force.`);
  }
  if (kind === "storage_credential" && (await firstLive(reader, keys.dependentsOf(id)))) {
    throw failedPrecondition(`External locations use ${titleOf(target)}. Drop them, or use force.`);
  }
}

export async function dropWithin(change: Change, target: Resolved, force = false): Promise<void> {
  const { reader } = change;
  change.require("drop", target);
  if (!force) await refuseIfInUse(reader, target);
  if (isKind(target, "function", "table")) {
    for (const holder of await holdersRelyingOn(reader, target)) change.require("setPolicy", holder);
  }
  if (isKind(target, "catalog", "schema")) {
    for (const holder of await holdersRelyingOnContents(reader, target)) change.require("setPolicy", holder);
  }
  // An ordinary tag needs no ASSIGN, and the policies of a dropped object come back with it.
  if (isKind(target, "governed_tag") && !(await indexed(reader, keys.dependentsOf(target.object.id)).next()).done) {
    throw failedPrecondition(`Policies match the ${titleOf(target)}. Drop them first.`);
  }
  await dropObject(change.transaction, target, change.caller, change.now);
}

export function dropSecurable(call: Call, kind: SecurableKind, name: FullName, force = false): Promise<void> {
  return call.change(async (change) => dropWithin(change, await change.find(kind, name), force));
}
