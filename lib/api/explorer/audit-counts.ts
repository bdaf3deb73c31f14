import { z } from "zod";
import { readAudit } from "../../call/records.ts";
import { invalid } from "../../model/errors.ts";
import { instant, wholeNumber } from "../input.ts";
import { auditFilter, auditQueryOf } from "../records.ts";
import { OURS, type Route, route } from "../route.ts";

const PAGE_SIZE = 1000;
const MAX_PAGES = 20;
const MAX_BUCKETS = 400;

/** Counts from the newest event back. If it stops short, `counted_from` says where. */
export const auditCountsRoute: Route = route({
  method: "GET",
  path: `${OURS}/audit-counts`,
  action: "countAuditEvents",
  metadataRead: true,
  query: auditFilter.extend({ from: instant, bucket_seconds: wholeNumber.pipe(z.number().min(1)) }),
  handle: async (call, { query }) => {
    const { from, to = call.now + 1 } = query;
    const width = query.bucket_seconds * 1000;
    const length = Math.ceil((to - from) / width);
    if (length < 1 || length > MAX_BUCKETS)
      throw invalid(`From 'from' to 'to' must be between 1 and ${MAX_BUCKETS} times 'bucket_seconds'.`);
    const buckets = Array.from({ length }, (_, at) => ({ time: from + at * width, allowed: 0, denied: 0, failed: 0 }));
    const filter = { ...(await auditQueryOf(call, query)), to, limit: PAGE_SIZE };
    let [cursor, oldest]: [string | undefined, number] = [undefined, to];
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const page = await readAudit(call, { ...filter, cursor });
      for (const { time, outcome } of page.events) {
        const bucket = buckets[Math.floor((time - from) / width)];
        if (bucket) bucket[outcome]++;
        oldest = time;
      }
      cursor = page.cursor;
      if (!cursor) return { buckets };
    }
    return { buckets, counted_from: oldest };
  },
});
