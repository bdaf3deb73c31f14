import { createHash, randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createAzureLake } from "../../lib/lake/azure-lake.ts";
import type { Standing } from "../../lib/local/lake/caller.ts";
import type { StorageEvent } from "../../lib/local/lake/events.ts";
import { type LoggedRequest, startLocalLake } from "../../lib/local/lake/local-lake.ts";
import type { AzureIdentity } from "../../lib/model/principal.ts";
import { parseStoragePath } from "../../lib/model/storage-path.ts";

const TENANT = "11111111-1111-4111-8111-111111111111";
const GUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** `lakePath("sales/orders")` is that folder in the container "lake". */
export const lakePath = (path: string, container = "lake") =>
  parseStoragePath(`abfss://${container}@devstoreaccount1.dfs.core.windows.net/${path}`);

/** An identity that signs in with the given object id, such as a user named in an ACL. */
export const identityWithId = (oid: string): AzureIdentity => ({ type: "managed_identity", resourceId: oid });

function objectIdOf(identity: AzureIdentity) {
  const name =
    identity.type === "managed_identity"
      ? identity.resourceId
      : identity.type === "service"
        ? "service"
        : identity.clientId;
  if (GUID.test(name)) return name;
  return createHash("md5")
    .update(name.toLowerCase())
    .digest("hex")
    .replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/** The bearer token is the object id. */
export const credentialFor = (identity: AzureIdentity) => ({
  getToken: async () => ({ token: objectIdOf(identity), expiresOnTimestamp: Number.MAX_SAFE_INTEGER }),
});

export const verifyToken = async (oid: string) => (GUID.test(oid) ? { oid, tid: TENANT } : undefined);

/** The real SDK against a local lake in a new folder. Every identity is a super-user until `restrict` says otherwise. */
export async function temporaryLake({ clock = Date.now } = {}) {
  const folder = await mkdtemp(join(tmpdir(), "lakewarden-lake-"));
  const secret = randomBytes(32);
  const requests: LoggedRequest[] = [];
  const events: StorageEvent[] = [];
  const standings = new Map<string, Standing>();
  const server = await startLocalLake({
    folder,
    port: 0,
    secret,
    clock,
    verifyToken,
    standingOf: (oid) => standings.get(oid),
    onEvent: (event) => events.push(event),
    onRequest: (request) => requests.push(request),
  });
  return {
    lake: createAzureLake({ credentialFor, clock, endpoint: server.url }),
    identity: { type: "service" } as AzureIdentity,
    url: server.url,
    folder,
    secret,
    requests,
    events,
    restrict: (identity: AzureIdentity, standing: Standing) => void standings.set(objectIdOf(identity), standing),
    async close() {
      await server.close();
      await rm(folder, { recursive: true, force: true });
    },
  };
}

export type TemporaryLake = Awaited<ReturnType<typeof temporaryLake>>;
