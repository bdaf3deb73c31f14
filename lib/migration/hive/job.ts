// A sync that runs as a job, with the rights that its owner has at each step.
import { randomUUID } from "node:crypto";
import type { Call } from "../../call/call.ts";
import { getJob } from "../../call/records.ts";
import { runCall } from "../../call/run-call.ts";
import type { Scope } from "../../call/scope.ts";
import type { Services } from "../../call/services.ts";
import type { SignIn } from "../../identity/directory.ts";
import type { Job, JobStep } from "../../jobs/job.ts";
import { failedPrecondition, ServiceError } from "../../model/errors.ts";
import { HIVE_CATALOG } from "../../model/hive.ts";
import { shown } from "../../model/names.ts";
import { commitInBatches } from "../../store/batches.ts";
import { numberPart, prefixRange } from "../../store/keys.ts";
import type { Partition } from "../../store/store.ts";
import { TABLES_PER_CALL } from "./client.ts";
import { namesToSync, reportOf, requireSource, type SyncPlan, syncTables, type TableStatus } from "./sync.ts";

export const SYNC_JOB = "hive-sync";

const TABLES_PER_STEP = 5 * TABLES_PER_CALL;
/** As long as the job itself is kept. */
const KEPT_SECONDS = 30 * 24 * 3600;
const STATUSES = "s:";

interface SyncInput {
  readonly plan: SyncPlan;
  readonly who: Omit<SignIn, "groups">;
  /** The last table that was synced before the job took over. */
  readonly after?: string;
}

const partitionOf = (id: string): Partition => ({ container: "state", name: `${SYNC_JOB}:${id}` });

/** Returns the job's id. */
export async function startSync(call: Call, plan: SyncPlan, after?: string): Promise<string> {
  const { id: ownerId, kind, name } = call.caller;
  const who = {
    id: ownerId,
    kind: kind === "user" ? kind : "service_principal",
    name,
    clientId: call.origin.clientId ?? "",
  } as const;
  const id = randomUUID();
  const source = [HIVE_CATALOG, plan.sourceSchema, plan.table?.source].filter(Boolean).join(".");
  const title = `${plan.dryRun ? "Rehearse syncing" : "Sync"} ${source} to ${plan.targetCatalog}.${plan.targetSchema}`;
  call.trail.note({ job_id: id });
  await call.services.jobs.enqueue({
    id,
    type: SYNC_JOB,
    title,
    input: { plan, who, after } satisfies SyncInput,
    ownerId,
  });
  return id;
}

/** The tables to sync, stored as one record for each step. */
interface Worklist {
  /** New for each listing, so that a first step that runs twice cannot change the list under the other. */
  readonly id: string;
  readonly total: number;
}

const namesKey = (list: Worklist, first: number): string => `n:${list.id}:${numberPart(first)}`;

/** Hive lists a schema only whole, so it is asked once. */
async function storeWorklist(call: Call, { id, input }: Job<SyncInput>): Promise<Worklist> {
  const names = await namesToSync(call, input.plan, input.after);
  const list = { id: randomUUID(), total: names.length };
  const records = Array.from({ length: Math.ceil(names.length / TABLES_PER_STEP) }, (_, step) => {
    const first = step * TABLES_PER_STEP;
    const value = names.slice(first, first + TABLES_PER_STEP);
    return { type: "put", key: namesKey(list, first), value, ttlSeconds: KEPT_SECONDS } as const;
  });
  await commitInBatches(call.services.store, partitionOf(id), records);
  return list;
}

export const syncStep =
  (services: Services): JobStep<SyncInput, Worklist> =>
  async (job) => {
    const { id, input, checkpoint, progress } = job;
    const { plan } = input;
    const who = { ...input.who, groups: await services.identity.directory.groupsOf(input.who) };
    const origin = { requestId: randomUUID(), action: "continueHiveSync", clientId: who.clientId };
    return runCall(services, { ...origin, who }, async (call) => {
      call.trail.note({ job_id: id });
      await requireSource(call, plan.sourceId);
      call.require("createTable", await call.findById(plan.targetId, "schema"));
      const list = checkpoint ?? (await storeWorklist(call, job));
      const before = progress?.done ?? 0;
      const [stored] = await services.store.read<string[]>(partitionOf(id), [namesKey(list, before)]);
      if (!stored && list.total > 0) throw failedPrecondition("The job's list of tables has expired. Sync again.");
      const names = stored?.value ?? [];
      const statuses: TableStatus[] = [];
      while (statuses.length < names.length) {
        const some = names.slice(statuses.length, statuses.length + TABLES_PER_CALL);
        statuses.push(...(await syncTables(call, who, plan, some)));
      }
      const key = STATUSES + numberPart(before);
      await services.store.commit(partitionOf(id), [{ type: "put", key, value: statuses, ttlSeconds: KEPT_SECONDS }]);
      const now = { done: before + names.length, total: list.total };
      if (now.done === now.total) return { finished: true, progress: now };
      return { finished: false, checkpoint: list, progress: now };
    });
  };

/** The job, and its report so far. */
export async function getSync(scope: Scope, id: string): Promise<{ job: Job; rows: (string | undefined)[][] }> {
  const job = (await getJob(scope, id)) as Job<SyncInput>;
  if (job.type !== SYNC_JOB) throw new ServiceError("NOT_FOUND", `Job ${shown(id)} is not a sync.`);
  const { plan } = job.input;
  await requireSource(scope, plan.sourceId);
  const limit = Math.floor((job.progress?.done ?? 0) / TABLES_PER_STEP) + 1;
  const steps = await scope.services.store.scan<TableStatus[]>(partitionOf(job.id), {
    ...prefixRange(STATUSES),
    limit,
  });
  return {
    job,
    rows: reportOf(
      plan,
      steps.flatMap(({ value }) => value),
    ),
  };
}
