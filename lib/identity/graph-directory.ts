import { z } from "zod";
import { hasCode, invalid } from "../model/errors.ts";
import type { DirectoryEntry, PrincipalKind } from "../model/principal.ts";
import type { Directory } from "./directory.ts";
import { type Graph, MAX_PAGE_SIZE, odataText, withQuery } from "./graph.ts";
import { collectionOf, membershipKey } from "./groups.ts";
import { isGuid, objectId } from "./object-id.ts";
import type { SharedCache } from "./shared-cache.ts";

const MAX_IDS_PER_CALL = 1000;
/** Entra ID holds no name that is longer, or has control characters or half a surrogate pair. */
const POSSIBLE_NAME = /^[^\p{Cc}\p{Cs}]{0,256}$/u;

const graphObject = z.object({
  "@odata.type": z.string().optional(),
  id: objectId,
  displayName: z.string().nullish(),
  userPrincipalName: z.string().nullish(),
  appId: objectId.nullish(),
  securityEnabled: z.boolean().nullish(),
});
type GraphObject = z.infer<typeof graphObject>;

const kinds = {
  user: {
    type: "user",
    select: "id,displayName,userPrincipalName",
    names: ["userPrincipalName", "mail", "displayName"],
  },
  group: { type: "group", select: "id,displayName,securityEnabled", names: ["displayName", "mail"] },
  service_principal: { type: "servicePrincipal", select: "id,displayName,appId", names: ["displayName"] },
} as const satisfies Record<PrincipalKind, object>;
const allKinds = Object.keys(kinds) as PrincipalKind[];

function entriesOf(objects: readonly GraphObject[], knownKind?: PrincipalKind): DirectoryEntry[] {
  return objects.flatMap((object) => {
    const kind = knownKind ?? allKinds.find((each) => object["@odata.type"] === `#microsoft.graph.${kinds[each].type}`);
    if (!kind || (kind === "group" && !object.securityEnabled)) return [];
    const name = { user: object.userPrincipalName, group: object.displayName, service_principal: object.appId }[kind];
    return { id: object.id, kind, name: name ?? object.id, displayName: object.displayName ?? undefined };
  });
}

function checkedId(id: string): string {
  if (!isGuid(id)) throw invalid(`${JSON.stringify(id)} is not an Entra ID object id, which is a GUID.`);
  return id.toLowerCase();
}

export function createGraphDirectory(graph: Graph, memberships: SharedCache<ReadonlySet<string>>): Directory {
  const pathOf = (kind: PrincipalKind, query: Record<string, string | number>): string =>
    withQuery(`/${collectionOf[kind]}`, { ...query, $select: kinds[kind].select });

  const search = async (kind: PrincipalKind, $filter: string): Promise<DirectoryEntry[]> =>
    entriesOf(await graph.list(pathOf(kind, { $filter }), graphObject), kind);

  async function getByIds(ids: readonly string[]): Promise<DirectoryEntry[]> {
    const wanted = [...new Set(ids.filter(isGuid).map(checkedId))];
    const types = allKinds.map((kind) => kinds[kind].type);
    const found: DirectoryEntry[] = [];
    for (let start = 0; start < wanted.length; start += MAX_IDS_PER_CALL) {
      const body = { ids: wanted.slice(start, start + MAX_IDS_PER_CALL), types };
      found.push(...entriesOf(await graph.list("/directoryObjects/getByIds", graphObject, { body })));
    }
    return found;
  }

  async function startingWith(kind: PrincipalKind, prefix: string, $top: number): Promise<DirectoryEntry[]> {
    const named = kinds[kind].names.map((property) => `startswith(${property},${odataText(prefix)})`).join(" or ");
    const conditions = [kind === "group" && "securityEnabled eq true", prefix && `(${named})`].filter(Boolean);
    const path = pathOf(kind, conditions.length > 0 ? { $filter: conditions.join(" and "), $top } : { $top });
    return entriesOf((await graph.get(path, z.object({ value: z.array(graphObject) }))).value, kind);
  }

  /** Graph v1.0 leaves service principals out of a group's members, unless they are asked for by type. */
  async function servicePrincipalsIn(members: string): Promise<DirectoryEntry[]> {
    const query = { $select: kinds.service_principal.select, $count: "true", $top: MAX_PAGE_SIZE };
    const path = withQuery(`${members}/microsoft.graph.servicePrincipal`, query);
    try {
      const found = await graph.list(path, graphObject, { headers: { ConsistencyLevel: "eventual" } });
      return entriesOf(found, "service_principal");
    } catch (error) {
      // A Microsoft 365 group can hold none, and refuses the question.
      if (hasCode(error, "INTERNAL") && error.details.reason === "Request_UnsupportedQuery") return [];
      throw error;
    }
  }

  return {
    getByIds,

    async find(name) {
      if (name === "" || !POSSIBLE_NAME.test(name)) return [];
      if (isGuid(name)) {
        // An id is how people settle an ambiguous name, so a display name that copies it must not compete.
        const byId = await Promise.all([getByIds([name]), search("service_principal", `appId eq ${odataText(name)}`)]);
        if (byId.flat().length > 0) return byId.flat();
      }
      const matches = allKinds.map((kind) =>
        search(kind, kinds[kind].names.map((property) => `${property} eq ${odataText(name)}`).join(" or ")),
      );
      return (await Promise.all(matches)).flat();
    },

    async suggest(prefix, limit) {
      if (limit < 1 || !POSSIBLE_NAME.test(prefix)) return [];
      // 100 is the largest page of service principals.
      const matches = await Promise.all(allKinds.map((kind) => startingWith(kind, prefix, Math.min(limit, 100))));
      const label = (entry: DirectoryEntry): string => entry.displayName ?? entry.name;
      return matches
        .flat()
        .sort((a, b) => label(a).localeCompare(label(b), "en"))
        .slice(0, limit);
    },

    groupsOf: async ({ id, kind }) => memberships.get(membershipKey({ id: checkedId(id), kind })),

    async membersOf(groupId) {
      const query = { $select: "id,displayName,userPrincipalName,appId,securityEnabled", $top: MAX_PAGE_SIZE };
      const members = `/groups/${checkedId(groupId)}/transitiveMembers`;
      const [listed, applications] = await Promise.all([
        graph.list(withQuery(members, query), graphObject),
        servicePrincipalsIn(members),
      ]);
      return [...new Map([...entriesOf(listed), ...applications].map((entry) => [entry.id, entry])).values()];
    },
  };
}
