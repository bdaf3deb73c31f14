// A file of GRANTs through the built command, the same script where each trip to the store takes 5 ms, and the
// statements that touch a whole catalog.

import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { scanAll } from "../../../lib/metastore/reader.ts";
import { OBJECT_PREFIX } from "../../../lib/metastore/records.ts";
import { DAY } from "../../../lib/model/clock.ts";
import { openCosmosStore } from "../../../lib/store/cosmos/cosmos-store.ts";
import { startCosmosDouble } from "../../store/cosmos-double/cosmos-double.ts";
import { execute, sql } from "../../support/sql.ts";
import { ANA, ROOT, startWorld } from "../../support/world.ts";
import { startLakewarden } from "../lakewarden.ts";
import { inParallel, range } from "../load.ts";

const TEAMS = 10;
const bin = new URL("../../../dist/lakewarden.js", import.meta.url).pathname;

const volumesFor = (grants: number) =>
  range(grants / TEAMS)
    .map((index) => `CREATE VOLUME prod.sales.v${index}`)
    .join(";\n");
const grantsOf = (count: number) =>
  range(count).map(
    (index) => `GRANT READ VOLUME ON VOLUME prod.sales.v${Math.floor(index / TEAMS)} TO team${index % TEAMS};`,
  );
const COUNT = "SELECT count(*) AS n FROM prod.information_schema.volume_privileges";

async function seconds(work: () => Promise<unknown>) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

function check(applied: unknown, count: number) {
  if (Number(applied) !== count) throw new Error(`Found ${applied}, not ${count}`);
}

async function throughTheCommand(count: number) {
  const [target, folder] = await Promise.all([startLakewarden(2), mkdtemp(join(tmpdir(), "lakewarden-bench-"))]);
  const env = { ...process.env, LAKEWARDEN_URL: target.url, LAKEWARDEN_TOKEN: target.adminToken };
  const run = (...args: string[]) => promisify(execFile)(process.execPath, [bin, "sql", ...args], { env });
  try {
    await run(`CREATE CATALOG prod; CREATE SCHEMA prod.sales; ${volumesFor(count)}`);
    await writeFile(join(folder, "grants.sql"), grantsOf(count).join("\n"));
    const taken = await seconds(() => run("-f", join(folder, "grants.sql")));
    check(JSON.parse((await run(COUNT, "--format", "json")).stdout)[0].n, count);
    return taken;
  } finally {
    await Promise.all([target.close(), rm(folder, { recursive: true })]);
  }
}

async function onTheCosmosDouble(count: number) {
  const double = await startCosmosDouble({ latencyMs: 5 });
  const groups = Object.fromEntries(range(TEAMS).map((index) => [`team${index}`, []]));
  const world = await startWorld({
    store: openCosmosStore({ ...double.connection, clock: Date.now }),
    directory: { admins: [ROOT], users: [], servicePrincipals: [], groups },
  });
  try {
    await sql(world.admin, volumesFor(count));
    const grants = grantsOf(count);
    const taken = await seconds(async () => {
      while (grants.length > 0) await sql(world.admin, grants.splice(0, 120).join("\n"));
    });
    check((await sql(world.admin, COUNT))[0]?.[0], count);
    return taken;
  } finally {
    await world.close();
    await double.close();
  }
}

async function overACatalog(tables: number) {
  const world = await startWorld();
  const figures: { name: string; value: number; unit: string }[] = [];
  async function timed(name: string, work: () => Promise<unknown>) {
    const started = process.cpuUsage();
    await work();
    const { user, system } = process.cpuUsage(started);
    figures.push({ name: `${tables} tables: ${name}`, value: (user + system) / 1000, unit: "ms of CPU" });
  }
  const answers = (text: string, expected: number) => async () => {
    const { manifest, result } = await execute(world.admin, text, { catalog: "prod", schema: "sales" });
    check(text.includes("count(*)") ? result.data_array[0][0] : manifest.total_row_count, expected);
  };
  // The store's test wrapper remembers every call.
  const forgetting = setInterval(() => world.store.calls.splice(0), 100);
  try {
    await world.admin.admit(ANA, "prod.sales", "SELECT");
    await inParallel(range(tables), 64, (index) => world.admin.createTable(`prod.sales.t${index}`));
    await world.maintain();
    await sql(world.admin, "SELECT 1");
    await timed("SHOW TABLES", answers("SHOW TABLES", tables));
    for (const view of ["tables", "table_privileges"]) {
      await timed(`count ${view}`, answers(`SELECT count(*) FROM information_schema.${view}`, tables));
    }
    const ofOne = "SELECT * FROM information_schema.columns WHERE table_schema = 'sales' AND table_name = 't7'";
    await timed("one table's columns", answers(ofOne, 3));
    await timed("DROP CATALOG CASCADE", answers("DROP CATALOG prod CASCADE", 0));
    world.advance(8 * DAY);
    await timed("the purge", world.maintain);
    const left = await scanAll(await world.services.metastore.snapshot(), OBJECT_PREFIX, 100);
    if (left.length === 100) throw new Error("The purge did not finish");
    return [...figures, { name: "peak memory", value: process.resourceUsage().maxRSS / 1024, unit: "MB" }];
  } finally {
    clearInterval(forgetting);
    await world.close();
  }
}

export default async function statements(scale: number) {
  const count = Math.ceil((1000 * scale) / TEAMS) * TEAMS;
  const target = `under ${count / 200} s`;
  return [
    { name: `a file of ${count} GRANTs`, value: await throughTheCommand(count), unit: "s", target },
    { name: `${count} GRANTs, with the store 5 ms away`, value: await onTheCosmosDouble(count), unit: "s", target },
    ...(await overACatalog(Math.ceil(10_000 * scale))),
  ];
}
