// Deactivates someone at once, and then removes their grants and hands over what they own, as a job.
import { randomUUID } from "node:crypto";
import type { Caller } from "../access/caller.ts";
import { type Call, changeAsService } from "../call/call.ts";
import { pinPrincipals, principalNamed } from "../call/principal-names.ts";
import { getJob } from "../call/records.ts";
import type { Scope } from "../call/scope.ts";
import type { Services } from "../call/services.ts";
import type { Trail } from "../call/trail.ts";
import { checkNotSelf } from "../catalog/account/principals.ts";
import type { ListOptions } from "../catalog/read.ts";
import { ensurePrincipal, principalById } from "../identity/principals.ts";
import type { Job, JobStep } from "../jobs/job.ts";
import { findEvenIfDropped } from "../metastore/lookup.ts";
import { type Key, type Reader, scan, scanAll } from "../metastore/reader.ts";
import { keys } from "../metastore/records.ts";
import type { Transaction } from "../metastore/transaction.ts";
import { writeObject } from "../metastore/write-object.ts";
import { failedPrecondition, invalid, ServiceError } from "../model/errors.ts";
import type { SecurableKind } from "../model/kinds.ts";
import { shown } from "../model/names.ts";
import type { NamedPrincipal } from "../model/policy.ts";
import type { DirectoryEntry } from "../model/principal.ts";
import type { Privilege } from "../model/privileges.ts";
import { isKind, resolved } from "../model/securable.ts";
import { openCursor, sealCursor } from "../store/cursor.ts";
import { hasRecipients, overreaching } from "./held-back.ts";
import { type LiveCredentials, liveCredentials } from "./live-credentials.ts";

export const OFFBOARD_JOB = "offboard";

// Each takes up to seven records.
const OBJECTS_PER_CHANGE = 12;
const BYTES_PER_CHANGE = 400_000;
const CHANGES_PER_STEP = 10;

export interface Offboarding {
  readonly leaver: DirectoryEntry;
  readonly heir?: NamedPrincipal;
  readonly by: string;
  readonly workspaceId: Caller["workspaceId"];
}

interface Checkpoint {
  /** The views and functions to hold back. */
  readonly overreachingIds: readonly string[];
  /** All that the leaver owns up to this key of the index has been held back. */
  readonly after?: string;
}

export interface ReceiptItem {
  readonly kind: SecurableKind;
  readonly fullName: string;
  readonly revoked: readonly Privilege[];
  readonly handedOver: boolean;
  /** A view or function that now runs with its new owner's rights. */
  readonly runsAsOwner: boolean;
  /** Left with the leaver, and so closed, until a metastore admin gives it away. */
  readonly heldBack: boolean;
}

const receiptOf = (jobId: string): Key<ReceiptItem> => `ob:${jobId}:`;

async function checkHeir(reader: Reader, heir: NamedPrincipal): Promise<void> {
  if ((await principalById(reader, heir.id))?.active) return;
  throw failedPrecondition(`${heir.name} is deactivated. Offboard again with another new owner.`);
}

/** Account admins deactivate, and metastore admins change any grant and owner, so this takes both. */
function requireToOffboard(scope: Scope): void {
  scope.require("administerAccount", scope.metastore);
  scope.require("grant", scope.metastore);
}

/** Returns the job's id. */
export async function offboard(call: Call, name: string, newOwner?: string): Promise<string> {
  requireToOffboard(call);
  const entry = await principalNamed(call, name);
  if (entry.kind === "group") throw invalid(`${shown(name)} is a group. Offboard a user or a service principal.`);
  checkNotSelf(call, entry.id);
  const [heir] = await pinPrincipals(call, newOwner === undefined ? [] : [newOwner]);
  if (heir?.id === entry.id) throw invalid("The new owner must be someone else.");
  const id = randomUUID();
  await call.change(async (change) => {
    const { transaction, caller } = change;
    requireToOffboard(change);
    change.trail.note({ principal_id: entry.id, new_owner: heir?.name, job_id: id });
    if (heir) await checkHeir(transaction, heir);
    else if ((await scanAll(transaction, keys.ownedBy(entry.id), 1)).length > 0) {
      throw invalid(`${entry.name} owns objects. Name a new owner for them.`);
    }
    const leaver = await ensurePrincipal(transaction, entry);
    transaction.put(keys.principal(entry.id), { ...leaver, active: false });
    const input: Offboarding = {
      leaver: { id: leaver.id, kind: leaver.kind, name: leaver.name },
      heir,
      by: caller.name,
      workspaceId: caller.workspaceId,
    };
    transaction.jobs.push({ id, type: OFFBOARD_JOB, title: `Offboard ${leaver.name}`, input, ownerId: caller.id });
  });
  return id;
}

/** Some of what the leaver owns, apart from what the receipt has as held back, and where to look from next time. */
async function stillOwned(reader: Reader, { id, input }: Job<Offboarding>, from: string | undefined) {
  const found = { ids: [] as string[], after: from };
  for await (const rows of input.heir ? scan(reader, keys.ownedBy(input.leaver.id), from) : []) {
    for (const { key, value } of rows) {
      const item = await reader.get<ReceiptItem>(receiptOf(id) + value);
      if (item?.heldBack && found.ids.length === 0) found.after = key;
      if (!item?.heldBack && found.ids.push(value) === OBJECTS_PER_CHANGE) return found;
    }
  }
  return found;
}

/** Repeating it is harmless, since the indexes and the receipt say what is left. */
async function clearSome(
  transaction: Transaction,
  trail: Trail,
  job: Job<Offboarding>,
  checkpoint: Checkpoint,
  now: number,
): Promise<{ changed: number; checkpoint: Checkpoint }> {
  const { leaver, heir, by } = job.input;
  if ((await principalById(transaction, leaver.id))?.active) {
    throw failedPrecondition(`${leaver.name} was activated again, so offboarding stopped.`);
  }
  if (heir) await checkHeir(transaction, heir);
  trail.note({ principal_id: leaver.id, job_id: job.id, requested_by: by });
  const granted = await scanAll(transaction, keys.grantedTo(leaver.id), OBJECTS_PER_CHANGE);
  const owned = await stillOwned(transaction, job, checkpoint.after);
  const ids = new Set([...granted.map(({ value }) => value), ...owned.ids]);
  let [changed, bytes] = [0, 0];
  for (const id of [...ids].slice(0, OBJECTS_PER_CHANGE)) {
    const target = await findEvenIfDropped(transaction, id);
    if (!target) continue;
    const { object, grants, parent, fullName } = target;
    // A change is also bounded in bytes, and holds each record twice.
    bytes += JSON.stringify([object, grants]).length;
    if (changed > 0 && bytes > BYTES_PER_CHANGE) break;
    const revoked = grants.filter((one) => one.principalId === leaver.id).map(({ privilege }) => privilege);
    const isOwned = heir !== undefined && object.ownerId === leaver.id;
    const heldBack = isOwned && (hasRecipients(target) || checkpoint.overreachingIds.includes(id));
    const handedOver = isOwned && !heldBack;
    const after = handedOver ? { ...object, ownerId: heir.id, updatedAt: now, updatedBy: by } : object;
    const kept = revoked.length > 0 ? grants.filter((one) => one.principalId !== leaver.id) : grants;
    await writeObject(transaction, target, resolved(parent, after, kept));
    const runsAsOwner = handedOver && isKind(target, "table", "function") && !object.path;
    transaction.put<ReceiptItem>(receiptOf(job.id) + id, {
      kind: object.kind,
      fullName,
      revoked,
      handedOver,
      runsAsOwner,
      heldBack,
    });
    trail.concerns(target);
    changed++;
  }
  return { changed, checkpoint: { ...checkpoint, after: owned.after } };
}

export const offboardStep =
  (services: Services): JobStep<Offboarding, Checkpoint> =>
  async (job) => {
    const snapshot = await services.metastore.snapshot();
    const { leaver, heir, workspaceId } = job.input;
    // A step of its own: after the leaver can change nothing more, and kept before any grant is revoked.
    if (!job.checkpoint) {
      const overreachingIds = heir ? await overreaching(services, snapshot, leaver, workspaceId) : [];
      return { finished: false, checkpoint: { overreachingIds } };
    }
    let { checkpoint } = job;
    let done = job.progress?.done ?? 0;
    for (let changes = 0; changes < CHANGES_PER_STEP; changes++) {
      const cleared = await changeAsService(services, "offboardObjects", (transaction, trail) =>
        clearSome(transaction, trail, job, checkpoint, services.clock()),
      );
      if (cleared.changed === 0) return { finished: true, progress: { done } };
      [checkpoint, done] = [cleared.checkpoint, done + cleared.changed];
    }
    return { finished: false, checkpoint, progress: { done } };
  };

export interface Receipt {
  readonly job: Job<Offboarding>;
  readonly items: readonly ReceiptItem[];
  /** As of now, and only on the first page. */
  readonly live?: LiveCredentials;
  readonly nextPageToken?: string;
}

export async function getReceipt(scope: Scope, id: string, { limit, pageToken }: ListOptions): Promise<Receipt> {
  scope.require("oversee", scope.metastore);
  const job = (await getJob(scope, id)) as Job<Offboarding>;
  if (job.type !== OFFBOARD_JOB) throw new ServiceError("NOT_FOUND", `Job ${shown(id)} is not an offboarding.`);
  const prefix = receiptOf(job.id);
  const after = pageToken ? prefix + openCursor(prefix, pageToken, /^([\w-]+)$/)[0] : undefined;
  // Read after the job's state, so that a job which is shown as finished comes with all that it did.
  const reader = await scope.services.metastore.snapshot();
  const { rows, end } =
    limit === undefined
      ? { rows: await scanAll(reader, prefix) }
      : await reader.page<ReceiptItem>({ prefix, after, limit });
  return {
    job,
    items: rows.map(({ value }) => value),
    live: after ? undefined : await liveCredentials(scope, { principalId: job.input.leaver.id }),
    nextPageToken: end && sealCursor(prefix, end.slice(prefix.length)),
  };
}
