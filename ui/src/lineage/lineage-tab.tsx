import { Button } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useMemo, useState } from "react";
import type { WireGraph } from "../../../lib/api/lineage/graph.ts";
import { OURS, withParams } from "../api/client.ts";
import { getting } from "../api/hooks.ts";
import type { Shown } from "../object/shown.ts";
import { counted, Muted, sentenceCase } from "../parts/format.tsx";
import { ObjectLink } from "../parts/names.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { useParams } from "../shell/location.ts";
import { COLUMN_HEIGHT, columnKey, curve, HEAD_HEIGHT, NODE_WIDTH, type Placed, pathOf, place } from "./graph.ts";

const MAX_HOPS = 20;

function Head({ node: { type, name } }: { node: Placed }): ReactNode {
  const isInSchema = ["table", "view", "volume"].includes(type);
  const parts = isInSchema && name ? name.split(".") : [name ?? "Hidden from you"];
  return (
    <div className="head" style={{ height: HEAD_HEIGHT }} title={name}>
      <ObjectLink kind={type === "view" ? "table" : type} icon={type} name={name ?? ""} tab="lineage">
        {parts.at(-1)}
      </ObjectLink>
      <p className="muted small clipped">{parts.slice(0, -1).join(".") || sentenceCase(type)}</p>
    </div>
  );
}

function Drawing({ lineage }: { lineage: WireGraph }): ReactNode {
  const [chosen, setChosen] = useState<string>();
  const [unfolded, setUnfolded] = useState<ReadonlySet<string>>(new Set());
  const lit = useMemo(() => (chosen ? pathOf(lineage, chosen) : new Set<string>()), [lineage, chosen]);
  const { placed, width, height } = useMemo(() => place(lineage, lit, unfolded), [lineage, lit, unfolded]);
  const lines = new Map<string, boolean>();
  for (const edge of lineage.edges) {
    const [from, to] = [placed.get(edge.source), placed.get(edge.target)];
    if (!from || !to || from === to) continue;
    lines.set(curve(from, to), false);
    for (const pair of edge.columns) {
      if (lit.has(columnKey(edge.source, pair.source)) && lit.has(columnKey(edge.target, pair.target)))
        lines.set(curve(from, to, pair), true);
    }
  }
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section className="graph" aria-label="Lineage" tabIndex={0}>
      <div style={{ width, height }}>
        <svg width={width} height={height} aria-hidden="true">
          <marker
            id="arrow"
            viewBox="0 0 8 8"
            refX="8"
            refY="4"
            markerWidth="8"
            markerHeight="8"
            markerUnits="userSpaceOnUse"
            orient="auto"
          >
            <path d="M0,0 8,4 0,8z" />
          </marker>
          {[...lines].map(([path, isLit]) => (
            <path key={path} d={path} data-lit={isLit || undefined} markerEnd={isLit ? undefined : "url(#arrow)"} />
          ))}
        </svg>
        {[...placed.values()].map((node) => (
          <div
            key={node.key}
            className="node"
            data-root={node.key === lineage.root || undefined}
            style={{ left: node.left, top: node.top, width: NODE_WIDTH }}
          >
            <Head node={node} />
            {node.columns.map((column) => {
              const key = columnKey(node.key, column);
              return (
                <button
                  key={key}
                  type="button"
                  className="clipped"
                  style={{ height: COLUMN_HEIGHT }}
                  aria-pressed={lit.has(key)}
                  onClick={() => setChosen(key === chosen ? undefined : key)}
                >
                  {column}
                </button>
              );
            })}
            {node.hiddenColumns > 0 && (
              <button
                type="button"
                className="muted"
                style={{ height: COLUMN_HEIGHT }}
                onClick={() => setUnfolded(new Set([...unfolded, node.key]))}
              >
                {node.hiddenColumns} more
              </button>
            )}
          </div>
        ))}
      </div>
    </section>
  );
}

export default function LineageTab({ on }: Shown): ReactNode {
  const [params, setParams] = useParams();
  const depth = Number(params.hops) || 1;
  const query = useQuery({
    ...getting<WireGraph>(withParams(`${OURS}/lineage`, { [on.kind]: on.name, depth, max_nodes: 300 })),
    placeholderData: keepPreviousData,
  });
  return (
    <Loaded query={query}>
      {(lineage) =>
        lineage.edges.length === 0 ? (
          <Empty>
            No lineage yet. It comes from views, from SQL that writes, and from engines that send OpenLineage events.
          </Empty>
        ) : (
          <div className="stack">
            <div className="heading">
              <Muted>
                Choose a column to light up its path.
                {lineage.edges.some((edge) => !edge.columns_complete) && " For some links, not all columns are known."}
                {lineage.truncated && " Only the nearest part of the graph is drawn."}
              </Muted>
              <div className="row">
                <Muted>{counted(depth, "hop")}</Muted>
                <Button variant="default" disabled={depth <= 1} onClick={() => setParams({ hops: depth - 1 })}>
                  One hop fewer
                </Button>
                <Button
                  variant="default"
                  disabled={depth >= MAX_HOPS || !lineage.nodes.some(({ hops }) => Math.abs(hops) >= depth)}
                  onClick={() => setParams({ hops: depth + 1 })}
                >
                  One hop more
                </Button>
              </div>
            </div>
            <Drawing lineage={lineage} />
          </div>
        )
      }
    </Loaded>
  );
}
