// The open Delta Sharing protocol, for recipients.
import type { HonoRequest } from "hono";
import { z } from "zod";
import { invalid, type ServiceError } from "../../model/errors.ts";
import type { Resolved } from "../../model/securable.ts";
import type { Capabilities } from "../../sharing/formats.ts";
import type { Answer } from "../../sharing/read-table.ts";
import { listOwnShares, openShare, openSharedTable, schemasIn, tablesIn } from "../../sharing/shared-tables.ts";
import { holderOfToken } from "../../sharing/tokens.ts";
import { openCursor, sealCursor } from "../../store/cursor.ts";
import { keyPart } from "../../store/keys.ts";
import { flag, wholeNumber } from "../input.ts";
import { type CallerRoute, type Route, route } from "../route.ts";

export const ENDPOINT = "/api/2.0/delta-sharing";

const SHARE = `${ENDPOINT}/shares/:share` as const;
const TABLE = `${SHARE}/schemas/:schema/tables/:table` as const;
const CAPABILITIES = "delta-sharing-capabilities";
const PAGE_SIZE = 1000;

const reading = () => import("../../sharing/read-table.ts");

const protocolCodes: Readonly<Record<string, string>> = {
  NOT_FOUND: "RESOURCE_DOES_NOT_EXIST",
  INTERNAL: "INTERNAL_ERROR",
};

const sharingError = ({ code, message }: ServiceError) => ({
  body: { errorCode: protocolCodes[code] ?? code, message },
});

/** Only a recipient's token opens it. */
const recipientRoute = <Path extends string, Query = undefined, Body = undefined>(
  declared: CallerRoute<Path, Query, Body>,
): Route => route({ ...declared, ownToken: (_, token) => holderOfToken(token), errorBody: sharingError });

const paging = z.object({ maxResults: wholeNumber.optional(), pageToken: z.string().optional() });

/** `read` gives items in the order of their positions, from after one, and may give more than it is asked for. */
async function page(
  listing: string,
  { maxResults = PAGE_SIZE, pageToken }: z.infer<typeof paging>,
  read: (after: string, limit: number) => Promise<{ position: string; item: object }[]>,
) {
  const [after = ""] = pageToken ? openCursor(listing, pageToken, /^([ \w.@=!-]*)$/) : [];
  const limit = Math.min(maxResults, PAGE_SIZE);
  const found = (await read(after, limit + 1)).filter(({ position }) => position > after);
  return {
    items: found.slice(0, limit).map(({ item }) => item),
    nextPageToken: found.length > limit ? sealCursor(listing, found[limit - 1]?.position ?? after) : undefined,
  };
}

const byName = (items: readonly { name: string }[]) =>
  items.map((item) => ({ position: keyPart(item.name), item })).sort((a, b) => (a.position < b.position ? -1 : 1));

const presentShare = ({ object: { name, id, comment } }: Resolved<"share">) => ({ name, id, comment });

const tablesRoute = (path: `${typeof SHARE}/${string}`, action: string): Route =>
  recipientRoute({
    method: "GET",
    path: path as "/:share/:schema",
    action,
    metadataRead: true,
    query: paging,
    handle: async (call, { params, query }) => {
      const share = await openShare(call, params.share);
      const of = { share: share.object.name, shareId: share.object.id, accessModes: ["url"] };
      return page(`${action} ${of.shareId}`, query, async (after, limit) =>
        (await tablesIn(call, share, { schema: params.schema, after, limit })).map(({ position, ...table }) => ({
          position,
          item: { ...table, ...of },
        })),
      );
    },
  });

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

/** The stream is pulled only once the route has returned, and so after the audit event is durable. */
async function respond(request: HonoRequest, read: (client: Capabilities) => Promise<Answer>): Promise<Response> {
  const client = capabilitiesOf(request);
  const fileIdHash = request.header("fileidhash")?.toLowerCase();
  if (fileIdHash && fileIdHash !== "parquet" && fileIdHash !== "delta")
    throw invalid("The header fileidhash is parquet or delta.");
  const { version, format, urlsExpireAt, chunks } = await read(client);
  const lines = (async function* all() {
    yield* chunks;
    if (client.endStream) yield `${JSON.stringify({ endStreamAction: { minUrlExpirationTimestamp: urlsExpireAt } })}\n`;
  })();
  const body = new ReadableStream<Uint8Array>(
    {
      async pull(stream) {
        const { done, value } = await lines.next();
        if (done) stream.close();
        else stream.enqueue(Buffer.from(value));
      },
      cancel: () => lines.return().then(() => undefined),
    },
    { highWaterMark: 0 },
  );
  const headers = {
    "content-type": "application/x-ndjson; charset=utf-8",
    "cache-control": "no-store",
    "delta-table-version": String(version),
    [CAPABILITIES]: `responseformat=${format}${client.endStream ? ";includeendstreamaction=true" : ""}`,
    ...(fileIdHash && { fileidhash: fileIdHash }),
  };
  return new Response(body, { headers });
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

export const protocolRoutes: Route[] = [
  recipientRoute({
    method: "GET",
    path: `${ENDPOINT}/shares`,
    action: "deltaSharingListShares",
    metadataRead: true,
    query: paging,
    handle: (call, { query }) =>
      page("shares", query, async () => byName((await listOwnShares(call)).map(presentShare))),
  }),
  recipientRoute({
    method: "GET",
    path: SHARE,
    action: "deltaSharingGetShare",
    metadataRead: true,
    handle: async (call, { params }) => ({ share: presentShare(await openShare(call, params.share)) }),
  }),
  recipientRoute({
    method: "GET",
    path: `${SHARE}/schemas`,
    action: "deltaSharingListSchemas",
    metadataRead: true,
    query: paging,
    handle: async (call, { params, query }) => {
      const share = await openShare(call, params.share);
      const schemas = (await schemasIn(call, share)).map((name) => ({ name, share: share.object.name }));
      return page(share.object.id, query, async () => byName(schemas));
    },
  }),
  tablesRoute(`${SHARE}/schemas/:schema/tables`, "deltaSharingListTables"),
  tablesRoute(`${SHARE}/all-tables`, "deltaSharingListAllTables"),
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
