// Databricks' statement execution API.
import { z } from "zod";
import type { Call } from "../../call/call.ts";
import { loadWorkspaces } from "../../identity/callers.ts";
import { SECOND } from "../../model/clock.ts";
import { invalid } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { Delivery } from "../../query/statements/stored.ts";
import { upperCased } from "../input.ts";
import { originOf } from "../replies.ts";
import { type Feature, openRoute, route } from "../route.ts";
import { LINKS, STATEMENTS } from "./paths.ts";

const MAX_WAIT_SECONDS = 50;

// These load the parser.
const execution = () => import("../../query/statements/execution.ts");
const replies = () => import("./replies.ts");

const count = z.coerce.number().int().nonnegative().optional();
const plainText = z.union([z.string(), z.number(), z.boolean()]).transform(String);

const statementRequest = z.object({
  statement: z.string(),
  warehouse_id: z.string().optional(),
  catalog: z.string().optional(),
  schema: z.string().optional(),
  parameters: z
    .array(z.object({ name: z.string().optional(), value: plainText.optional(), type: z.string().optional() }))
    .max(10_000)
    .default([]),
  wait_timeout: z
    .string()
    .regex(/^\d\d?s$/, "expected seconds, such as 30s")
    .transform((text) => Number.parseInt(text, 10))
    .pipe(z.number().max(MAX_WAIT_SECONDS, `expected at most ${MAX_WAIT_SECONDS}s`))
    .default(10),
  on_wait_timeout: upperCased(["CONTINUE", "CANCEL"]).optional(),
  row_limit: count,
  byte_limit: count,
  disposition: upperCased(["INLINE", "EXTERNAL_LINKS"]).optional(),
  format: upperCased(["JSON_ARRAY", "CSV", "ARROW_STREAM"]).optional(),
});
type StatementBody = z.infer<typeof statementRequest>;

function deliveryOf({ format = "JSON_ARRAY", disposition }: StatementBody): Delivery {
  if (format === "JSON_ARRAY") return { format, disposition: disposition ?? "INLINE" };
  if (disposition === "INLINE") throw invalid(`${format} comes only through links. Set disposition to EXTERNAL_LINKS.`);
  return { format, disposition: "EXTERNAL_LINKS" };
}

async function defaultsOf({ reader, caller }: Call, body: StatementBody): Promise<string[]> {
  const catalog =
    body.catalog || (await loadWorkspaces(reader)).find(({ id }) => id === caller.workspaceId)?.defaultCatalog;
  if (!catalog && body.schema) throw invalid("Invalid field 'catalog': a schema needs its catalog.");
  return catalog ? [catalog, body.schema || "default"].map((name) => name.replace(/^`(.*)`$/, "$1").toLowerCase()) : [];
}

const execute = (path: string) =>
  route({
    method: "POST",
    path,
    action: "executeStatement",
    body: statementRequest,
    maxBodyBytes: 4 * limits.bodyBytes,
    // Each statement has an event of its own, which is durable before its result is sent.
    metadataRead: true,
    handle: async (call, input) => {
      const { body } = input;
      const request = {
        text: body.statement,
        origin: originOf(call.services, input),
        parameters: body.parameters.map((parameter) => ({ ...parameter, value: parameter.value ?? null })),
        defaults: await defaultsOf(call, body),
        rowLimit: body.row_limit || undefined,
        byteLimit: body.byte_limit || undefined,
      };
      const thenCancel = body.on_wait_timeout === "CANCEL" && body.wait_timeout > 0;
      const waiting = { milliseconds: body.wait_timeout * SECOND, thenCancel };
      const statement = await (await execution()).executeStatement(call, request, deliveryOf(body), waiting);
      return (await replies()).presentStatement(call, request.origin, statement);
    },
  });

export const sql: Feature = {
  routes: [
    execute(STATEMENTS),
    // Databricks' own examples end the path with a slash.
    execute(`${STATEMENTS}/`),
    route({
      method: "GET",
      path: `${STATEMENTS}/:id`,
      action: "getStatement",
      handle: async (call, input) => {
        const statement = await (await execution()).getStatement(call, input.params.id);
        return (await replies()).presentStatement(call, originOf(call.services, input), statement);
      },
    }),
    route({
      method: "GET",
      path: `${STATEMENTS}/:id/result/chunks/:index`,
      action: "getStatementResultChunk",
      handle: async (call, input) => {
        const statement = await (await execution()).getStatement(call, input.params.id);
        return (await replies()).presentChunk(
          call,
          originOf(call.services, input),
          statement,
          Number(input.params.index),
        );
      },
    }),
    route({
      method: "POST",
      path: `${STATEMENTS}/:id/cancel`,
      action: "cancelStatement",
      handle: async (call, { params }) => void (await (await execution()).cancelStatement(call, params.id)),
    }),
    openRoute({
      method: "GET",
      path: `${LINKS}/:id`,
      action: "downloadStatementResult",
      query: z.object({ sig: z.string().max(100) }),
      open: async (services, input) => (await replies()).download(services, input.params.id, input.query.sig, input),
    }),
  ],
};
