import type { app, HttpRequest, HttpResponseInit, InvocationContext } from "@azure/functions";
import { SECOND } from "../lib/model/clock.ts";
import { ServiceError } from "../lib/model/errors.ts";
import { describeError, type Logger } from "../lib/model/logger.ts";
import type { Service } from "../lib/service/service.ts";
import type { Telemetry } from "../lib/service/telemetry.ts";
import { type ForwardedHeaders, received } from "./forwarded.ts";

export interface Instance {
  readonly service: Pick<Service, "fetch" | "handleStorageEvents" | "maintain">;
  readonly telemetry: Telemetry;
}

export interface TriggerOptions {
  /** Rejects while the settings are not valid. */
  readonly instance: () => Promise<Instance>;
  readonly forwardedHeaders: ForwardedHeaders;
  readonly logger: Logger;
  readonly eventQueueUrl?: string;
}

/** Ends before the next run is due. */
const MAINTENANCE_TIME = 50 * SECOND;

const parentOf = (context: InvocationContext): string | undefined => context.traceContext?.traceParent;

export function registerTriggers(
  functions: Pick<typeof app, "http" | "eventGrid" | "storageQueue" | "timer">,
  { instance, forwardedHeaders, logger, eventQueueUrl }: TriggerOptions,
): void {
  async function api(incoming: HttpRequest, context: InvocationContext): Promise<HttpResponseInit> {
    try {
      const { request, sourceIp } = await received(incoming, forwardedHeaders(context.invocationId));
      const { service, telemetry } = await instance();
      const response = await telemetry.request(request, parentOf(context), async () =>
        service.fetch(request, { sourceIp }),
      );
      return { status: response.status, headers: response.headers, body: response.body };
    } catch (error) {
      logger.error({ error: describeError(error) }, "A request could not be served");
      const message = error instanceof ServiceError ? error.message : "The service could not answer. See its logs.";
      return { status: 500, jsonBody: { error_code: "INTERNAL", message } };
    }
  }

  /** The host logs what is thrown, and an SDK's error may quote a SAS. */
  async function run(name: string, context: InvocationContext, work: (service: Instance["service"]) => Promise<void>) {
    try {
      const { service, telemetry } = await instance();
      await telemetry.background(name, parentOf(context), () => work(service));
    } catch (error) {
      throw new Error(describeError(error));
    }
  }

  // A failure makes Event Grid, or the queue, deliver the event again.
  const onEvent = (event: unknown, context: InvocationContext): Promise<void> =>
    run("storageEvents", context, (service) => service.handleStorageEvents([event]));

  functions.http("api", {
    route: "{*path}",
    methods: ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"],
    // The service checks Entra tokens itself.
    authLevel: "anonymous",
    handler: api,
  });

  functions.eventGrid("storageEvents", { handler: onEvent });

  if (eventQueueUrl) {
    const queueName = String(eventQueueUrl.split("/").findLast(Boolean));
    functions.storageQueue("queuedStorageEvents", { queueName, connection: "EventStorage", handler: onEvent });
  }

  functions.timer("maintenance", {
    schedule: "0 * * * * *",
    useMonitor: false,
    async handler(_timer, context) {
      await run("maintenance", context, (service) => service.maintain(Date.now() + MAINTENANCE_TIME));
      // An alert fires when this line stops appearing.
      logger.info({}, "Maintenance finished");
    },
  });
}
