import { API_ROLE, API_SCOPE } from "../../lib/identity/access-token.ts";
import { graphPermissions } from "../../lib/identity/graph-permissions.ts";
import { isGuid } from "../../lib/identity/object-id.ts";
import type { Graph } from "./graph.ts";
import { type Application, configureApplication, idOf, type Permission } from "./registration.ts";

const MICROSOFT_GRAPH = "00000003-0000-0000-c000-000000000000";

interface ServicePrincipal {
  readonly id: string;
  readonly appRoles: Permission[];
  readonly appRoleAssignmentRequired: boolean;
}

export interface Deployment {
  readonly name: string;
  /** The object id of whoever runs the script, who becomes the admin if none is named. */
  readonly operatorId: string;
  readonly values: Readonly<Record<string, string | undefined>>;
  remember(name: string, value: string): void;
}

// Never found by name: anyone in the tenant may register an application under ours, and would then own it.
async function applicationOf(graph: Graph, deployment: Deployment): Promise<Application> {
  const clientId = deployment.values.LAKEWARDEN_CLIENT_ID;
  if (clientId) {
    const found = await graph.find<Application>(`applications(appId='${encodeURIComponent(clientId)}')`);
    if (found) return found;
    throw new Error(
      `This tenant has no app registration ${clientId}. Correct LAKEWARDEN_CLIENT_ID, or set it to "" to have one created.`,
    );
  }
  const created = await graph.write<Application>("POST", "applications", {
    displayName: `Lakewarden (${deployment.name})`,
    signInAudience: "AzureADMyOrg",
  });
  deployment.remember("LAKEWARDEN_CLIENT_ID", created.appId);
  return created;
}

async function servicePrincipalOf(graph: Graph, appId: string): Promise<ServicePrincipal> {
  const found = await graph.find<ServicePrincipal>(`servicePrincipals(appId='${appId}')`);
  if (!found) return graph.write("POST", "servicePrincipals", { appId, appRoleAssignmentRequired: true });
  if (!found.appRoleAssignmentRequired) {
    await graph.write("PATCH", `servicePrincipals/${found.id}`, { appRoleAssignmentRequired: true });
  }
  return found;
}

interface Assignment {
  readonly principalId: string;
  readonly resourceId: string;
  readonly appRoleId: string;
}

async function assign(graph: Graph, collection: string, wanted: readonly Assignment[]): Promise<void> {
  const text = ({ principalId, resourceId, appRoleId }: Assignment): string =>
    `${principalId}/${resourceId}/${appRoleId}`;
  const held = new Set((await graph.list<Assignment>(collection)).map(text));
  for (const assignment of wanted) {
    if (!held.has(text(assignment))) await graph.write("POST", collection, assignment);
  }
}

/** Users cannot consent to an application that requires assignment, so consent is given for the whole tenant. */
async function consent(graph: Graph, clientId: string, resourceId: string, scopes: readonly string[]): Promise<void> {
  const grants = await graph.list<{ id: string; resourceId: string; consentType: string; scope: string }>(
    `servicePrincipals/${clientId}/oauth2PermissionGrants`,
  );
  const grant = grants.find((each) => each.resourceId === resourceId && each.consentType === "AllPrincipals");
  const held = grant?.scope.split(" ").filter(Boolean) ?? [];
  if (scopes.every((scope) => held.includes(scope))) return;
  const scope = [...new Set([...held, ...scopes])].join(" ");
  await (grant
    ? graph.write("PATCH", `oauth2PermissionGrants/${grant.id}`, { scope })
    : graph.write("POST", "oauth2PermissionGrants", { clientId, resourceId, consentType: "AllPrincipals", scope }));
}

export async function setUpEntra(graph: Graph, deployment: Deployment): Promise<void> {
  const { LAKEWARDEN_URL: url, LAKEWARDEN_SERVICE_PRINCIPAL_ID: serviceId, LAKEWARDEN_ADMINS } = deployment.values;
  const admins = (LAKEWARDEN_ADMINS || deployment.operatorId)
    .toLowerCase()
    .split(",")
    .map((id) => id.trim())
    .filter(Boolean);
  const misnamed = admins.find((id) => !isGuid(id));
  if (misnamed) throw new Error(`LAKEWARDEN_ADMINS holds object ids, and "${misnamed}" is not one.`);
  if (!LAKEWARDEN_ADMINS) deployment.remember("LAKEWARDEN_ADMINS", deployment.operatorId);

  const application = await configureApplication(graph, await applicationOf(graph, deployment), url);
  const own = await servicePrincipalOf(graph, application.appId);
  const appRoleId = idOf(application.appRoles, API_ROLE);
  await assign(
    graph,
    `servicePrincipals/${own.id}/appRoleAssignedTo`,
    [...new Set(admins)].map((principalId) => ({ principalId, resourceId: own.id, appRoleId })),
  );

  const microsoftGraph = await graph.find<ServicePrincipal>(`servicePrincipals(appId='${MICROSOFT_GRAPH}')`);
  if (!microsoftGraph) throw new Error("This tenant has no service principal for Microsoft Graph.");
  await consent(graph, own.id, own.id, [API_SCOPE]);
  await consent(graph, own.id, microsoftGraph.id, ["openid", "profile", "offline_access"]);

  // The service identity exists only once the infrastructure does.
  if (!serviceId) return;
  await assign(
    graph,
    `servicePrincipals/${serviceId}/appRoleAssignments`,
    graphPermissions.map((name) => ({
      principalId: serviceId,
      resourceId: microsoftGraph.id,
      appRoleId: idOf(microsoftGraph.appRoles, name),
    })),
  );
}
