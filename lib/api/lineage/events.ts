// OpenLineage's HTTP API.
import { HonoRequest } from "hono/request";
import { z } from "zod";
import { type LineageEvent, lineageEvent } from "../../lineage/openlineage/event.ts";
import { ingestEvents } from "../../lineage/openlineage/ingest.ts";
import { hasCode, invalid, type ServiceError } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { shown } from "../../model/names.ts";
import { parseJson, readBody, validated } from "../input.ts";
import { type Route, route } from "../route.ts";

const PATH = "/api/v1/lineage";
const batch = z.array(z.unknown()).max(1000);

/** In a batch, a malformed event fails alone. */
function eventOrFault(value: unknown): LineageEvent | ServiceError {
  try {
    return validated(lineageEvent, value, "field");
  } catch (error) {
    if (hasCode(error, "INVALID_PARAMETER_VALUE")) return error;
    throw error;
  }
}

/** The limit is on the inflated body, and inflating stops there. */
async function textOf(request: HonoRequest): Promise<string> {
  const encoding = request.header("content-encoding")?.toLowerCase() ?? "identity";
  if (encoding === "identity") return readBody(request, limits.wideBodyBytes);
  if (encoding !== "gzip") throw invalid(`The encoding ${shown(encoding)} is not supported. Use gzip, or none.`);
  const body = request.raw.body?.pipeThrough(new DecompressionStream("gzip"));
  const inflated = new HonoRequest(new Request(request.url, { method: "POST", body, duplex: "half" }));
  return readBody(inflated, limits.wideBodyBytes).catch((error: unknown) => {
    throw hasCode(error, "REQUEST_TOO_LARGE") ? error : invalid("The body is not whole, valid gzip. Send it again.");
  });
}

const bodyOf = async <T>(request: HonoRequest, schema: z.ZodType<T>): Promise<T> =>
  validated(schema, parseJson(await textOf(request)), "field");

export const eventRoutes: Route[] = [
  route({
    method: "POST",
    path: PATH,
    action: "postLineageEvent",
    async handle(call, { request }) {
      const [outcome] = await ingestEvents(call, [await bodyOf(request, lineageEvent)]);
      if (outcome?.refusal) throw outcome.refusal;
      return { ignored: outcome?.ignored };
    },
  }),
  route({
    method: "POST",
    path: `${PATH}/batch`,
    action: "postLineageEvents",
    async handle(call, { request }) {
      const events = (await bodyOf(request, batch)).map(eventOrFault);
      const outcomes = await ingestEvents(call, events);
      const failed = outcomes.flatMap(({ refusal }, index) =>
        refusal ? { index, reason: refusal.message, retriable: false } : [],
      );
      const [received, count] = [outcomes.length, failed.length];
      return {
        status: count > 0 ? "partial_success" : "success",
        summary: { received, successful: received - count, failed: count, retriable: 0, non_retriable: count },
        failed_events: failed,
        ignored: outcomes.flatMap(({ refusal, ignored }) => (refusal ? [] : ignored)),
      };
    },
  }),
];
