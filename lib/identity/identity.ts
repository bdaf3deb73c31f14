import type { Clock } from "../model/clock.ts";
import type { Logger } from "../model/logger.ts";
import { PUBLIC_AUTHORITY, PUBLIC_GRAPH_URL } from "../model/settings.ts";
import type { Store } from "../store/store.ts";
import { type CredentialSettings, type Credentials, createCredentials } from "./credentials.ts";
import { createEntra, type Entra } from "./entra.ts";
import { localTransport } from "./transport.ts";

export interface IdentitySettings extends CredentialSettings {
  readonly tenantId: string;
  readonly clientId: string;
  readonly audiences?: readonly string[];
  readonly graphUrl?: string;
  readonly groupCacheSeconds?: number;
}

export type Identity = Entra & Credentials;

/** Everything that speaks to Entra ID, Graph and Key Vault. Nothing is contacted until it is first used. */
export function createIdentity(
  settings: IdentitySettings,
  services: { readonly store: Store; readonly clock: Clock; readonly logger: Logger },
): Identity {
  const credentials = createCredentials(settings);
  const entra = createEntra({
    ...settings,
    ...services,
    authority: settings.authority ?? PUBLIC_AUTHORITY,
    graphUrl: settings.graphUrl ?? PUBLIC_GRAPH_URL,
    groupCacheSeconds: settings.groupCacheSeconds ?? 300,
    credential: credentials.credentialFor({ type: "service" }),
    fetch: settings.localDirectory ? localTransport(settings.localDirectory).fetch : fetch,
  });
  return { ...entra, ...credentials };
}
