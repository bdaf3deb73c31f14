import { z } from "zod";
import { hasCode } from "../model/errors.ts";
import type { DirectoryEntry, PrincipalKind } from "../model/principal.ts";
import { sharedText } from "../model/shared-text.ts";
import { type Graph, MAX_PAGE_SIZE, odataText, withQuery } from "./graph.ts";
import { objectId } from "./object-id.ts";
import { createSharedCache, type SharedCache, type SharedCacheServices } from "./shared-cache.ts";

/** A place in a set. The id itself is shared by all the members of the group. */
const BYTES_PER_MEMBERSHIP = 32;

export const collectionOf = {
  user: "users",
  group: "groups",
  service_principal: "servicePrincipals",
} as const satisfies Record<PrincipalKind, string>;

export const membershipKey = ({ kind, id }: Pick<DirectoryEntry, "id" | "kind">): string =>
  `${collectionOf[kind]}:${id}`;

// Graph blanks the properties of a group that the service may not read. That must not pass for "not a security group".
const container = z
  .object({ "@odata.type": z.string(), id: objectId, securityEnabled: z.boolean().nullish() })
  .refine((entry) => entry["@odata.type"] !== "#microsoft.graph.group" || typeof entry.securityEnabled === "boolean");

async function fetchGroups(graph: Graph, path: string): Promise<string[]> {
  try {
    return await graph.list(`${path}/getMemberGroups`, objectId, { body: { securityEnabledOnly: true } });
  } catch (error) {
    if (!hasCode(error, "INTERNAL") || error.details.reason !== "Directory_ResultSizeLimitExceeded") throw error;
  }
  // Past 11,000 groups. Filtering on the server would use an index that can lag.
  const query = { $select: "id,securityEnabled", $top: MAX_PAGE_SIZE };
  const containers = await graph.list(withQuery(`${path}/transitiveMemberOf`, query), container);
  return containers.filter((entry) => entry.securityEnabled).map((entry) => entry.id);
}

/** Transitive security groups, by `membershipKey`. An unchanged membership keeps its set object. */
export function createMemberships(graph: Graph, services: SharedCacheServices): SharedCache<ReadonlySet<string>> {
  return createSharedCache<string[], ReadonlySet<string>>(
    {
      name: "groups",
      fetch: async (key) => [...new Set(await fetchGroups(graph, `/${key.replace(":", "/")}`))],
      revive: (ids, previous) =>
        previous?.size === ids.length && ids.every((id) => previous.has(id)) ? previous : new Set(ids.map(sharedText)),
      bytesOf: (groups) => groups.size * BYTES_PER_MEMBERSHIP,
    },
    services,
  );
}

const optionalClaim = z.object({ name: z.string(), additionalProperties: z.array(z.string()).nullish() });
const registration = z.object({
  groupMembershipClaims: z.string().nullish(),
  optionalClaims: z.object({ accessToken: z.array(optionalClaim).nullish() }).nullish(),
  api: z.object({ acceptMappedClaims: z.boolean().nullish() }).nullish(),
});

function emitsSecurityGroupIds({ groupMembershipClaims, optionalClaims, api }: z.infer<typeof registration>): boolean {
  // "All" adds distribution lists, and "ApplicationGroup" keeps only the groups assigned to the application.
  const kinds = (groupMembershipClaims ?? "").split(",").map((kind) => kind.trim());
  const exact = kinds.filter((kind) => kind !== "DirectoryRole").join() === "SecurityGroup";
  // These properties turn ids into names, or move the groups to `roles`.
  const reshaped = optionalClaims?.accessToken?.some(
    (claim) => claim.name === "groups" && claim.additionalProperties?.length,
  );
  // A group filter lives in a claims policy, which applies only to an application that accepts mapped claims.
  return exact && !reshaped && !api?.acceptMappedClaims;
}

/** Whether an application's tokens list every security group, and nothing else, by its client id. */
export function createClaimTrust(graph: Graph, services: SharedCacheServices): SharedCache<boolean> {
  async function fetch(clientId: string): Promise<boolean> {
    const path = withQuery(`/applications(appId=${odataText(clientId)})`, {
      $select: "groupMembershipClaims,optionalClaims,api",
    });
    try {
      return emitsSecurityGroupIds(await graph.get(path, registration));
    } catch (error) {
      if (hasCode(error, "NOT_FOUND", "INTERNAL")) return false;
      throw error;
    }
  }
  return createSharedCache({ name: "group-claims", fetch, revive: (trusted) => trusted, bytesOf: () => 0 }, services);
}
