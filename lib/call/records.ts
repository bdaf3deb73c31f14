// Reading the audit trail and the jobs, which both trail the change log.
import type { AuditPage, AuditQuery } from "../audit/audit-log.ts";
import type { Job } from "../jobs/job.ts";
import type { JobPage, JobQuery } from "../jobs/jobs.ts";
import { findEvenIfDropped } from "../metastore/lookup.ts";
import type { Consumer } from "../metastore/outbox.ts";
import { ServiceError } from "../model/errors.ts";
import { shown } from "../model/names.ts";
import type { Scope } from "./scope.ts";
import type { Services } from "./services.ts";

export const recordConsumers = ({ audit, jobs }: Services): Record<string, Consumer> => ({
  audit: (entries) => audit.recordAll(entries.flatMap((entry) => entry.events)),
  jobs: async (entries) => {
    await Promise.all(entries.flatMap((entry) => entry.jobs).map((job) => jobs.enqueue(job)));
  },
});

/** Admins read all of the trail. Anyone else reads their own requests, and the history of what they administer. */
export async function readAudit(scope: Scope, query: AuditQuery): Promise<AuditPage> {
  const { audit, outbox } = scope.services;
  const object = query.objectId === undefined ? undefined : await findEvenIfDropped(scope.reader, query.objectId);
  if (query.principalId === scope.caller.id) scope.require("get", scope.metastore);
  else if (object && scope.allows("readGrants", object)) scope.require("readGrants", object);
  else scope.require("oversee", scope.metastore);
  await outbox.drain("audit");
  const page = await audit.query(query);
  if (scope.allows("oversee", scope.metastore)) return page;
  // An event's reasons, changes and other objects can name what this caller may not see, or tell that it exists.
  const events = page.events.map(({ reasons, changes, params, error, ...event }) => ({
    ...event,
    error: event.principalId === scope.caller.id ? error : undefined,
    objects: event.objects.filter(({ id }) => id === query.objectId && object && scope.allows("browse", object)),
  }));
  return { ...page, events };
}

async function freshJobs(scope: Scope): Promise<Services["jobs"]> {
  scope.require("get", scope.metastore);
  await scope.services.outbox.drain("jobs");
  return scope.services.jobs;
}

/** Admins see every job, and anyone else their own. */
export async function listJobs(scope: Scope, query: Omit<JobQuery, "ownerId">): Promise<JobPage> {
  return (await freshJobs(scope)).list({
    ...query,
    ownerId: scope.allows("oversee", scope.metastore) ? undefined : scope.caller.id,
  });
}

export async function getJob(scope: Scope, id: string): Promise<Job> {
  const job = await (await freshJobs(scope)).get(id);
  if (job && (job.ownerId === scope.caller.id || scope.allows("oversee", scope.metastore))) return job;
  throw new ServiceError("NOT_FOUND", `Job ${shown(id)} does not exist. Finished jobs are kept for 30 days.`);
}

/** For admins, since a job runs on the rights that its owner had when it began. */
export async function retryJob(scope: Scope, id: string): Promise<Job> {
  scope.trail.note({ job_id: id });
  scope.require("oversee", scope.metastore);
  return scope.services.jobs.retry((await getJob(scope, id)).id);
}
