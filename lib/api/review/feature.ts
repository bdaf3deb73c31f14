import { z } from "zod";
import { ServiceError } from "../../model/errors.ts";
import { hasTooManyValues } from "../../model/json.ts";
import { limits } from "../../model/limits.ts";
import { liveCredentials } from "../../review/live-credentials.ts";
import { getReceipt, OFFBOARD_JOB, offboard, offboardStep } from "../../review/offboard.ts";
import { GRANT_HISTORY, grantHistoryConsumer } from "../../review/past-grants.ts";
import { findReviewable } from "../../review/reviewing.ts";
import { trace } from "../../review/trace.ts";
import { listOptions, readBody } from "../input.ts";
import { type Feature, OURS, route } from "../route.ts";
import { accessRoutes } from "./access.ts";
import { presentLive, presentReceipt, presentTraced } from "./present-records.ts";
import { format, objectFields, objectOf, optionalText, paged, report } from "./report.ts";
import { requestRoutes } from "./requests.ts";
import { credentialColumns, receiptColumns, receiptLines, tracedColumns } from "./tables.ts";

const MAX_LOG_LINES = 200_000;

/** Rows and values take far more memory than their bytes. The command sends a large log in parts. */
function boundedLog(text: string): string {
  const isLong = text.split(/\r\n?|\n/, MAX_LOG_LINES + 1).length > MAX_LOG_LINES;
  if (!isLong && !(/^\s*[{[]/.test(text) && hasTooManyValues(text))) return text;
  throw new ServiceError(
    "REQUEST_TOO_LARGE",
    `One request takes ${MAX_LOG_LINES} lines and ${limits.jsonValues} JSON values. Use 'lakewarden trace' for more.`,
  );
}

export const review: Feature = {
  jobs: (services) => ({ [OFFBOARD_JOB]: offboardStep(services) }),
  consumers: (services) => ({ [GRANT_HISTORY]: grantHistoryConsumer(services) }),
  routes: [
    ...accessRoutes,
    ...requestRoutes,
    route({
      method: "GET",
      path: `${OURS}/access/live-credentials`,
      action: "listLiveCredentials",
      metadataRead: true,
      query: z.object({ ...objectFields, format }),
      handle: async (call, { query }) => {
        const live = presentLive(await liveCredentials(call, await findReviewable(call, objectOf(query))));
        return report(query.format, live, live.credentials, credentialColumns);
      },
    }),
    route({
      method: "POST",
      path: `${OURS}/offboardings`,
      action: "offboard",
      body: z.object({ principal: z.string(), new_owner: optionalText }),
      handle: async (call, { body }) => ({ id: await offboard(call, body.principal, body.new_owner) }),
    }),
    route({
      method: "GET",
      path: `${OURS}/offboardings/:id`,
      action: "getOffboarding",
      metadataRead: true,
      query: z.object(paged),
      handle: async (call, { params, query }) => {
        const receipt = presentReceipt(await getReceipt(call, params.id, listOptions(query)));
        return report(query.format, receipt, receiptLines(receipt), receiptColumns);
      },
    }),
    route({
      method: "POST",
      path: `${OURS}/traces`,
      action: "traceStorageLog",
      query: z.object({ format }),
      handle: async (call, { query, request }) => {
        call.require("oversee", call.metastore);
        const { readStorageLog } = await import("../../review/storage-log.ts");
        const entries = readStorageLog(boundedLog(await readBody(request, limits.wideBodyBytes)));
        const requests = (await trace(call, entries)).map(presentTraced);
        return report(query.format, { requests }, requests, tracedColumns);
      },
    }),
  ],
};
