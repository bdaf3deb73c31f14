// Brings the app registration to the state Lakewarden needs. It only adds, and writes nothing that is already so.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { API_ROLE, API_SCOPE } from "../../lib/identity/access-token.ts";
import type { Graph } from "./graph.ts";

/** Azure CLI and azd share this id. Trusting it lets `az account get-access-token` sign in. */
const AZURE_CLI = "04b07795-8ddb-461a-bbee-02f9e1bf7b46";

const OPTIONAL_CLAIMS = [
  { name: "idtyp" },
  // Without it, a v2 token names a guest by their own address, and not as the directory does.
  { name: "upn", additionalProperties: ["include_externally_authenticated_upn"] },
];

export interface Permission {
  readonly id: string;
  readonly value: string;
}

export interface Application {
  readonly id: string;
  readonly appId: string;
  readonly identifierUris: string[];
  readonly appRoles: Permission[];
  readonly api: {
    readonly requestedAccessTokenVersion: number | null;
    readonly oauth2PermissionScopes: Permission[];
    readonly preAuthorizedApplications: { appId: string; delegatedPermissionIds: string[] }[];
  };
  readonly groupMembershipClaims: string | null;
  readonly optionalClaims: { readonly accessToken: { name: string }[] } | null;
  readonly isFallbackPublicClient: boolean | null;
  readonly publicClient: { readonly redirectUris: string[] };
  readonly spa: { readonly redirectUris: string[] };
}

const withText = (list: string[], text: string): string[] => [...new Set([...list, text])];

const withItem = <T, K extends keyof T>(list: T[], key: K, item: NoInfer<T>): T[] =>
  list.some((each) => each[key] === item[key]) ? list : [...list, item];

export function idOf(permissions: readonly Permission[], value: string): string {
  const found = permissions.find((permission) => permission.value === value);
  if (!found) throw new Error(`The directory has no permission named ${value}.`);
  return found.id;
}

async function update(graph: Graph, application: Application, wanted: Partial<Application>): Promise<Application> {
  const changes = Object.entries(wanted).filter(
    ([key, value]) => !isDeepStrictEqual(application[key as keyof Application], value),
  );
  if (changes.length > 0) await graph.write("PATCH", `applications/${application.id}`, Object.fromEntries(changes));
  return { ...application, ...wanted };
}

export async function configureApplication(graph: Graph, found: Application, url?: string): Promise<Application> {
  const scope = {
    id: randomUUID(),
    value: API_SCOPE,
    type: "Admin",
    isEnabled: true,
    adminConsentDisplayName: "Use Lakewarden",
    adminConsentDescription: "Lets the application use Lakewarden as the signed-in user.",
  };
  const role = {
    id: randomUUID(),
    value: API_ROLE,
    allowedMemberTypes: ["User", "Application"],
    isEnabled: true,
    displayName: "Use Lakewarden",
    description: "May sign in. Grants in the catalog decide the rest.",
  };
  const application = await update(graph, found, {
    identifierUris: withText(found.identifierUris, `api://${found.appId}`),
    appRoles: withItem(found.appRoles, "value", role),
    api: {
      ...found.api,
      requestedAccessTokenVersion: 2,
      oauth2PermissionScopes: withItem(found.api.oauth2PermissionScopes, "value", scope),
    },
    groupMembershipClaims: "SecurityGroup",
    optionalClaims: {
      ...found.optionalClaims,
      accessToken: OPTIONAL_CLAIMS.reduce(
        (claims, claim) => withItem(claims, "name", claim),
        found.optionalClaims?.accessToken ?? [],
      ),
    },
    // `lakewarden login` is a public client, with a browser or a device code.
    isFallbackPublicClient: true,
    publicClient: { redirectUris: withText(found.publicClient.redirectUris, "http://localhost") },
    spa: url ? { redirectUris: withText(found.spa.redirectUris, `${url}/ui/`) } : found.spa,
  });

  // Graph refuses to pre-authorize a scope in the request that creates it.
  const { api } = application;
  const trusted = { appId: AZURE_CLI, delegatedPermissionIds: [idOf(api.oauth2PermissionScopes, API_SCOPE)] };
  return update(graph, application, {
    api: { ...api, preAuthorizedApplications: withItem(api.preAuthorizedApplications, "appId", trusted) },
  });
}
