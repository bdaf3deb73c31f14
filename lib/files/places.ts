// The paths of a volume or external location, and which of them belong to something else.
import { backingOf } from "../broker/backing.ts";
import { isManagedPath, occupantsAround } from "../broker/occupants.ts";
import type { Services } from "../call/services.ts";
import type { Folder } from "../lake/lake.ts";
import { assetPaths } from "../metastore/path-index.ts";
import type { Reader } from "../metastore/reader.ts";
import { ServiceError } from "../model/errors.ts";
import type { Resolved } from "../model/securable.ts";
import { covers, type StoragePath } from "../model/storage-path.ts";
import type { Root } from "./file-index.ts";

export type Tracked = Resolved<"volume" | "external_location">;

export function rootFor({ object: { id, path }, fullName }: Tracked): Root {
  if (path) return { id, path };
  throw new ServiceError("INTERNAL", `${fullName} has no storage path.`);
}

/** Unlike `childPath`, it takes any name that storage has listed. */
export const listedPath = (root: StoragePath, path: string): StoragePath => `${root}/${path}` as StoragePath;

export const parentOf = (path: StoragePath): StoragePath => path.slice(0, path.lastIndexOf("/")) as StoragePath;

export function remembering<T>(find: (path: StoragePath) => Promise<T>): (path: StoragePath) => Promise<T> {
  const known = new Map<StoragePath, Promise<T>>();
  return (path) => {
    const found = known.get(path) ?? find(path);
    known.set(path, found);
    return found;
  };
}

/** Tells whether a path lies in a table, volume, model, managed storage or held path, and so not with its location. */
export function occupancyIn(reader: Reader): (path: StoragePath) => Promise<boolean> {
  const isClaimInForce = remembering(async (claimed) => {
    for await (const { claim, state } of occupantsAround(reader, claimed)) {
      if (!covers(claim.path, claimed)) break;
      if (state !== "free") return true;
    }
    return false;
  });
  return remembering(async (path) => {
    if (isManagedPath(path)) return true;
    const innermost = (await assetPaths.above(reader, path)).at(-1);
    return innermost !== undefined && isClaimInForce(innermost.path);
  });
}

export async function openAsService(services: Services, reader: Reader, path: StoragePath): Promise<Folder> {
  return services.lake.openAs((await backingOf(services, reader, path)).identity, path);
}
