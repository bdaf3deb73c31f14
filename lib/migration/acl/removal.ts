// Removing a location's ACL entries, and putting them back.

import { randomUUID } from "node:crypto";
import { guardsOf, occupantsAround } from "../../broker/occupants.ts";
import type { Call } from "../../call/call.ts";
import type { Services } from "../../call/services.ts";
import { inParallel } from "../../files/in-parallel.ts";
import type { Job, JobStep } from "../../jobs/job.ts";
import { aclText, parseAclText } from "../../lake/acl-text.ts";
import type { AclEntry } from "../../lake/lake.ts";
import { STORAGE_SCOPE } from "../../lake/quick-acls.ts";
import { findEvenIfDropped } from "../../metastore/lookup.ts";
import { failedPrecondition, hasCode, ignoring, ServiceError } from "../../model/errors.ts";
import { type Mandate, mandateOf, readAcl, requireSite, type Site, siteOf, withoutPaths } from "./location.ts";
import { readOriginals, retire, type SavedAcl, saveAcls, savedIn } from "./saved-acls.ts";
import { isUnfinished } from "./scan.ts";

export const REMOVE_JOB = "acl-remove";
export const RESTORE_JOB = "acl-restore";

const PATHS_PER_STEP = 500;
/** Names the one job that may change the location's ACLs. A removal beside a restore could lose an original. */
const TURN = "turn";

interface Input extends Mandate {
  readonly dryRun: boolean;
}

export interface Removed {
  readonly dry_run: boolean;
  readonly paths: number;
  readonly changed: number;
  readonly skipped: number;
}

export interface Restored {
  readonly restored: number;
  readonly gone: number;
  readonly skipped: number;
}

function requireWritable({ readOnly, location }: Site): void {
  if (readOnly)
    throw failedPrecondition(
      `External location ${location.fullName} or its credential is read-only. Change that first.`,
    );
}

/** An ACL opens the files whatever the policies over them, so putting one back needs the right to change those. */
async function requireReopenable(call: Call, { url }: Site): Promise<void> {
  if (call.allows("releasePath", call.metastore)) return;
  for await (const occupant of occupantsAround(call.reader, url)) {
    if (occupant.state === "free") continue;
    for (const id of occupant.state === "held" ? occupant.guardIds : guardsOf(occupant.asset)) {
      const holder = await findEvenIfDropped(call.reader, id);
      if (holder) call.require("setPolicy", holder);
      else call.require("releasePath", call.metastore);
    }
  }
}

async function start(call: Call, name: string, type: string, verb: string, dryRun: boolean): Promise<Job> {
  const { store, jobs } = call.services;
  const site = await requireSite(call, name);
  const id = `${type}-${randomUUID()}`;
  call.trail.note({ dry_run: String(dryRun) });
  if (!dryRun) {
    requireWritable(site);
    if (type === RESTORE_JOB) await requireReopenable(call, site);
    const [turn] = await store.read<string>(savedIn(site.url), [TURN]);
    const holder = turn && (await jobs.get(turn.value));
    if (isUnfinished(holder)) {
      if (holder.type === type && holder.ownerId === call.caller.id) return holder;
      throw failedPrecondition(`Job ${holder.id} is changing these ACLs. Wait for it to end.`);
    }
    const write = { key: TURN, value: id };
    const { committed } = await store.commit(savedIn(site.url), [
      turn ? { type: "replace", guard: turn.guard, ...write } : { type: "create", ...write },
    ]);
    if (!committed)
      throw new ServiceError("ABORTED", "Another job on these ACLs has just started. Wait for it to end.");
  }
  const input: Input = { ...mandateOf(call, site), dryRun };
  const title = `${verb} the ACL entries of external location ${site.location.fullName}`;
  return jobs.enqueue({ id, type, title, input, ownerId: call.caller.id });
}

export const startRemoval = (call: Call, name: string, dryRun: boolean): Promise<Job> =>
  start(call, name, REMOVE_JOB, dryRun ? "Count" : "Remove", dryRun);

export const startRestore = (call: Call, name: string): Promise<Job> =>
  start(call, name, RESTORE_JOB, "Restore", false);

async function siteFor(services: Services, { id, input }: Job<Input>): Promise<Site> {
  const site = await siteOf(services, input);
  if (input.dryRun) return site;
  requireWritable(site);
  const [turn] = await services.store.read<string>(savedIn(site.url), [TURN]);
  if (turn?.value !== id)
    throw failedPrecondition("A later removal or restore took this job's place. Start a new one.");
  return site;
}

async function objectIdOf({ identity }: Services, site: Site): Promise<unknown> {
  const { decodeJwt } = await import("jose");
  return decodeJwt((await identity.credentialFor(site.identity).getToken(STORAGE_SCOPE))?.token ?? "").oid;
}

/**
 * Leaves access to the owner and to the service's identity. The service loses nothing by the rest: it can change an
 * ACL only as the owner, or with a role that ACLs do not bind.
 */
function stripped(acl: readonly AclEntry[], serviceId: unknown): AclEntry[] {
  const services = acl.filter(({ type, id }) => type === "user" && id === serviceId);
  return acl.flatMap((entry) => {
    if (entry.type === "mask") return services.some(({ isDefault }) => isDefault === entry.isDefault) ? entry : [];
    if (entry.id !== "") return services.includes(entry) ? entry : [];
    return entry.type === "user" ? entry : { ...entry, permissions: "---" };
  });
}

export const removeStep =
  (services: Services, limit = PATHS_PER_STEP): JobStep<Input, { continuation?: string; counts: Removed }> =>
  async (job) => {
    const { dryRun } = job.input;
    const { continuation, counts } = job.checkpoint ?? {
      counts: { dry_run: dryRun, paths: 0, changed: 0, skipped: 0 },
    };
    const site = await siteFor(services, job);
    const folder = services.lake.openAcls(site.identity, site.url);
    const serviceId = await objectIdOf(services, site);
    const page = await folder.list("", { recursive: true, limit, continuation }).catch(withoutPaths(site.url));
    const paths = [...(continuation ? [] : [""]), ...page.entries.map(({ path }) => path)];

    const changes: { path: string; acl: string; kept: AclEntry[] }[] = [];
    let { skipped } = counts;
    await inParallel(paths, async (path) => {
      const control = await readAcl(folder, path);
      if (control === "unreadable") skipped++;
      if (typeof control !== "object") return;
      const [acl, kept] = [aclText(control.acl), stripped(control.acl, serviceId)];
      if (aclText(kept) !== acl) changes.push({ path, acl, kept });
    }).catch(withoutPaths(site.url));

    if (!dryRun) {
      await saveAcls(services.store, site.url, changes);
      await inParallel(changes, ({ path, kept }) =>
        folder.setAccessControl(path, { acl: kept }).catch(ignoring("NOT_FOUND")),
      ).catch(withoutPaths(site.url));
    }
    const result = { ...counts, paths: counts.paths + paths.length, changed: counts.changed + changes.length, skipped };
    const progress = { done: result.paths };
    if (!page.continuation) return { finished: true, progress, result };
    return { finished: false, progress, checkpoint: { continuation: page.continuation, counts: result } };
  };

export const restoreStep =
  (services: Services, limit = PATHS_PER_STEP): JobStep<Input, { after?: string; counts: Restored }> =>
  async (job) => {
    const site = await siteFor(services, job);
    const folder = services.lake.openAcls(site.identity, site.url);
    const records = await readOriginals(services.store, site.url, limit, job.checkpoint?.after);
    const counts = { restored: 0, gone: 0, skipped: 0, ...job.checkpoint?.counts };
    const settled: SavedAcl[] = [];
    await inParallel(records, async ({ value }) => {
      const outcome = await folder.setAccessControl(value.path, { acl: parseAclText(value.acl) }).then(
        () => "restored" as const,
        (error: unknown) => {
          if (hasCode(error, "NOT_FOUND")) return "gone" as const;
          // A file that has taken a directory's place cannot hold its default entries.
          if (hasCode(error, "INVALID_PARAMETER_VALUE")) return "skipped" as const;
          throw error;
        },
      );
      counts[outcome]++;
      if (outcome !== "skipped") settled.push(value);
    }).catch(withoutPaths(site.url));
    await retire(services.store, site.url, settled);
    const progress = { done: counts.restored + counts.gone + counts.skipped };
    if (records.length < limit) return { finished: true, progress, result: counts };
    return { finished: false, progress, checkpoint: { after: records.at(-1)?.key, counts } };
  };
