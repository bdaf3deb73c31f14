import { PassThrough, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import type { BlockBlobClient } from "@azure/storage-blob";
import type { PathPermissions, RestError, RolePermissions } from "@azure/storage-file-datalake";
import { ignoring, ServiceError } from "../model/errors.ts";
import { type AzurePlace, childPath, type StoragePath } from "../model/storage-path.ts";
import { type Clients, placeOf } from "./azure-clients.ts";
import { type Attempt, attempting, explained } from "./azure-errors.ts";
import type { AclFolder, ByteRange, Folder, ListOptions, OwnedEntryPage } from "./lake.ts";

const BLOCK_BYTES = 4 * 1024 * 1024;
const BLOCKS_IN_FLIGHT = 3;

type Visit = <T>(
  attempt: Attempt,
  path: string,
  call: (clients: Clients, place: AzurePlace) => Promise<T>,
) => Promise<T>;

function visitor(root: StoragePath, connect: () => Promise<Clients>): Visit {
  return async (attempt, relative, call) => {
    const path = childPath(root, relative);
    const clients = await connect();
    return attempting(attempt, path, () => call(clients, placeOf(path)));
  };
}

/** Listings give it bare and headers in quotes. */
const bare = (etag = ""): string => etag.replaceAll('"', "");

const letters = ({ read, write, execute }: RolePermissions): string =>
  `${read ? "r" : "-"}${write ? "w" : "-"}${execute ? "x" : "-"}`;

function permissionText(permissions: PathPermissions | undefined): string {
  if (!permissions) return "";
  const { owner, group, other, stickyBit, extendedAcls } = permissions;
  const text = [owner, group, other].map(letters).join("");
  return `${stickyBit ? text.slice(0, 8) + (other.execute ? "t" : "T") : text}${extendedAcls ? "+" : ""}`;
}

async function listOwned(
  root: StoragePath,
  visit: Visit,
  directory: string,
  options: ListOptions = {},
): Promise<OwnedEntryPage> {
  const page = await visit("list", directory, async (clients, place) => {
    const pages = clients
      .fileSystem(place)
      .listPaths({ path: place.path || undefined, recursive: options.recursive, startFrom: options.startFrom })
      .byPage({ maxPageSize: options.limit, continuationToken: options.continuation || undefined });
    for await (const first of pages) return first;
    return undefined;
  }).catch(ignoring("NOT_FOUND"));

  const below = (path: string): string => (path === "" ? "" : `${path}/`);
  const base = below(placeOf(root).path);
  const entries = (page?.pathItems ?? [])
    // Asked to list a file, Azure answers with that file.
    .filter(({ name }) => name?.startsWith(base + below(directory)))
    .map((item) => ({
      path: (item.name ?? "").slice(base.length),
      isDirectory: item.isDirectory ?? false,
      size: item.contentLength ?? 0,
      modifiedAt: item.lastModified?.getTime() ?? 0,
      etag: bare(item.etag),
      owner: item.owner ?? "",
      group: item.group ?? "",
      permissions: permissionText(item.permissions),
    }));
  return page?.continuation ? { entries, continuation: page.continuation } : { entries };
}

export const writeOptions = (overwrite: boolean) => ({ conditions: overwrite ? {} : { ifNoneMatch: "*" } });

/** Through the Blob API, which shows nothing until the last block is committed. */
async function upload(blob: BlockBlobClient, content: Uint8Array | Readable, overwrite: boolean): Promise<void> {
  const options = writeOptions(overwrite);
  if (content instanceof Uint8Array) {
    let tries = 0;
    const body = (): Readable => {
      tries++;
      return Readable.from([content], { objectMode: false });
    };
    await blob.upload(body, content.length, options).catch((error: RestError) => {
      if (tries === 1 || error.code !== "BlobAlreadyExists") throw error;
      throw new ServiceError(
        "OUTCOME_UNKNOWN",
        "A reply from storage was lost, and the file now exists. Read it to see whose it is.",
      );
    });
    return;
  }
  // The SDK would wait for ever on a source that closes early, and never lets go of one when storage fails.
  const relay = new PassThrough();
  try {
    await Promise.all([blob.uploadStream(relay, BLOCK_BYTES, BLOCKS_IN_FLIGHT, options), pipeline(content, relay)]);
  } finally {
    relay.destroy();
  }
}

/** The SDK resumes a broken download, and if that fails its error holds the SAS. */
function withPlainErrors(body: Readable, path: StoragePath): Readable {
  const relay = new PassThrough();
  body.on("error", (error) => relay.destroy(explained("read", path, error)));
  return body.pipe(relay).once("close", () => body.destroy());
}

export function azureFolder(root: StoragePath, connect: () => Promise<Clients>): Folder {
  placeOf(root);
  const visit = visitor(root, connect);

  const stream = (path: string, range?: ByteRange, etag?: string): Promise<Readable> =>
    visit("read", path, async (clients, place) => {
      const blob = clients.blob(place);
      // To the SDK, a length of zero means the whole file.
      if (range?.length === 0) return blob.getProperties().then(() => Readable.from([]));
      const conditions = etag ? { ifMatch: `"${etag}"` } : {};
      const { readableStreamBody, metadata } = await blob.download(range?.offset, range?.length, { conditions });
      const body = readableStreamBody as Readable;
      if (metadata?.hdi_isfolder !== "true") return withPlainErrors(body, childPath(root, path));
      body.resume();
      throw new ServiceError("NOT_FOUND", `'${childPath(root, path)}' is a directory. Name a file in it.`);
    });

  return {
    path: root,
    stream,
    read: async (path, range) => buffer(await stream(path, range)),
    stat: (path) =>
      visit("read", path, async (clients, place) => {
        if (place.path === "") {
          const { lastModified, etag } = await clients.path(place).getAccessControl();
          return { path, isDirectory: true, size: 0, modifiedAt: lastModified?.getTime() ?? 0, etag: bare(etag) };
        }
        const { metadata, contentLength = 0, lastModified, etag } = await clients.blob(place).getProperties();
        const isDirectory = metadata?.hdi_isfolder === "true";
        return { path, isDirectory, size: contentLength, modifiedAt: lastModified?.getTime() ?? 0, etag: bare(etag) };
      }).catch(ignoring("NOT_FOUND")),
    async list(directory, options) {
      const page = await listOwned(root, visit, directory, options);
      return { ...page, entries: page.entries.map(({ owner, group, permissions, ...entry }) => entry) };
    },
    write: (path, content, options) =>
      visit("write", path, (clients, place) => upload(clients.blob(place), content, options?.overwrite ?? false)),
    makeDirectory: (path) =>
      visit("write", path, async (clients, place) => {
        if (place.path !== "") await clients.path(place).create("directory");
      }),
    delete: (path, options) =>
      visit("delete", path, (clients, place) => clients.path(place).delete(options?.recursive ?? false))
        .catch(ignoring("NOT_FOUND"))
        .then(Boolean),
  };
}

export function azureAclFolder(root: StoragePath, connect: () => Promise<Clients>): AclFolder {
  placeOf(root);
  const visit = visitor(root, connect);
  return {
    list: (directory, options) => listOwned(root, visit, directory, options),
    getAccessControl: (path) =>
      visit("read the ACL of", path, async (clients, place) => {
        const { owner = "", group = "", permissions, acl } = await clients.path(place).getAccessControl();
        return {
          owner,
          group,
          permissions: permissionText(permissions),
          acl: acl.map((item) => ({
            isDefault: item.defaultScope,
            type: item.accessControlType,
            id: item.entityId,
            permissions: letters(item.permissions),
          })),
        };
      }).catch(ignoring("NOT_FOUND")),
    setAccessControl: (path, { acl, owner, group }) =>
      visit("change the ACL of", path, async (clients, place) => {
        const items = acl.map(({ isDefault, type, id, permissions }) => ({
          defaultScope: isDefault,
          accessControlType: type,
          entityId: id,
          permissions: { read: permissions[0] === "r", write: permissions[1] === "w", execute: permissions[2] === "x" },
        }));
        await clients.path(place).setAccessControl(items, { owner, group });
      }),
  };
}
