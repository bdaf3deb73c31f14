import type { HttpClient } from "@azure/core-rest-pipeline";
import type { TokenCredential } from "@azure/identity";
import type { SecretClient } from "@azure/keyvault-secrets";
import { failedPrecondition, ignoring, invalid, ServiceError } from "../model/errors.ts";
import { throttled, unavailable } from "./transport.ts";

/** Names are 1 to 127 letters, digits and hyphens. Key Vault holds on to a deleted name, so never use one twice. */
export interface Secrets {
  put(name: string, value: string): Promise<void>;
  /** Deleting an absent secret succeeds. */
  delete(name: string): Promise<void>;
}

export interface Vault extends Secrets {
  get(name: string): Promise<string>;
}

function translate(error: unknown, name: string): ServiceError {
  const status = error instanceof Error && "statusCode" in error ? error.statusCode : undefined;
  if (status === 404) return new ServiceError("NOT_FOUND", `Key Vault has no secret ${name}. Set the secret again.`);
  if (status === 400) return invalid("Key Vault rejected the secret. It may be at most 25 KB.");
  if (status === 409) return failedPrecondition(`Key Vault still holds a deleted secret ${name}. Purge it first.`);
  if (status === 429) return throttled("Key Vault");
  if (status === 401 || status === 403) {
    return failedPrecondition("Key Vault refused the service. Give its identity the Key Vault Secrets Officer role.");
  }
  // The SDK's error holds the request, and so the secret: it is not passed on as the cause.
  return unavailable("Key Vault is not answering.");
}

export function createVault(url: string | undefined, credential: TokenCredential, httpClient?: HttpClient): Vault {
  let client: Promise<SecretClient> | undefined;

  async function call<T>(name: string, action: (client: SecretClient) => Promise<T>): Promise<T> {
    if (!url) {
      throw failedPrecondition(
        "A client secret needs a Key Vault, and none is set. Set one, or use a managed identity.",
      );
    }
    if (!/^[A-Za-z0-9-]{1,127}$/.test(name)) throw invalid("A secret's name is 1 to 127 letters, digits and hyphens.");
    client ??= import("@azure/keyvault-secrets").then(
      (sdk) => new sdk.SecretClient(url, credential, { httpClient, retryOptions: { maxRetries: 1 } }),
    );
    return action(await client).catch((error: unknown) => {
      throw translate(error, name);
    });
  }

  return {
    get: async (name) => (await call(name, (vault) => vault.getSecret(name))).value ?? "",
    async put(name, value) {
      await call(name, (vault) => vault.setSecret(name, value));
    },
    async delete(name) {
      await call(name, (vault) => vault.beginDeleteSecret(name)).catch(ignoring("NOT_FOUND"));
    },
  };
}
