// Older Delta clients and callers of the lineage routes send a JSON body on a GET, which a Request cannot carry.
import type { IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";

const MAX_BYTES = 10_000;

export const hasBodyOnGet = ({ method, url, headers }: IncomingMessage): boolean =>
  method === "GET" &&
  Number(headers["content-length"]) <= MAX_BYTES &&
  /\/(delta\/preview\/commits|lineage-tracking\/(table|column)-lineage)$/.test(url ?? "");

/** A body that is not JSON gives no parameters, and the route then names those that it needs. */
export async function withBodyInQuery(request: Request, incoming: IncomingMessage): Promise<Request> {
  const url = new URL(request.url);
  for (const [name, value] of Object.entries((await json(incoming).catch(() => undefined)) ?? {})) {
    if (["string", "number", "boolean"].includes(typeof value)) url.searchParams.set(name, String(value));
  }
  return new Request(url, { headers: request.headers });
}
