// Staging and commits as clients older than the Delta API ask for them.

import { z } from "zod";
import { updateDeltaTable } from "../../catalog/commits/delta-tables.ts";
import { readLedger } from "../../catalog/commits/ledger.ts";
import { contractIn } from "../../catalog/commits/metadata.ts";
import { createStagingTable } from "../../catalog/commits/staging.ts";
import { columnsInput } from "../../model/column.ts";
import { invalid } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { Resolved } from "../../model/securable.ts";
import { parseStoragePath } from "../../model/storage-path.ts";
import { inSchema, schemaOf } from "../catalog/objects.ts";
import { properties, wholeNumber } from "../input.ts";
import { type Route, route, UC } from "../route.ts";
import { count } from "./table-features.ts";

const COMMITS = `${UC}/delta/preview/commits`;

function checkUri({ object }: Resolved<"table">, uri: string): void {
  if (parseStoragePath(uri) !== object.path)
    throw invalid(`Invalid field 'table_uri': the table is at ${object.path}.`);
}

const commitInput = z
  .object({
    table_id: z.string(),
    table_uri: z.string(),
    commit_info: z
      .object({
        version: count,
        timestamp: count,
        file_name: z.string(),
        file_size: count,
        file_modification_timestamp: count,
      })
      .optional(),
    latest_backfilled_version: count.optional(),
    metadata: z
      .object({
        description: z.string().optional(),
        schema: z.object({ columns: columnsInput }).optional(),
        properties: z.object({ properties: properties.optional() }).optional(),
      })
      .optional(),
  })
  .refine(
    (body) => body.commit_info || (body.latest_backfilled_version !== undefined && !body.metadata),
    "send commit_info, or latest_backfilled_version alone",
  );

const inQuery = z.string(
  "it is required. Azure Functions drops the body of a GET, so send the fields as query parameters, or use /delta/v1",
);

export const classicRoutes: Route[] = [
  route({
    method: "POST",
    path: `${UC}/staging-tables`,
    action: "createStagingTable",
    body: z.object({ ...inSchema, name: z.string() }),
    handle: async (call, { body }) => {
      const { object } = await createStagingTable(call, schemaOf(body), body.name);
      return { ...body, id: object.id, staging_location: object.path };
    },
  }),
  route({
    method: "POST",
    path: COMMITS,
    action: "commit",
    body: commitInput,
    maxBodyBytes: limits.wideBodyBytes,
    handle: async (call, { body }) => {
      const { commit_info: info, metadata } = body;
      const [columns, replaced] = [metadata?.schema?.columns, metadata?.properties?.properties];
      await updateDeltaTable(call, async (scope) => scope.findById(body.table_id, "table"), {
        checkTable: (table) => checkUri(table, body.table_uri),
        publishedVersion: body.latest_backfilled_version,
        commit: info && {
          version: info.version,
          timestamp: info.timestamp,
          fileName: info.file_name,
          fileSize: info.file_size,
          fileModifiedAt: info.file_modification_timestamp,
        },
        metadata: metadata && {
          comment: metadata.description,
          columns: columns?.length ? () => columns : undefined,
          properties: replaced && ((current) => ({ ...contractIn(current), ...replaced })),
        },
      });
      return {};
    },
  }),
  route({
    method: "GET",
    path: COMMITS,
    action: "getCommits",
    metadataRead: true,
    query: z.object({
      table_id: inQuery,
      table_uri: z.string().optional(),
      start_version: wholeNumber.default(0),
      end_version: wholeNumber.optional(),
    }),
    handle: async (call, { query }) => {
      const { target: table } = call.require("get", await call.findById(query.table_id, "table"));
      if (query.table_uri !== undefined) checkUri(table, query.table_uri);
      const { commits, latestVersion } = (await readLedger(call.services, table)).value;
      return {
        commits: commits
          .filter(({ version }) => version >= query.start_version && version <= (query.end_version ?? Infinity))
          .map((commit) => ({
            version: commit.version,
            timestamp: commit.timestamp,
            file_name: commit.fileName,
            file_size: commit.fileSize,
            file_modification_timestamp: commit.fileModifiedAt,
          })),
        latest_table_version: latestVersion,
      };
    },
  }),
];
