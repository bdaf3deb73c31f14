// The only place that makes a SAS for a caller.
import type { Permit } from "../access/decide.ts";
import type { Call } from "../call/call.ts";
import type { FileUrls, Folder, Sas, SasRequest } from "../lake/lake.ts";
import { perVersion } from "../metastore/reader.ts";
import { SECOND } from "../model/clock.ts";
import { failedPrecondition, ServiceError } from "../model/errors.ts";
import type { Resolved } from "../model/securable.ts";
import { childPath, covers, type StoragePath } from "../model/storage-path.ts";
import { backingOf } from "./backing.ts";
import { describeOccupant, isManagedPath, occupantsAround } from "./occupants.ts";

export type StoredKind = "table" | "staging_table" | "volume" | "model_version";

export type FilesPermit = Permit<"readFiles" | "writeFiles", StoredKind>;

type Wanted = Pick<SasRequest, "path" | "scope" | "access"> & { readonly seconds?: number };

/** All that a permit opens lies in one external location. */
const backingBehind = perVersion(({ services, reader }: Call, target: Resolved) =>
  backingOf(services, reader, directoryOf({ target })),
);

async function sign(call: Call, permit: Permit, { path, scope, access, seconds = Infinity }: Wanted): Promise<Sas> {
  const { services, trail } = call;
  const { identity, readOnly } = await backingBehind(call, permit.target);
  if (access === "write" && readOnly) {
    throw new ServiceError("PERMISSION_DENIED", `${path} is in a read-only external location or storage credential.`);
  }
  const life = Math.min(seconds, services.settings.credentialSeconds) * SECOND;
  const expiresAt = Math.min(call.now + life, permit.until, trail.until);
  const sas = await services.lake.sign({ identity, path, scope, access, expiresAt, correlationId: trail.id });
  trail.concerns(permit.target);
  trail.credentialExpiresAt = Math.max(trail.credentialExpiresAt ?? 0, sas.expiresAt);
  return sas;
}

function directoryOf({ target }: Pick<Permit, "target">): StoragePath {
  if (target.object.path) return target.object.path;
  throw new ServiceError("UNSUPPORTED", `${target.fullName} is a view, which has no storage. Query it through SQL.`);
}

const accessOf = ({ action }: Permit): SasRequest["access"] => (action === "writeFiles" ? "write" : "read");

/** The asset's whole directory. */
export const signDirectory = (call: Call, permit: FilesPermit): Promise<Sas> =>
  sign(call, permit, { path: directoryOf(permit), scope: "directory", access: accessOf(permit) });

/** One file of the asset, by its literal path below the directory. */
export const signFile = (call: Call, permit: FilesPermit, file: string, seconds?: number): Promise<Sas> =>
  sign(call, permit, { path: childPath(directoryOf(permit), file), scope: "file", access: accessOf(permit), seconds });

/** For reading many files of the asset, one URL each. They end with the directory's SAS, which nobody is given. */
export async function signFiles(call: Call, permit: FilesPermit): Promise<FileUrls> {
  const { path, expiresAt } = await signDirectory(call, permit);
  const { identity } = await backingBehind(call, permit.target);
  return call.services.lake.signFiles({ identity, path, expiresAt, correlationId: call.trail.id });
}

/** The raw files behind a filter or mask. This SAS goes to a trusted engine, and never to the caller. */
export const signForTrustedEngine = (call: Call, permit: Permit<"select", "table">): Promise<Sas> =>
  sign(call, permit, { path: directoryOf(permit), scope: "directory", access: "read" });

/** For the service to read or write an asset on a caller's behalf, with no more reach than the caller has. */
export const openAsset = async (call: Call, permit: FilesPermit): Promise<Folder> =>
  call.services.lake.open(await signDirectory(call, permit));

export type LocationPermit = Permit<"readFiles" | "writeFiles" | "createExternalTable", "external_location">;

/** A folder of an external location that is clear of every asset. */
export async function signInLocation(
  call: Call,
  permit: LocationPermit,
  path: StoragePath,
  access: SasRequest["access"],
): Promise<Sas> {
  if (!covers(directoryOf(permit), path) || (access === "write" && permit.action === "readFiles")) {
    throw failedPrecondition(`The permit on ${permit.target.fullName} does not cover ${path}.`);
  }
  const refused = (what: string): ServiceError =>
    new ServiceError("PERMISSION_DENIED", `${path} overlaps ${what}. Ask for that by name, or for a path clear of it.`);
  if (isManagedPath(path)) throw refused("managed storage");
  for await (const occupant of occupantsAround(call.reader, path)) {
    if (occupant.state !== "free") throw refused(describeOccupant(call, occupant));
  }
  return sign(call, permit, { path, scope: "directory", access });
}
