// A file's bytes on the wire.
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { HonoRequest } from "hono";
import type { OpenFile } from "../../files/volume-files.ts";
import type { ByteRange } from "../../lake/lake.ts";
import { SECOND } from "../../model/clock.ts";
import { invalid, ServiceError } from "../../model/errors.ts";
import { streamedBody } from "../replies.ts";

const MAX_PUT_BYTES = 5 * 2 ** 30;
/** Up to this size, an upload is one request to storage. */
const WHOLE_BYTES = 2 ** 20;
const MAX_RELAYED_BYTES = 64 * 2 ** 20;

const tooLarge = (): ServiceError =>
  new ServiceError("REQUEST_TOO_LARGE", "One PUT takes at most 5 GiB. Upload a larger file in parts.");

const cutShort = (): ServiceError => invalid("The body ended early, so nothing was written. Send the file again.");

async function* chunksOf({ raw }: HonoRequest, length: number | undefined): AsyncGenerator<Uint8Array> {
  let bytes = 0;
  try {
    for await (const chunk of raw.body ?? []) {
      bytes += chunk.length;
      if (bytes > (length ?? MAX_PUT_BYTES)) break;
      yield chunk;
    }
  } catch {
    throw cutShort();
  }
  if (bytes > MAX_PUT_BYTES) throw tooLarge();
  if (bytes !== (length ?? bytes)) throw cutShort();
}

export async function contentOf(request: HonoRequest): Promise<Uint8Array | Readable> {
  const declared = request.header("content-length");
  if (Number(declared) > MAX_PUT_BYTES) throw tooLarge();
  const chunks = chunksOf(request, declared ? Number(declared) : undefined);
  return Number(declared) <= WHOLE_BYTES ? buffer(chunks) : Readable.from(chunks, { objectMode: false });
}

const percentEncoded = (name: string): string =>
  encodeURIComponent(name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);

/** The explorer shares this origin, so no file may run as a page. */
export const headersOf = ({ path, size, modifiedAt, etag }: OpenFile): Record<string, string> => ({
  "content-type": "application/octet-stream",
  "content-length": String(size),
  "content-disposition": `attachment; filename*=UTF-8''${percentEncoded(path.slice(path.lastIndexOf("/") + 1))}`,
  "content-security-policy": "sandbox; default-src 'none'",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
  "accept-ranges": "bytes",
  "last-modified": new Date(modifiedAt).toUTCString(),
  etag: `"${etag}"`,
});

/** Undefined means the whole file, which is also HTTP's answer to several ranges or a malformed one. */
function rangeIn(header: string | undefined, size: number): Required<ByteRange> | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header ?? "") ?? [];
  if ((!first && !last) || (first && last && Number(last) < Number(first))) return undefined;
  const offset = first ? Number(first) : Math.max(size - Number(last), 0);
  return { offset, length: Math.min(first && last ? Number(last) + 1 : size, size) - offset };
}

async function* bytesOf(file: OpenFile, range?: ByteRange): AsyncGenerator<Uint8Array, void> {
  yield* await file.stream(range);
}

const changed = (): ServiceError =>
  new ServiceError("FAILED_PRECONDITION", "The file has changed. Download it again from the start.", {
    reason: "FILE_CHANGED",
  });

function hasChanged(request: HonoRequest, { modifiedAt, etag }: OpenFile): boolean {
  const wanted = request.header("if-match");
  if (wanted) return wanted !== "*" && !wanted.includes(`"${etag}"`);
  return modifiedAt >= Date.parse(request.header("if-unmodified-since") ?? "") + SECOND;
}

/** With `signUrl`, a large download is sent on to storage. */
export async function download(
  request: HonoRequest,
  file: OpenFile,
  signUrl?: () => Promise<string>,
): Promise<Response> {
  const headers = headersOf(file);
  if (hasChanged(request, file)) throw changed();
  const isSameVersion = [undefined, headers.etag, headers["last-modified"]].includes(request.header("if-range"));
  const range = isSameVersion ? rangeIn(request.header("range"), file.size) : undefined;
  if (signUrl && (range?.length ?? file.size) > MAX_RELAYED_BYTES) {
    if (!isSameVersion) throw changed();
    return new Response(null, { status: 307, headers: { location: await signUrl(), "cache-control": "no-store" } });
  }
  if (!range) return new Response(streamedBody(bytesOf(file)), { headers });
  const { offset, length } = range;
  if (length <= 0) {
    const body = {
      error_code: "OUT_OF_RANGE",
      message: `The file has ${file.size} bytes. Ask for a range within them.`,
    };
    return Response.json(body, { status: 416, headers: { "content-range": `bytes */${file.size}` } });
  }
  const part = {
    "content-length": String(length),
    "content-range": `bytes ${offset}-${offset + length - 1}/${file.size}`,
  };
  return new Response(streamedBody(bytesOf(file, range)), { status: 206, headers: { ...headers, ...part } });
}
