// The lineage graph: its layout, and the path of one column through it.
import { Graph, layout } from "@dagrejs/dagre";
import type { WireEdge, WireGraph, WireNode } from "../../../lib/api/lineage/graph.ts";

export const NODE_WIDTH = 196;
export const HEAD_HEIGHT = 50;
export const COLUMN_HEIGHT = 24;
const MOST_COLUMNS = 12;

export const columnKey = (node: string, column = ""): string => `${node}\n${column}`;

/** The columns that feed `start` and those that it feeds, at any distance. */
export function pathOf({ edges }: WireGraph, start: string): Set<string> {
  const pairs = edges.flatMap((edge) =>
    edge.columns.map(({ source, target }) => [columnKey(edge.source, source), columnKey(edge.target, target)] as const),
  );
  const reach = (from: 0 | 1, to: 0 | 1): Set<string> => {
    const next = new Map<string, string[]>();
    for (const pair of pairs) next.set(pair[from], [...(next.get(pair[from]) ?? []), pair[to]]);
    const found = new Set([start]);
    for (const key of found) for (const other of next.get(key) ?? []) found.add(other);
    return found;
  };
  return new Set([...reach(0, 1), ...reach(1, 0)]);
}

export interface Placed extends WireNode {
  readonly left: number;
  readonly top: number;
  readonly columns: readonly string[];
  readonly hiddenColumns: number;
}

/** A node shows a few of its columns, and among them those that are `lit`, unless the user asked for all. */
export function place({ nodes, edges }: WireGraph, lit: ReadonlySet<string>, unfolded: ReadonlySet<string>) {
  const columnsOf = new Map(nodes.map(({ key }) => [key, new Set<string>()]));
  for (const edge of edges) {
    for (const { source, target } of edge.columns) {
      columnsOf.get(edge.source)?.add(source);
      if (target) columnsOf.get(edge.target)?.add(target);
    }
  }
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: 24, ranksep: 52, marginx: 24, marginy: 24 });
  const sized = nodes.map((node) => {
    const all = [...(columnsOf.get(node.key) ?? [])];
    const columns = all.filter(
      (name, at) => at < MOST_COLUMNS || unfolded.has(node.key) || lit.has(columnKey(node.key, name)),
    );
    const hiddenColumns = all.length - columns.length;
    const height = HEAD_HEIGHT + (columns.length + Math.sign(hiddenColumns)) * COLUMN_HEIGHT;
    graph.setNode(node.key, { width: NODE_WIDTH, height });
    return { ...node, columns, hiddenColumns, height };
  });
  for (const { source, target } of edges) if (source !== target) graph.setEdge(source, target, {});
  layout(graph);
  const placed = sized.map((node): Placed => {
    const { x = 0, y = 0 } = graph.node(node.key);
    return { ...node, left: x - NODE_WIDTH / 2, top: y - node.height / 2 };
  });
  const { width = 0, height = 0 } = graph.graph();
  return { placed: new Map(placed.map((node) => [node.key, node])), width, height };
}

/** From the right of one node to the left of another: between their heads, or between two of their columns. */
export function curve(from: Placed, to: Placed, columns?: WireEdge["columns"][number]): string {
  const yOf = (node: Placed, column?: string): number =>
    node.top + (column ? HEAD_HEIGHT + (node.columns.indexOf(column) + 0.5) * COLUMN_HEIGHT : HEAD_HEIGHT / 2);
  const [x1, y1, x2, y2] = [from.left + NODE_WIDTH, yOf(from, columns?.source), to.left, yOf(to, columns?.target)];
  return `M${x1},${y1} C${x1 + 40},${y1} ${x2 - 40},${y2} ${x2},${y2}`;
}
