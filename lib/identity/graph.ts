import type { TokenCredential } from "@azure/identity";
import type { Client, GraphError, Middleware, ShouldRetry } from "@microsoft/microsoft-graph-client";
import { z } from "zod";
import { type Clock, SECOND } from "../model/clock.ts";
import { ServiceError } from "../model/errors.ts";
import { describeError, type Logger } from "../model/logger.ts";
import { graphPermissions } from "./graph-permissions.ts";
import { type Fetch, fetchOnce, retryAfterOf, throttled, unavailable } from "./transport.ts";

export const MAX_PAGE_SIZE = 999;
/** Half a million entries: past any real directory listing, and the end of a loop of next links. */
const MAX_PAGES = 500;

interface Sent {
  /** Makes the first request a POST. */
  readonly body?: object;
  readonly headers?: Record<string, string>;
}

/** Failures are `ServiceError`s whose `reason`, when Graph refused for good, is Graph's error code. */
export interface Graph {
  get<T>(path: string, shape: z.ZodType<T>): Promise<T>;
  /** Every page of a collection. */
  list<T>(path: string, item: z.ZodType<T>, sent?: Sent): Promise<T[]>;
}

export interface GraphOptions {
  readonly graphUrl: string;
  readonly credential: TokenCredential;
  readonly fetch: Fetch;
  readonly clock: Clock;
  readonly logger: Logger;
}

export const odataText = (text: string): string => `'${text.replaceAll("'", "''")}'`;

/** The SDK encodes nothing itself. */
export const withQuery = (path: string, query: Record<string, string | number>): string =>
  `${path}?${Object.entries(query)
    .map(([name, value]) => `${name}=${encodeURIComponent(value)}`)
    .join("&")}`;

/** A caller is waiting, so a long pause is passed on to it as Retry-After. */
const isWorthRetrying: ShouldRetry = (_delay, retries, _request, _options, response) => {
  const pause = retryAfterOf(response.headers);
  return response.headers.has("retry-after") ? pause !== undefined && pause <= 1 : retries === 0;
};

async function connect({ graphUrl, credential, fetch }: GraphOptions): Promise<Client> {
  const sdk = await import("@microsoft/microsoft-graph-client");
  const getAccessToken = async (): Promise<string> => {
    const token = await credential.getToken(`${graphUrl}/.default`);
    if (!token) throw new Error("The service's identity got no token for Microsoft Graph");
    return token.token;
  };
  const send: Middleware = {
    async execute(context) {
      const ask = (): Promise<Response> => fetchOnce(fetch, String(context.request), context.options);
      // A kept connection may have been closed, and every call only reads. A timeout is not a TypeError.
      context.response = await ask().catch((error: unknown) =>
        error instanceof TypeError ? ask() : Promise.reject(error),
      );
    },
  };
  return sdk.Client.initWithMiddleware({
    baseUrl: graphUrl,
    customHosts: new Set([new URL(graphUrl).hostname]),
    middleware: [
      new sdk.AuthenticationHandler({ getAccessToken }),
      new sdk.RetryHandler(new sdk.RetryHandlerOptions(0, 2, isWorthRetrying)),
      send,
    ],
  });
}

function translate({ statusCode: status, code, headers }: Partial<GraphError>): ServiceError {
  const details = { reason: code ?? undefined };
  const pause = Math.max(1, retryAfterOf(headers) ?? 5);
  if (status === 429) return throttled("Microsoft Graph", pause);
  if (status === 404) return new ServiceError("NOT_FOUND", "Entra ID has no such user, group or application.", details);
  if (status === 401 || status === 403) {
    const remedy = `Grant the service's identity the Graph application permission ${graphPermissions.join(", ")}.`;
    return new ServiceError("INTERNAL", `Microsoft Graph refused to answer the service. ${remedy}`, details);
  }
  if (status === 400) return new ServiceError("INTERNAL", `Microsoft Graph rejected a query (${code}).`, details);
  return unavailable("Names and groups cannot be read, because Microsoft Graph is not answering.", undefined, pause);
}

export function createGraph(options: GraphOptions): Graph {
  const { graphUrl, clock, logger } = options;
  let client: Promise<Client> | undefined;
  // Graph counts refused calls against the quota too.
  let throttledUntil = 0;

  async function call<T>(path: string, shape: z.ZodType<T>, { body, headers = {} }: Sent = {}): Promise<T> {
    if (clock() < throttledUntil) throw throttled("Microsoft Graph", Math.ceil((throttledUntil - clock()) / SECOND));
    client ??= connect(options);
    const request = (await client).api(path).headers(headers);
    const answer: unknown = await (body ? request.post(body) : request.get()).catch((error: GraphError) => {
      if (error.statusCode === 429) throttledUntil = clock() + (retryAfterOf(error.headers) ?? 1) * SECOND;
      logger.warn({ status: error.statusCode, error: describeError(error) }, "A Microsoft Graph call failed");
      throw translate(error);
    });
    const parsed = shape.safeParse(answer);
    if (!parsed.success) throw unavailable("Microsoft Graph gave an incomplete answer.", parsed.error);
    return parsed.data;
  }

  return {
    get: call,
    async list<T>(path: string, item: z.ZodType<T>, sent: Sent = {}) {
      const shape = z.object({ value: z.array(item), "@odata.nextLink": z.string().nullish() });
      const pages: T[][] = [];
      let page = await call(path, shape, sent);
      while (pages.push(page.value) < MAX_PAGES) {
        const next = page["@odata.nextLink"];
        if (!next) return pages.flat();
        if (!next.startsWith(`${graphUrl}/`)) {
          throw new ServiceError("INTERNAL", `Microsoft Graph named a next page outside ${graphUrl}.`);
        }
        page = await call(next, shape, { headers: sent.headers });
      }
      throw new ServiceError("QUOTA_EXCEEDED", `A listing from Microsoft Graph runs past ${MAX_PAGES} pages.`);
    },
  };
}
