import type { HonoRequest } from "hono";
import { z } from "zod";
import type { ListOptions } from "../catalog/read.ts";
import { invalid, ServiceError } from "../model/errors.ts";
import { hasTooManyValues } from "../model/json.ts";
import { limits } from "../model/limits.ts";

export async function readBody(request: HonoRequest, maxBytes: number): Promise<string> {
  const tooLarge = () =>
    new ServiceError("REQUEST_TOO_LARGE", `The body is over this route's limit of ${maxBytes} bytes.`);
  const length = request.header("content-length");
  if (Number(length) > maxBytes) throw tooLarge();
  let bytes = 0;
  const limit = (): TransformStream<Uint8Array, Uint8Array> =>
    new TransformStream({
      transform: (chunk, stream) => {
        bytes += chunk.length;
        return bytes > maxBytes ? stream.error(tooLarge()) : stream.enqueue(chunk);
      },
    });
  return (length ? request.text() : new Response(request.raw.body?.pipeThrough(limit())).text()).catch(() => {
    throw bytes > maxBytes ? tooLarge() : invalid("The body ended early. Send the request again.");
  });
}

function tidy(value: unknown, keepsNulls: boolean, depth: number): void {
  if (typeof value !== "object" || value === null) return;
  if (depth > limits.jsonNesting) throw invalid(`The body is nested more than ${limits.jsonNesting} levels deep.`);
  const fields = value as Record<string, unknown>;
  const names = Object.keys(fields);
  if (names.length > limits.jsonFields && !Array.isArray(value)) {
    throw new ServiceError(
      "REQUEST_TOO_LARGE",
      `An object in the body has over ${limits.jsonFields} fields. Send fewer.`,
    );
  }
  for (const name of names) {
    if (fields[name] === null && !keepsNulls && !Array.isArray(value)) delete fields[name];
    else tidy(fields[name], keepsNulls, depth + 1);
  }
}

export function parseJson(text: string, keepsNulls = false): unknown {
  if (hasTooManyValues(text)) {
    throw new ServiceError("REQUEST_TOO_LARGE", `The body holds more than ${limits.jsonValues} values. Send fewer.`);
  }
  let value: unknown;
  try {
    value = text === "" ? {} : JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the body, which may hold a secret.
    const position = /at position \d+/.exec(String(error))?.[0];
    throw invalid(`The body is not valid JSON${position ? ` ${position}` : ""}.`);
  }
  tidy(value, keepsNulls, 0);
  return value;
}

/** Past this size only the first faults are looked for: a record of each would take hundreds of times the memory. */
const FULLY_CHECKED_LENGTH = 100_000;

function check<T>(schema: z.ZodType<T>, value: unknown, abortEarly: boolean) {
  return schema._zod.run({ value, issues: [] }, { async: false, abortEarly }) as z.core.ParsePayload<T>;
}

export function validated<T>(schema: z.ZodType<T>, value: unknown, what: "field" | "parameter"): T {
  const first = check(schema, value, true);
  if (first.issues.length === 0) return first.value;
  const { issues } = (JSON.stringify(value) ?? "").length > FULLY_CHECKED_LENGTH ? first : check(schema, value, false);
  const faults = issues.slice(0, 5).map((issue) => {
    const { path, message } = z.core.util.finalizeIssue(issue, undefined, z.config());
    const rule = message
      .replace(/^Invalid input: expected (\w+), received undefined$/, "a $1 is required")
      .replace(/\.$/, "");
    return `${path.length > 0 ? `Invalid ${what} '${z.core.toDotPath(path).slice(0, 300)}'` : "Invalid body"}: ${rule}.`;
  });
  throw invalid(faults.join(" "));
}

/** A boolean in a query string. */
export const flag = z.stringbool({ case: "insensitive" }).optional();

export const wholeNumber = z
  .string()
  .regex(/^\d{1,15}$/, "expected a whole number that is not negative")
  .transform(Number);

export const properties = z.record(z.string().min(1).max(1000), z.string());

/** In either case, as the clients differ. */
export const upperCased = <const T extends readonly string[]>(values: T) =>
  z
    .string()
    .toUpperCase()
    .pipe(z.enum(values) as never as z.ZodType<T[number], string>);

export const paging = { max_results: wholeNumber.optional(), page_token: z.string().optional(), include_browse: flag };

/** No `max_results` means everything, since some clients never page. 0 means a page of our choosing. */
export function listOptions(query: z.infer<z.ZodObject<typeof paging>>): ListOptions {
  const { max_results: wanted, page_token: pageToken, include_browse: includeBrowse } = query;
  return {
    limit: wanted === undefined ? undefined : Math.min(wanted || Infinity, limits.pageSize),
    pageToken,
    includeBrowse,
  };
}

/** An RFC 3339 time with a zone, or epoch milliseconds. */
export const instant = z.union(
  [
    z.int().min(0).max(8e15),
    z
      .string()
      .regex(/^\d{1,15}$/)
      .transform(Number),
    z.iso.datetime({ offset: true }).transform(Date.parse),
  ],
  "expected epoch milliseconds, or a time such as 2027-03-01T00:00:00Z",
);

export const updateMask = z.object({ update_mask: z.string().optional() });

/** Whether Databricks' `update_mask` takes in a field. Without a mask, the fields that were sent count. */
export const masks = (updateMask: string | undefined, body: object, field: string): boolean =>
  updateMask
    ? updateMask.split(",").some((path) => ["*", field].includes(path.trim().replace(/\..*/, "")))
    : field in body;
