// Each command whose input can grow, as the built program against a service in this process.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, truncate, writeFile } from "node:fs/promises";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "@hono/node-server";
import { dataset, derived, EVENTS, event } from "../../lineage/support.ts";
import { ANA, BEN, lakeUrl, ROOT, startWorld } from "../../support/world.ts";
import { inParallel, range } from "../load.ts";

const PROGRAM = new URL("../../../dist/lakewarden.js", import.meta.url).pathname;
const REPORT_USAGE = `data:text/javascript,import { writeSync } from "node:fs";
  process.on("exit", () => writeSync(3, JSON.stringify(process.resourceUsage())));`;

export default async function cli(scale: number) {
  const world = await startWorld();
  const { admin, data } = world;
  const server = serve({ fetch: (request) => world.service.fetch(request), hostname: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const env = {
    LAKEWARDEN_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    LAKEWARDEN_TOKEN: world.tokenOf(ROOT),
  };
  const [tables, files, logLines, megabytes] = [1000, 200, 20_000, 50].map((usual) => Math.ceil(usual * scale));
  const figures: { name: string; value: number; unit: string }[] = [];

  /** `lines` is the least that it must print. */
  async function time(name: string, args: string[], lines = 0, runsJobs = false) {
    await world.services.audit.flush();
    await world.maintain();
    world.store.calls.length = world.lakeRequests.length = world.lakeEvents.length = 0;
    const before = process.cpuUsage();
    const child = spawn(process.execPath, ["--import", REPORT_USAGE, PROGRAM, ...args], {
      env,
      cwd: data,
      stdio: ["ignore", "pipe", "pipe", "pipe"],
    });
    const ended = Promise.all([...child.stdio.slice(1).map((stream) => text(stream as never)), once(child, "close")]);
    while (runsJobs && child.exitCode === null) await world.maintain().then(() => sleep(100));
    const [output, errors, usage] = (await ended) as string[];
    if (child.exitCode !== 0 || output.split("\n").length <= lines) throw new Error(`${name} failed: ${errors}`);
    const { user, system } = process.cpuUsage(before);
    const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(usage);
    const unit = `ms of CPU, ${Math.round(maxRSS / 1000)} MB; service ${Math.round((user + system) / 1000)} ms`;
    figures.push({ name, value: (userCPUTime + systemCPUTime) / 1000, unit });
  }
  async function script(name: string, statementFor: (index: number) => string) {
    await writeFile(join(data, "script.sql"), range(tables).map(statementFor).join(";\n"));
    await time(name, ["sql", "-f", "script.sql"]);
  }

  try {
    await time("--version", ["--version"], 1);
    await admin.admit(ANA);
    await admin.admit(BEN, "prod.sales", "CREATE TABLE");
    await admin.grant("external_location/lake", BEN, "CREATE EXTERNAL TABLE");
    await inParallel(range(tables), 50, (index) => world.as(BEN).createTable(`prod.sales.t${index}`));
    await script(`sql, ${tables} grants`, (index) => `GRANT SELECT ON prod.sales.t${index} TO \`${ANA}\``);
    await script(`sql, ${tables} comments`, (index) => `COMMENT ON TABLE prod.sales.t${index} IS 'orders ${index}'`);
    await time(`sql, ${tables} rows`, ["sql", "SHOW TABLES IN prod.sales"], tables);

    const found = Math.min(Math.ceil(tables / 4), 9999);
    await time(`search, ${found} results`, ["search", "orders", "--limit", `${found}`], found);
    await time(`search --rebuild, ${tables} tables`, ["search", "--rebuild"], 1, true);
    for (const format of ["table", "csv", "json"]) {
      const args = ["audit", "--limit", `${3 * tables}`, "--format", format];
      await time(`audit as ${format}, ${3 * tables} events`, args, 3 * tables);
    }
    await time(`access reach, ${tables} tables`, ["access", "reach", ANA], tables);
    await time(`access history, ${tables} grants`, ["access", "history", "--at", new Date().toISOString()], tables);
    const preview = ["access", "preview", "prod.sales", "--revoke", "USE SCHEMA", "--principal", ANA];
    await time(`access preview, ${tables} tables`, preview, Math.min(tables, 10_000));

    const fed = Math.min(Math.ceil(tables / 4), 9000);
    await inParallel(range(fed), 20, (index) =>
      world.as(BEN).post(EVENTS, event([dataset("t0")], [dataset(`t${index + 1}`, derived({ id: ["t0.id"] }))])),
    );
    await time(`lineage, ${fed} edges`, ["lineage", "prod.sales.t0", "--max-nodes", "10000"], fed);

    const logged = (index: number) => ({ time: new Date(index), uri: `https://a.blob.core.windows.net/c/${index}` });
    const log = range(logLines).map((index) => JSON.stringify(logged(index)));
    await writeFile(join(data, "log.json"), log.join("\n"));
    await time(`trace, ${logLines} requests`, ["trace", "log.json"], logLines);

    const volume = { catalog_name: "prod", schema_name: "sales", name: "docs", volume_type: "EXTERNAL" };
    await admin.post("~/volumes", { ...volume, storage_location: lakeUrl("docs") });
    const remote = "/Volumes/prod/sales/docs";
    for (const index of range(files)) {
      await mkdir(join(data, `up/${Math.floor(index / 50)}`), { recursive: true });
      await writeFile(join(data, `up/${Math.floor(index / 50)}/${index}.txt`), "text");
    }
    await time(`fs cp, ${files} files up`, ["fs", "cp", "-r", "up", remote]);
    await time(`fs ls, ${files} files`, ["fs", "ls", "-r", remote], files);
    await time(`fs cp, ${files} files down`, ["fs", "cp", "-r", remote, "down"]);
    await time(`fs rm, ${files} files`, ["fs", "rm", "-r", remote]);
    await writeFile(join(data, "large"), "");
    await truncate(join(data, "large"), megabytes * 1e6);
    await time(`fs cp, ${megabytes} MB up`, ["fs", "cp", "large", `${remote}/large`]);
    await time(`fs cp, ${megabytes} MB down`, ["fs", "cp", "--overwrite", `${remote}/large`, "large"]);

    await time(`offboard, ${tables} tables`, ["offboard", BEN, "--new-owner", ROOT], tables, true);
    await time(`export, ${tables} tables`, ["export", "all.gz", "--data", "."], 1);
    await time(`import, ${tables} tables`, ["import", "all.gz", "--data", "copy"], 1);
    return figures;
  } finally {
    server.close();
    await world.close();
  }
}
