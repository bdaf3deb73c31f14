import { app } from "@azure/functions";
import { readSettings } from "../lib/model/settings.ts";
import { createService, type Service } from "../lib/service/service.ts";
import { Telemetry } from "../lib/service/telemetry.ts";
import { jsonLogger } from "../lib/service/telemetry-logger.ts";
import { watchForwarding } from "./forwarded.ts";
import { type Instance, registerTriggers } from "./triggers.ts";

const logger = jsonLogger(console.log, Date.now);

async function start(): Promise<Instance & { readonly service: Service }> {
  const settings = readSettings(process.env);
  const telemetry = new Telemetry({
    percent: process.env.APPLICATIONINSIGHTS_CONNECTION_STRING ? settings.tracePercent : 0,
    logger,
    async loadTracer() {
      const [{ AzureMonitorTraceExporter }, { createTracer }] = await Promise.all([
        import("@azure/monitor-opentelemetry-exporter"),
        import("../lib/service/telemetry-tracer.ts"),
      ]);
      const credential = service.services.identity.credentialFor({ type: "service" });
      return createTracer(new AzureMonitorTraceExporter({ credential, disableOfflineStorage: true }));
    },
  });
  const service = await createService(settings, { logger, onRequestCharge: telemetry.charge });
  return { service, telemetry };
}

// Started on first use, so that wrong settings give an answer that names them and not an app without functions.
let started: ReturnType<typeof start> | undefined;

app.setup({ enableHttpStream: true });

registerTriggers(app, {
  instance: () => (started ??= start()),
  forwardedHeaders: watchForwarding(),
  logger,
  eventQueueUrl: process.env.LAKEWARDEN_EVENT_QUEUE_URL,
});

app.hook.appTerminate(async () => {
  const instance = await started;
  await Promise.allSettled([instance?.service.close(), instance?.telemetry.flush()]);
});
