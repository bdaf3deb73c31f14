// The sharing protocol's lists of shares, schemas and tables.
import { z } from "zod";
import type { Resolved } from "../../model/securable.ts";
import { listOwnShares, openShare, schemasIn, tablesIn } from "../../sharing/shared-tables.ts";
import { openCursor, sealCursor } from "../../store/cursor.ts";
import { keyPart } from "../../store/keys.ts";
import { wholeNumber } from "../input.ts";
import type { Route } from "../route.ts";
import { ENDPOINT, recipientRoute, SHARE } from "./protocol.ts";

const PAGE_SIZE = 1000;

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

export const listingRoutes: Route[] = [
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
];
