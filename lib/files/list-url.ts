import { requireLocation } from "../broker/backing.ts";
import { requireFiles } from "../broker/credentials.ts";
import { assetAt } from "../broker/occupants.ts";
import { openAsset } from "../broker/sign.ts";
import type { Call } from "../call/call.ts";
import type { Folder } from "../lake/lake.ts";
import { invalid, ServiceError } from "../model/errors.ts";
import { shown } from "../model/names.ts";
import { isKind } from "../model/securable.ts";
import { parseStoragePath, relativePath, type StoragePath } from "../model/storage-path.ts";
import { type Listed, listExisting, listedUnder } from "./directories.ts";
import { listedPath, occupancyIn, openAsService, rootFor } from "./places.ts";
import { isVolumePath, requireVolumePath } from "./volume-path.ts";

const MAX_LIMIT = 100_000;
const PAGE_SIZE = 5000;

interface Source {
  readonly folder: Folder;
  /** How the folder is written in the result. */
  readonly base: string;
  readonly directory: string;
  readonly isHidden?: (path: StoragePath) => Promise<boolean>;
}

/** A path inside an external table or volume is governed by that asset, and any other by its location. */
async function sourceAt(call: Call, url: string): Promise<Source> {
  if (isVolumePath(url)) {
    const { permit, mount, path } = await requireVolumePath(call, "read", url);
    return { folder: await openAsset(call, permit), base: mount, directory: path };
  }
  const path = parseStoragePath(url);
  call.trail.note({ url: path });
  const within = (folder: Folder): Source => ({
    folder,
    base: folder.path,
    directory: relativePath(folder.path, path) ?? "",
  });
  const location = await requireLocation(call.reader, path);
  const asset = await assetAt(call.reader, path);
  if (isKind(asset, "table", "volume") && !asset.object.managed) {
    return within(await openAsset(call, await requireFiles(call, "read", asset)));
  }
  call.require("readFiles", location);
  const isHidden = occupancyIn(call.reader);
  if (await isHidden(path)) {
    throw new ServiceError(
      "PERMISSION_DENIED",
      `${path} is in managed storage or a held path, which cannot be listed.`,
    );
  }
  // No SAS could open a folder and leave out the assets in it.
  return { ...within(await openAsService(call.services, call.reader, rootFor(location).path)), isHidden };
}

/** What lies directly in a folder, given as a storage URL or a /Volumes path. A directory's name ends in a slash. */
export async function listUrl(call: Call, url: string, limit = 1001): Promise<Listed[]> {
  if (limit > MAX_LIMIT)
    throw invalid(`A listing has at most ${MAX_LIMIT} rows. Lower the limit, or use the Files API.`);
  const { folder, base, directory, isHidden } = await sourceAt(call, url);
  const rows: Listed[] = [];
  let continuation: string | undefined;
  do {
    const page = await listExisting(folder, directory, shown(url), {
      limit: Math.min(limit + 1, PAGE_SIZE),
      continuation,
    });
    const hidden = await Promise.all(page.entries.map(({ path }) => isHidden?.(listedPath(folder.path, path))));
    for (const entry of page.entries.filter((_, at) => !hidden[at])) {
      const row = listedUnder(base, entry);
      rows.push(entry.isDirectory ? { ...row, name: `${row.name}/` } : row);
    }
    continuation = page.continuation;
  } while (continuation && rows.length < limit);
  return rows.slice(0, limit);
}
