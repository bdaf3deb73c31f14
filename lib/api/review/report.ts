// What the review routes share.
import { z } from "zod";
import { invalid } from "../../model/errors.ts";
import type { ObjectName } from "../../review/reviewing.ts";
import { kindNamed } from "../catalog/grant-input.ts";
import { paging } from "../input.ts";
import type { Output } from "../route.ts";
import type { Columns } from "./tables.ts";

export const format = z.enum(["json", "csv"]).optional();

export const paged = { format, max_results: paging.max_results, page_token: paging.page_token };

export const optionalText = z
  .string()
  .max(1000)
  .optional()
  .transform((text) => text || undefined);

export const objectFields = { securable_type: z.string().default("table"), full_name: optionalText };

export function objectOf(fields: { securable_type: string; full_name?: string }): ObjectName {
  const kind = kindNamed(fields.securable_type);
  if (!fields.full_name && kind !== "metastore") throw invalid("Name the object with full_name.");
  return { kind, name: fields.full_name ?? "" };
}

/** `body` as JSON, or `rows` as CSV with what does not fit a table in headers. */
export async function report<T>(
  wanted: z.infer<typeof format>,
  body: { next_page_token?: string; truncated?: boolean; [field: string]: unknown },
  rows: readonly T[],
  columns: Columns<T>,
): Promise<Output> {
  if (wanted !== "csv") return body;
  const { toCsv } = await import("../../model/csv.ts");
  const cells = rows.map((row) => Object.values(columns).map((cellOf) => String(cellOf(row) ?? "")));
  const headers = {
    "content-type": "text/csv; charset=utf-8",
    ...(body.next_page_token && { "x-next-page-token": body.next_page_token }),
    ...(body.truncated && { "x-truncated": "true" }),
  };
  return new Response(toCsv([Object.keys(columns), ...cells]), { headers });
}
