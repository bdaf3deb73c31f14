import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { ApiError, get, type MissingGrant, send } from "./client.ts";

const STATEMENTS = "/api/2.0/sql/statements";
const POLL_MS = 300;
const MAX_ROWS = 100_000;

export type Row = readonly (string | null)[];

export interface SqlResult {
  readonly columns: readonly { readonly name: string; readonly type_text: string }[];
  readonly rows: readonly Row[];
  readonly truncated: boolean;
  readonly completed: number;
  readonly defaults: Defaults;
}

export interface Defaults {
  readonly catalog?: string;
  readonly schema?: string;
}

interface Chunk {
  readonly data_array?: Row[];
  readonly next_chunk_internal_link?: string;
}

interface Statement {
  readonly statement_id: string;
  readonly status: { readonly state: string; readonly error?: { readonly message: string } };
  readonly manifest?: { readonly schema: Pick<SqlResult, "columns">; readonly truncated?: boolean };
  readonly result?: Chunk;
  readonly lakewarden: Defaults & { readonly statements_completed: number };
}

/** A statement's error has no details, but a denial spells out the grants that would allow it. */
const grantsIn = (message: string): MissingGrant[] =>
  [...message.matchAll(/GRANT ([A-Z ]+?) ON ([A-Z ]+) ([^\s<]\S*) TO `/g)].map(
    ([, privilege = "", type = "", name = ""]) => ({
      privilege: privilege.replaceAll(" ", "_"),
      securable_type: type.toLowerCase().replaceAll(" ", "_"),
      full_name: name.replace(/`(`?)/g, "$1"),
    }),
  );

function failureOf({ status }: Statement): ApiError {
  const [, code, message = ""] = /^(?:\[(\w+)\] )?(.*)$/s.exec(status.error?.message ?? "It was cancelled.") ?? [];
  return code === "PERMISSION_DENIED" ? new ApiError(403, message, grantsIn(message)) : new ApiError(400, message);
}

/** The signal cancels the statement in the service too, at its next poll. */
export async function runSql(text: string, signal: AbortSignal, defaults: Defaults = {}): Promise<SqlResult> {
  const body = { statement: text, ...defaults, row_limit: MAX_ROWS, wait_timeout: "1s" };
  let statement = await send<Statement>("POST", STATEMENTS, body);
  const path = `${STATEMENTS}/${statement.statement_id}`;
  while (["PENDING", "RUNNING"].includes(statement.status.state)) {
    if (signal.aborted) await send("POST", `${path}/cancel`);
    await new Promise((wake) => setTimeout(wake, POLL_MS));
    statement = await get(path);
  }
  if (statement.status.state !== "SUCCEEDED") throw failureOf(statement);
  let chunk = statement.result;
  let rows = chunk?.data_array ?? [];
  while (chunk?.next_chunk_internal_link) {
    chunk = await get<Chunk>(chunk.next_chunk_internal_link, signal);
    rows = rows.concat(chunk.data_array ?? []);
  }
  const { statements_completed: completed, ...after } = statement.lakewarden;
  const { schema, truncated = false } = statement.manifest ?? {};
  return { columns: schema?.columns ?? [], rows, truncated, completed, defaults: after };
}

export const useSql = (text: string): UseQueryResult<SqlResult> =>
  useQuery({ queryKey: ["sql", text], queryFn: ({ signal }) => runSql(text, signal), gcTime: 0 });

export const sqlString = (text: string): string => `'${text.replace(/[\\']/g, "\\$&")}'`;
