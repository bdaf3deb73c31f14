// The audit trail and jobs.
import { z } from "zod";
import { principalNamed } from "../call/principal-names.ts";
import { getJob, listJobs, readAudit, recordConsumers, retryJob } from "../call/records.ts";
import type { Scope } from "../call/scope.ts";
import { findGrantable } from "../catalog/grants.ts";
import type { Job } from "../jobs/job.ts";
import type { AuditEvent } from "../model/audit-event.ts";
import { kindNamed } from "./catalog/grant-input.ts";
import { instant, paging } from "./input.ts";
import { type Feature, OURS, route } from "./route.ts";

const text = z.string().max(1000).optional();
const page = { max_results: paging.max_results, page_token: paging.page_token };

const pageOf = (query: z.infer<z.ZodObject<typeof page>>) => ({
  limit: Math.min(query.max_results || 100, 1000),
  cursor: query.page_token || undefined,
});

export const presentEvent = (event: AuditEvent) => ({
  id: event.id,
  request_id: event.requestId ?? event.id,
  time: event.time,
  action: event.action,
  outcome: event.outcome,
  status: event.status,
  principal_id: event.principalId,
  principal_name: event.principalName,
  client_id: event.clientId,
  source_ip: event.sourceIp,
  user_agent: event.userAgent,
  objects: event.objects.map(({ id, kind, name }) => ({ id, securable_type: kind, full_name: name })),
  reasons: event.reasons,
  params: event.params,
  error: event.error,
  credential_expires_at: event.credentialExpiresAt,
  changes: event.changes,
});

export const presentJob = (job: Job) => ({
  id: job.id,
  type: job.type,
  title: job.title,
  state: job.state,
  progress: job.progress,
  result: job.result,
  error: job.error,
  run_at: job.runAt,
  created_at: job.createdAt,
  updated_at: job.updatedAt,
});

export const auditFilter = z.object({
  from: instant.optional(),
  to: instant.optional(),
  principal: text,
  principal_id: text,
  object_id: text,
  securable_type: z.string().default("table"),
  full_name: text,
  action: text,
  outcome: z.enum(["allowed", "denied", "failed"]).optional(),
});

export async function auditQueryOf(scope: Scope, query: z.infer<typeof auditFilter>) {
  const named = query.full_name
    ? await findGrantable(scope, kindNamed(query.securable_type), query.full_name)
    : undefined;
  return {
    from: query.from,
    to: query.to,
    action: query.action || undefined,
    outcome: query.outcome,
    principalId: query.principal ? (await principalNamed(scope, query.principal)).id : query.principal_id || undefined,
    objectId: named ? scope.require("browse", named).target.object.id : query.object_id || undefined,
  };
}

export const records: Feature = {
  consumers: recordConsumers,
  routes: [
    route({
      method: "GET",
      path: `${OURS}/audit-events`,
      action: "listAuditEvents",
      query: auditFilter.extend(page),
      handle: async (call, { query }) => {
        const { events, cursor } = await readAudit(call, { ...pageOf(query), ...(await auditQueryOf(call, query)) });
        return { events: events.map(presentEvent), next_page_token: cursor };
      },
    }),
    route({
      method: "GET",
      path: `${OURS}/jobs`,
      action: "listJobs",
      metadataRead: true,
      query: z.object({ ...page, type: text, state: z.enum(["waiting", "running", "succeeded", "failed"]).optional() }),
      handle: async (call, { query }) => {
        const { jobs, cursor } = await listJobs(call, { ...pageOf(query), type: query.type, state: query.state });
        return { jobs: jobs.map(presentJob), next_page_token: cursor };
      },
    }),
    route({
      method: "GET",
      path: `${OURS}/jobs/:id`,
      action: "getJob",
      metadataRead: true,
      handle: async (call, { params }) => presentJob(await getJob(call, params.id)),
    }),
    route({
      method: "POST",
      path: `${OURS}/jobs/:id/retry`,
      action: "retryJob",
      handle: async (call, { params }) => presentJob(await retryJob(call, params.id)),
    }),
  ],
};
