import { writeFileSync } from "node:fs";
import { decodeJwt } from "jose";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Services } from "../../../lib/call/services.ts";
import { STORAGE_SCOPE } from "../../../lib/lake/quick-acls.ts";
import { removeStep, restoreStep } from "../../../lib/migration/acl/removal.ts";
import { readBypasses } from "../../../lib/migration/acl/roles.ts";
import { scanStep } from "../../../lib/migration/acl/scan.ts";
import { ServiceError } from "../../../lib/model/errors.ts";
import { sql } from "../../support/sql.ts";
import { ANA, BEN, CY, startWorld, type World } from "../../support/world.ts";
import { CLOSED, GONE, identity, newSite, type Site } from "./sites.ts";

let world: World;
let serviceId: string;
beforeAll(async () => {
  world = await startWorld();
  serviceId = decodeJwt((await world.services.identity.credentialFor(identity).getToken(STORAGE_SCOPE)).token).oid;
});
afterAll(() => world.close());

const findingsOf = async (site: Site, client = world.admin) =>
  (await client.get(`${site.route}/acl-scan/findings`)).findings.map(({ type, path }) => `${type} ${path}`);

test("a scan says who can use each folder, and what is wrong", async () => {
  const site = await newSite(world, ["a/ok", "a/=drifted", "b/f"]);
  writeFileSync(`${world.data}/lake/${site.name}/top/site/b/odd.`, "");
  for (const path of ["", "a/ok", "b/f"]) await site.set(path, `${CLOSED},group:<analysts>:r-x,group:<engineers>:rwx`);
  await site.set(
    "a",
    `${CLOSED},group:<analysts>:r-x,group:<engineers>:rwx,user:<${CY}>:---,default:group:<engineers>:r-x`,
  );
  await site.set("a/=drifted", `${CLOSED},user:${GONE}:r--`);
  const crowd = Array.from({ length: 24 }, (_, at) => `group:${GONE.slice(0, -2)}${at + 10}:---`);
  await site.set("b", `${CLOSED},group:<analysts>:rwx,group:<engineers>:rwx,mask::r-x,${crowd}`);

  const { result } = await site.run("acl-scan");
  expect(result).toEqual({
    folders: 3,
    files: 4,
    findings: { drift: 2, near_limit: 1, user_entry: 1, missing_principal: 25, unreadable: 1 },
  });
  expect(await findingsOf(site)).toEqual(
    expect.arrayContaining(["user_entry a", "drift a/=drifted", "near_limit b", "unreadable b/odd."]),
  );
  const { folders } = await world.admin.get(`${site.route}/acl-scan/folders`);
  expect(
    folders.map(({ path, readers, writers, default_readers }) => [path, [...readers].sort(), writers, default_readers]),
  ).toEqual([
    ["", ["analysts", "engineers"], ["engineers"], []],
    ["a", [ANA, "engineers"], ["engineers"], ["engineers"]],
    ["b", ["analysts", "engineers"], [], []],
  ]);
  const first = await world.admin.get(`${site.route}/acl-scan/folders?max_results=2`);
  const rest = await world.admin.get(`${site.route}/acl-scan/folders?page_token=${first.next_page_token}`);
  expect([...first.folders, ...rest.folders]).toEqual(folders);
});

test("a page that is too large for the store is scanned again in smaller ones", async () => {
  const site = await newSite(world, ["a/f", "b/f"]);
  const job = await world.services.jobs.get((await world.admin.post(`${site.route}/acl-scan`)).id);
  const commit = () => Promise.reject(new ServiceError("REQUEST_TOO_LARGE", "Too large."));
  const { checkpoint } = await scanStep({ ...world.services, store: { commit } }, 8)(job);
  expect(await scanStep(world.services, 8)({ ...job, checkpoint })).toMatchObject({ progress: { done: 3 } });
  await world.maintain();
  expect((await world.admin.get(`${site.route}/acl-scan`)).summary).toMatchObject({ folders: 3, files: 2 });
});

test("CSV cells cannot start a formula", async () => {
  const site = await newSite(world, ["=cmd/f"]);
  await site.run("acl-scan");
  expect(await world.admin.get(`${site.route}/acl-scan/folders?format=csv`)).toContain("\n'=cmd,");
});

test("it takes control of the location, at every step, and names inside what the caller cannot read stay hidden", async () => {
  const site = await newSite(world, ["v/secret/f", "__unitystorage/t/f", "open/f"]);
  for (const path of ["v/secret/f", "__unitystorage/t/f", "open/f"])
    await site.set(path, `${CLOSED},group:<analysts>:rw-`);
  await sql(world.admin, `CREATE EXTERNAL VOLUME prod.sales.v LOCATION '${site.url}/v'`);
  const [ben, on] = [world.as(BEN), `external_location/${site.name}`];
  await world.admin.grant(on, BEN, "ALL PRIVILEGES");
  for (const action of ["acl-scan", "acl-plan", "acl-removal", "acl-restore"])
    await expect(ben.post(`${site.route}/${action}`)).rejects.toThrow("403");
  for (const list of ["acl-scan", "acl-scan/findings", "acl-scan/folders", "acl-scan/roles", "acl-saved"])
    await expect(ben.get(`${site.route}/${list}`)).rejects.toThrow("403");

  await world.admin.grant(on, BEN, "MANAGE");
  await site.run("acl-scan", {}, ben);
  await site.run("acl-removal", { dry_run: false }, ben);
  expect(await findingsOf(site, ben)).toEqual(["drift __unitystorage", "drift open/f", "drift v"]);
  expect(await findingsOf(site)).toContain("drift v/secret/f");
  const shown = [
    await ben.get(`${site.route}/acl-scan/folders`),
    await ben.get(`${site.route}/acl-saved`),
    await ben.post(`${site.route}/acl-plan`),
  ];
  expect(JSON.stringify(shown)).not.toMatch(/secret|__unitystorage\/|prod\.sales/);

  const before = await site.everyAcl();
  const jobs = [await ben.post(`${site.route}/acl-scan`), await ben.post(`${site.route}/acl-restore`)];
  await world.admin.revoke(on, BEN, "MANAGE");
  await world.maintain();
  for (const { id } of jobs)
    expect(await ben.get(`@/jobs/${id}`)).toMatchObject({
      state: "failed",
      error: expect.stringContaining("no longer controls"),
    });
  expect(await site.everyAcl()).toEqual(before);
});

test("removal is a dry run unless told, keeps the service's entry and the first original, and is undone", async () => {
  const site = await newSite(world, ["a/f", "a/g"]);
  await site.setAll("", "group:<analysts>:r-x");
  await site.set("a", `user::rwx,group::r-x,other::r-x,user:${serviceId}:rwx,default:group:<analysts>:r-x`);
  const before = await site.everyAcl();
  expect((await site.run("acl-removal")).result).toEqual({ dry_run: true, paths: 4, changed: 4, skipped: 0 });
  expect(await site.everyAcl()).toEqual(before);

  await site.run("acl-removal", { dry_run: false });
  const kept = `user::rwx,user:${serviceId}:rwx,group::---,mask::rwx,other::---,default:user::rwx,default:group::---,default:other::---`;
  expect(await site.everyAcl()).toEqual({ "": CLOSED, a: kept, "a/f": CLOSED, "a/g": CLOSED });
  await site.set("a/f", `${CLOSED},group:<engineers>:r--`);
  expect((await site.run("acl-removal", { dry_run: false })).result.changed).toBe(1);
  const { saved } = await world.admin.get(`${site.route}/acl-saved`);
  expect(saved.filter(({ path }) => path === "a/f").map(({ state }) => state)).toEqual(["later", "original"]);

  await site.folder.delete("a/g");
  await world.admin.post(`${site.route}/acl-restore`);
  await expect(world.admin.post(`${site.route}/acl-removal`, { dry_run: false })).rejects.toThrow("Wait for it to end");
  expect((await site.run("acl-restore")).result).toEqual({ restored: 3, gone: 1, skipped: 0 });
  expect(await site.everyAcl()).toEqual({ ...before, "a/g": undefined });
});

test("without the right to change ACLs, removal fails, says which role it needs and names no path", async () => {
  const site = await newSite(world, ["secret"]);
  await site.set("secret", `${CLOSED},group:<analysts>:r--`, { owner: GONE });
  world.standings.set(serviceId, { role: "contributor" });
  const { error } = await site.run("acl-removal", { dry_run: false });
  world.standings.clear();
  expect(error).toContain("Storage Blob Data Owner");
  expect(error).not.toContain("secret");
});

/** Runs a job in small steps. It dies once, just before or after a write, and resumes from its last checkpoint. */
async function runKilled(site: Site, action: string, body: object, stepOf, fatal: number) {
  let left = fatal;
  let wasKilled = false;
  const survive = () => {
    if (--left < 0) throw new Error("killed");
  };
  const mortal =
    (work) =>
    async (...args) => {
      survive();
      const result = await work(...args);
      survive();
      return result;
    };
  const { store, lake } = world.services;
  const services: Services = {
    ...world.services,
    store: { read: store.read.bind(store), scan: store.scan.bind(store), commit: mortal(store.commit.bind(store)) },
    lake: {
      ...lake,
      openAcls(...args) {
        const folder = lake.openAcls(...args);
        return { ...folder, setAccessControl: mortal(folder.setAccessControl) };
      },
    },
  };
  const job = await world.services.jobs.get((await world.admin.post(`${site.route}/${action}`, body)).id);
  for (let checkpoint: unknown; ; ) {
    try {
      const step = await stepOf(services, 2)({ ...job, checkpoint });
      if (step.finished) {
        // The real runner now runs it all again, and marks it as finished.
        await world.maintain();
        return { wasKilled, result: step.result };
      }
      checkpoint = step.checkpoint;
    } catch (error) {
      if (error.message !== "killed") throw error;
      [wasKilled, left] = [true, Infinity];
    }
  }
}

test("a job that is killed before or after any of its writes loses nothing", { timeout: 60_000 }, async () => {
  const site = await newSite(world, ["a/g", "b"]);
  await site.setAll("", "group:<analysts>:r-x");
  await site.set("a/g", `${CLOSED},user:<${ANA}>:rw-`);
  const before = await site.everyAcl();
  const { result: summary } = await site.run("acl-scan");
  const findings = await findingsOf(site);
  let fatal = 0;
  for (let isOver = false; !isOver; fatal++) {
    const scan = await runKilled(site, "acl-scan", {}, scanStep, fatal);
    expect([scan.result, await findingsOf(site)]).toEqual([summary, findings]);
    const removal = await runKilled(site, "acl-removal", { dry_run: false }, removeStep, fatal);
    expect(new Set(Object.values(await site.everyAcl()))).toEqual(new Set([CLOSED]));
    const restore = await runKilled(site, "acl-restore", {}, restoreStep, fatal);
    expect(await site.everyAcl()).toEqual(before);
    isOver = ![scan, removal, restore].some(({ wasKilled }) => wasKilled);
  }
  expect(fatal).toBeGreaterThan(14);
});

test("roles that reach the data are listed, or are said to be unreadable", async () => {
  const site = await newSite(world, []);
  expect(await world.admin.get(`${site.route}/acl-scan/roles`)).toMatchObject({
    readable: false,
    message: expect.stringContaining("could not be read"),
  });

  const account = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/devstoreaccount1";
  // A Reader of the account can ask nothing above it.
  const authorization = `${account}/blobServices/default/containers/${site.name}/providers/Microsoft.Authorization`;
  const list = `${authorization}/roleAssignments`;
  const definition = (name) => `${authorization}/roleDefinitions/${name}?api-version=2022-04-01`;
  const assigned = (role) => ({
    properties: {
      principalId: world.directory.idOf(ANA),
      roleDefinitionId: `/subscriptions/s/providers/Microsoft.Authorization/roleDefinitions/${role}`,
      scope: account,
      condition: null,
    },
  });
  const role = (roleName, permission) => ({ properties: { roleName, permissions: [permission] } });
  const replies = {
    [`${list}?api-version=2022-04-01&$filter=atScope()`]: {
      value: [assigned("reader"), assigned("data")],
      nextLink: "https://example.com/?next",
    },
    [`${list}?next`]: { value: [assigned("contributor")] },
    [definition("reader")]: role("Reader", { actions: ["*/read"] }),
    [definition("data")]: role("Data", { dataActions: ["Microsoft.Storage/*/blobs/read"] }),
    [definition("contributor")]: role("Contributor", {
      actions: ["*"],
      notActions: ["Microsoft.Authorization/*/Write"],
    }),
  };
  const services = { ...world.services, settings: { ...world.services.settings, storageAccounts: [account] } };
  const read = (manage) => readBypasses(services, { url: site.url, identity }, () => manage);
  const { roles } = await read(async (_, path) => replies[path]);
  expect(roles.map(({ principal, role, allows }) => [principal, role, allows])).toEqual([
    [ANA, "Data", ["read"]],
    [ANA, "Contributor", ["list account keys"]],
  ]);
  expect((await read(() => Promise.reject(new Error("403")))).message).toContain("needs the role Reader");
});
