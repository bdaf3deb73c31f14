import { actsAs } from "../access/caller.ts";
import type { Permit } from "../access/decide.ts";
import type { Call, Change } from "../call/call.ts";
import { pinPrincipals, principalNamed } from "../call/principal-names.ts";
import type { Scope } from "../call/scope.ts";
import { nameOfPrincipal, pinnedPrincipal } from "../identity/principals.ts";
import { writeObject } from "../metastore/write-object.ts";
import { hasCode, invalid, ServiceError } from "../model/errors.ts";
import { kinds, type SecurableKind } from "../model/kinds.ts";
import { limits } from "../model/limits.ts";
import type { FullName } from "../model/names.ts";
import type { NamedPrincipal } from "../model/policy.ts";
import {
  type Grant,
  grantable,
  isExternalUse,
  isInAllPrivileges,
  isInForce,
  type Privilege,
  spelledInSql,
} from "../model/privileges.ts";
import { chainOf, isKind, type Resolved, resolved } from "../model/securable.ts";

export interface GrantChange<Who = string> {
  readonly principal: Who;
  readonly add: readonly Privilege[];
  /** Applied before `add`. */
  readonly remove: readonly Privilege[];
  /** When the added grants end. */
  readonly expiresAt?: number;
}

/** Grants address a registered model as a function. */
export async function findGrantable(scope: Scope, kind: SecurableKind, name: FullName): Promise<Resolved> {
  try {
    return await scope.find(kind, name);
  } catch (error) {
    if (kind !== "function" || !hasCode(error, "NOT_FOUND")) throw error;
    return scope.find("model", name).catch(() => Promise.reject(error));
  }
}

/** The right to make these changes, which must also suit the object. */
export function requireGrants(
  scope: Scope,
  target: Resolved,
  changes: readonly GrantChange<unknown>[],
): Permit<"grant"> {
  const permit = scope.require("grant", target);
  const { kind } = target.object;
  const offered: readonly Privilege[] = grantable[kind];
  const unsuited = changes
    .flatMap(({ add, remove }) => [...add, ...remove])
    .find((privilege) => !offered.includes(privilege));
  if (unsuited) {
    const choices = [...new Set(offered)].map(spelledInSql).join(", ") || "none";
    throw invalid(
      `${spelledInSql(unsuited)} does not apply to a ${kinds[kind].label}. Its privileges are: ${choices}.`,
    );
  }
  if (changes.length > limits.principalsPerGrantCall) {
    throw invalid(`One call changes the grants of at most ${limits.principalsPerGrantCall} principals. Send several.`);
  }
  if (changes.some(({ expiresAt }) => expiresAt !== undefined && expiresAt <= scope.now)) {
    throw invalid("A grant's expiry must be in the future.");
  }
  if (changes.some(({ add }) => add.some(isExternalUse)) && isKind(target, "catalog", "schema", "external_location")) {
    scope.require("grantExternalUse", target);
  }
  return permit;
}

/** The object as it would be after the changes. Grants that have expired are cleared away. */
export function withGrantChanges(
  scope: Scope,
  target: Resolved,
  changes: readonly GrantChange<NamedPrincipal>[],
): Resolved {
  let grants = target.grants.filter((grant) => isInForce(grant, scope.now));
  for (const { principal, add, remove, expiresAt } of changes) {
    const isRemoved = (privilege: Privilege): boolean =>
      remove.includes(privilege) || (remove.includes("ALL_PRIVILEGES") && isInAllPrivileges(privilege));
    const staying = new Set<Privilege>();
    grants = grants.filter((grant) => {
      if (grant.principalId !== principal.id) return true;
      const stays = add.includes(grant.privilege) ? grant.expiresAt === expiresAt : !isRemoved(grant.privilege);
      return stays && staying.add(grant.privilege);
    });
    const stamp = {
      principalId: principal.id,
      grantedAs: principal.name,
      grantedBy: scope.caller.name,
      grantedAt: scope.now,
    };
    for (const privilege of new Set(add)) if (!staying.has(privilege)) grants.push({ ...stamp, privilege, expiresAt });
  }
  if (grants.length > limits.grantsPerObject) {
    throw new ServiceError(
      "QUOTA_EXCEEDED",
      `An object takes ${limits.grantsPerObject} grants. Grant to groups instead.`,
    );
  }
  const unchanged =
    grants.length === target.grants.length && grants.every((grant, index) => grant === target.grants[index]);
  return unchanged ? target : resolved(target.parent, target.object, grants);
}

export async function writeGrants(
  change: Change,
  { target }: Permit<"grant">,
  changes: readonly GrantChange<NamedPrincipal>[],
): Promise<Resolved> {
  const granted = withGrantChanges(change, target, changes);
  change.trail.note({ changes: JSON.stringify(changes.map((one) => ({ ...one, principal: one.principal.name }))) });
  await writeObject(change.transaction, target, granted);
  return granted;
}

export async function updateGrants(
  call: Call,
  kind: SecurableKind,
  name: FullName,
  changes: readonly GrantChange[],
): Promise<Resolved> {
  requireGrants(call, await findGrantable(call, kind, name), changes);
  // Only a new grant checks its pin against the directory: someone who has left must still be revocable.
  await pinPrincipals(
    call,
    changes.flatMap(({ principal, add }) => (add.length > 0 ? principal : [])),
  );
  const named = await Promise.all(
    changes.map(async (one) => ({
      ...one,
      principal: { id: (await principalNamed(call, one.principal)).id, name: one.principal },
    })),
  );
  return call.change(async (change) =>
    writeGrants(change, requireGrants(change, await findGrantable(change, kind, name), named), named),
  );
}

export interface HeldGrant {
  readonly grant: Grant;
  readonly principalName: string;
  /** The object itself, or the container that it inherits from. */
  readonly on: Resolved;
}

export interface GrantsQuery {
  readonly principal?: string;
  /** Adds the grants on its containers. */
  readonly inherited?: boolean;
}

/** The name that the grantor wrote, for as long as it still means the same principal. */
async function granteeName({ reader }: Scope, { grantedAs, principalId }: Grant): Promise<string> {
  return (await pinnedPrincipal(reader, grantedAs))?.id === principalId
    ? grantedAs
    : nameOfPrincipal(reader, principalId);
}

/** Every grant in force for those who administer the object, and their own for anyone else. */
export async function grantsOn(
  scope: Scope,
  target: Resolved,
  { principal, inherited }: GrantsQuery = {},
): Promise<HeldGrant[]> {
  const seesAll = scope.allows("readGrants", target);
  const wantedId = principal === undefined ? undefined : (await principalNamed(scope, principal)).id;
  const offered: readonly Privilege[] = grantable[target.object.kind];
  const levels = inherited && target.parent ? chainOf(target) : [target];
  const held = levels.flatMap((on) =>
    on.grants
      .filter((grant) => isInForce(grant, scope.now) && (on === target || offered.includes(grant.privilege)))
      .filter(
        ({ principalId }) =>
          (seesAll || actsAs(scope.caller, principalId)) && (wantedId ?? principalId) === principalId,
      )
      .map((grant) => ({ grant, on })),
  );
  return Promise.all(held.map(async (one) => ({ ...one, principalName: await granteeName(scope, one.grant) })));
}

export async function getGrants(
  scope: Scope,
  kind: SecurableKind,
  name: FullName,
  query?: GrantsQuery,
): Promise<HeldGrant[]> {
  const target = await findGrantable(scope, kind, name);
  scope.require(scope.allows("readGrants", target) ? "readGrants" : "browse", target);
  return grantsOn(scope, target, query);
}
