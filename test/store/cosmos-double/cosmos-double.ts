// The part of Cosmos DB's gateway that the store uses, over HTTP on loopback, for the real SDK to talk to.
import { createHmac, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { containerDefinitions } from "../../../lib/store/cosmos/containers.ts";
import { type Answer, ContainerDouble, MAX_REQUEST_BYTES, refusal } from "./container.ts";

export type RequestKind = "account" | "container" | "read" | "query" | "plan" | "batch";

export interface Fault {
  on: RequestKind;
  /** How many requests it hits; one by default. */
  times?: number;
  /** Answers with this status: for a batch with `inEntry`, as the status of its first operation. */
  status?: number;
  inEntry?: boolean;
  /** The delay is in that entry too, and not in a header. */
  delayInEntry?: boolean;
  retryAfterMs?: number;
  /** Carries the request out, whatever it then answers. */
  applied?: boolean;
  /** Closes the connection without an answer. */
  reset?: boolean;
  /** Holds the request until this settles, and then carries it out even if the client has left. */
  holdUntil?: Promise<unknown>;
}

export interface CosmosDoubleOptions {
  clock?: () => number;
  /** Added to every request, half before it is carried out and half after. */
  latencyMs?: number;
  consistency?: string;
  /** The most items in each page of a query, taken in turn. A 0 gives an empty page with a continuation. */
  pageSizes?: number[];
}

export type CosmosDouble = Awaited<ReturnType<typeof startCosmosDouble>>;

function kindOf({ method, headers }: IncomingMessage, path: string[]): RequestKind {
  if (path.length === 0) return "account";
  if (path.length <= 4) return "container";
  if (method === "GET") return "read";
  if (headers["x-ms-cosmos-is-query-plan-request"]) return "plan";
  return headers["x-ms-cosmos-is-batch-request"] ? "batch" : "query";
}

/** Use it as `openCosmosStore({ ...double.connection, clock })`. */
export async function startCosmosDouble(options: CosmosDoubleOptions = {}) {
  const { clock = Date.now } = options;
  const settings = { latencyMs: 0, consistency: "Strong", pageSizes: [] as number[], ...options };
  const [database, key] = ["lakewarden", randomBytes(32).toString("base64")];
  const containers = new Map<string, ContainerDouble>(
    containerDefinitions.map((definition) => [definition.id, new ContainerDouble(definition, clock)]),
  );
  const faults: Fault[] = [];
  const counts: Partial<Record<RequestKind, number>> = {};
  const charged = { requestUnits: 0, audit: 0 };
  let pages = 0;

  function isAuthorized({ method = "", headers }: IncomingMessage, path: string[]): boolean {
    const isFeed = path.length % 2 === 1;
    const [type = "", link] = [path.at(isFeed ? -1 : -2), path.slice(0, isFeed ? -1 : undefined).join("/")];
    const signed = `${method.toLowerCase()}\n${type}\n${link}\n${String(headers["x-ms-date"]).toLowerCase()}\n\n`;
    const signature = createHmac("sha256", Buffer.from(key, "base64")).update(signed).digest("base64");
    return decodeURIComponent(headers.authorization ?? "") === `type=master&ver=1.0&sig=${signature}`;
  }

  function carryOut(kind: RequestKind, request: IncomingMessage, path: string[], body: Buffer): Answer {
    const header = (name: string) => request.headers[name] as string | undefined;
    if (!isAuthorized(request, path)) return refusal(401, "The authorization token cannot serve the request.");
    if (body.length > MAX_REQUEST_BYTES) return refusal(413, "Request size is too large.");
    if (kind === "account") {
      const userConsistencyPolicy = { defaultConsistencyLevel: settings.consistency };
      const locations = [{ name: "Local", databaseAccountEndpoint: endpoint }];
      const account = { id: "double", writableLocations: locations, readableLocations: locations };
      return { status: 200, body: { ...account, userConsistencyPolicy } };
    }
    const container = path[1] === database ? containers.get(path[3]) : undefined;
    if (!container) return refusal(404, "Owner resource does not exist.", kind === "container" ? undefined : 1003);
    if (kind === "container") return { status: 200, body: container.definition, charge: 1 };
    if (header("x-ms-consistency-level") === "Strong" && settings.consistency !== "Strong") {
      return refusal(400, "The consistency level in the request is stronger than the account's.");
    }
    const [partition] = JSON.parse(header("x-ms-documentdb-partitionkey") ?? "[]");
    if (kind === "read") return container.read(partition, path[5]);
    if (kind === "plan") return refusal(400, "The double makes no query plans.");
    if (kind === "batch") {
      if (header("x-ms-cosmos-batch-atomic") !== "true") return refusal(400, "The double runs only atomic batches.");
      return container.batch(partition, JSON.parse(body.toString()));
    }
    const ceiling = settings.pageSizes[pages++ % settings.pageSizes.length] ?? Number.POSITIVE_INFINITY;
    const maxItems = Math.min(Number(header("x-ms-max-item-count") ?? 100), ceiling);
    const continuation = header("x-ms-continuation");
    return container.query(JSON.parse(body.toString()), { partition, maxItems, continuation });
  }

  function takeFault(kind: RequestKind): Fault | undefined {
    const fault = faults.find(({ on }) => on === kind);
    if (!fault) return undefined;
    fault.times = (fault.times ?? 1) - 1;
    if (fault.times === 0) faults.splice(faults.indexOf(fault), 1);
    return fault;
  }

  function faultyAnswer({ status = 500, inEntry, delayInEntry, retryAfterMs }: Fault, body: Buffer): Answer {
    const headers = retryAfterMs === undefined ? undefined : { "x-ms-retry-after-ms": String(retryAfterMs) };
    if (!inEntry) return { ...refusal(status, "An injected fault."), headers };
    const entries = JSON.parse(body.toString()).map((_, index) =>
      index === 0
        ? { statusCode: status, retryAfterMilliseconds: delayInEntry ? retryAfterMs : undefined }
        : { statusCode: 424 },
    );
    return { status: 207, body: entries, headers: delayInEntry ? undefined : headers };
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = (request.url ?? "").split("/").filter(Boolean).map(decodeURIComponent);
    const kind = kindOf(request, path);
    counts[kind] = (counts[kind] ?? 0) + 1;
    const fault = takeFault(kind);
    const body = await buffer(request);
    if (settings.latencyMs) await sleep(settings.latencyMs / 2);
    await fault?.holdUntil;
    const fails = fault?.status !== undefined || fault?.reset;
    if (fails && fault.applied) carryOut(kind, request, path, body);
    const answer = fails ? faultyAnswer(fault, body) : carryOut(kind, request, path, body);
    if (settings.latencyMs) await sleep(settings.latencyMs / 2);
    if (fault?.reset) return void response.destroy();
    const charge = (answer.charge ?? 0).toFixed(2);
    charged.requestUnits += Number(charge);
    if (path[3] === "audit") charged.audit += Number(charge);
    response.writeHead(answer.status, {
      "content-type": "application/json",
      "x-ms-request-charge": charge,
      ...answer.headers,
    });
    response.end(JSON.stringify(answer.body));
  }

  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    serve(request, response).catch((error) => response.writeHead(500).end(JSON.stringify({ message: String(error) })));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    connection: { endpoint, database, credential: key },
    /** May be changed while it runs. */
    settings,
    containers,
    /** Requests received, by kind. */
    counts,
    /** In all, and for the audit container. */
    charged,
    inject: (fault: Fault) => void faults.push({ ...fault }),
    async close(): Promise<void> {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
