// Latency and request units at a steady rate: the service and the Cosmos DB SDK, against the double 5 ms away.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { HEAD_KEY, metastorePartition } from "../../../lib/metastore/log.ts";
import { openCosmosStore } from "../../../lib/store/cosmos/cosmos-store.ts";
import { startCosmosDouble } from "../../store/cosmos-double/cosmos-double.ts";
import { ROOT, startWorld } from "../../support/world.ts";
import { inParallel, range } from "../load.ts";
import { median } from "../report.ts";

const LATENCY_MS = 5;
const PER_SECOND = 500;
const SECONDS = 5;
const CHANGES_PER_SECOND = 5;
const TABLES = 200;

/** Open loop: each request leaves when it is due, and is timed from then, however slow the others are. */
async function medianAt(perSecond: number, seconds: number, send: (index: number) => Promise<unknown>) {
  const started = performance.now();
  const times: Promise<number>[] = [];
  for (const index of range(perSecond * seconds)) {
    const due = started + (1000 * index) / perSecond;
    while (performance.now() < due) await sleep(due - performance.now());
    times.push(send(index).then(() => performance.now() - due));
  }
  return median(await Promise.all(times));
}

export default async function cosmos() {
  const double = await startCosmosDouble();
  const open = () => openCosmosStore({ ...double.connection, clock: Date.now });
  const [store, timerStore] = [open(), open()];
  const [readers, strangers] = ["reader", "stranger"].map((kind) => range(19).map((at) => `${kind}${at}@example.com`));
  const directory = { admins: [ROOT], users: [...readers, ...strangers], groups: { readers } };
  const world = await startWorld({ store, directory });
  // In Azure the timer has an instance of its own, which must read every audit block that it indexes.
  const timer = await world.newInstance(timerStore);
  const { admin } = world;
  const tables = await inParallel(range(TABLES), 32, (at) => admin.createTable(`prod.sales.t${at}`));
  await admin.admit("readers", "prod.sales", "SELECT");

  const someOf = (names: string[], index: number) => world.as(names[index % names.length]);
  const get = async (index: number) => {
    const { name } = await someOf(readers, index).get(`~/tables/prod.sales.t${index % TABLES}`);
    assert.equal(name, `t${index % TABLES}`);
  };
  const credential = async (index: number) => {
    const { azure_user_delegation_sas } = await someOf(readers, index).vend(tables[index % TABLES]);
    assert.match(azure_user_delegation_sas.sas_token, /sig=/);
  };
  const denial = async (index: number) => {
    const body = { table_id: tables[index % TABLES].table_id, operation: "READ" };
    assert.equal((await someOf(strangers, index).send("POST", "~/temporary-table-credentials", body)).status, 403);
  };
  const change = (index: number) =>
    admin.grant(`table/prod.sales.t${index % TABLES}`, readers[index % readers.length], "MODIFY");

  async function settle() {
    await world.services.audit.flush();
    while (await timer.services.audit.index());
  }

  async function measure(name: string, trips: number, send: (index: number) => Promise<unknown>) {
    await settle();
    const [before, cpu] = [{ ...double.charged }, process.cpuUsage()];
    const p50 = await medianAt(PER_SECOND, SECONDS, send);
    const { user, system } = process.cpuUsage(cpu);
    const target = `${trips} × the round trip`;
    await settle();
    const each = (units: keyof typeof before) => (double.charged[units] - before[units]) / (PER_SECOND * SECONDS);
    return [
      { name: `${name}, p50 alone`, value: await medianAt(20, 1, send), unit: "ms", target },
      { name: `${name}, p50 at ${PER_SECOND} a second`, value: p50, unit: "ms", target },
      { name: `${name}, its decision`, value: each("requestUnits") - each("audit"), unit: "RU", target: "under 1" },
      { name: `${name}, its audit and indexing`, value: each("audit"), unit: "RU", target: "under 5" },
      { name: `${name}, share of a core, with the double's`, value: (user + system) / SECONDS / 1e4, unit: "%" },
    ];
  }

  try {
    for (const send of [get, credential, denial]) await inParallel(range(1000), 32, send);
    await inParallel(range(readers.length), 1, (index) => change(TABLES - 1 - index));
    double.settings.latencyMs = LATENCY_MS;
    const roundTrip = await medianAt(50, 1, () => store.read(metastorePartition, [HEAD_KEY]));
    const figures = [
      { name: "One round trip through the SDK", value: roundTrip, unit: "ms" },
      ...(await measure("Get a table", 1, get)),
      ...(await measure("Table credential", 2, credential)),
      ...(await measure("Denial", 2, denial)),
    ];
    const [granted] = await Promise.all([
      medianAt(CHANGES_PER_SECOND, SECONDS, change),
      medianAt(PER_SECOND, SECONDS, get),
    ]);
    const name = `Grant, p50 beside ${PER_SECOND} gets a second`;
    return [...figures, { name, value: granted, unit: "ms", target: "3 × the round trip" }];
  } finally {
    await world.close();
    await Promise.all([timerStore.close(), double.close()]);
  }
}
