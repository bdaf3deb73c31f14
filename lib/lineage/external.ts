// Things outside the lake, and the lineage that people declare for them.
import type { Call } from "../call/call.ts";
import { pinPrincipals } from "../call/principal-names.ts";
import { writeGrants } from "../catalog/grants.ts";
import { type Described, insert, save } from "../catalog/save.ts";
import { invalid, ServiceError } from "../model/errors.ts";
import type { ExternalMetadataSpec } from "../model/external-metadata.ts";
import { HIVE_CATALOG } from "../model/hive.ts";
import { partsOf } from "../model/names.ts";
import { ACCOUNT_USERS } from "../model/principal.ts";
import type { Properties, Resolved } from "../model/securable.ts";
import { parseStoragePath } from "../model/storage-path.ts";
import { type ColumnPair, type Direction, type Edge, stampOf } from "./edge.ts";
import { bytesOf, deleteEdges, MAX_COLUMN_BYTES, pagesOfEdges, readEdge, saveEdges } from "./edge-store.ts";
import { type Place, placeAt, placeOf, requireWritable } from "./places.ts";
import { isOpen, nodeOf, type SeenEdge, Sight } from "./sight.ts";
import { type Start, startAt } from "./walk.ts";

/** Everyone may browse it until its owner says otherwise, as on Databricks. */
export async function createExternalMetadata(
  call: Call,
  input: Described & { readonly spec: ExternalMetadataSpec; readonly owner?: string },
): Promise<Resolved<"external_metadata">> {
  call.require("createExternalMetadata", call.metastore);
  const [owner] = await pinPrincipals(call, input.owner ? [input.owner] : []);
  return call.change(async (change) => {
    const permit = change.require("createExternalMetadata", change.metastore);
    const created = await insert(change, permit, { ...input, kind: "external_metadata" });
    const grant = { principal: ACCOUNT_USERS, add: ["BROWSE" as const], remove: [] };
    const granting = change.require<"external_metadata", "grant">("grant", created);
    const granted = (await writeGrants(change, granting, [grant])) as Resolved<"external_metadata">;
    return owner ? save(change, change.require("transfer", granted), { ownerId: owner.id }) : granted;
  });
}

export type Named = Exclude<Start, { id: string }>;

export interface Relationship {
  readonly source: Named;
  readonly target: Named;
  readonly columns?: readonly ColumnPair[];
  readonly properties?: Properties;
}

async function placeFor(call: Call, named: Named): Promise<Place> {
  if ("path" in named) return placeAt(call, parseStoragePath(named.path));
  if (partsOf(named.kind, named.name)[0] === HIVE_CATALOG) {
    throw invalid(`Lineage is not kept for ${HIVE_CATALOG}. Name the table's path, or migrate the table first.`);
  }
  return placeOf((await call.permit("browse", named.kind, named.name)).target);
}

async function permitted(call: Call, relationship: Relationship) {
  const [source, target] = [await placeFor(call, relationship.source), await placeFor(call, relationship.target)];
  if (![source, target].some(({ object }) => object?.object.kind === "external_metadata")) {
    throw invalid("The source or the target must be external metadata. Report other lineage as OpenLineage events.");
  }
  if (source.end.id === target.end.id) throw invalid("The source and the target are the same. Name two objects.");
  await requireWritable(call, target);
  const identity = { source: source.end, target: target.end, origin: "declared" } as const;
  const nodeAt = ({ end, object }: Place) =>
    object ? nodeOf(object) : { id: end.id, type: "path" as const, name: "name" in end ? end.name : "" };
  const nodes = { source: nodeAt(source), target: nodeAt(target) };
  return { identity, nodes, known: await readEdge(call.services.store, identity) };
}

const noRelationship = (): ServiceError =>
  new ServiceError("NOT_FOUND", "No relationship is declared between this source and target.");

/** An update leaves alone what is absent. */
export async function declareLineage(
  call: Call,
  relationship: Relationship,
  mode: "create" | "update",
): Promise<Required<SeenEdge>> {
  const { identity, nodes, known } = await permitted(call, relationship);
  if (known && mode === "create") {
    throw new ServiceError("ALREADY_EXISTS", "This source and target already have a relationship. Update it instead.");
  }
  if (!known && mode === "update") throw noRelationship();
  const { columns = known?.columns ?? [], properties = known?.properties } = relationship;
  if (bytesOf([columns, properties]) > MAX_COLUMN_BYTES) {
    throw new ServiceError("REQUEST_TOO_LARGE", `Columns and properties take at most ${MAX_COLUMN_BYTES} bytes.`);
  }
  const edge: Edge = { ...identity, columns, complete: columns.length > 0, properties, via: [], ...stampOf(call) };
  await saveEdges(call.services.store, [edge]);
  return { ...nodes, edge };
}

export async function retractLineage(call: Call, relationship: Relationship): Promise<void> {
  const { known } = await permitted(call, relationship);
  if (!known) throw noRelationship();
  await deleteEdges(call.services.store, [known]);
}

/** Those whose other end the caller may see. */
export async function declaredLineage(call: Call, named: Named, direction: Direction): Promise<Required<SeenEdge>[]> {
  const { id } = await startAt(call, named);
  const sight = new Sight(call);
  const found: Required<SeenEdge>[] = [];
  for await (const page of pagesOfEdges(call.services.store, direction, id)) {
    found.push(...(await sight.of(page.filter(({ origin }) => origin === "declared"))).filter(isOpen));
  }
  return found;
}
