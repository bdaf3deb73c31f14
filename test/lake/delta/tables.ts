import { hash } from "node:crypto";
import { Readable } from "node:stream";
import { commitPath } from "../../../lib/lake/delta/paths.ts";
import { readSnapshot } from "../../../lib/lake/delta/snapshot.ts";
import type { Folder } from "../../../lib/lake/lake.ts";
import { parseTypeText, type StructType } from "../../../lib/model/data-type.ts";
import { ServiceError } from "../../../lib/model/errors.ts";
import { parseStoragePath } from "../../../lib/model/storage-path.ts";

export const tableUrl = "abfss://lake@devstoreaccount1.dfs.core.windows.net/sales/orders";

/** A folder whose file times a test sets and whose reads it counts. It pages and streams in small pieces. */
export function memoryFolder() {
  const files = new Map<string, { content: Buffer; modifiedAt: number }>();
  const reads: { path: string; bytes: number }[] = [];
  const listed: string[] = [];
  const entryOf = (path: string) => {
    const file = files.get(path);
    return (
      file && {
        path,
        isDirectory: false,
        size: file.content.length,
        modifiedAt: file.modifiedAt,
        etag: hash("sha1", file.content),
      }
    );
  };
  const put = (path: string, content: string | Uint8Array, modifiedAt = 0) =>
    void files.set(path, { content: Buffer.from(content), modifiedAt });
  const folder: Folder = {
    path: parseStoragePath(tableUrl),
    stat: async (path) => entryOf(path),
    async list(directory, { continuation = "", startFrom = "" } = {}) {
      const names = [...files.keys()].filter((path) => path.replace(/\/[^/]*$/, "") === directory).sort();
      const rest = names.filter((path) => path >= continuation && path >= `${directory}/${startFrom}`);
      listed.push(...rest.slice(0, 5));
      return { entries: rest.slice(0, 5).flatMap((path) => entryOf(path) ?? []), continuation: rest[5] };
    },
    async read(path, { offset, length = Number.POSITIVE_INFINITY } = { offset: 0 }) {
      const content = files.get(path)?.content.subarray(offset, offset + length);
      if (!content) throw new ServiceError("NOT_FOUND", `No ${path}.`);
      reads.push({ path, bytes: content.length });
      return content;
    },
    async stream(path) {
      const content = await folder.read(path);
      const starts = Array.from({ length: Math.ceil(content.length / 4099) }, (_, index) => index * 4099);
      return Readable.from(starts.map((start) => content.subarray(start, start + 4099)));
    },
    async write(path, content, options) {
      if (files.has(path) && !options?.overwrite) throw new ServiceError("ABORTED", `${path} exists.`);
      put(path, content as Uint8Array);
    },
    makeDirectory: async () => undefined,
    delete: async (path) => files.delete(path),
  };
  const commit = (version: number, actions: object[], modifiedAt = 0) =>
    put(commitPath(version), lines(actions), modifiedAt);
  const actionsAt = (version: number) =>
    String(files.get(commitPath(version))?.content)
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  return Object.assign(folder, { files, reads, listed, put, commit, actionsAt });
}

export const lines = (actions: object[]) => actions.map((action) => JSON.stringify(action)).join("\n");

export const struct = (fields: string) => parseTypeText(`struct<${fields}>`) as StructType;

export const protocol = (readerFeatures?: string[], writerFeatures: string[] = []) => ({
  protocol: readerFeatures
    ? {
        minReaderVersion: 3,
        minWriterVersion: 7,
        readerFeatures,
        writerFeatures: [...readerFeatures, ...writerFeatures],
      }
    : { minReaderVersion: 1, minWriterVersion: 2 },
});

export const metaData = ({
  schema = struct("id:long"),
  partitionColumns = [] as string[],
  configuration = {},
} = {}) => ({
  metaData: {
    id: "t",
    format: { provider: "parquet" },
    schemaString: JSON.stringify(schema),
    partitionColumns,
    configuration,
  },
});

export const add = (path: string, more = {}) => ({
  add: { path, partitionValues: {}, size: 1, modificationTime: 1, dataChange: true, ...more },
});

export const remove = (path: string, more = {}) => ({ remove: { path, dataChange: true, ...more } });

/** A table with one commit for each list of actions. The first also gets a basic protocol and schema if it has none. */
export function tableOf(first: object[], ...later: object[][]) {
  const folder = memoryFolder();
  const defaults = [protocol(), metaData()].filter((action) => !first.some((given) => Object.keys(action)[0] in given));
  for (const [version, actions] of [[...first, ...defaults], ...later].entries()) {
    folder.commit(version, actions, (version + 1) * 1000);
  }
  return folder;
}

export async function all<T>(items: AsyncIterable<T>) {
  const found: T[] = [];
  for await (const item of items) found.push(item);
  return found;
}

export const filesOf = async (...args: Parameters<typeof readSnapshot>) => all((await readSnapshot(...args)).files());

export const pathsOf = async (...args: Parameters<typeof readSnapshot>) =>
  (await filesOf(...args)).map((file) => file.path).sort();
