// The Delta API, /delta/v1.

import { z } from "zod";
import { type Access, vendAsset, vendPath } from "../../broker/credentials.ts";
import type { Call } from "../../call/call.ts";
import { notFound } from "../../call/scope.ts";
import {
  type DeltaTable,
  type FindTable,
  loadDeltaTable,
  requireDelta,
  updateDeltaTable,
} from "../../catalog/commits/delta-tables.ts";
import { metadataCommitProperties, TABLE_ID_PROPERTY } from "../../catalog/commits/metadata.ts";
import { createStagedTable, createStagingTable } from "../../catalog/commits/staging.ts";
import { dropSecurable } from "../../catalog/drop.ts";
import { createTable, moveTable } from "../../catalog/tables.ts";
import { columnsOf } from "../../model/column.ts";
import { invalid, ServiceError } from "../../model/errors.ts";
import { HIVE_CATALOG } from "../../model/hive.ts";
import { limits } from "../../model/limits.ts";
import { shown } from "../../model/names.ts";
import { properties } from "../input.ts";
import { noContent } from "../replies.ts";
import { type Route, route, UC } from "../route.ts";
import {
  checkManagedProtocol,
  checkUniform,
  count,
  domainProperties,
  domainsInput,
  protocolInput,
  protocolProperties,
  requiredProtocol,
  uniformInput,
} from "./table-features.ts";
import { tableUpdateOf, updateInput } from "./updates.ts";
import { deltaError, presentCredentials, presentDeltaTable, structInput } from "./wire.ts";

const ROOT = `${UC}/delta`;
const SCHEMA = `${ROOT}/v1/catalogs/:catalog/schemas/:schema` as const;
const TABLE = `${SCHEMA}/tables/:table` as const;

type TableParams = Readonly<Record<"catalog" | "schema" | "table", string>>;

function nameOf({ catalog, schema, table }: TableParams): string[] {
  // Spark asks for delta.`abfss://...` as a table first, and reads it by path when there is none.
  if (table.includes("/")) throw notFound("table", shown(`${catalog}.${schema}.${table}`));
  if (catalog.toLowerCase() === HIVE_CATALOG) {
    throw new ServiceError("UNSUPPORTED", "Use the tables API for the tables of hive_metastore.", {
      reason: "UNSUPPORTED_TABLE_FORMAT",
    });
  }
  return [catalog, schema, table];
}

const named =
  (params: TableParams): FindTable =>
  (scope) =>
    scope.find("table", nameOf(params));

const operation = z.enum(["READ", "READ_WRITE"]);
const accessOf = (wanted: z.infer<typeof operation>): Access => (wanted === "READ" ? "read" : "write");

const newTable = z.object({
  name: z.string(),
  location: z.string(),
  "table-type": z.enum(["MANAGED", "EXTERNAL"]),
  comment: z.string().optional(),
  columns: structInput,
  "partition-columns": z.array(z.string()).optional(),
  protocol: protocolInput,
  properties,
  "domain-metadata": domainsInput.optional(),
  "last-commit-timestamp-ms": count,
  uniform: uniformInput.optional(),
});

async function create(call: Call, schema: string[], body: z.infer<typeof newTable>): Promise<DeltaTable> {
  const { name, location, comment, protocol, uniform, "last-commit-timestamp-ms": timestamp } = body;
  const input = {
    name,
    location,
    comment,
    columns: columnsOf(body.columns, body["partition-columns"]),
    properties: {
      ...body.properties,
      ...protocolProperties(protocol),
      ...domainProperties(body["domain-metadata"]),
      ...metadataCommitProperties({ version: 0, timestamp }),
    },
  };
  if (body["table-type"] === "MANAGED") {
    checkManagedProtocol(protocol);
    checkUniform(uniform, body.properties, location);
    return createStagedTable(call, schema, { ...input, timestamp, uniform });
  }
  if (protocol["writer-features"].includes("catalogManaged")) {
    throw invalid("An external table cannot be catalog-managed. Create it as MANAGED, through a staging table.");
  }
  return { table: await createTable(call, schema, input) };
}

const metricsInput = z.object({
  "table-id": z.string(),
  report: z.object({ "commit-report": z.record(z.string(), z.unknown()).optional() }).optional(),
});

const metricName = /^num-(files|bytes|rows)-(added|removed|inserted|updated)$/;

const served: Route[] = [
  route({
    method: "POST",
    path: `${SCHEMA}/staging-tables`,
    action: "createDeltaStagingTable",
    body: z.object({ name: z.string() }),
    handle: async (call, { params, body }) => {
      const { id, path } = (await createStagingTable(call, [params.catalog, params.schema], body.name)).object;
      const sas = await vendAsset(call, await call.findById(id, "staging_table"), "write");
      return {
        "table-id": id,
        "table-type": "MANAGED",
        location: path,
        ...presentCredentials(sas, "READ_WRITE"),
        "required-protocol": requiredProtocol,
        "required-properties": { "delta.enableInCommitTimestamps": "true", [TABLE_ID_PROPERTY]: id },
      };
    },
  }),
  route({
    method: "POST",
    path: `${SCHEMA}/tables`,
    action: "createDeltaTable",
    body: newTable,
    maxBodyBytes: limits.wideBodyBytes,
    handle: async (call, { params, body }) =>
      presentDeltaTable(call, await create(call, [params.catalog, params.schema], body)),
  }),
  route({
    method: "GET",
    path: TABLE,
    action: "loadDeltaTable",
    metadataRead: true,
    handle: async (call, { params }) => presentDeltaTable(call, await loadDeltaTable(call, named(params))),
  }),
  route({
    method: "HEAD",
    path: TABLE,
    action: "deltaTableExists",
    metadataRead: true,
    handle: (call, { params }) => call.permit("get", "table", nameOf(params)).then(noContent),
  }),
  route({
    method: "POST",
    path: TABLE,
    action: "updateDeltaTable",
    body: updateInput,
    maxBodyBytes: limits.wideBodyBytes,
    handle: async (call, { params, body }) =>
      presentDeltaTable(call, await updateDeltaTable(call, named(params), tableUpdateOf(body))),
  }),
  route({
    method: "DELETE",
    path: TABLE,
    action: "deleteDeltaTable",
    handle: (call, { params }) => dropSecurable(call, "table", nameOf(params)).then(noContent),
  }),
  route({
    method: "POST",
    path: `${TABLE}/rename`,
    action: "renameDeltaTable",
    body: z.object({ "new-name": z.string() }),
    handle: (call, { params, body }) =>
      moveTable(call, nameOf(params), [params.catalog, params.schema, body["new-name"]]).then(noContent),
  }),
  route({
    method: "GET",
    path: `${TABLE}/credentials`,
    action: "getDeltaTableCredentials",
    query: z.object({ operation }),
    handle: async (call, { params, query }) =>
      presentCredentials(await vendAsset(call, await named(params)(call), accessOf(query.operation)), query.operation),
  }),
  route({
    method: "POST",
    path: `${TABLE}/metrics`,
    action: "reportDeltaMetrics",
    metadataRead: true,
    body: metricsInput,
    handle: async (call, { params, body }) => {
      const { id } = requireDelta((await call.permit("update", "table", nameOf(params))).target).object;
      if (body["table-id"].toLowerCase() !== id) throw invalid(`Invalid field 'table-id': the table's id is ${id}.`);
      for (const [name, value] of Object.entries(body.report?.["commit-report"] ?? {})) {
        if (metricName.test(name) && typeof value === "number") call.trail.note({ [name]: value });
      }
      return noContent();
    },
  }),
  route({
    method: "GET",
    path: `${ROOT}/v1/staging-tables/:table_id/credentials`,
    action: "getDeltaStagingTableCredentials",
    handle: async (call, { params }) =>
      presentCredentials(
        await vendAsset(call, await call.findById(params.table_id, "staging_table"), "write"),
        "READ_WRITE",
      ),
  }),
  route({
    method: "GET",
    path: `${ROOT}/v1/temporary-path-credentials`,
    action: "getDeltaPathCredentials",
    query: z.object({ location: z.string(), operation: operation.default("READ") }),
    handle: async (call, { query }) =>
      presentCredentials(await vendPath(call, query.location, accessOf(query.operation)), query.operation),
  }),
];

const config = route({
  method: "GET",
  path: `${ROOT}/v1/config`,
  action: "getDeltaConfig",
  metadataRead: true,
  query: z.object({ catalog: z.string(), "protocol-versions": z.string() }),
  handle: async (call, { query }) => {
    await call.permit("browse", "catalog", [query.catalog]);
    if (!/(^|,)\s*1\.\d/.test(query["protocol-versions"])) throw invalid("The only protocol version served is 1.0.");
    const endpoints = served.map(
      ({ method, path }) => `${method} ${path.slice(ROOT.length).replace(/:(\w+)/g, "{$1}")}`,
    );
    return { endpoints, "protocol-version": "1.0" };
  },
});

export const deltaRoutes: Route[] = [config, ...served].map((one) => ({ ...one, errorBody: deltaError }));
