import { existsSync } from "node:fs";
import { mkdir, readdir, stat } from "node:fs/promises";
import { basename, dirname, join, posix, resolve } from "node:path";
import type { Command } from "commander";
import { inParallel } from "../../files/in-parallel.ts";
import { isVolumePath } from "../../files/volume-path.ts";
import { timeOf } from "../../model/clock.ts";
import { type ApiClient, ApiError, apiCommand, type ConnectionOptions, connect } from "../client.ts";
import { type Format, formatOption, printRecords } from "../output.ts";
import { withProgress } from "../progress.ts";
import { type Advance, download, routeOf, upload } from "../transfer.ts";

const FILES_IN_FLIGHT = 4;

interface Item {
  /** With no slash at its end. */
  readonly path: string;
  readonly is_directory: boolean;
  readonly file_size?: number;
  readonly last_modified?: number;
}

type Options = ConnectionOptions & {
  readonly recursive?: boolean;
  readonly overwrite?: boolean;
  readonly format: Format;
};

function volumePath(text: string): string {
  // A URL would lose its dot segments on the way, and so name another file.
  if (!isVolumePath(text) || /\/\.\.?(\/|$)/.test(text)) {
    throw new Error(
      `${text} is not a volume path. Write it as /Volumes/catalog/schema/volume/folder, with no '.' or '..'.`,
    );
  }
  return text.replace(/^dbfs:/, "").replace(/\/$/, "");
}

/** A directory comes just before its contents. */
async function listRemote(client: ApiClient, directory: string, recursive = false): Promise<Item[]> {
  const found: Item[][] = [];
  for (const listed of await client.list<Item>(routeOf("directories", directory), "contents")) {
    const item = { ...listed, path: listed.path.replace(/\/$/, "") };
    found.push([item], recursive && item.is_directory ? await listRemote(client, item.path, true) : []);
  }
  return found.flat();
}

async function findRemote(client: ApiClient, path: string): Promise<Item | undefined> {
  for (const kind of ["files", "directories"] as const) {
    try {
      const { headers } = await client.fetch(routeOf(kind, path), {}, { method: "HEAD" });
      if (kind === "directories") return { path, is_directory: true };
      const last_modified = Date.parse(headers.get("last-modified") ?? "");
      return { path, is_directory: false, file_size: Number(headers.get("content-length")), last_modified };
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
    }
  }
  return undefined;
}

async function requireRemote(client: ApiClient, path: string): Promise<Item> {
  const item = await findRemote(client, path);
  if (item) return item;
  // A reply to HEAD has no body, so this is what fetches the reason.
  await client.get(routeOf("directories", path), { page_size: 1 }).catch((error: Error) => {
    throw new Error(error.message.replace(/^Directory /, "Path "));
  });
  return { path, is_directory: true };
}

async function findLocal(path: string): Promise<Item> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isFile() && !stats?.isDirectory())
    throw new Error(`${path} is not a file or directory that can be read.`);
  return { path, is_directory: stats.isDirectory(), file_size: stats.isFile() ? stats.size : undefined };
}

async function listLocal(directory: string): Promise<Item[]> {
  const found: Item[][] = [];
  for (const entry of await readdir(directory, { withFileTypes: true })) {
    const item = await findLocal(`${directory}/${entry.name}`);
    if (item.is_directory && entry.isSymbolicLink())
      throw new Error(`${item.path} is a link to a directory. Copy it by itself.`);
    found.push([item], item.is_directory ? await listLocal(item.path) : []);
  }
  return found.flat();
}

function checkRecursive({ path, is_directory }: Item, recursive: boolean | undefined): void {
  if (is_directory && !recursive) throw new Error(`${path} is a directory. Add --recursive to copy what is in it.`);
}

function copyAll(items: readonly Item[], copy: (item: Item, advance: Advance) => Promise<unknown>): Promise<void> {
  const total = items.reduce((sum, item) => sum + (item.file_size ?? 0), 0);
  let done = 0;
  return withProgress("Copying bytes", async (report) => {
    const advance: Advance = (bytes) => {
      done += bytes;
      report(done, total);
    };
    await inParallel(items, (item) => copy(item, advance), FILES_IN_FLIGHT);
  });
}

async function copyUp(
  client: ApiClient,
  from: string,
  to: string,
  { recursive, overwrite = false }: Options,
): Promise<void> {
  const source = await findLocal(resolve(from));
  checkRecursive(source, recursive);
  const isInto = !source.is_directory && (to.endsWith("/") || (await findRemote(client, volumePath(to)))?.is_directory);
  const target = volumePath(to) + (isInto ? `/${basename(source.path)}` : "");
  await copyAll([source, ...(source.is_directory ? await listLocal(source.path) : [])], (item, advance) => {
    const path = target + item.path.slice(source.path.length);
    if (item.is_directory) return client.fetch(routeOf("directories", path), {}, { method: "PUT" });
    return upload(client, item.path, path, item.file_size ?? 0, overwrite, advance);
  });
}

async function copyDown(client: ApiClient, from: string, to: string, { recursive, overwrite }: Options): Promise<void> {
  const source = await requireRemote(client, volumePath(from));
  checkRecursive(source, recursive);
  const isInto = !source.is_directory && (to.endsWith("/") || (existsSync(to) && (await stat(to)).isDirectory()));
  const target = isInto ? join(to, posix.basename(source.path)) : to;
  const items = [source, ...(source.is_directory ? await listRemote(client, source.path, true) : [])];
  await copyAll(items, async (item, advance) => {
    const below = item.path.slice(source.path.length);
    if (/\\|\/\.\.(\/|$)/.test(below))
      throw new Error(`${item.path} has a name that could lead outside ${to}. Rename it.`);
    const local = join(target, below);
    await mkdir(item.is_directory ? local : dirname(local), { recursive: true });
    if (item.is_directory) return;
    if (!overwrite && existsSync(local)) throw new Error(`${local} already exists. Add --overwrite to replace it.`);
    await download(client, item.path, local, item.file_size ?? 0, advance);
  });
}

async function remove(client: ApiClient, path: string, recursive: boolean | undefined): Promise<void> {
  const item = await requireRemote(client, path);
  const contents = item.is_directory && recursive ? await listRemote(client, path, true) : [];
  // Emptying a volume leaves the volume.
  const items = recursive && path.split("/").length === 5 ? contents : [item, ...contents];
  let done = 0;
  await withProgress("Deleting", async (report) => {
    const removeOne = async ({ path, is_directory }: Item): Promise<void> => {
      await client.fetch(routeOf(is_directory ? "directories" : "files", path), {}, { method: "DELETE" });
      report(++done, items.length);
    };
    await inParallel(
      items.filter((one) => !one.is_directory),
      removeOne,
    );
    for (const directory of items.filter((one) => one.is_directory).reverse()) await removeOne(directory);
  });
}

export function fsCommand(program: Command): void {
  const fs = program.command("fs").description("list, copy and delete files in volumes");
  apiCommand(fs, "ls <path>")
    .description("list a directory, such as /Volumes/catalog/schema/volume")
    .option("-r, --recursive", "at every depth")
    .addOption(formatOption())
    .action(async (path: string, options: Options) => {
      const client = await connect(options);
      const item = await requireRemote(client, volumePath(path));
      const base = item.is_directory ? item.path : posix.dirname(item.path);
      await printRecords(
        item.is_directory ? await listRemote(client, item.path, options.recursive) : [item],
        {
          name: (one) => one.path.slice(base.length + 1) + (one.is_directory ? "/" : ""),
          size: (one) => one.file_size,
          modified: (one) => timeOf(one.last_modified),
        },
        options.format,
      );
    });
  apiCommand(fs, "cp <source> <target>")
    .description("copy to or from a volume")
    .option("-r, --recursive", "copy a directory's contents into the target")
    .option("--overwrite", "replace files that exist")
    .action(async (source: string, target: string, options: Options) => {
      if (isVolumePath(source) === isVolumePath(target)) {
        throw new Error("One path must be local, and the other must start with /Volumes/.");
      }
      await (isVolumePath(target) ? copyUp : copyDown)(await connect(options), source, target, options);
    });
  apiCommand(fs, "rm <path>")
    .description("delete a file or an empty directory")
    .option("-r, --recursive", "delete a directory with everything in it")
    .action(async (path: string, options: Options) =>
      remove(await connect(options), volumePath(path), options.recursive),
    );
}
