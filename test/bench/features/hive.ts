// Syncing a Hive schema of 10,000 tables, a tenth Delta and a tenth partitioned, from a stand-in for the Hive metastore.
import { createTable, planTable } from "../../../lib/lake/delta/create-table.ts";
import { sparkSchema, startHiveDouble } from "../../migration/hive/hive-double.ts";
import { lakeUrl, startWorld } from "../../support/world.ts";

export default async function hiveSync(scale: number) {
  const count = Math.ceil(10_000 * scale);
  const hive = await startHiveDouble();
  const world = await startWorld({ environment: { LAKEWARDEN_HIVE_METASTORE: hive.address } });

  async function sync(expected: string) {
    const [started, cpu] = [performance.now(), process.cpuUsage()];
    const { id } = await world.admin.post("@/hive-syncs", { source: "hive_metastore.old", target: "prod.sales" });
    const { jobs, clock } = world.services;
    // Jobs take turns, and those that follow up on the new tables are no part of the sync.
    while (["waiting", "running"].includes((await jobs.get(id))?.state ?? ""))
      await jobs.runDue({ until: clock() + 100 });
    const { tables } = await world.admin.get(`@/hive-syncs/${id}`);
    const done = tables.filter(({ description }) => description === expected).length;
    if (done !== count) throw new Error(`${done} of ${count} tables ended as '${expected}'`);
    const { user, system } = process.cpuUsage(cpu);
    return { seconds: (performance.now() - started) / 1000, cpuEach: (user + system) / 1000 / count };
  }

  try {
    const columns = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`Column${index}`, "string"]));
    const plan = planTable({ schema: JSON.parse(sparkSchema(columns)) });
    for (let index = 0; index < count; index++) {
      const [isDelta, isPartitioned] = [index % 10 === 0, index % 10 === 1];
      const partitionKeys = isPartitioned ? [{ name: "column0", type: "string" }] : [];
      hive.put(`old.t${index}`, { columns, provider: isDelta ? "delta" : "parquet" }, { partitionKeys });
      const folderOf = (day: number) => [day, lakeUrl(`hive/old/t${index}/column0=${day}`)];
      if (isPartitioned) hive.partitions.set(`old.t${index}`, Object.fromEntries([...Array(30).keys()].map(folderOf)));
      if (isDelta) await createTable(world.folder(lakeUrl(`hive/old/t${index}`)), plan, { now: world.clock });
    }
    const first = await sync("Created.");
    const calls = hive.calls.length;
    const again = await sync("Already up to date.");
    return [
      {
        name: `sync ${count} Hive tables, a tenth Delta and a tenth partitioned`,
        value: first.seconds,
        unit: "s",
        target: "< 60",
      },
      { name: "CPU for each table, with the stand-ins'", value: first.cpuEach, unit: "ms", target: "flat" },
      { name: "Thrift calls for that", value: calls, unit: "calls" },
      { name: "sync them again, unchanged", value: again.seconds, unit: "s" },
      { name: "CPU for each unchanged table", value: again.cpuEach, unit: "ms", target: "flat" },
      { name: "Peak memory, with the stand-ins'", value: process.resourceUsage().maxRSS / 1000, unit: "MB" },
    ];
  } finally {
    await Promise.all([world.close(), hive.close()]);
  }
}
