import { once } from "node:events";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { SECOND } from "../model/clock.ts";
import { describeError, type Logger } from "../model/logger.ts";
import { type Environment, readSettings } from "../model/settings.ts";
import { createService, type Service } from "../service/service.ts";
import { hasBodyOnGet, withBodyInQuery } from "./body-on-get.ts";
import { browserSessions } from "./browser-sessions.ts";
import { demoDirectory, seedDemo } from "./demo.ts";
import { type LocalDirectory, openLocalDirectory } from "./directory/local-directory.ts";
import { EventDelivery } from "./event-delivery.ts";
import { RequestLog } from "./request-log.ts";
import { startStandIns } from "./stand-ins.ts";

const UPKEEP_INTERVAL_MS = 500;
// A token with 200 groups takes about 11 KB.
const MAX_HEADER_BYTES = 64 * 1024;

export interface ServeOptions {
  readonly data: string;
  /** The lake takes the next port, and the directory the one after. 0 takes any three. */
  readonly port: number;
  readonly directory?: string;
  readonly demo?: boolean;
  /** Settings that replace the local ones. */
  readonly environment: Environment;
  readonly logger: Logger;
}

export interface Serving {
  readonly url: string;
  readonly lakeUrl: string;
  /** Opens the explorer, once. The code is in the fragment, which no request or log holds. */
  readonly signInLink: string;
  readonly directory: LocalDirectory;
  readonly service: Service;
  close(): Promise<void>;
}

/** The service and its stand-ins, on loopback only. */
export async function serve({
  data,
  port,
  directory: file,
  demo,
  environment,
  logger,
}: ServeOptions): Promise<Serving> {
  const clock = Date.now;
  const directory = await openLocalDirectory({
    dataDirectory: data,
    file,
    initial: demo ? demoDirectory : undefined,
    clock,
  });
  const events = new EventDelivery(logger);
  const requestLog = new RequestLog(data, logger);
  const standIns = await startStandIns({
    data,
    directory,
    clock,
    lakePort: port && port + 1,
    directoryPort: port && port + 2,
    onEvent: (event) => events.add(event),
    onRequest: (request) => requestLog.add(request),
  });
  const sessions = browserSessions(directory, demo ?? false);
  const service = await createService(
    readSettings({ ...standIns.environment, ...environment, LAKEWARDEN_DATA: data }),
    { logger, features: [sessions.feature] },
  );
  await service.ready();
  events.start((batch) => service.handleStorageEvents(batch));

  const seeded = join(data, "demo-seeded");
  if (demo && !existsSync(seeded)) await seedDemo(service, directory).then(() => writeFile(seeded, ""));

  const listener = getRequestListener((request, env) => {
    const incoming = env.incoming as IncomingMessage;
    const connection = { sourceIp: incoming.socket.remoteAddress, headers: incoming.headers };
    return hasBodyOnGet(incoming)
      ? withBodyInQuery(request, incoming).then((moved) => service.fetch(moved, connection))
      : service.fetch(request, connection);
  });
  const server = createServer({ maxHeaderSize: MAX_HEADER_BYTES, requestTimeout: 0 }, listener).listen(
    port,
    "127.0.0.1",
  );
  await once(server, "listening");

  const maintain = (): void => {
    service
      .maintain(clock() + 10 * SECOND)
      .catch((error: unknown) => logger.warn({ error: describeError(error) }, "Upkeep failed"));
  };
  const timer = setInterval(maintain, UPKEEP_INTERVAL_MS);

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    signInLink: `${url}/ui/#sign-in=${sessions.code}`,
    lakeUrl: standIns.lakeUrl,
    directory,
    service,
    async close() {
      clearInterval(timer);
      const closed = once(server.close(), "close");
      const impatience = setTimeout(() => server.closeAllConnections(), 2 * SECOND);
      await closed;
      clearTimeout(impatience);
      await events.stop();
      await service.close();
      await standIns.close();
      requestLog.flush();
    },
  };
}
