// Which policies rely on what a catalog or schema holds.

import { type Reader, scan } from "../metastore/reader.ts";
import { keys } from "../metastore/records.ts";
import { chainOf, isKind, type Resolved } from "../model/securable.ts";
import { holdersUsing } from "./weakening.ts";

async function childIds(reader: Reader, parentId: string): Promise<string[]> {
  const ids: string[] = [];
  for await (const rows of scan(reader, keys.children(parentId))) ids.push(...rows.map(({ value }) => value.id));
  return ids;
}

/** Those that anything may depend on. A page of the index answers for every id that it passes, and no object is loaded. */
export async function inUse(reader: Reader, ids: readonly string[]): Promise<string[]> {
  const used: string[] = [];
  let page: { prefixes: Set<string>; end?: string } | undefined;
  for (const id of ids.toSorted()) {
    const prefix = keys.dependentsOf(id);
    if (!page || (page.end !== undefined && prefix > page.end)) {
      const index = prefix.slice(0, prefix.indexOf(":") + 1);
      const { rows, end } = await reader.page<string>({ prefix: index, after: prefix, limit: 1024 });
      page = { prefixes: new Set(rows.map(({ key, value }) => key.slice(0, -value.length))), end };
    }
    // A page may end on a row that this batch has deleted, with more of the same id beyond it.
    if (page.prefixes.has(prefix) || page.end?.startsWith(prefix)) used.push(id);
  }
  return used;
}

/** The objects outside a catalog or schema whose policies use something inside it. */
export async function holdersRelyingOnContents(reader: Reader, container: Resolved): Promise<Resolved[]> {
  const { id } = container.object;
  const contents: string[][] = [];
  for (const schemaId of isKind(container, "catalog") ? await childIds(reader, id) : [id]) {
    contents.push(await childIds(reader, schemaId));
  }
  const holders = await holdersUsing(reader, await inUse(reader, contents.flat()));
  return holders.filter((holder) => !chainOf(holder).some((level) => level.object.id === id));
}
