import type { TokenCredential } from "@azure/identity";
import { LRUCache } from "lru-cache";
import { invalid } from "../model/errors.ts";
import type { AzureIdentity } from "../model/principal.ts";
import { PUBLIC_AUTHORITY } from "../model/settings.ts";
import { localManagedIdentity } from "./local-managed-identity.ts";
import { createVault, type Secrets } from "./secrets.ts";
import { type LocalDirectorySettings, localTransport } from "./transport.ts";

export const LOCAL_VAULT_URL = "https://local.vault.azure.net";

export interface CredentialSettings {
  /** Of the service's user-assigned managed identity. Without it, the system-assigned one is used. */
  readonly serviceClientId?: string;
  readonly vaultUrl?: string;
  readonly authority?: string;
  /** When set, nothing but the local directory is ever contacted. */
  readonly localDirectory?: LocalDirectorySettings;
}

export interface Credentials {
  credentialFor(identity: AzureIdentity): TokenCredential;
  readonly secrets: Secrets;
}

/** Built on first use, and again after a failure, which is how a secret replaced by another instance is picked up. */
function lazyCredential(build: () => Promise<TokenCredential>): TokenCredential & { reset(): void } {
  let built: Promise<TokenCredential> | undefined;
  return {
    reset() {
      built = undefined;
    },
    async getToken(scopes, options) {
      built ??= build();
      try {
        return await (await built).getToken(scopes, options);
      } catch (error) {
        built = undefined;
        throw error;
      }
    },
  };
}

export function createCredentials(settings: CredentialSettings): Credentials {
  const { serviceClientId, localDirectory, authority = PUBLIC_AUTHORITY } = settings;
  const local = localDirectory && localTransport(localDirectory);
  const cache = new LRUCache<string, ReturnType<typeof lazyCredential>>({ max: 1000 });

  async function build(identity: AzureIdentity): Promise<TokenCredential> {
    if (identity.type === "service_principal") {
      const [sdk, secret] = await Promise.all([import("@azure/identity"), vault.get(identity.secretName)]);
      const options = { authorityHost: authority, httpClient: local?.httpClient };
      return new sdk.ClientSecretCredential(identity.tenantId, identity.clientId, secret, options);
    }
    const resourceId = identity.type === "managed_identity" ? identity.resourceId : undefined;
    if (local) return localManagedIdentity(localDirectory, local.fetch, resourceId);
    const { ManagedIdentityCredential } = await import("@azure/identity");
    if (identity.type === "service") return new ManagedIdentityCredential({ clientId: serviceClientId });
    return new ManagedIdentityCredential({ resourceId: identity.resourceId });
  }

  function credentialFor(identity: AzureIdentity): TokenCredential {
    // With no resource id, Azure would answer for the app's own identity.
    if (identity.type === "managed_identity" && !identity.resourceId) throw invalid("A managed identity needs its id.");
    const key = keyOf(identity);
    const credential = cache.get(key) ?? lazyCredential(() => build(identity));
    cache.set(key, credential);
    return credential;
  }

  function forgetSecret(name: string): void {
    for (const [key, credential] of cache.entries()) if (key.startsWith(`secret ${name} `)) credential.reset();
  }

  const vaultUrl = settings.vaultUrl ?? (local && LOCAL_VAULT_URL);
  const vault = createVault(vaultUrl, credentialFor({ type: "service" }), local?.httpClient);
  return {
    credentialFor,
    secrets: {
      put: (name, value) => vault.put(name, value).then(() => forgetSecret(name)),
      delete: (name) => vault.delete(name).then(() => forgetSecret(name)),
    },
  };
}

function keyOf(identity: AzureIdentity): string {
  if (identity.type === "service") return "service";
  if (identity.type === "managed_identity") return `managed ${identity.resourceId.toLowerCase()}`;
  return `secret ${identity.secretName} ${identity.tenantId} ${identity.clientId}`;
}
