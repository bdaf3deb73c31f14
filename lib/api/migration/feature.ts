import { z } from "zod";
import { managerOf } from "../../files/resource-manager.ts";
import { findingTypes } from "../../migration/acl/findings.ts";
import { requireSite } from "../../migration/acl/location.ts";
import {
  REMOVE_JOB,
  RESTORE_JOB,
  removeStep,
  restoreStep,
  startRemoval,
  startRestore,
} from "../../migration/acl/removal.ts";
import { type Paging, readFindings, readFolders } from "../../migration/acl/reports.ts";
import { readSaved } from "../../migration/acl/saved-acls.ts";
import { latestScan, SCAN_JOB, scanStep, startScan } from "../../migration/acl/scan.ts";
import { failedPrecondition } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { presentJob } from "../records.ts";
import { format, paged, report } from "../review/report.ts";
import { type Feature, OURS, route } from "../route.ts";
import {
  bypassColumns,
  changeColumns,
  findingColumns,
  folderColumns,
  presentBypass,
  presentFolder,
  presentPlan,
  savedColumns,
} from "./tables.ts";

const LOCATION = `${OURS}/external-locations/:name`;
const USUAL_PAGE = 1000;

const pagingOf = (query: { max_results?: number; page_token?: string }): Paging => ({
  limit: Math.min(query.max_results || USUAL_PAGE, limits.pageSize),
  cursor: query.page_token,
});

export const migration: Feature = {
  jobs: (services) => ({
    [SCAN_JOB]: scanStep(services),
    [REMOVE_JOB]: removeStep(services),
    [RESTORE_JOB]: restoreStep(services),
  }),
  routes: [
    route({
      method: "POST",
      path: `${LOCATION}/acl-scan`,
      action: "scanAcls",
      handle: async (call, { params }) => presentJob(await startScan(call, await requireSite(call, params.name))),
    }),
    route({
      method: "GET",
      path: `${LOCATION}/acl-scan`,
      action: "getAclScan",
      metadataRead: true,
      async handle(call, { params }) {
        const site = await requireSite(call, params.name);
        const job = await latestScan(call, site);
        return { url: site.url, job: presentJob(job), summary: job.result };
      },
    }),
    route({
      method: "GET",
      path: `${LOCATION}/acl-scan/findings`,
      action: "listAclFindings",
      query: z.object({ ...paged, type: z.enum(findingTypes).optional() }),
      async handle(call, { params, query }) {
        const { rows, cursor } = await readFindings(
          call,
          await requireSite(call, params.name),
          pagingOf(query),
          query.type,
        );
        return report(query.format, { findings: rows, next_page_token: cursor }, rows, findingColumns);
      },
    }),
    route({
      method: "GET",
      path: `${LOCATION}/acl-scan/folders`,
      action: "listAclFolders",
      query: z.object(paged),
      async handle(call, { params, query }) {
        const { rows, cursor } = await readFolders(call, await requireSite(call, params.name), pagingOf(query));
        const folders = rows.map(presentFolder);
        return report(query.format, { folders, next_page_token: cursor }, folders, folderColumns);
      },
    }),
    route({
      method: "GET",
      path: `${LOCATION}/acl-scan/roles`,
      action: "listBypassingRoles",
      query: z.object({ format }),
      async handle(call, { params, query }) {
        const site = await requireSite(call, params.name);
        const { readBypasses } = await import("../../migration/acl/roles.ts");
        const { roles: found, message } = await readBypasses(call.services, site, managerOf(call.services));
        // An empty table would say that nobody has a role.
        if (message && query.format === "csv") throw failedPrecondition(message);
        const roles = found.map(presentBypass);
        return report(query.format, { readable: !message, message, roles }, roles, bypassColumns);
      },
    }),
    route({
      method: "POST",
      path: `${LOCATION}/acl-plan`,
      action: "planAclMigration",
      query: z.object({ format }),
      body: z.strictObject({ catalog: z.string().optional(), allow_gains: z.boolean().default(false) }),
      async handle(call, { params, query, body }) {
        const { planMigration } = await import("../../migration/acl/plan.ts");
        const plan = presentPlan(
          await planMigration(call, params.name, { catalog: body.catalog, allowGains: body.allow_gains }),
        );
        return report(query.format, plan, plan.changes, changeColumns);
      },
    }),
    route({
      method: "POST",
      path: `${LOCATION}/acl-removal`,
      action: "removeAcls",
      body: z.strictObject({ dry_run: z.boolean().default(true) }),
      handle: async (call, { params, body }) => presentJob(await startRemoval(call, params.name, body.dry_run)),
    }),
    route({
      method: "POST",
      path: `${LOCATION}/acl-restore`,
      action: "restoreAcls",
      handle: async (call, { params }) => presentJob(await startRestore(call, params.name)),
    }),
    route({
      method: "GET",
      path: `${LOCATION}/acl-saved`,
      action: "listSavedAcls",
      query: z.object(paged),
      async handle(call, { params, query }) {
        const { rows, cursor } = await readSaved(call, await requireSite(call, params.name), pagingOf(query));
        return report(query.format, { saved: rows, next_page_token: cursor }, rows, savedColumns);
      },
    }),
  ],
};
