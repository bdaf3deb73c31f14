import { z } from "zod";
import { readChanges, readIndex, reconcileNow, requireReadable, type TrackedKind } from "../../files/feed.ts";
import type { FileState } from "../../files/file-index.ts";
import { readStatus } from "../../files/status.ts";
import { limits } from "../../model/limits.ts";
import { wholeNumber } from "../input.ts";
import { presentJob } from "../records.ts";
import { OURS, type Route, route } from "../route.ts";
import { presentFileEvents } from "./event-status.ts";

const USUAL_PAGE = 1000;

const max_results = wholeNumber.optional().transform((wanted) => Math.min(wanted || USUAL_PAGE, limits.pageSize));

const presentFile = ({ path, size, modifiedAt, etag }: Partial<FileState> & { path: string }) => ({
  path,
  file_size: size,
  last_modified: modifiedAt,
  etag,
});

const routesFor = (kind: TrackedKind, collection: string, noun: string): Route[] => [
  route({
    method: "GET",
    path: `${OURS}/${collection}/:name/changes`,
    action: `list${noun}Changes`,
    metadataRead: true,
    query: z.object({
      cursor: z.string().optional(),
      tail: wholeNumber.pipe(z.number().max(limits.pageSize)).optional(),
      max_results,
    }),
    async handle(call, { params, query }) {
      const target = await requireReadable(call, kind, params.name);
      const { changes, cursor, hasMore } = await readChanges(call, target, { ...query, limit: query.max_results });
      return {
        changes: changes.map((change) => ({
          type: change.type,
          ...presentFile(change),
          recorded_at: change.recordedAt,
        })),
        cursor,
        has_more: hasMore,
      };
    },
  }),
  route({
    method: "POST",
    path: `${OURS}/${collection}/:name/reconcile`,
    action: `reconcile${noun}`,
    handle: async (call, { params }) =>
      presentJob(await reconcileNow(call, await requireReadable(call, kind, params.name))),
  }),
];

export const feedRoutes: Route[] = [
  ...routesFor("volume", "volumes", "Volume"),
  ...routesFor("external_location", "external-locations", "ExternalLocation"),
  route({
    method: "GET",
    path: `${OURS}/volumes/:name/files`,
    action: "listVolumeIndex",
    metadataRead: true,
    query: z.object({ directory: z.string().default(""), page_token: z.string().optional(), max_results }),
    async handle(call, { params, query }) {
      const volume = await requireReadable(call, "volume", params.name);
      const directory = query.directory.replace(/^\/|\/$/g, "");
      const [{ files, cursor }, reconciledAt] = await Promise.all([
        readIndex(call, volume, directory, { limit: query.max_results, cursor: query.page_token }),
        readStatus(call.services, "reconciledAt", volume.object.id),
      ]);
      return { files: files.map(presentFile), next_page_token: cursor, reconciled_at: reconciledAt };
    },
  }),
  route({
    method: "GET",
    path: `${OURS}/external-locations/:name/file-events`,
    action: "getFileEvents",
    metadataRead: true,
    async handle(call, { params }) {
      const { target } = await call.permit("get", "external_location", [params.name]);
      const [subscription, lastEventAt, reconciledAt] = await Promise.all([
        presentFileEvents(call.services, target),
        readStatus(call.services, "lastEventAt", target.object.id),
        readStatus(call.services, "reconciledAt", target.object.id),
      ]);
      return { state: "off", ...subscription, last_event_at: lastEventAt, reconciled_at: reconciledAt };
    },
  }),
];
