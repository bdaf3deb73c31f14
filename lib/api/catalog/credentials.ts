import { z } from "zod";
import { vendAsset, vendPath } from "../../broker/credentials.ts";
import { requirePending, versionName } from "../../catalog/models.ts";
import type { Sas } from "../../lake/lake.ts";
import { vendHiveTable } from "../../migration/hive/credentials.ts";
import { andThen } from "../../model/eventually.ts";
import { isHiveId } from "../../model/hive.ts";
import { type Route, route, UC } from "../route.ts";
import { inSchema, schemaOf } from "./objects.ts";

/** A token is percent-encoded, so it needs no escaping. */
const present = ({ token, expiresAt, path }: Sas): string =>
  `{"azure_user_delegation_sas":{"sas_token":"${token}"},"expiration_time":${expiresAt},"url":${JSON.stringify(path)}}`;

const pathPurposes = { PATH_READ: "read", PATH_READ_WRITE: "write", PATH_CREATE_TABLE: "createTable" } as const;

export const credentialRoutes: Route[] = [
  route({
    method: "POST",
    path: `${UC}/temporary-table-credentials`,
    action: "generateTemporaryTableCredential",
    body: z.object({ table_id: z.string(), operation: z.enum(["READ", "READ_WRITE"]) }),
    handle: (call, { body: { table_id: id, operation } }) => {
      const access = operation === "READ" ? "read" : "write";
      const sas = isHiveId(id)
        ? vendHiveTable(call, id, access)
        : andThen(call.findById(id, "table", "staging_table"), (table) => vendAsset(call, table, access));
      return andThen(sas, present);
    },
  }),
  route({
    method: "POST",
    path: `${UC}/temporary-volume-credentials`,
    action: "generateTemporaryVolumeCredential",
    body: z.object({ volume_id: z.string(), operation: z.enum(["READ_VOLUME", "WRITE_VOLUME"]) }),
    handle: async (call, { body }) => {
      const volume = await call.findById(body.volume_id, "volume");
      return present(await vendAsset(call, volume, body.operation === "READ_VOLUME" ? "read" : "write"));
    },
  }),
  route({
    method: "POST",
    path: `${UC}/temporary-path-credentials`,
    action: "generateTemporaryPathCredential",
    body: z.object({
      url: z.string(),
      operation: z.enum(["PATH_READ", "PATH_READ_WRITE", "PATH_CREATE_TABLE"]),
      dry_run: z.boolean().optional(),
    }),
    handle: async (call, { body }) => {
      const sas = await vendPath(call, body.url, pathPurposes[body.operation]);
      return body.dry_run ? { url: sas.path } : present(sas);
    },
  }),
  route({
    method: "POST",
    path: `${UC}/temporary-model-version-credentials`,
    action: "generateTemporaryModelVersionCredential",
    body: z.object({
      ...inSchema,
      model_name: z.string(),
      version: z.int().positive(),
      operation: z.enum(["READ_MODEL_VERSION", "READ_WRITE_MODEL_VERSION"]),
    }),
    handle: async (call, { body }) => {
      const version = await call.find("model_version", versionName([...schemaOf(body), body.model_name], body.version));
      if (body.operation === "READ_MODEL_VERSION") return present(await vendAsset(call, version, "read"));
      requirePending(call.require("writeFiles", version).target);
      return present(await vendAsset(call, version, "write"));
    },
  }),
];
