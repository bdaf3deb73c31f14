import { randomUUID } from "node:crypto";
import type { HonoRequest } from "hono";
import { noteFailure, runCall } from "../call/run-call.ts";
import type { Services } from "../call/services.ts";
import { hasCode, httpStatusOf, ServiceError } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import { describeError } from "../model/logger.ts";
import { shown } from "../model/names.ts";
import { unityError } from "./errors.ts";
import { InFlight, type Place, tooManyInFlight } from "./in-flight.ts";
import { parseJson, readBody, validated } from "./input.ts";
import type { Dialect, Input, Output, Route } from "./route.ts";
import { routerFor } from "./router.ts";

export interface Connection {
  readonly sourceIp?: string;
  /** From a host that has parsed them already. A request's own are checked again on every reading. */
  readonly headers?: { readonly authorization?: string; readonly "user-agent"?: string };
}

interface Sender {
  readonly sourceIp?: string;
  readonly userAgent?: string;
}

const MAX_USER_AGENT_LENGTH = 300;

const dialectOf = (userAgent: string | undefined): Dialect =>
  userAgent?.includes("databricks-sdk-") ? "databricks" : "oss";

function json(text: string | Uint8Array, status: number, requestId: string, extra?: Record<string, string>): Response {
  return new Response(text, {
    status,
    headers: { "content-type": "application/json", "x-request-id": requestId, ...extra },
  });
}

function reply(output: Output, requestId: string): Response {
  if (typeof output === "string" || output instanceof Uint8Array) return json(output, 200, requestId);
  if (!(output instanceof Response)) return json(JSON.stringify(output ?? {}), 200, requestId);
  output.headers.set("x-request-id", requestId);
  return output;
}

function failure(
  { logger }: Services,
  thrown: unknown,
  userAgent: string | undefined,
  requestId: string,
  route?: Route,
): Response {
  if (!(thrown instanceof ServiceError) || httpStatusOf[thrown.code] >= 500) {
    const error = describeError(thrown instanceof Error ? thrown.stack : thrown);
    logger.error({ requestId, action: route?.action, error }, "Request failed");
  }
  const error =
    thrown instanceof ServiceError
      ? thrown
      : new ServiceError("INTERNAL", `Request ${requestId} failed. The log has the cause.`);
  const usual = unityError(error, dialectOf(userAgent), userAgent);
  const { status = usual.status, body } = route?.errorBody?.(error, usual.status) ?? usual;
  const headers: Record<string, string> = {};
  if (status === 429 || status === 503)
    headers["retry-after"] = String(Math.ceil(error.details.retryAfterSeconds ?? 1));
  if (status === 401) headers["www-authenticate"] = "Bearer";
  return json(JSON.stringify(body), status, requestId, headers);
}

function inputOf(route: Route, request: HonoRequest, text: string, { sourceIp, userAgent }: Sender): Input {
  return {
    params: request.param(),
    query: route.query && validated(route.query, request.query(), "parameter"),
    body: route.body && validated(route.body, parseJson(text, route.keepsNulls), "field"),
    dialect: dialectOf(userAgent),
    request,
    sourceIp,
  };
}

function bearerTokenIn(header: string | undefined): string {
  if (header?.slice(0, 7).toLowerCase() === "bearer ") return header.slice(7);
  throw new ServiceError("UNAUTHENTICATED", "Send a token in the header 'Authorization: Bearer <token>'.");
}

const noRoute = ({ method, path }: HonoRequest): ServiceError =>
  new ServiceError("NOT_FOUND", `There is no route ${method} ${shown(path)}.`, { reason: "ENDPOINT_NOT_FOUND" });

const bodyOf = (route: Route, request: HonoRequest): Promise<string> =>
  readBody(request, route.maxBodyBytes ?? limits.bodyBytes);

function withoutBody(response: Response): Response {
  void response.body?.cancel().catch(() => {});
  return new Response(null, response);
}

/** `prepare` gives a promise for as long as the service is not ready for callers. */
export function createApp(services: Services, routes: readonly Route[], prepare: () => Promise<void> | undefined) {
  const find = routerFor(routes);
  const inFlight = new InFlight(services.clock);

  // One function that awaits only what is not at hand, since every promise shows in the rate of reads.
  async function respond(raw: Request, { sourceIp, headers }: Connection): Promise<Response> {
    const requestId = randomUUID();
    const { request, route } = find(raw);
    const userAgent = headers ? headers["user-agent"] : request.header("user-agent");
    let isAuthenticating = false;
    let place: Place | undefined;
    try {
      if (!route) throw noRoute(request);
      if ("open" in route) {
        const input = inputOf(route, request, route.body ? await bodyOf(route, request) : "", { sourceIp, userAgent });
        return reply(await route.open(services, input), requestId);
      }
      const preparing = prepare();
      if (preparing) await preparing;

      const ticket = inFlight.ticket();
      isAuthenticating = true;
      const token = bearerTokenIn(headers ? headers.authorization : request.header("authorization"));
      const found = route.ownToken?.(services, token, sourceIp) ?? services.identity.authenticator.authenticate(token);
      const who = found instanceof Promise ? await found : found;
      isAuthenticating = false;
      const signIn = typeof who === "object" ? who : undefined;
      const { action, metadataRead } = route;
      const shortAgent = userAgent?.slice(0, MAX_USER_AGENT_LENGTH);
      const origin = {
        requestId,
        action,
        who,
        clientId: signIn?.clientId,
        sourceIp,
        userAgent: shortAgent,
        metadataRead,
      };

      // The holder of one of our own tokens is known only by it until the store is read.
      place = inFlight.enter(signIn?.id ?? token, ticket);
      if (!place) {
        const refusal = tooManyInFlight();
        if (signIn && inFlight.isWorthReporting(signIn.id)) noteFailure(services, origin, signIn, refusal);
        throw refusal;
      }
      if (place.turn) await place.turn;

      // The snapshot is taken after the body is in, however slowly it comes. A bad body is audited like any failure.
      const body = route.body ? await bodyOf(route, request).catch((error: Error) => error) : "";
      const output = await runCall(services, origin, (call) => {
        if (body instanceof Error) throw body;
        return route.handle(call, inputOf(route, request, body, { sourceIp, userAgent }));
      });
      return reply(output, requestId);
    } catch (error) {
      if (isAuthenticating && hasCode(error, "UNAUTHENTICATED")) services.audit.countUnauthenticated();
      return failure(services, error, userAgent, requestId, route);
    } finally {
      if (place) inFlight.leave(place);
    }
  }

  return {
    fetch(request: Request, connection: Connection = {}): Promise<Response> {
      const response = respond(request, connection);
      return request.method === "HEAD" ? response.then(withoutBody) : response;
    },
  };
}
