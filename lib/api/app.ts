import { randomUUID } from "node:crypto";
import { type Context, Hono, type HonoRequest } from "hono";
import { getPath } from "hono/utils/url";
import type { Identify } from "../call/call.ts";
import { noteFailure, runCall } from "../call/run-call.ts";
import type { Services } from "../call/services.ts";
import type { SignIn } from "../identity/directory.ts";
import { hasCode, httpStatusOf, ServiceError } from "../model/errors.ts";
import { andThen, type Eventually } from "../model/eventually.ts";
import { limits } from "../model/limits.ts";
import { describeError } from "../model/logger.ts";
import { shown } from "../model/names.ts";
import { unityError } from "./errors.ts";
import { InFlight, tooManyInFlight } from "./in-flight.ts";
import { parseJson, readBody, validated } from "./input.ts";
import { type CallerRoute, type Dialect, type Input, type Output, type Route, UC } from "./route.ts";
import { CollectionRouter } from "./router.ts";

export interface Connection {
  readonly sourceIp?: string;
}

type HttpContext = Context<{ Bindings: Connection }>;

const OLD_UC = UC.replace("2.1", "2.0");
const MAX_USER_AGENT_LENGTH = 300;

/** Polars doubles the slash when its URL ends in one. */
function pathOf(request: Request): string {
  const path = getPath(request);
  const rooted = path.startsWith("//") ? path.slice(1) : path;
  return rooted.startsWith(OLD_UC) ? UC + rooted.slice(OLD_UC.length) : rooted;
}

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
  request: HonoRequest,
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
  const userAgent = request.header("user-agent");
  const usual = unityError(error, dialectOf(userAgent), userAgent);
  const { status = usual.status, body } = route?.errorBody?.(error, usual.status) ?? usual;
  const headers: Record<string, string> = {};
  if (status === 429 || status === 503)
    headers["retry-after"] = String(Math.ceil(error.details.retryAfterSeconds ?? 1));
  if (status === 401) headers["www-authenticate"] = "Bearer";
  return json(JSON.stringify(body), status, requestId, headers);
}

function inputOf(route: Route, { req: request, env }: HttpContext, text: string, userAgent: string | undefined): Input {
  return {
    params: request.param(),
    query: route.query && validated(route.query, request.query(), "parameter"),
    body: route.body && validated(route.body, parseJson(text, route.keepsNulls), "field"),
    dialect: dialectOf(userAgent),
    request,
    sourceIp: env?.sourceIp,
  };
}

function whoCalls(services: Services, route: CallerRoute, token: string | undefined, sourceIp?: string) {
  const refuse = (error: unknown): never => {
    if (hasCode(error, "UNAUTHENTICATED")) services.audit.countUnauthenticated();
    throw error;
  };
  if (token === undefined) {
    return refuse(new ServiceError("UNAUTHENTICATED", "Send a token in the header 'Authorization: Bearer <token>'."));
  }
  try {
    const who = route.ownToken?.(services, token, sourceIp) ?? services.identity.authenticator.authenticate(token);
    return who instanceof Promise ? who.catch(refuse) : who;
  } catch (error) {
    return refuse(error);
  }
}

function answer(
  services: Services,
  inFlight: InFlight,
  route: Route,
  context: HttpContext,
  requestId: string,
): Eventually<Output> {
  const { req, env } = context;
  const userAgent = req.header("user-agent");
  const read = () => readBody(req, route.maxBodyBytes ?? limits.bodyBytes);
  if ("open" in route)
    return andThen(route.body ? read() : "", (body) => route.open(services, inputOf(route, context, body, userAgent)));

  const ticket = inFlight.ticket();
  const header = req.header("authorization");
  const token = header?.slice(0, 7).toLowerCase() === "bearer " ? header.slice(7) : undefined;
  return andThen<SignIn | Identify, Output>(whoCalls(services, route, token, env?.sourceIp), (who) => {
    const request = {
      requestId,
      action: route.action,
      who,
      clientId: typeof who === "object" ? who.clientId : undefined,
      sourceIp: env?.sourceIp,
      userAgent: userAgent?.slice(0, MAX_USER_AGENT_LENGTH),
      metadataRead: route.metadataRead,
    };
    const run = (body: string | Error): Promise<Output> =>
      runCall(services, request, (call) => {
        if (body instanceof Error) throw body;
        return route.handle(call, inputOf(route, context, body, userAgent));
      });
    // The holder of one of our own tokens is known only by it until the store is read.
    const caller = typeof who === "object" ? who.id : (token ?? "");
    // The snapshot is taken after the body is in, however slowly it comes. A bad body is audited like any failure.
    const running = inFlight.run(caller, ticket, () => (route.body ? read().then(run, run) : run("")));
    if (running) return running;
    const refusal = tooManyInFlight();
    if (typeof who === "object" && inFlight.isWorthReporting(caller)) noteFailure(services, request, who, refusal);
    throw refusal;
  });
}

/** `prepare` gives a promise for as long as the service is not ready for callers. */
export function createApp(services: Services, routes: readonly Route[], prepare: () => Promise<void> | undefined) {
  const app = new Hono<{ Bindings: Connection }>({ getPath: pathOf, router: new CollectionRouter() });
  const inFlight = new InFlight(services.clock);
  const handlerOf =
    (route: Route) =>
    async (context: HttpContext): Promise<Response> => {
      const requestId = randomUUID();
      try {
        const preparing = "open" in route ? undefined : prepare();
        if (preparing) await preparing;
        return reply(await answer(services, inFlight, route, context, requestId), requestId);
      } catch (error) {
        return failure(services, error, context.req, requestId, route);
      }
    };

  // Hono routes HEAD as GET, so the two share a registration.
  const heads = new Map(
    routes.filter(({ method }) => method === "HEAD").map((route) => [route.path, handlerOf(route)]),
  );
  for (const route of routes.filter(({ method }) => method !== "HEAD")) {
    const [handler, head] = [handlerOf(route), route.method === "GET" && heads.get(route.path)];
    app.on(
      route.method,
      route.path,
      head ? (context) => (context.req.method === "HEAD" ? head : handler)(context) : handler,
    );
  }
  app.notFound(({ req }) => {
    const error = new ServiceError("NOT_FOUND", `There is no route ${req.method} ${shown(req.path)}.`, {
      reason: "ENDPOINT_NOT_FOUND",
    });
    return failure(services, error, req, randomUUID());
  });
  return app;
}
