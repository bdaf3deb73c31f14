// The few calls that the service makes to Azure Resource Manager.
import type { TokenCredential } from "@azure/identity";
import { z } from "zod";
import type { Services } from "../call/services.ts";
import { unavailable } from "../identity/transport.ts";
import { SECOND } from "../model/clock.ts";
import { failedPrecondition } from "../model/errors.ts";
import type { AzureIdentity } from "../model/principal.ts";
import type { AzurePlace } from "../model/storage-path.ts";

/** Undefined when a GET or DELETE finds nothing. A refusal throws FAILED_PRECONDITION with Azure's reason. */
export type Manage = (
  method: "GET" | "PUT" | "DELETE",
  path: string,
  body?: object,
) => Promise<{ readonly properties?: { readonly provisioningState?: string } } | undefined>;

/** Undefined where there is no Azure to call, because the lake is the local one. */
export type ManagerFor = ((identity: AzureIdentity, place: AzurePlace) => Manage) | undefined;

const ACCOUNT_ID =
  /^\/subscriptions\/[^/]+\/resourceGroups\/[^/]+\/providers\/Microsoft\.Storage\/storageAccounts\/([a-z0-9]+)$/i;

export const accountNameOf = (resourceId: string): string | undefined =>
  ACCOUNT_ID.exec(resourceId)?.[1]?.toLowerCase();

export const accountIdAmong = (resourceIds: readonly string[], account: string): string | undefined =>
  resourceIds.find((id) => accountNameOf(id) === account);

/** By the suffix of the cloud's storage accounts. */
const endpoints: Readonly<Record<string, string>> = {
  "core.usgovcloudapi.net": "https://management.usgovcloudapi.net",
  "core.chinacloudapi.cn": "https://management.chinacloudapi.cn",
};

/** These come with 409, like a clash with another operation, but last until someone acts. */
const LASTING_CONFLICTS = ["ScopeLocked", "MissingSubscriptionRegistration"];

const refusal = z.object({ error: z.object({ code: z.string(), message: z.string().default("") }) });

export const resourceManager =
  (endpoint: string, credential: TokenCredential): Manage =>
  async (method, path, body) => {
    const token = await credential.getToken(`${endpoint}/.default`);
    const response = await fetch(endpoint + path, {
      method,
      headers: { authorization: `Bearer ${token?.token}`, "content-type": "application/json" },
      body: JSON.stringify(body),
      redirect: "manual",
      signal: AbortSignal.timeout(30 * SECOND),
    }).catch((error: unknown) => {
      throw unavailable("Azure Resource Manager is not answering.", error);
    });
    const { status } = response;
    // A deletion is answered with no body.
    const reply = Object(await response.json().catch(() => undefined));
    if (response.ok) return reply;
    if (status === 404 && method !== "PUT") return undefined;
    const { code = "", message = "" } = refusal.safeParse(reply).data?.error ?? {};
    if (status >= 500 || status === 429 || (status === 409 && !LASTING_CONFLICTS.includes(code))) {
      throw unavailable(`Azure Resource Manager answered ${status}.`);
    }
    throw failedPrecondition(`Azure answered ${status} ${code}: ${message.slice(0, 1000)}`);
  };

export const managerOf = ({ settings, identity: { credentialFor } }: Services): ManagerFor =>
  settings.localLakeUrl
    ? undefined
    : (identity, { suffix }) =>
        resourceManager(endpoints[suffix] ?? "https://management.azure.com", credentialFor(identity));
