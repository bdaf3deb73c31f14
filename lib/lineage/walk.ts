// What feeds a node, and what it feeds, hop by hop.
import type { Call } from "../call/call.ts";
import { inParallel } from "../files/in-parallel.ts";
import { loadColumns } from "../metastore/columns.ts";
import { findById } from "../metastore/lookup.ts";
import { ServiceError } from "../model/errors.ts";
import { type FullName, sameName, shown } from "../model/names.ts";
import { isKind } from "../model/securable.ts";
import { parseStoragePath } from "../model/storage-path.ts";
import { catchUp } from "./capturing.ts";
import { type ColumnPair, type Direction, type Edge, farEndOf, isOutsideId } from "./edge.ts";
import { edgesOf } from "./edge-store.ts";
import { placeAt } from "./places.ts";
import { isOpen, type LineageNode, nodeOf, type SeenEdge, Sight } from "./sight.ts";

const MAX_EDGES_PER_NODE = 10_000;
const MAX_EDGES_READ = 50_000;
const NODES_AT_ONCE = 32;

export type Start =
  | { readonly kind: "table" | "volume" | "external_metadata" | "model_version"; readonly name: FullName }
  | { readonly path: string }
  | { readonly id: string };

async function nodeWithId(call: Call, id: string): Promise<LineageNode> {
  const object = await findById(call.reader, id, "table", "volume", "external_metadata", "model_version");
  if (object && call.allows("browse", object)) return nodeOf(call.require("browse", object).target);
  for (const direction of isOutsideId(id) ? (["upstream", "downstream"] as const) : []) {
    const seen = await new Sight(call).of(await edgesOf(call.services.store, direction, id, MAX_EDGES_PER_NODE));
    const node = seen.flatMap(({ source, target }) => [source, target]).find((one) => one?.id === id);
    if (node) return node;
  }
  throw new ServiceError("NOT_FOUND", `There is no lineage node with id ${shown(id)} that you may see.`);
}

/** Also waits for lineage that is on its way to the store. */
export async function startAt(call: Call, start: Start): Promise<LineageNode> {
  const named = "kind" in start && (await call.permit("browse", start.kind, start.name)).target;
  await catchUp(call.services);
  if (named) return nodeOf(named);
  call.require("browse", call.metastore);
  if (!("path" in start)) return nodeWithId(call, "id" in start ? start.id : "");
  const path = parseStoragePath(start.path);
  const { end, object } = await placeAt(call, path);
  return object ? nodeOf(call.require("browse", object).target) : { id: end.id, type: "path", name: path };
}

/** A mistyped column must not read as "nothing depends on it". */
async function checkColumn(call: Call, { object, name }: LineageNode, column: string): Promise<void> {
  if (!isKind(object, "table") || !call.allows("get", object)) return;
  const columns = await loadColumns(call.reader, object.object);
  if (columns.length === 0 || columns.some((one) => sameName(one.name, column))) return;
  throw new ServiceError("NOT_FOUND", `${name} has no column ${shown(column)}.`);
}

export interface Question {
  readonly directions: readonly Direction[];
  readonly depth: number;
  readonly column?: string;
  readonly maxNodes: number;
}

export interface Reached {
  /** Absent when it is masked. */
  readonly node?: LineageNode;
  readonly key: string;
  /** Negative upstream. */
  readonly hops: number;
  /** Those on the asked column's paths, by their names in lower case. */
  readonly columns: Map<string, string>;
}

export interface Link {
  readonly source: Reached;
  readonly target: Reached;
  readonly seen: SeenEdge;
  /** None where an end is masked. */
  readonly columns: Set<ColumnPair>;
}

export interface Graph {
  readonly nodes: readonly Reached[];
  readonly links: readonly Link[];
  readonly truncated: boolean;
}

/** For each node to go on from, the columns to follow, in lower case. */
type Frontier = Map<Reached, Set<string>>;

class Walk {
  readonly nodes = new Map<string, Reached>();
  readonly links = new Map<string, Link>();
  truncated = false;
  readonly #call: Call;
  readonly #question: Question;
  readonly #sight: Sight;
  #masked = 0;
  #edgesRead = 0;

  constructor(call: Call, question: Question) {
    this.#call = call;
    this.#question = question;
    this.#sight = new Sight(call);
  }

  async from(root: Reached, direction: Direction): Promise<void> {
    const edges = new Map<Reached, SeenEdge[]>();
    const followed = new Set<string>();
    let frontier: Frontier = new Map();
    const follow = (reached: Reached, column = ""): void => {
      const step = `${reached.key} ${column.toLowerCase()}`;
      if (followed.has(step)) return;
      followed.add(step);
      frontier.set(reached, (frontier.get(reached) ?? new Set()).add(column.toLowerCase()));
    };
    follow(root, this.#question.column);

    for (let hop = 1; hop <= this.#question.depth && frontier.size > 0 && !this.truncated; hop++) {
      const current = frontier;
      frontier = new Map();
      const unread = [...current.keys()].filter((near) => !edges.has(near));
      await inParallel(unread, async (near) => edges.set(near, await this.#edgesOf(near, direction)), NODES_AT_ONCE);
      for (const [near, columns] of current) {
        for (const seen of edges.get(near) ?? []) this.#cross(near, columns, seen, direction, hop, follow);
      }
    }
  }

  async #edgesOf({ key }: Reached, direction: Direction): Promise<SeenEdge[]> {
    const hasRoom = this.#edgesRead < MAX_EDGES_READ;
    const edges = hasRoom ? await edgesOf(this.#call.services.store, direction, key, MAX_EDGES_PER_NODE) : [];
    this.#edgesRead += edges.length;
    this.truncated ||= !hasRoom || edges.length === MAX_EDGES_PER_NODE;
    return this.#sight.of(edges);
  }

  #cross(
    near: Reached,
    wanted: ReadonlySet<string>,
    seen: SeenEdge,
    direction: Direction,
    hop: number,
    follow: (reached: Reached, column?: string) => void,
  ): void {
    const known = this.links.get(keyOf(seen.edge));
    const { edge } = known?.seen ?? seen;
    const farEnd = farEndOf(direction);
    const nearEnd = farEnd === "source" ? "target" : "source";
    const byColumn = this.#question.column !== undefined;
    const pairs = byColumn ? edge.columns.filter((pair) => wanted.has(`${pair[nearEnd]}`.toLowerCase())) : edge.columns;
    // An edge whose columns are not all known may carry this one, so it is shown, but nothing is made of it.
    if (!seen[nearEnd] || (byColumn && pairs.length === 0 && edge.complete)) return;

    const far = known?.[farEnd] ?? this.#reach(seen[farEnd], direction === "upstream" ? -hop : hop);
    if (!far) return;
    const [source, target] = farEnd === "source" ? [far, near] : [near, far];
    const link = known ?? { source, target, seen, columns: new Set<ColumnPair>() };
    this.links.set(keyOf(edge), link);
    if (!isOpen(seen)) return;
    if (!byColumn) follow(far);
    for (const pair of pairs) {
      link.columns.add(pair);
      const column = pair[farEnd];
      if (!byColumn || column === undefined) continue;
      far.columns.set(column.toLowerCase(), column);
      follow(far, column);
    }
  }

  /** Each masked end is a node of its own: that two are the same object is not for the caller to know. */
  #reach(node: LineageNode | undefined, hops: number): Reached | undefined {
    const known = node && this.nodes.get(node.id);
    if (known) return known;
    if (this.nodes.size >= this.#question.maxNodes) {
      this.truncated = true;
      return undefined;
    }
    const reached = { node, key: node?.id ?? `masked-${++this.#masked}`, hops, columns: new Map() };
    this.nodes.set(reached.key, reached);
    return reached;
  }
}

const keyOf = ({ source, target, origin }: Edge): string => source.id + target.id + origin;

/** The first node is the start. */
export async function walkLineage(call: Call, start: Start, question: Question): Promise<Graph> {
  const node = await startAt(call, start);
  const { column } = question;
  if (column !== undefined) await checkColumn(call, node, column);
  const root = { node, key: node.id, hops: 0, columns: new Map(column ? [[column.toLowerCase(), column]] : []) };
  const walk = new Walk(call, question);
  walk.nodes.set(root.key, root);
  await Promise.all(question.directions.map((direction) => walk.from(root, direction)));
  return { nodes: [...walk.nodes.values()], links: [...walk.links.values()], truncated: walk.truncated };
}
