// Asking for access, and answering. Every step is a change, so it is audited and goes out as an event.
import { randomBytes } from "node:crypto";
import { actsAs } from "../access/caller.ts";
import type { Call, Change } from "../call/call.ts";
import type { Scope } from "../call/scope.ts";
import { entriesById } from "../catalog/account/members.ts";
import { findGrantable, requireGrants, writeGrants } from "../catalog/grants.ts";
import type { ListOptions } from "../catalog/read.ts";
import { ensurePrincipal, pinnedPrincipal } from "../identity/principals.ts";
import { findById } from "../metastore/lookup.ts";
import { type Key, scan, scanAll } from "../metastore/reader.ts";
import { DAY } from "../model/clock.ts";
import { failedPrecondition, invalid, ServiceError } from "../model/errors.ts";
import { kinds, type SecurableKind } from "../model/kinds.ts";
import { shown } from "../model/names.ts";
import type { NamedPrincipal } from "../model/policy.ts";
import { ACCOUNT_USERS, type DirectoryEntry } from "../model/principal.ts";
import { grantable, type Privilege, spelledInSql } from "../model/privileges.ts";
import type { Resolved } from "../model/securable.ts";
import { openCursor, sealCursor } from "../store/cursor.ts";
import { mayReview, type ObjectName, oversees } from "./reviewing.ts";

const USUAL_GRANT_LIFE = 30 * DAY;
const MAX_PENDING_PER_REQUESTER = 200;
const SCANNED_PER_PAGE = 5000;
const ID = /^([0-9a-f]{20})$/;

export interface AccessRequest {
  /** Newer ones sort first. */
  readonly id: string;
  readonly state: "pending" | "approved" | "denied" | "cancelled";
  readonly requester: NamedPrincipal;
  readonly beneficiary: DirectoryEntry;
  /** Empty if nothing had the name, which a requester who cannot see the container is not told. */
  readonly objectId: string;
  readonly kind: SecurableKind;
  /** As it was asked for. */
  readonly fullName: string;
  readonly privileges: readonly Privilege[];
  readonly comment?: string;
  readonly createdAt: number;
  readonly decision?: {
    readonly by: string;
    readonly at: number;
    readonly comment?: string;
    readonly expiresAt?: number;
  };
}

const ALL: Key<AccessRequest> = "rq:";
const PENDING: Key<string> = "rqp:";
const pendingFrom = (requesterId: string): Key<string> => `rqr:${requesterId}:`;

const newId = (now: number): string => (2 ** 48 - now).toString(16) + randomBytes(4).toString("hex");

const load = async ({ reader }: Scope, id: string): Promise<AccessRequest | undefined> =>
  ID.test(id) ? reader.get<AccessRequest>(ALL + id) : undefined;

function store({ transaction, trail }: Change, request: AccessRequest): AccessRequest {
  const { id, state, requester } = request;
  transaction.put<AccessRequest>(ALL + id, request);
  for (const index of [PENDING, pendingFrom(requester.id)]) {
    transaction.put<string>(index + id, state === "pending" ? id : undefined);
  }
  trail.note({ access_request_id: id });
  return request;
}

export interface Wish {
  readonly beneficiaryId?: string;
  readonly comment?: string;
  readonly objects: readonly (ObjectName & { readonly privileges: readonly Privilege[] })[];
}

async function beneficiaryOf(scope: Scope, id = scope.caller.id): Promise<DirectoryEntry> {
  const [entry] = await entriesById(scope, [id.toLowerCase()]);
  if (!entry) throw invalid(`No user, security group or service principal has the id ${shown(id)}.`);
  if (entry.id === ACCOUNT_USERS.id) throw invalid("Nobody could approve a request for everyone. Ask for a grant.");
  const { kind, name } = entry;
  // Anyone may be able to give a group any display name, so an approver sees a name only if it means nobody else.
  const pinned = await pinnedPrincipal(scope.reader, name);
  const namesakes = kind === "group" && !pinned?.accountGroup ? await scope.services.identity.directory.find(name) : [];
  const isShared = [pinned ?? entry, ...namesakes].some((one) => one.id !== entry.id);
  return isShared ? { id: entry.id, kind, name: entry.id, displayName: name } : { id: entry.id, kind, name };
}

async function findWished(scope: Scope, { kind, name, privileges }: Wish["objects"][number]): Promise<Resolved> {
  const offered: readonly Privilege[] = grantable[kind];
  const unsuited = privileges.find((privilege) => !offered.includes(privilege));
  if (unsuited) throw invalid(`${spelledInSql(unsuited)} does not apply to a ${kinds[kind].label}.`);
  return findGrantable(scope, kind, name);
}

async function file(change: Change, beneficiary: DirectoryEntry, wish: Wish): Promise<AccessRequest[]> {
  const { id, name } = change.require("get", change.metastore).caller;
  const rows = await scanAll(change.reader, pendingFrom(id));
  const pending = await Promise.all(rows.map(({ value }) => load(change, value)));
  const filed: AccessRequest[] = [];
  for (const wished of wish.objects) {
    const target = await findWished(change, wished);
    const { kind } = wished;
    const privileges = [...new Set(wished.privileges)].sort();
    const same = pending.find(
      (one) =>
        one?.beneficiary.id === beneficiary.id &&
        [one.kind, one.fullName, one.objectId, one.privileges].join() ===
          [kind, target.fullName, target.object.id, privileges].join(),
    );
    if (!same && pending.length >= MAX_PENDING_PER_REQUESTER) {
      throw new ServiceError("QUOTA_EXCEEDED", `You have ${pending.length} requests waiting. Cancel some first.`);
    }
    if (target.object.id !== "") change.trail.concerns(target);
    const request =
      same ??
      store(change, {
        id: newId(change.now),
        state: "pending",
        requester: { id, name },
        beneficiary,
        objectId: target.object.id,
        kind,
        fullName: target.fullName,
        privileges,
        comment: wish.comment,
        createdAt: change.now,
      });
    if (!same) pending.push(request);
    filed.push(request);
  }
  return filed;
}

/** One request for each object of each wish. Asking again for the same gives the request that is waiting. */
export async function requestAccess(call: Call, wishes: readonly Wish[]): Promise<AccessRequest[][]> {
  call.require("get", call.metastore);
  const checked = await Promise.all(
    wishes.map(async (wish) => {
      for (const object of wish.objects) await findWished(call, object);
      return { wish, beneficiary: await beneficiaryOf(call, wish.beneficiaryId) };
    }),
  );
  const filed: AccessRequest[][] = [];
  for (const { wish, beneficiary } of checked)
    filed.push(await call.change((change) => file(change, beneficiary, wish)));
  return filed;
}

export interface ShownRequest extends AccessRequest {
  readonly canApprove: boolean;
}

const isOwn = ({ caller }: Scope, { requester, beneficiary }: AccessRequest): boolean =>
  requester.id === caller.id || actsAs(caller, beneficiary.id);

/** Undefined unless the caller made it, it is for them, or they may read the object's grants. */
async function asShown(scope: Scope, request: AccessRequest | undefined): Promise<ShownRequest | undefined> {
  if (!request) return undefined;
  const target = await findById(scope.reader, request.objectId);
  if (target && mayReview(scope, target)) {
    const canApprove = request.state === "pending" && !isOwn(scope, request) && scope.allows("grant", target);
    return { ...request, fullName: target.fullName, canApprove };
  }
  const isForThem = request.beneficiary.id === scope.caller.id && target && scope.allows("browse", target);
  const maySee = request.requester.id === scope.caller.id || isForThem || oversees(scope);
  return maySee ? { ...request, canApprove: false } : undefined;
}

export async function getRequest(scope: Scope, id: string): Promise<ShownRequest> {
  scope.require("get", scope.metastore);
  const request = await asShown(scope, await load(scope, id));
  if (request) return request;
  throw new ServiceError("NOT_FOUND", `Access request ${shown(id)} does not exist, or is not yours to see.`);
}

/** Newest first. A page may be short, even empty, since it passes over other people's requests. */
export async function listRequests(
  scope: Scope,
  state: AccessRequest["state"] | undefined,
  { limit = Infinity, pageToken }: ListOptions,
): Promise<{ requests: ShownRequest[]; nextPageToken?: string }> {
  scope.require("get", scope.metastore);
  const prefix = state === "pending" ? PENDING : ALL;
  const after = pageToken ? prefix + openCursor(prefix, pageToken, ID)[0] : undefined;
  const requests: ShownRequest[] = [];
  let scanned = 0;
  for await (const rows of scan<string | AccessRequest>(scope.reader, prefix, after)) {
    const found = await Promise.all(
      rows.map(async ({ value }) => asShown(scope, typeof value === "string" ? await load(scope, value) : value)),
    );
    requests.push(...found.filter((one) => one !== undefined).filter((one) => (state ?? one.state) === one.state));
    const last = requests.length > limit && requests[limit - 1];
    if (last) return { requests: requests.slice(0, limit), nextPageToken: sealCursor(prefix, last.id) };
    scanned += rows.length;
    const end = scanned >= SCANNED_PER_PAGE && limit < Infinity && rows.at(-1);
    if (end) return { requests, nextPageToken: sealCursor(prefix, end.key.slice(prefix.length)) };
  }
  return { requests };
}

async function grantRequested(change: Change, request: AccessRequest, expiresAt: number): Promise<void> {
  if (isOwn(change, request)) {
    throw new ServiceError(
      "PERMISSION_DENIED",
      "Nobody approves a request that they made, or that is for them or for a group they are in. Ask another owner.",
    );
  }
  const target = await findById(change.reader, request.objectId);
  if (!target) throw failedPrecondition(`${shown(request.fullName)} does not exist. Deny the request.`);
  const wanted = { add: request.privileges, remove: [], expiresAt };
  const permit = requireGrants(change, target, [{ ...wanted, principal: request.beneficiary }]);
  const principal = await ensurePrincipal(change.transaction, request.beneficiary);
  if (!principal.active) throw failedPrecondition(`${principal.name} is deactivated. Deny the request.`);
  const lastsAsLong = (privilege: Privilege): boolean =>
    target.grants.some(
      (one) =>
        one.principalId === principal.id && one.privilege === privilege && (one.expiresAt ?? Infinity) >= expiresAt,
    );
  await writeGrants(change, permit, [{ ...wanted, principal, add: wanted.add.filter((one) => !lastsAsLong(one)) }]);
}

async function requireToDeny(change: Change, { objectId }: AccessRequest): Promise<void> {
  const target = await findById(change.reader, objectId);
  // A refusal that named the object would tell the requester that it exists.
  if (target && mayReview(change, target)) change.require("grant", target);
  else change.require("oversee", change.metastore);
}

function requireToCancel({ caller }: Change, { requester }: AccessRequest): void {
  if (requester.id === caller.id) return;
  throw new ServiceError("PERMISSION_DENIED", `Only ${requester.name}, who made this request, can cancel it.`);
}

export interface Answer {
  readonly state: Exclude<AccessRequest["state"], "pending">;
  readonly comment?: string;
  readonly expiresAt?: number;
}

export function answerRequest(call: Call, id: string, { state, comment, expiresAt }: Answer): Promise<ShownRequest> {
  return call.change(async (change) => {
    const seen = await getRequest(change, id);
    if (seen.state !== "pending") throw failedPrecondition(`The request has already been ${seen.state}.`);
    const until = state === "approved" ? (expiresAt ?? change.now + USUAL_GRANT_LIFE) : undefined;
    if (until !== undefined) await grantRequested(change, seen, until);
    else if (state === "denied") await requireToDeny(change, seen);
    else requireToCancel(change, seen);
    const decision = { by: change.caller.name, at: change.now, comment, expiresAt: until };
    // The stored name stays the one that was asked for: the requester may not see a newer one.
    store(change, { ...((await load(change, id)) ?? seen), state, decision });
    return getRequest(change, id);
  });
}
