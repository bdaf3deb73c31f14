// A location's move from ACLs to grants through the built command, whose process also serves the local lake.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { linkSync, mkdirSync, writeFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { openLocalDirectory } from "../../../lib/local/directory/local-directory.ts";
import { changeAcl, parseAcl } from "../../../lib/local/lake/posix-acl.ts";
import { Tree } from "../../../lib/local/lake/tree.ts";
import { localIdentity, localPath } from "../../../lib/local/stand-ins.ts";
import { range } from "../load.ts";
import { freePorts, startProcess } from "../server-process.ts";
import { clientAt } from "../target.ts";

const ADMIN = "root@example.com";
const COMMAND = new URL("../../../dist/lakewarden.js", import.meta.url).pathname;
const PATHS_PER_TABLE = 200;
const teams = range(20).map((at) => `team${at}`);

const schemaString = JSON.stringify({
  type: "struct",
  fields: [{ name: "id", type: "long", nullable: true, metadata: {} }],
});
const firstCommit = [
  { protocol: { minReaderVersion: 1, minWriterVersion: 2 } },
  { metaData: { id: "t", format: { provider: "parquet" }, schemaString, partitionColumns: [], configuration: {} } },
].map((action) => JSON.stringify(action));

/** Delta tables in ten top folders. Every path names two groups. */
async function fill(data: string, container: string, tables: number, idOf: (name: string) => string) {
  const tree = new Tree(join(data, "lake"), Date.now);
  for (const table of range(tables)) {
    const folder = tree.fileOf(`${container}/area${table % 10}/table${table}`);
    mkdirSync(join(folder, "_delta_log"), { recursive: true });
    const commit = join(folder, `_delta_log/${"0".repeat(20)}.json`);
    writeFileSync(commit, firstCommit.join("\n"));
    for (const at of range(PATHS_PER_TABLE - 3)) linkSync(commit, join(folder, `${at}.parquet`));
  }
  tree.exclusively(() => {
    for (const node of [tree.get(container), ...tree.walk(container, true)]) {
      const area = Number(/area(\d)/.exec(node.address)?.[1] ?? 0);
      const entries = `group:${idOf(teams[area])}:r-x,group:${idOf(teams[area + 10])}:rwx,other::--x`;
      tree.setSecurity(node, changeAcl(node.security, node.isDirectory, "modify", parseAcl(entries, "modify")));
    }
  });
  await tree.close();
}

async function measure(paths: number) {
  const data = await mkdtemp(join(tmpdir(), "lakewarden-bench-"));
  const users = range(1000).map((at) => `user${at}@example.com`);
  const groups = Object.fromEntries(
    teams.map((team, at) => [team, users.filter((_, user) => user % teams.length === at)]),
  );
  const directory = await openLocalDirectory({
    dataDirectory: data,
    initial: { admins: [ADMIN], users, groups },
    clock: Date.now,
  });
  const tables = Math.ceil(paths / PATHS_PER_TABLE);
  await fill(data, "old", tables, directory.idOf);

  const port = await freePorts();
  const [url, token] = [`http://127.0.0.1:${port}`, directory.issueToken(ADMIN)];
  const admin = clientAt(url, token);
  const serve = [COMMAND, "serve", "--data", data, "--port", `${port}`];
  const server = await startProcess(process.execPath, serve, () => admin.fetch("~/catalogs"));
  const figures = [];
  // The lake maps a database of every path's ACL, which would pass for the service's memory in the resident peak.
  let megabytes = 0;
  const watching = setInterval(() => {
    megabytes = Math.max(megabytes, server.privateMegabytes());
  }, 50);

  async function timed(name: string, work: () => Promise<void>) {
    const [started, cpu] = [performance.now(), server.cpuSeconds()];
    await work();
    figures.push(
      { name, value: (performance.now() - started) / 1000, unit: "s" },
      { name: `${name}, CPU`, value: server.cpuSeconds() - cpu, unit: "s", target: "in step with the size" },
      { name: `${name}, private memory so far`, value: megabytes, unit: "MB", target: "flat" },
    );
  }

  try {
    await admin.post("~/storage-credentials", {
      name: "old",
      azure_managed_identity: { managed_identity_id: localIdentity("old") },
    });
    await admin.post("~/external-locations", {
      name: "old",
      url: localPath("old"),
      credential_name: "old",
      skip_validation: true,
    });
    await timed(`Scan ${paths.toLocaleString("en")} paths`, async () => {
      let job = await admin.post("@/external-locations/old/acl-scan");
      while (job.state !== "succeeded") {
        assert.equal(job.error, undefined);
        await sleep(100);
        job = await admin.get(`@/jobs/${job.id}`);
      }
      assert.equal(job.result.files, tables * (PATHS_PER_TABLE - 2));
    });
    const script = join(data, "plan.sql");
    await timed(`Plan ${tables} tables for 1,000 users`, async () => {
      const plan = await admin.post("@/external-locations/old/acl-plan");
      assert.deepEqual([plan.assets.length, plan.grants > 2 * tables, plan.changes], [tables, true, []]);
      writeFileSync(script, plan.sql);
    });
    await timed(`Apply the plan of ${tables} tables`, async () => {
      await promisify(execFile)(process.execPath, [COMMAND, "acl", "apply", script, "--url", url, "--token", token]);
      await admin.get(`~/tables/old.area${(tables - 1) % 10}.table${tables - 1}`);
    });
    return figures;
  } finally {
    clearInterval(watching);
    await server.stop();
    await rm(data, { recursive: true });
  }
}

export default async function acl(scale: number) {
  return [...(await measure(Math.ceil(20_000 * scale))), ...(await measure(Math.ceil(200_000 * scale)))];
}
