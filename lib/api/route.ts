import type { HonoRequest } from "hono";
import type { z } from "zod";
import type { Call, Identify } from "../call/call.ts";
import type { Services } from "../call/services.ts";
import type { JobHandlers } from "../jobs/job.ts";
import type { Consumer } from "../metastore/outbox.ts";
import type { ServiceError } from "../model/errors.ts";

/** Also served under /api/2.0. */
export const UC = "/api/2.1/unity-catalog";
export const OURS = "/api/lakewarden/v1";

/** It decides spelling and conveniences, never access. */
export type Dialect = "oss" | "databricks";

type ParamsOf<Path extends string> = Path extends `${string}:${infer Rest}`
  ? Rest extends `${infer Name}/${infer More}`
    ? Name | ParamsOf<More>
    : Rest extends `${infer Name}{${string}`
      ? Name
      : Rest
  : never;

export interface Input<Path extends string = string, Query = unknown, Body = unknown> {
  readonly params: Readonly<Record<ParamsOf<Path>, string>>;
  readonly query: Query;
  readonly body: Body;
  readonly dialect: Dialect;
  readonly request: HonoRequest;
  readonly sourceIp?: string;
}

/** A JSON value, JSON text or bytes that are ready to send, or a whole response. Nothing means `{}`. */
export type Output = object | string | Response | undefined;

interface Declaration<Path extends string, Query, Body> {
  readonly method: "GET" | "HEAD" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** In Hono's notation. */
  readonly path: Path;
  /** The audit action, and the OpenAPI operation. */
  readonly action: string;
  readonly query?: z.ZodType<Query>;
  /** The JSON body. Without a schema the body is left unread. */
  readonly body?: z.ZodType<Body>;
  readonly maxBodyBytes?: number;
  /** Whether null in the body means something. Otherwise it means absent. */
  readonly keepsNulls?: boolean;
  /** For protocols with an error shape of their own. */
  readonly errorBody?: (error: ServiceError, status: number) => { readonly status?: number; readonly body: object };
}

export interface CallerRoute<Path extends string = string, Query = unknown, Body = unknown>
  extends Declaration<Path, Query, Body> {
  /** It returns only metadata, so the reply does not wait for the audit event. */
  readonly metadataRead?: boolean;
  /** For tokens that we issued. Undefined leaves the token to Entra ID. */
  readonly ownToken?: (services: Services, token: string, sourceIp?: string) => Identify | undefined;
  handle(call: Call, input: Input<Path, Query, Body>): Output | Promise<Output>;
}

/** Needs no token. */
export interface OpenRoute<Path extends string = string, Query = unknown, Body = unknown>
  extends Declaration<Path, Query, Body> {
  open(services: Services, input: Input<Path, Query, Body>): Output | Promise<Output>;
}

export type Route = CallerRoute | OpenRoute;

export function route<Path extends string, Query = undefined, Body = undefined>(
  declared: CallerRoute<Path, Query, Body>,
): Route {
  return declared as CallerRoute;
}

export function openRoute<Path extends string, Query = undefined, Body = undefined>(
  declared: OpenRoute<Path, Query, Body>,
): Route {
  return declared as OpenRoute;
}

/** The start of a route that only reads metadata. */
export const reads = { method: "GET", metadataRead: true } as const;

/** Everything that one area of the product adds to the service. */
export interface Feature {
  readonly routes: readonly Route[];
  jobs?(services: Services): JobHandlers;
  /** By a name that never changes, since it keys their place in the change log. */
  consumers?(services: Services): Readonly<Record<string, Consumer>>;
  /** Runs from the timer, and stops by `until`. */
  maintain?(services: Services, until: number): Promise<void>;
}
