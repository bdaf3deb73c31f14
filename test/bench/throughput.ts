// Lakewarden over HTTP, beside a bare server and, when asked, the peer.
import { existsSync } from "node:fs";
import { cp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { startLakewarden } from "./lakewarden.ts";
import { drive, type Load, type Measured, range } from "./load.ts";
import { startPeer } from "./peer.ts";
import { median, printTable, rounded } from "./report.ts";
import { freePorts, startProcess } from "./server-process.ts";
import { clientAt, READERS, type Target, userName } from "./target.ts";
import { fill, otherKindLoads, type Workload, workloadsFor } from "./workload.ts";

export interface ThroughputOptions {
  tables: number;
  groups: number;
  seconds: number;
  /** Words from the names of the calls to measure. */
  only?: string[];
  /** Where to keep the filled store, or to find it. */
  keep?: string;
  /** The peer's classpath. */
  peer?: string;
}

const AGAINST_BARE = ["Get table", "Table credential"];

/** Waits until the server has worked off the requests that wrk abandoned, which would run into the next window. */
async function settle(target: Target) {
  for (let quick = 0, tries = 0; quick < 3 && tries < 100; tries++) {
    const started = performance.now();
    const { status } = await clientAt(target.url, target.adminToken).send("GET", "~/catalogs/bench");
    quick = status === 200 && performance.now() - started < 100 ? quick + 1 : 0;
  }
}

/** A table can be created with the wrong name or granted to the wrong user at full speed, so look at some. */
async function checkReplies(target: Target, ids: readonly string[]) {
  await settle(target);
  for (const index of range(20).map((part) => Math.floor((part * ids.length) / 20.5))) {
    const table = await clientAt(target.url, target.tokenOf(userName(index))).get(`~/tables/bench.sales.t${index}`);
    if (table.table_id !== ids[index] || table.columns.length !== 12)
      throw new Error(`${target.name} gave a wrong table`);
  }
}

const WINDOWS = 3;

const middle = (windows: Measured[]): Measured => ({
  ...windows.toSorted((a, b) => a.perSecond - b.perSecond)[windows.length >> 1],
  failed: windows.reduce((sum, { failed }) => sum + failed, 0),
});

interface Plan {
  warmUp(workload: Workload): number;
  seconds: number;
  only?: string[];
  /** Run before each window of the calls that have a target against it, since a machine's speed drifts. */
  bare?: () => Promise<Measured>;
}

async function measureAll(target: Target, ids: readonly string[], { warmUp, seconds, only, bare }: Plan) {
  const rates = new Map<string, Measured & { ofBare?: number }>();
  const bareWindows: Measured[] = [];
  let readingMegabytes = 0;
  for (const workload of workloadsFor(target, ids)) {
    const { name, load } = workload;
    if (only && !only.some((words) => name.includes(words))) continue;
    await drive(target.url, await load(0), warmUp(workload));
    const [windows, shares]: [Measured[], number[]] = [[], []];
    for (const run of range(WINDOWS)) {
      await checkReplies(target, ids);
      const floor = AGAINST_BARE.includes(name) ? await bare?.() : undefined;
      const measured = await drive(target.url, await load(run + 1), seconds);
      if (measured.failed > 0) console.error(`${target.name}, ${name}: ${measured.failed} failed. ${measured.example}`);
      windows.push(measured);
      if (!floor) continue;
      bareWindows.push(floor);
      shares.push(measured.perSecond / floor.perSecond);
    }
    await checkReplies(target, ids);
    if (AGAINST_BARE.includes(name)) readingMegabytes = target.process.peakMegabytes();
    rates.set(name, { ...middle(windows), ofBare: median(shares) });
    console.error(`${target.name}, ${name}: ${windows.map(({ perSecond }) => rounded(perSecond)).join("; ")}`);
  }
  return { rates, bare: middle(bareWindows), readingMegabytes, megabytes: target.process.peakMegabytes() };
}

/** Sends one table's reply to every request. */
async function startBare(target: Target, load: Load, seconds: number) {
  const body = JSON.stringify(await clientAt(target.url, target.adminToken).get("~/tables/bench.sales.t1"));
  const port = await freePorts();
  const url = `http://127.0.0.1:${port}`;
  const { stop } = await startProcess(
    process.execPath,
    [new URL("bare-server.js", import.meta.url).pathname, `${port}`, body],
    () => fetch(url),
  );
  const measure = () => drive(url, load, seconds);
  await measure();
  return { measure, stop };
}

async function timePages(target: Target) {
  const admin = clientAt(target.url, target.adminToken);
  await admin.admit("outsider@example.com", "bench.sales");
  for (const index of [1, 500, 999]) await admin.grant(`table/bench.sales.t${index}`, "outsider@example.com", "SELECT");
  const rows = [];
  for (const [user, count] of [
    [READERS[0], 100],
    ["outsider@example.com", 3],
  ] as const) {
    const times = [];
    for (const end = performance.now() + 5000; times.length < 50 && performance.now() < end; ) {
      const started = performance.now();
      const { tables } = await clientAt(target.url, target.tokenOf(user)).get(
        "~/tables?catalog_name=bench&schema_name=sales&max_results=100",
      );
      times.push(performance.now() - started);
      if (tables.length !== count) throw new Error(`A page held ${tables.length} tables, not ${count}`);
    }
    rows.push([
      `A page of 100, for a caller who sees ${count === 3 ? "three" : "all"}`,
      `${rounded(median(times))} ms`,
    ]);
  }
  return rows;
}

async function measurePeer(classpath: string, { tables, seconds, only }: ThroughputOptions) {
  const peer = await startPeer(classpath);
  const ids = await fill(peer, tables, 4);
  const { startMilliseconds } = await peer.restart();
  // The JVM needs longer to warm up, and its slow calls a longer window.
  const plan = { warmUp: ({ isWrite }: Workload) => (isWrite ? 60 : 20), seconds: 2 * seconds, only };
  return { startMilliseconds, ...(await measureAll(peer, ids, plan).finally(peer.close)) };
}

async function filledLakewarden({ tables, groups, keep }: ThroughputOptions) {
  const kept = keep && join(keep, `${tables}-tables-${groups}-groups`);
  const idsFile = `${kept}.json`;
  if (kept && existsSync(idsFile)) {
    return { target: await startLakewarden(groups, kept), ids: JSON.parse(await readFile(idsFile, "utf8")) };
  }
  const target = await startLakewarden(groups);
  const ids = await fill(target, tables, 128);
  if (kept) {
    await target.process.stop();
    await cp(target.data, kept, { recursive: true });
    await writeFile(idsFile, JSON.stringify(ids));
  }
  return { target, ids };
}

export async function throughput(options: ThroughputOptions) {
  const { tables, groups, seconds, only, peer: classpath } = options;
  const { target, ids } = await filledLakewarden(options);
  const { startMilliseconds } = await target.restart();
  const bare = await startBare(target, await workloadsFor(target, ids)[0].load(0), seconds);
  const ours = await measureAll(target, ids, { warmUp: () => 10, seconds, only, bare: bare.measure }).finally(
    bare.stop,
  );
  const extras = only ? [] : await timePages(target);
  for (const [name, load] of Object.entries(only ? {} : await otherKindLoads(target))) {
    const { perSecond, failed } = await drive(target.url, load, 2);
    ours.rates.set(name, { perSecond, failed } as Measured);
  }
  await target.close();
  const peer = classpath ? await measurePeer(classpath, options) : undefined;

  const shown = ({ perSecond, p99 }: Measured) => `${rounded(perSecond)}${p99 ? ` (${rounded(p99)} ms)` : ""}`;
  console.log(
    `\n${rounded(tables)} tables and grants, callers in ${rounded(groups)} groups. Requests a second, with p99.`,
  );
  printTable(
    ["Call", "Lakewarden", "Of bare", ...(peer ? ["Unity Catalog", "Ratio"] : [])],
    [...ours.rates].map(([name, rate]) => {
      const theirs = peer?.rates.get(name);
      const compared = [
        theirs ? shown(theirs) : "",
        theirs?.perSecond ? `${rounded(rate.perSecond / theirs.perSecond)}x` : "",
      ];
      return [name, shown(rate), rate.ofBare ? `${Math.round(100 * rate.ofBare)}%` : "", ...(peer ? compared : [])];
    }),
  );
  const beside = (theirs: number | undefined, unit: string) =>
    theirs ? ` (Unity Catalog: ${rounded(theirs)} ${unit})` : "";
  printTable(
    ["Measure", "Result"],
    [
      ...(ours.bare.perSecond ? [["Bare Hono server", shown(ours.bare)]] : []),
      ["Start to first answer", `${rounded(startMilliseconds)} ms${beside(peer?.startMilliseconds, "ms")}`],
      [
        "Peak memory through get and credential",
        `${rounded(ours.readingMegabytes)} MB${beside(peer?.readingMegabytes, "MB")}`,
      ],
      ["Peak memory through every call", `${rounded(ours.megabytes)} MB${beside(peer?.megabytes, "MB")}`],
      ...extras,
    ],
  );
  if ([...ours.rates.values()].some(({ failed }) => failed > 0)) throw new Error("Lakewarden gave wrong replies");
}
