// Views, functions and shares read with their owner's rights, so handing one over can open what was closed.
import type { Caller } from "../access/caller.ts";
import { decide } from "../access/decide.ts";
import { coversOf, isDeny } from "../access/policy-matching.ts";
import { isPermanent } from "../access/verdict.ts";
import type { Services } from "../call/services.ts";
import { accountGroupsOf } from "../identity/callers.ts";
import { findEvenIfDropped, indexed } from "../metastore/lookup.ts";
import type { Reader } from "../metastore/reader.ts";
import { keys } from "../metastore/records.ts";
import { ignoring } from "../model/errors.ts";
import type { DirectoryEntry } from "../model/principal.ts";
import { isKind, type Resolved } from "../model/securable.ts";

/** The leaver may hold a recipient's token, and a whole schema would grow to all that the new owner can read. */
export const hasRecipients = (target: Resolved): boolean => isKind(target, "share") && target.grants.length > 0;

/**
 * The ids of someone's views and functions that use what they may no longer use, deactivation apart, or may use only
 * for a time.
 */
export async function overreaching(
  services: Services,
  reader: Reader,
  owner: DirectoryEntry,
  workspaceId: Caller["workspaceId"],
): Promise<string[]> {
  const knownGroups = await services.identity.directory
    .groupsOf(owner)
    .catch(ignoring("PERMISSION_DENIED", "FAILED_PRECONDITION", "NOT_FOUND"));
  const groups = knownGroups ?? new Set<string>();
  const accountGroups = await accountGroupsOf(reader, services.settings.admins, owner.id, groups);
  const facts = { now: services.clock(), caller: { ...owner, groups, accountGroups, workspaceId } };
  const isClosed = async ({ id }: { id: string }): Promise<boolean> => {
    const used = await findEvenIfDropped(reader, id);
    if (isKind(used, "function")) return !isPermanent(decide(facts, "execute", used));
    if (!isKind(used, "table")) return false;
    // Once Entra ID has forgotten their groups, any deny policy may have been aimed at them.
    return !isPermanent(decide(facts, "select", used)) || (!knownGroups && coversOf(used).some(isDeny));
  };

  const ids: string[] = [];
  for await (const owned of indexed(reader, keys.ownedBy(owner.id))) {
    const bindings = isKind(owned, "table", "function") ? owned.object.spec.bindings : undefined;
    const closed = await Promise.all([...(bindings?.tables ?? []), ...(bindings?.functions ?? [])].map(isClosed));
    if (closed.includes(true)) ids.push(owned.object.id);
  }
  return ids;
}
