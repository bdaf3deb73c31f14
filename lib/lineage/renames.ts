// Edges name columns, so they are rewritten when one is renamed.
import { loadColumns } from "../metastore/columns.ts";
import type { Reader } from "../metastore/reader.ts";
import { physicalNameOf } from "../model/column.ts";
import type { Securable } from "../model/securable.ts";
import type { Store } from "../store/store.ts";
import type { Edge } from "./edge.ts";
import { pagesAround, rewriteEdges } from "./edge-store.ts";

/** Only Delta's column mapping tells a rename from a drop and an add. */
export async function followRenames(
  store: Store,
  reader: Reader,
  before: Securable<"table">,
  now: Securable<"table">,
): Promise<void> {
  const current = new Map((await loadColumns(reader, now)).map((column) => [physicalNameOf(column), column.name]));
  const renames = new Map<string | undefined, string>();
  for (const column of await loadColumns(reader, before)) {
    const name = current.get(physicalNameOf(column));
    if (name !== undefined && name !== column.name) renames.set(column.name.toLowerCase(), name);
  }
  if (renames.size === 0) return;
  const renamed = (edge: Edge): Edge => ({
    ...edge,
    columns: edge.columns.map((pair) => {
      const at = (end: "source" | "target") =>
        edge[end].id === now.id ? renames.get(pair[end]?.toLowerCase()) : undefined;
      return { ...pair, source: at("source") ?? pair.source, target: at("target") ?? pair.target };
    }),
  });
  for await (const page of pagesAround(store, now.id)) await rewriteEdges(store, page, renamed);
}
