import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { exportStore } from "../../lib/cli/archive/export-store.ts";
import { importStore } from "../../lib/cli/archive/import-store.ts";
import { temporaryStore } from "../support/temporary-store.ts";
import { startWorld } from "../support/world.ts";
import { bytes, createVolume, deliverEvents, readFeed } from "./volumes.ts";

test("after a restore, a feed refuses an earlier cursor, which would skip changes", async () => {
  const store = await temporaryStore();
  const world = await startWorld({ store });
  onTestFinished(() => world.close());
  const { route, folder } = await createVolume(world, "docs");
  const write = (name: string) => folder.write(name, bytes("x")).then(() => deliverEvents(world));
  await world.services.audit.flush();
  await world.maintain();
  const backup = join(world.data, "backup.gz");
  await exportStore(store, backup, { clock: Date.now });
  await write("before.csv");
  const { cursor } = await readFeed(world.admin, route);

  await world.services.audit.flush();
  await importStore(store, backup, { clock: Date.now, replace: true });
  await write("after.csv");
  await expect(readFeed(world.admin, route, cursor)).rejects.toThrow(/400.*restored since/);
  const again = await readFeed(world.admin, route);
  expect(again.lines).toEqual(["created after.csv"]);
  expect((await readFeed(world.admin, route, again.cursor)).lines).toEqual([]);
});

test("a volume's feed can start near its end", async () => {
  const world = await startWorld();
  onTestFinished(() => world.close());
  const { route, folder } = await createVolume(world, "docs");
  for (const names of ["ab", "cde"]) {
    for (const name of names) await folder.write(name, bytes("x"));
    await deliverEvents(world);
  }
  const { changes } = await readFeed(world.admin, route);
  for (const tail of [0, 2, 4, 9]) {
    const page = await world.admin.get(`${route}/changes?tail=${tail}`);
    expect(page.changes).toEqual(changes.slice(Math.max(0, 5 - tail)));
    expect((await readFeed(world.admin, route, page.cursor)).changes).toEqual([]);
  }
  await expect(world.admin.get("@/external-locations/lake/changes?tail=1")).rejects.toThrow("Only a volume");
});
