// Users, groups and service principals, as SCIM reads and changes them.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { actsAs } from "../../access/caller.ts";
import type { Call, Change } from "../../call/call.ts";
import type { Scope } from "../../call/scope.ts";
import { accountGroupsOf } from "../../identity/callers.ts";
import { isGuid } from "../../identity/object-id.ts";
import { ensurePrincipal, pinName, pinnedPrincipal, principalById } from "../../identity/principals.ts";
import { keys } from "../../metastore/records.ts";
import { failedPrecondition, invalid, ServiceError } from "../../model/errors.ts";
import { shown } from "../../model/names.ts";
import { builtInGroups, type Principal, type PrincipalKind } from "../../model/principal.ts";
import {
  adminGroupIds,
  applySteps,
  entriesById,
  guardAdminGroup,
  type MemberEdit,
  notWithScimToken,
  planMembers,
} from "./members.ts";
import { isProvisioner, requireProvisioning } from "./scim-token.ts";

// Each takes up to three records of its own.
export const MEMBERS_PER_CHANGE = 30;

/** A deleted principal keeps its record: without one they would be active again, and their name free. */
export interface Kept extends Principal {
  readonly deleted?: boolean;
}

export interface Profile extends Pick<Principal, "name" | "displayName" | "provisioned"> {
  /** Absent leaves it as it is. */
  readonly active?: boolean;
  readonly externalId?: string;
}

const labelOf = (kind: PrincipalKind): string => kind.replace("_", " ");

export const isBuiltIn = ({ id }: Principal): boolean => builtInGroups.some((group) => group.id === id);

const taken = (message: string): ServiceError => new ServiceError("ALREADY_EXISTS", message);

function existing(principal: Kept | undefined, kind: PrincipalKind, id: string): Kept {
  if (principal?.kind === kind && !principal.deleted) return principal;
  throw new ServiceError("NOT_FOUND", `No ${labelOf(kind)} has the id ${shown(id)}.`);
}

/** Someone in the directory is found even if nothing here has named them yet. */
export async function getPrincipal(scope: Scope, kind: PrincipalKind, id: string): Promise<Kept> {
  const [entry] = await entriesById(scope, [id.toLowerCase()]);
  return existing(entry && { active: true, ...entry }, kind, id);
}

/** Whom a new resource stands for: by its object id, else by its name. A group with no object id is made here. */
async function subjectOf(scope: Scope, kind: PrincipalKind, { name, externalId }: Profile): Promise<Kept> {
  const { directory } = scope.services.identity;
  if (kind === "group" && !isGuid(externalId))
    return { id: randomUUID(), kind, name, active: true, accountGroup: true };
  const found = await (isGuid(externalId) ? directory.getByIds([externalId]) : directory.find(name));
  const [entry, ...others] = found.filter((one) => one.kind === kind);
  if (entry && others.length === 0) return (await principalById(scope.reader, entry.id)) ?? { ...entry, active: true };
  const label = kind === "group" ? "security group" : labelOf(kind);
  throw invalid(
    `Entra ID has ${entry ? "more than one" : "no"} ${label} ${shown(isGuid(externalId) ? externalId : name)}. ` +
      "Create it there first, and send its object id as externalId.",
  );
}

/** Row filters compare names and grants are made by name, so nobody gets a name that is another's in Entra ID. */
async function checkName(scope: Scope, { id, kind }: Principal, name: string): Promise<void> {
  const holders = await scope.services.identity.directory.find(name);
  const [holder] = holders;
  if (holder && !holders.some((one) => one.id === id)) {
    throw taken(
      `In Entra ID, ${shown(name)} is the ${labelOf(holder.kind)} ${holder.id}. ` +
        "Choose another name, or send that id as externalId.",
    );
  }
  if (!holder && (kind === "service_principal" || isGuid(name))) {
    throw invalid(`${shown(name)} is not this ${labelOf(kind)}'s name in Entra ID.`);
  }
}

async function checkReactivation(scope: Scope, principal: Principal, groups: ReadonlySet<string>): Promise<void> {
  const accountGroups = await accountGroupsOf(scope.reader, scope.services.settings.admins, principal.id, groups);
  const caller = { ...principal, groups, accountGroups, workspaceId: scope.caller.workspaceId };
  if (adminGroupIds(scope).some((id) => actsAs(caller, id))) {
    throw notWithScimToken(`activate ${principal.name}, who would be an admin`);
  }
}

export function checkNotSelf({ caller }: Scope, id: string): void {
  if (id === caller.id) throw failedPrecondition("You cannot deactivate yourself. Ask another account admin.");
}

export async function releaseName({ transaction }: Change, { id, name }: Principal): Promise<void> {
  if ((await transaction.get(keys.pin(name))) === id) transaction.delete(keys.pin(name));
}

async function writeProfile(change: Change, before: Kept, profile: Profile): Promise<Principal> {
  const { transaction } = change;
  const { deleted, ...kept } = before;
  const { id } = before;
  const { name, displayName, provisioned, externalId, active = before.active || deleted === true } = profile;
  if (isBuiltIn(before)) {
    if (name === before.name) return before;
    throw invalid(`${shown(before.name)} is built in and cannot be renamed.`);
  }
  if (isGuid(externalId) && externalId.toLowerCase() !== id) {
    throw invalid(`An externalId that is a GUID must be the principal's own object id in Entra ID.`);
  }
  if (!active && before.kind === "group") throw invalid("A group cannot be deactivated. Revoke its grants instead.");
  if (!active) checkNotSelf(change, id);
  // A former name in Entra ID stays pinned, since it may be given to someone else there.
  if (before.accountGroup && name !== before.name) await releaseName(change, before);
  if (!(await pinName(transaction, name, id))) {
    const holder = await pinnedPrincipal(transaction, name);
    throw taken(`The name ${shown(name)} is pinned to ${holder?.id}. An account admin can pin it again.`);
  }
  const after = { ...kept, name, displayName, provisioned, active };
  const stored = await transaction.get(keys.principal(id));
  if (!isDeepStrictEqual(stored, JSON.parse(JSON.stringify(after)))) transaction.put(keys.principal(id), after);
  return after;
}

/** An edit with more members than one change holds takes several, and returns only after the last. */
async function provision(
  call: Call,
  subject: Kept,
  isNew: boolean,
  edit: (current: Kept) => Profile,
  members: MemberEdit,
): Promise<Principal> {
  const { id, kind } = subject;
  const wanted = edit(subject);
  call.trail.note({ principal_id: id, name: wanted.name });
  await guardAdminGroup(call, subject);
  if (isNew || wanted.name !== subject.name) await checkName(call, subject, wanted.name);
  const steps = await planMembers(call, subject, members);
  const reactivates = isProvisioner(call) && !subject.active && (wanted.active ?? subject.deleted);
  const groups = reactivates ? await call.services.identity.directory.groupsOf(subject) : undefined;

  let saved = await call.change(async (change) => {
    requireProvisioning(change);
    const stored: Kept | undefined = await principalById(change.reader, id);
    if (isNew && stored?.provisioned && !stored.deleted) throw taken(`${shown(stored.name)} already exists.`);
    const before = isNew ? (stored ?? subject) : existing(stored ?? subject, kind, id);
    const profile = edit(before);
    if (profile.name !== wanted.name || before.active !== subject.active) {
      throw new ServiceError("ABORTED", `${shown(before.name)} has just been changed. Send the request again.`);
    }
    if (groups) await checkReactivation(change, before, groups);
    await guardAdminGroup(change, before);
    const after = await writeProfile(change, before, profile);
    await applySteps(change, after, steps.slice(0, MEMBERS_PER_CHANGE));
    return after;
  });
  for (let next = MEMBERS_PER_CHANGE; next < steps.length; next += MEMBERS_PER_CHANGE) {
    saved = await call.change(async (change) => {
      requireProvisioning(change);
      change.trail.note({ principal_id: id });
      const group = existing(await principalById(change.reader, id), kind, id);
      await guardAdminGroup(change, group);
      await applySteps(change, group, steps.slice(next, next + MEMBERS_PER_CHANGE));
      return group;
    });
  }
  return saved;
}

export async function createPrincipal(
  call: Call,
  kind: PrincipalKind,
  profile: Profile,
  members: MemberEdit,
): Promise<Principal> {
  requireProvisioning(call);
  return provision(call, await subjectOf(call, kind, profile), true, () => profile, members);
}

export async function updatePrincipal(
  call: Call,
  kind: PrincipalKind,
  id: string,
  edit: (current: Principal) => Profile,
  members: MemberEdit,
): Promise<Principal> {
  requireProvisioning(call);
  return provision(call, await getPrincipal(call, kind, id), false, edit, members);
}

/** The caller, whom this makes known if they were not. */
export async function getSelf(call: Call): Promise<Principal> {
  const { id, kind, name } = call.require("get", call.metastore).caller;
  if (kind === "recipient") throw invalid("A sharing recipient is not a principal of the account.");
  return (
    (await principalById(call.reader, id)) ??
    call.changeFirst("pinPrincipals", ({ transaction }) => ensurePrincipal(transaction, { id, kind, name }))
  );
}
