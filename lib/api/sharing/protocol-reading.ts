// The sharing protocol's reads of one table.
import type { HonoRequest } from "hono";
import { z } from "zod";
import { invalid } from "../../model/errors.ts";
import type { Capabilities } from "../../sharing/formats.ts";
import type { Answer } from "../../sharing/read-table.ts";
import { openSharedTable } from "../../sharing/shared-tables.ts";
import { flag, wholeNumber } from "../input.ts";
import { streamedBody } from "../replies.ts";
import type { Route } from "../route.ts";
import { recipientRoute, SHARE } from "./protocol.ts";

const TABLE = `${SHARE}/schemas/:schema/tables/:table` as const;

const CAPABILITIES = "delta-sharing-capabilities";

const reading = () => import("../../sharing/read-table.ts");

function capabilitiesOf(request: HonoRequest): Capabilities & { endStream: boolean } {
  const pairs = (request.header(CAPABILITIES) ?? "").toLowerCase().replace(/\s/g, "").split(";");
  const valuesOf = (key: string): string[] =>
    pairs
      .find((pair) => pair.startsWith(`${key}=`))
      ?.slice(key.length + 1)
      .split(",") ?? [];
  return {
    formats: valuesOf("responseformat"),
    readerFeatures: valuesOf("readerfeatures"),
    endStream: valuesOf("includeendstreamaction").includes("true"),
  };
}

async function respond(request: HonoRequest, read: (client: Capabilities) => Promise<Answer>): Promise<Response> {
  const client = capabilitiesOf(request);
  const fileIdHash = request.header("fileidhash")?.toLowerCase();
  if (fileIdHash && fileIdHash !== "parquet" && fileIdHash !== "delta")
    throw invalid("The header fileidhash is parquet or delta.");
  const { version, format, urlsExpireAt, chunks } = await read(client);
  async function* lines(): AsyncGenerator<Uint8Array, void> {
    for await (const chunk of chunks) yield Buffer.from(chunk);
    if (!client.endStream) return;
    yield Buffer.from(`${JSON.stringify({ endStreamAction: { minUrlExpirationTimestamp: urlsExpireAt } })}\n`);
  }
  const headers = {
    "content-type": "application/x-ndjson; charset=utf-8",
    "cache-control": "no-store",
    "delta-table-version": String(version),
    [CAPABILITIES]: `responseformat=${format}${client.endStream ? ";includeendstreamaction=true" : ""}`,
    ...(fileIdHash && { fileidhash: fileIdHash }),
  };
  return new Response(streamedBody(lines()), { headers });
}

// Java leaves out seconds that are zero.
const timestamp = z
  .string()
  .transform((text) => text.replace(/(T\d\d:\d\d)(?=[Z+-])/, "$1:00"))
  .pipe(z.iso.datetime({ offset: true, error: "expected a time such as 2027-03-01T00:00:00Z" }))
  .transform(Date.parse)
  .optional();

const version = z.int().nonnegative().optional();

const versionRoute = (path: typeof TABLE | `${typeof TABLE}/version`, action: string): Route =>
  recipientRoute({
    method: "GET",
    path: path as typeof TABLE,
    action,
    query: z.object({ startingTimestamp: timestamp }),
    handle: async (call, { params, query }) => {
      const table = await openSharedTable(call, params);
      const found = await (await reading()).readVersion(call, table, query.startingTimestamp);
      return new Response(null, { headers: { "delta-table-version": String(found) } });
    },
  });

const queryInput = z
  .object({
    predicateHints: z.array(z.string()).optional(),
    jsonPredicateHints: z.string().optional(),
    limitHint: z.int().nonnegative().optional(),
    version,
    timestamp,
    startingVersion: version,
    endingVersion: version,
    includeHistoricalProtocol: z.boolean().optional(),
  })
  .refine(
    (body) => [body.version, body.timestamp, body.startingVersion].filter((one) => one !== undefined).length <= 1,
    "give only one of version, timestamp and startingVersion",
  );

export const readingRoutes: Route[] = [
  versionRoute(`${TABLE}/version`, "deltaSharingGetTableVersion"),
  // Older clients send HEAD to the table itself, which a GET route also answers.
  versionRoute(TABLE, "deltaSharingGetTable"),
  recipientRoute({
    method: "GET",
    path: `${TABLE}/metadata`,
    action: "deltaSharingGetTableMetadata",
    query: z.object({ version: wholeNumber.optional(), timestamp }),
    handle: async (call, { params, query, request }) => {
      const table = await openSharedTable(call, params);
      return respond(request, async (client) => (await reading()).readMetadata(call, table, client, query));
    },
  }),
  recipientRoute({
    method: "POST",
    path: `${TABLE}/query`,
    action: "deltaSharingQueryTable",
    body: queryInput,
    handle: async (call, { params, body, request }) => {
      const table = await openSharedTable(call, params);
      const { readFiles, readTableChanges } = await reading();
      return respond(request, (client) =>
        body.startingVersion === undefined
          ? readFiles(call, table, client, body)
          : readTableChanges(call, table, client, {
              kind: "dataChanges",
              start: { version: body.startingVersion },
              end: { version: body.endingVersion },
              historicalMetadata: true,
              historicalProtocol: body.includeHistoricalProtocol,
            }),
      );
    },
  }),
  recipientRoute({
    method: "GET",
    path: `${TABLE}/changes`,
    action: "deltaSharingQueryTableChanges",
    query: z.object({
      startingVersion: wholeNumber.optional(),
      startingTimestamp: timestamp,
      endingVersion: wholeNumber.optional(),
      endingTimestamp: timestamp,
      includeHistoricalMetadata: flag,
      includeHistoricalProtocol: flag,
    }),
    handle: async (call, { params, query, request }) => {
      const table = await openSharedTable(call, params);
      return respond(request, async (client) =>
        (await reading()).readTableChanges(call, table, client, {
          kind: "changeFeed",
          start: { version: query.startingVersion, timestamp: query.startingTimestamp },
          end: { version: query.endingVersion, timestamp: query.endingTimestamp },
          historicalMetadata: query.includeHistoricalMetadata,
          historicalProtocol: query.includeHistoricalProtocol,
        }),
      );
    },
  }),
];
