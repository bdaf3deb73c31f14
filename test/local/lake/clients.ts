import { randomUUID } from "node:crypto";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { DataLakeServiceClient } from "@azure/storage-file-datalake";
import { transportTo } from "../../../lib/lake/azure-sdk.ts";
import { HOUR } from "../../../lib/model/clock.ts";
import { credentialFor, lakePath } from "../../support/temporary-lake.ts";

const DFS = "https://devstoreaccount1.dfs.core.windows.net";

const sdkOptions = (local) => ({ httpClient: transportTo(local.url), retryOptions: { maxTries: 1 } });

export const serviceClient = (local, identity = local.identity) =>
  new DataLakeServiceClient(DFS, credentialFor(identity), sdkOptions(local));

export const sasFor = (local, path, access, changes = {}) =>
  local.lake.sign({
    identity: local.identity,
    path: lakePath(path),
    scope: "directory",
    access,
    expiresAt: Date.now() + HOUR,
    correlationId: randomUUID(),
    ...changes,
  });

/** Sends the target as written: fetch would resolve its dot segments first. */
export const send = (local, method, target, headers = {}, body = "") =>
  new Promise<{ status; code; body }>((resolve, reject) => {
    request(local.url, { method, path: `/devstoreaccount1/${target}`, headers }, async (response) =>
      resolve({ status: response.statusCode, code: response.headers["x-ms-error-code"], body: await text(response) }),
    )
      .on("error", reject)
      .end(body);
  });
