// The host gives an invocation its headers as binding data named "Headers", and lets a query parameter or a field of a
// JSON body with that name take their place. So headers are read from the request that the host forwards to the worker.
// Only the caller's address cannot be, since forwarding overwrites it.
import { subscribe } from "node:diagnostics_channel";
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import type { HttpRequest } from "@azure/functions";
import { limits } from "../lib/model/limits.ts";

/** The headers of the request that was forwarded for an invocation. */
export type ForwardedHeaders = (invocationId: string) => Headers;

/** The Functions library keeps its server to itself, so its requests are watched through Node's. */
export function watchForwarding(): ForwardedHeaders {
  const waiting = new Map<unknown, IncomingHttpHeaders>();
  subscribe("http.server.request.start", (message) => {
    const { headers } = (message as { request: IncomingMessage }).request;
    waiting.set(headers["x-ms-invocation-id"], headers);
  });
  return (invocationId) => {
    const headers = waiting.get(invocationId);
    if (!headers) throw new Error("The Functions host forwarded no request for this invocation.");
    waiting.delete(invocationId);
    return new Headers(Object.entries(headers).map(([name, value]) => [name, String(value)]));
  };
}

const isHeaders = (name: string): boolean => name.toLowerCase() === "headers";

/** The host's parser also takes UTF-16, comments and bare names, so what is not strict JSON is doubted. */
function mayNameHeaders(body: string): boolean {
  if (!body.includes("{") || !/headers|\\u|\0/i.test(body)) return false;
  try {
    return Object.keys(JSON.parse(body)).some(isHeaders);
  } catch {
    return true;
  }
}

/** Azure's front end appends the address it saw, with a port. Whatever comes before that is the caller's own claim. */
function sourceIpOf({ headers }: HttpRequest): string | undefined {
  const last = headers.get("x-forwarded-for")?.split(",").at(-1)?.trim();
  return last?.replace(/^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$/, "$1$2");
}

/** The request as it was sent, and its address unless the caller could have chosen that. */
export async function received(
  incoming: HttpRequest,
  headers: Headers,
): Promise<{ request: Request; sourceIp: string | undefined }> {
  const { url, method } = incoming;
  // The host takes fields only from a body of stated length. The library hides the body of a GET.
  const length = Number(headers.get("content-length") ?? 0);
  const isChecked = incoming.body !== null && length > 0 && length <= limits.bodyBytes;
  const bytes = isChecked ? Buffer.from(await incoming.arrayBuffer()) : undefined;
  const isInDoubt =
    [...new URL(url).searchParams.keys()].some(isHeaders) || (bytes ? mayNameHeaders(bytes.toString()) : length !== 0);
  return {
    request: new Request(url, { method, headers, body: bytes ?? incoming.body, duplex: "half" }),
    sourceIp: isInDoubt ? undefined : sourceIpOf(incoming),
  };
}
