// Loading and updating a Delta table, with its metadata and its commits in step.
import { hash, randomUUID } from "node:crypto";
import { requireFiles } from "../../broker/credentials.ts";
import type { Call, Change } from "../../call/call.ts";
import type { Scope } from "../../call/scope.ts";
import { SUCCESS, Trail } from "../../call/trail.ts";
import { loadMetastore } from "../../metastore/lookup.ts";
import { hasCode, ServiceError } from "../../model/errors.ts";
import type { Resolved, Securable } from "../../model/securable.ts";
import { save } from "../save.ts";
import { advanced, holdsCommit, type Ledger, type Progress, ratifiedOf, readLedger, replaceLedger } from "./ledger.ts";
import { METADATA_VERSION_PROPERTY, type MetadataEdit, metadataCommitProperties, patchOf } from "./metadata.ts";
import { auditParamsOf, isInLog, isVersionConflict, ratify, unknownOutcome, type WriterPermit } from "./ratify.ts";

export interface DeltaTable {
  readonly table: Resolved<"table">;
  /** Only a catalog-managed table has one. */
  readonly ledger?: Ledger;
}

export type FindTable = (scope: Scope) => Promise<Resolved<"table">>;

export interface TableUpdate extends Progress {
  readonly metadata?: MetadataEdit;
  readonly etag?: string;
  /** Throws unless this is the table that the writer means. It runs once the writer is authorized. */
  readonly checkTable: (table: Resolved<"table">) => void;
}

export function requireDelta(table: Resolved<"table">): Resolved<"table"> {
  if (table.object.spec.format === "DELTA") return table;
  throw new ServiceError("UNSUPPORTED", `${table.fullName} is not a Delta table. Use the tables API for it.`, {
    reason: "UNSUPPORTED_TABLE_FORMAT",
  });
}

const etags = new WeakMap<Securable, string>();

export function etagOf(table: Securable<"table">): string {
  const { id, spec, properties, comment } = table;
  const etag = etags.get(table) ?? hash("sha256", JSON.stringify([id, spec.columns, properties, comment])).slice(0, 32);
  etags.set(table, etag);
  return etag;
}

export const requirementFailed = (message: string): ServiceError =>
  new ServiceError("ABORTED", `${message} Load the table again.`, { reason: "UPDATE_REQUIREMENT_CONFLICT" });

function checkEtag({ object }: Resolved<"table">, etag: string | undefined): void {
  if (etag !== undefined && etag !== etagOf(object)) throw requirementFailed("The table's metadata has changed.");
}

const inStep = ({ table, ledger }: DeltaTable): boolean =>
  !ledger || table.object.properties?.[METADATA_VERSION_PROPERTY] === String(ledger.metadataCommit.version);

/** The ledger is read after the snapshot, so it may hold a later change of metadata. Then both are read again. */
export async function loadDeltaTable(call: Call, find: FindTable): Promise<DeltaTable> {
  for (let earlier: Ledger | undefined; ; ) {
    const table = requireDelta(call.require("get", await find(call)).target);
    const ledger = await ratifiedOf(call.services, table);
    // Someone may have edited the property. A ledger that agrees on both sides of a snapshot is in step all the same.
    if (inStep({ table, ledger }) || earlier?.metadataCommit.version === ledger?.metadataCommit.version) {
      return { table, ledger };
    }
    earlier = ledger;
    call.reader = await call.services.metastore.snapshot();
    call.metastore = await loadMetastore(call.reader);
  }
}

async function requireWriter(scope: Scope, find: FindTable, update: TableUpdate): Promise<WriterPermit> {
  const permit = await requireFiles(scope, "write", await find(scope));
  update.checkTable(requireDelta(permit.target));
  return permit;
}

async function updateData(call: Call, permit: WriterPermit, update: TableUpdate): Promise<DeltaTable | undefined> {
  const { target: table } = permit;
  const { trail } = call;
  const event = trail.toEvent(call.origin, call.caller, call.now, SUCCESS);
  try {
    const { ledger, applied } = await ratify(call.services, permit, update, event, () => checkEtag(table, update.etag));
    if (!applied) return undefined;
    call.hasCommitted = true;
    call.trail = new Trail();
    return inStep({ table, ledger }) ? { table, ledger } : undefined;
  } catch (error) {
    // The commit's own event may yet appear, so the one that reports the doubt needs another id.
    if (hasCode(error, "OUTCOME_UNKNOWN")) call.trail = trail.copy(randomUUID());
    throw error;
  }
}

async function updateMetadata(
  change: Change,
  permit: WriterPermit,
  update: TableUpdate,
  edit: MetadataEdit,
): Promise<DeltaTable | undefined> {
  const { target } = permit;
  const { commit } = update;
  const usesLedger = target.object.spec.catalogManaged || commit || update.publishedVersion !== undefined;
  const record = usesLedger ? await readLedger(change.services, target) : undefined;
  if (record && holdsCommit(record.value, commit)) return undefined;
  const next = record && advanced(record.value, update);
  const ledger =
    next && commit ? { ...next, metadataCommit: { version: commit.version, timestamp: commit.timestamp } } : next;
  checkEtag(target, update.etag);
  if (record && ledger) change.transaction.alongside.push(replaceLedger(record, ledger));

  const patch = await patchOf(change, target.object, edit);
  const properties = { ...patch.properties, ...(ledger && metadataCommitProperties(ledger.metadataCommit)) };
  return { table: await save(change, change.require("update", target), { ...patch, properties }), ledger };
}

/** Applies all of an update or none. A commit that was made before is a success that changes nothing. */
export async function updateDeltaTable(call: Call, find: FindTable, update: TableUpdate): Promise<DeltaTable> {
  const { metadata, commit } = update;
  call.trail.note(auditParamsOf(update));
  const permit = await requireWriter(call, find, update);
  try {
    const updated = metadata
      ? await call.change(async (change) =>
          updateMetadata(change, await requireWriter(change, find, update), update, metadata),
        )
      : await updateData(call, permit, update);
    if (updated) return updated;
  } catch (error) {
    if (!commit || !isVersionConflict(error) || !(await isInLog(call, permit, commit))) throw error;
  }
  return loadDeltaTable(call, async (scope) => scope.findById(permit.target.object.id, "table")).catch(
    (error: unknown) => {
      // A writer takes a refusal to mean that its commit is not in the table.
      throw call.hasCommitted ? unknownOutcome(error) : error;
    },
  );
}
