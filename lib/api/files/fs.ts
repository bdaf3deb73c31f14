// Databricks' Files API.
import type { HonoRequest } from "hono";
import { z } from "zod";
import type { Call } from "../../call/call.ts";
import {
  abortUpload,
  completeUpload,
  createDownloadUrl,
  createPartUrls,
  MAX_PARTS,
  startUpload,
} from "../../files/direct-transfers.ts";
import { checkDirectory, deleteDirectory, listDirectory, makeDirectory } from "../../files/directories.ts";
import { deleteFile, openFile, uploadFile } from "../../files/volume-files.ts";
import { invalid, type ServiceError } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { unityError } from "../errors.ts";
import { flag, wholeNumber } from "../input.ts";
import { noContent } from "../replies.ts";
import { type Route, route } from "../route.ts";
import { contentOf, download, headersOf } from "./content.ts";
import { FS } from "./paths.ts";

const FILES = `${FS}/files/*`;
const DIRECTORIES = `${FS}/directories/*`;
const MAX_PAGE = 1000;

/** Decoded exactly once, from the URL as it was sent. */
function pathIn({ url }: HonoRequest): string {
  try {
    return decodeURIComponent(new URL(url).pathname.replace(/^.*?\/fs\/(files|directories)/, "")).replace(/^\/+/, "/");
  } catch {
    throw invalid("The path holds a '%' that is not a percent-encoded character. Write it as %25.");
  }
}

function errorBody(error: ServiceError): { status: number; body: object } {
  const { status, body } = unityError(error, "databricks");
  if (error.code === "ALREADY_EXISTS") return { status: 409, body: { ...body, error_code: error.code } };
  if (error.code === "NOT_FOUND") return { status, body: { ...body, error_code: error.code } };
  return { status: error.details.reason === "FILE_CHANGED" ? 412 : status, body };
}

const changing = (
  method: "PUT" | "DELETE",
  path: string,
  action: string,
  change: (call: Call, path: string) => Promise<void>,
): Route =>
  route({
    method,
    path,
    action,
    errorBody,
    handle: (call, { request }) => change(call, pathIn(request)).then(noContent),
  });

const expire_time = z.iso.datetime({ offset: true }).transform(Date.parse).optional();
const overwrite = flag.transform((given) => given ?? true);

export const fsRoutes: Route[] = [
  route({
    method: "GET",
    path: FILES,
    action: "downloadFile",
    errorBody,
    async handle(call, { request }) {
      const path = pathIn(request);
      // The Functions host does not pass on backpressure, so a slow client's download would pile up in memory.
      const signUrl = call.services.settings.functionAppId ? () => createDownloadUrl(call, path) : undefined;
      return download(request, await openFile(call, path), signUrl);
    },
  }),
  route({
    method: "HEAD",
    path: FILES,
    action: "getFileMetadata",
    errorBody,
    handle: async (call, { request }) =>
      new Response(null, { headers: headersOf(await openFile(call, pathIn(request))) }),
  }),
  route({
    method: "PUT",
    path: FILES,
    action: "uploadFile",
    query: z.object({ overwrite }),
    errorBody,
    handle: (call, { request, query }) =>
      uploadFile(call, pathIn(request), () => contentOf(request), query.overwrite).then(noContent),
  }),
  changing("DELETE", FILES, "deleteFile", deleteFile),
  route({
    method: "POST",
    path: FILES,
    action: "uploadFileInParts",
    query: z.object({
      action: z.enum(["initiate-upload", "complete-upload", "abort-upload"]),
      session_token: z.string().default(""),
      overwrite,
    }),
    body: z.object({
      parts: z
        .array(z.object({ part_number: z.int() }))
        .max(MAX_PARTS)
        .optional(),
    }),
    maxBodyBytes: limits.wideBodyBytes,
    errorBody,
    async handle(call, { request, query, body }) {
      const path = pathIn(request);
      call.trail.note({ step: query.action });
      if (query.action === "initiate-upload") {
        return { multipart_upload: { session_token: await startUpload(call, path, query.overwrite) } };
      }
      if (query.action === "abort-upload") await abortUpload(call, path, query.session_token);
      else if (!body.parts) throw invalid("List the uploaded parts in the field 'parts'.");
      else
        await completeUpload(
          call,
          path,
          query.session_token,
          body.parts.map((part) => part.part_number),
        );
      return undefined;
    },
  }),
  route({
    method: "POST",
    path: `${FS}/create-upload-part-urls`,
    action: "createUploadPartUrls",
    body: z.object({
      path: z.string(),
      session_token: z.string(),
      start_part_number: z.int().min(1),
      count: z.int().min(1).max(1000).default(1),
      expire_time,
    }),
    errorBody,
    async handle(call, { body }) {
      const { session_token: token, start_part_number: first, count, expire_time: expiresAt } = body;
      const parts = await createPartUrls(call, body.path, { token, first, count, expiresAt });
      return { upload_part_urls: parts.map(({ partNumber, url }) => ({ part_number: partNumber, url, headers: [] })) };
    },
  }),
  route({
    method: "POST",
    path: `${FS}/create-download-url`,
    action: "createDownloadUrl",
    query: z.object({ path: z.string(), expire_time }),
    errorBody,
    handle: async (call, { query }) => ({
      url: await createDownloadUrl(call, query.path, query.expire_time),
      headers: [],
    }),
  }),
  route({
    method: "GET",
    path: DIRECTORIES,
    action: "listDirectory",
    query: z.object({ page_size: wholeNumber.optional(), page_token: z.string().optional() }),
    errorBody,
    async handle(call, { request, query }) {
      const paging = { limit: Math.min(query.page_size || MAX_PAGE, MAX_PAGE), pageToken: query.page_token };
      const { entries, nextPageToken } = await listDirectory(call, pathIn(request), paging);
      const contents = entries.map(({ path, name, isDirectory, size, modifiedAt }) => ({
        path,
        name,
        is_directory: isDirectory,
        file_size: isDirectory ? undefined : size,
        last_modified: modifiedAt,
      }));
      return { contents, next_page_token: nextPageToken };
    },
  }),
  route({
    method: "HEAD",
    path: DIRECTORIES,
    action: "getDirectoryMetadata",
    errorBody,
    handle: (call, { request }) => checkDirectory(call, pathIn(request)).then(() => new Response(null)),
  }),
  changing("PUT", DIRECTORIES, "createDirectory", makeDirectory),
  changing("DELETE", DIRECTORIES, "deleteDirectory", deleteDirectory),
];
