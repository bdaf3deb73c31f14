// What the lineage graph is made of.
import { hash } from "node:crypto";
import type { ColumnLineage } from "../language/compile.ts";
import type { Properties, Resolved } from "../model/securable.ts";
import type { StoragePath } from "../model/storage-path.ts";

export type ProcessType = "job" | "notebook" | "dashboard" | "query";

/** One end of an edge. With a `reporterId` it is that principal's own node, so nobody else adds edges to it. */
export type End =
  | { readonly type: "object"; readonly id: string }
  | { readonly type: "path"; readonly id: string; readonly name: StoragePath; readonly reporterId?: string }
  | { readonly type: "dataset" | ProcessType; readonly id: string; readonly name: string; readonly reporterId: string };

/** A process that only reads has no target column. `field` is a path inside the source column's struct. */
export interface ColumnPair {
  readonly source: string;
  readonly field?: string;
  readonly target?: string;
}

export interface Process {
  readonly type: ProcessType;
  readonly name: string;
  readonly runId?: string;
}

export interface Edge {
  readonly source: End;
  readonly target: End;
  /** Seen in a run, read from a view's definition, or declared through the external lineage API. */
  readonly origin: "run" | "view" | "declared";
  readonly columns: readonly ColumnPair[];
  /** Whether `columns` holds every pair. Absent when nothing is known of columns. */
  readonly complete?: boolean;
  /** The latest first. */
  readonly via: readonly Process[];
  readonly firstSeen: number;
  readonly lastSeen: number;
  readonly by: { readonly id: string; readonly name: string };
  readonly properties?: Properties;
}

export type EdgeIdentity = Pick<Edge, "source" | "target" | "origin">;

export type Direction = "upstream" | "downstream";

export const farEndOf = (direction: Direction): "source" | "target" => (direction === "upstream" ? "source" : "target");

const digest = (...parts: (string | undefined)[]): string => hash("sha256", JSON.stringify(parts)).slice(0, 32);

export const edgeId = ({ source, target, origin }: EdgeIdentity): string =>
  digest(source.id, target.id, origin).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");

export const objectEnd = ({ object }: Pick<Resolved, "object">): End => ({ type: "object", id: object.id });

// The first letter sorts these after catalog objects, and processes last, so a cut-off listing loses them first.
export const pathEnd = (name: StoragePath, reporterId?: string): End => ({
  type: "path",
  id: `p${digest(name, reporterId)}`,
  name,
  reporterId,
});

export const ownEnd = (type: "dataset" | ProcessType, name: string, reporterId: string): End => ({
  type,
  id: `${type === "dataset" ? "o" : "r"}${digest(type, name, reporterId)}`,
  name,
  reporterId,
});

export const isOutsideId = (id: string): boolean => /^[opr][0-9a-f]{32}$/.test(id);

export const stampOf = ({ caller, now }: { readonly caller: Edge["by"]; readonly now: number }) => ({
  firstSeen: now,
  lastSeen: now,
  by: { id: caller.id, name: caller.name },
});

export const distinctPairs = (pairs: readonly ColumnPair[]): ColumnPair[] => [
  ...new Map(pairs.map((pair) => [`${pair.source}\0${pair.field}\0${pair.target}`.toLowerCase(), pair])).values(),
];

/** The analyzer's columns as pairs, by the table that each comes from. */
export function pairsByTable(columns: readonly ColumnLineage[]): Map<string, ColumnPair[]> {
  const pairs = new Map<string, ColumnPair[]>();
  for (const { name, sources } of columns) {
    for (const { table, column, fields } of sources) {
      const known = pairs.get(table) ?? [];
      known.push({ source: column, field: fields.join(".") || undefined, target: name });
      pairs.set(table, known);
    }
  }
  return pairs;
}
