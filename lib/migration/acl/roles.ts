// Azure role assignments that reach a location's data around both its ACLs and the catalog.
import { z } from "zod";
import type { Services } from "../../call/services.ts";
import { accountIdAmong, type Manage, type ManagerFor } from "../../files/resource-manager.ts";
import { placeOf } from "../../lake/azure-clients.ts";
import { failedPrecondition } from "../../model/errors.ts";
import { describeError } from "../../model/logger.ts";
import type { Site } from "./location.ts";

const API_VERSION = "api-version=2022-04-01";
const BLOBS = "Microsoft.Storage/storageAccounts/blobServices/containers/blobs";

const bypasses = [
  { allows: "read", isData: true, operation: `${BLOBS}/read` },
  { allows: "write", isData: true, operation: `${BLOBS}/write` },
  { allows: "delete", isData: true, operation: `${BLOBS}/delete` },
  { allows: "act as superuser", isData: true, operation: `${BLOBS}/runAsSuperUser/action` },
  { allows: "change ACLs", isData: true, operation: `${BLOBS}/modifyPermissions/action` },
  { allows: "list account keys", isData: false, operation: "Microsoft.Storage/storageAccounts/listKeys/action" },
  { allows: "assign roles", isData: false, operation: "Microsoft.Authorization/roleAssignments/write" },
];

const assignment = z.object({
  principalId: z.string(),
  roleDefinitionId: z.string().transform((id) => id.slice(id.lastIndexOf("/") + 1)),
  scope: z.string(),
  condition: z.string().nullish(),
});
const assignmentPage = z.object({ value: z.array(z.object({ properties: assignment })), nextLink: z.url().nullish() });
const patterns = z.array(z.string()).default([]);
const permission = z.object({
  actions: patterns,
  notActions: patterns,
  dataActions: patterns,
  notDataActions: patterns,
});
const definition = z.object({ properties: z.object({ roleName: z.string(), permissions: z.array(permission) }) });

export interface Bypass {
  readonly principal: string;
  readonly principalId: string;
  readonly role: string;
  readonly scope: string;
  readonly allows: readonly string[];
  readonly condition?: string;
}

export interface Bypasses {
  readonly roles: readonly Bypass[];
  /** Why they could not be read. */
  readonly message?: string;
}

const matches = (wildcards: readonly string[], operation: string): boolean =>
  wildcards.some((one) => new RegExp(`^${one.replace(/[^\w*]/g, "\\$&").replace(/\*+/g, ".*")}$`, "i").test(operation));

/** An assignment names its role at the subscription, which a Reader of one account may not read. */
async function readRole(manage: Manage, scope: string, guid: string): Promise<Pick<Bypass, "role" | "allows">> {
  const path = `${scope}/providers/Microsoft.Authorization/roleDefinitions/${guid}?${API_VERSION}`;
  const { roleName, permissions } = definition.parse(await manage("GET", path)).properties;
  const given = bypasses.filter(({ isData, operation }) =>
    permissions.some(
      (one) =>
        matches(isData ? one.dataActions : one.actions, operation) &&
        !matches(isData ? one.notDataActions : one.notActions, operation),
    ),
  );
  return { role: roleName, allows: given.map(({ allows }) => allows) };
}

async function listBypasses(manage: Manage, scope: string): Promise<Omit<Bypass, "principal">[]> {
  const roles = new Map<string, Pick<Bypass, "role" | "allows">>();
  const found: Omit<Bypass, "principal">[] = [];
  const path = `${scope}/providers/Microsoft.Authorization/roleAssignments`;
  // atScope() means at this scope or above it.
  for (let query = `?${API_VERSION}&$filter=atScope()`; query !== ""; ) {
    const reply = await manage("GET", path + query);
    if (!reply) throw failedPrecondition(`Azure does not know ${scope}.`);
    const page = assignmentPage.parse(reply);
    for (const { roleDefinitionId, condition, ...rest } of page.value.map(({ properties }) => properties)) {
      const role = roles.get(roleDefinitionId) ?? (await readRole(manage, scope, roleDefinitionId));
      roles.set(roleDefinitionId, role);
      if (role.allows.length > 0) found.push({ ...rest, ...role, condition: condition ?? undefined });
    }
    query = page.nextLink ? new URL(page.nextLink).search : "";
  }
  return found;
}

export async function readBypasses(
  { settings, identity: { directory } }: Services,
  site: Site,
  managerFor: ManagerFor,
): Promise<Bypasses> {
  const unread = (why: string): Bypasses => ({ roles: [], message: `Role assignments could not be read. ${why}` });
  const place = placeOf(site.url);
  if (!managerFor) return unread("The local lake has no Azure Resource Manager.");
  const accountId = accountIdAmong(settings.storageAccounts, place.account);
  if (!accountId) return unread(`Add the resource id of account ${place.account} to LAKEWARDEN_STORAGE_ACCOUNTS.`);
  const scope = `${accountId}/blobServices/default/containers/${place.container}`;
  const found = await listBypasses(managerFor(site.identity, place), scope).catch(describeError);
  if (typeof found === "string")
    return unread(`${found} The credential's identity needs the role Reader on the account.`);
  const entries = await directory.getByIds(found.map(({ principalId }) => principalId));
  const names = new Map(entries.map(({ id, name }) => [id, name]));
  return { roles: found.map((one) => ({ ...one, principal: names.get(one.principalId) ?? one.principalId })) };
}
