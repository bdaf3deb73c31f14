// Moves one file between this machine and a volume.
import { randomUUID } from "node:crypto";
import { createWriteStream } from "node:fs";
import { open, readFile, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { FS } from "../api/files/paths.ts";
import { MAX_PARTS } from "../files/direct-transfers.ts";
import { SECOND } from "../model/clock.ts";
import type { ApiClient } from "./client.ts";

/** A larger file goes straight to storage, so that no request to the service is long or large. */
const PART_BYTES = 16 * 2 ** 20;
const PARTS_IN_FLIGHT = 4;
const ATTEMPTS = 4;

export type Advance = (bytes: number) => void;

export const routeOf = (kind: "files" | "directories", path: string): string =>
  `${FS}/${kind}${path.split("/").map(encodeURIComponent).join("/")}`;

/** The URL holds a SAS, so no message repeats it. */
async function fetchFromStorage(url: string, init?: RequestInit): Promise<Response> {
  for (let attempt = 1; ; attempt++) {
    const response = await fetch(url, init).catch(() => undefined);
    if (response?.ok) return response;
    await response?.body?.cancel();
    if (attempt === ATTEMPTS || (response && response.status < 500)) {
      const cause = response
        ? `answered ${response.status} ${response.headers.get("x-ms-error-code")}`
        : "cannot be reached";
      throw new Error(`Storage at ${new URL(url).host} ${cause}. Large files need network access to it.`);
    }
    await sleep(attempt * SECOND);
  }
}

async function uploadInParts(
  client: ApiClient,
  local: string,
  path: string,
  size: number,
  overwrite: boolean,
  advance: Advance,
): Promise<void> {
  const route = routeOf("files", path);
  const started = await client.send<{ multipart_upload: { session_token: string } }>(
    "POST",
    `${route}?action=initiate-upload&overwrite=${overwrite}`,
  );
  const { session_token } = started.multipart_upload;
  const partBytes = Math.max(PART_BYTES, Math.ceil(size / MAX_PARTS));
  const parts = Array.from({ length: Math.ceil(size / partBytes) }, (_, at) => ({ part_number: at + 1 }));
  const waiting = [...parts];
  const file = await open(local);

  async function sendWaiting(): Promise<void> {
    const bytes = Buffer.allocUnsafe(partBytes);
    for (let part = waiting.shift(); part; part = waiting.shift()) {
      const position = (part.part_number - 1) * partBytes;
      const { bytesRead } = await file.read(bytes, 0, partBytes, position);
      if (bytesRead !== Math.min(partBytes, size - position))
        throw new Error(`${local} changed while it was being read.`);
      const { upload_part_urls } = await client.send<{ upload_part_urls: [{ url: string }] }>(
        "POST",
        `${FS}/create-upload-part-urls`,
        { path, session_token, start_part_number: part.part_number },
      );
      await fetchFromStorage(upload_part_urls[0].url, { method: "PUT", body: bytes.subarray(0, bytesRead) });
      advance(bytesRead);
    }
  }

  try {
    await Promise.all(Array.from({ length: PARTS_IN_FLIGHT }, sendWaiting));
  } finally {
    waiting.length = 0;
    await file.close();
  }
  await client.send("POST", `${route}?action=complete-upload&session_token=${session_token}`, { parts });
}

export async function upload(
  client: ApiClient,
  local: string,
  path: string,
  size: number,
  overwrite: boolean,
  advance: Advance,
): Promise<void> {
  if (size > PART_BYTES) return uploadInParts(client, local, path, size, overwrite, advance);
  await client.fetch(routeOf("files", path), { overwrite }, { method: "PUT", body: await readFile(local) });
  advance(size);
}

async function openDownload(client: ApiClient, path: string, size: number): Promise<Response> {
  if (size <= PART_BYTES) return client.fetch(routeOf("files", path));
  const signed = await client.fetch(`${FS}/create-download-url`, { path }, { method: "POST" });
  return fetchFromStorage(((await signed.json()) as { url: string }).url);
}

/** The local file appears whole or not at all. */
export async function download(
  client: ApiClient,
  path: string,
  local: string,
  size: number,
  advance: Advance,
): Promise<void> {
  const { body } = await openDownload(client, path, size);
  async function* counted(): AsyncGenerator<Uint8Array> {
    for await (const chunk of body ?? []) {
      advance(chunk.length);
      yield chunk;
    }
  }
  const partial = join(dirname(local), `.${randomUUID()}.part`);
  try {
    await pipeline(counted, createWriteStream(partial));
    await rename(partial, local);
  } finally {
    await rm(partial, { force: true });
  }
}
