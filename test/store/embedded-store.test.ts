import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { open as openLmdb } from "lmdb";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { MINUTE } from "../../lib/model/clock.ts";
import { openEmbeddedStore } from "../../lib/store/embedded/embedded-store.ts";
import { numberPart } from "../../lib/store/keys.ts";
import type { Store } from "../../lib/store/store.ts";
import { countUp, partition } from "./counter.ts";

let directory: string;
let store: Store;
let now = 0;

const open = () => openEmbeddedStore({ directory, clock: () => now });
const put = (key: string, value: unknown, ttlSeconds?: number) =>
  store.commit(partition, [{ type: "put", key, value, ttlSeconds }]);
const read = async (key: string) => (await store.read(partition, [key]))[0]?.value;
const script = fileURLToPath(new URL("other-process.ts", import.meta.url));
const otherProcess = (job: string) => ["--import", "tsx", script, job, directory];

/** Looks at the file itself, with the store closed meanwhile. */
async function inFile(look) {
  await store.close();
  const root = openLmdb({ path: join(directory, "store.mdb"), overlappingSync: false });
  const seen = look(root);
  await root.close();
  store = await open();
  return seen;
}

beforeEach(async () => {
  directory = await mkdtemp(join(tmpdir(), "lakewarden-store-"));
  store = await open();
});
afterEach(async () => {
  await store.close();
  await rm(directory, { recursive: true });
});

test("the very next read sees another process's commit, though that process was killed", async () => {
  await put("a", "ours");
  expect(await read("a")).toBe("ours");
  // Blocking keeps LMDB's own timer from renewing the snapshot for us.
  expect(spawnSync(process.execPath, otherProcess("commit-and-die")).status).not.toBe(0);
  expect(await read("a")).toBe("theirs");
});

test("two processes lose none of each other's guarded writes", async () => {
  const other = spawn(process.execPath, otherProcess("count"), { stdio: ["ignore", "pipe", "inherit"] });
  const exit = once(other, "exit");
  await once(other.stdout, "data");
  await countUp(store, 100);
  expect(await exit).toEqual([0, null]);
  expect(await read("count")).toBe(200);
});

test("a folder can be opened and closed again while this process is committing to it", async () => {
  const counting = countUp(store, 30);
  for (let round = 0; round < 10; round++) {
    const second = await open();
    await countUp(second, 1);
    await second.close();
  }
  await counting;
  expect(await read("count")).toBe(40);
});

test("concurrent commits share a flush, and closing waits for them", async () => {
  const transactions = () => inFile((root) => root.getStats().lastTxnId);
  const before = await transactions();
  const commits = Array.from({ length: 200 }, (_, index) => put(numberPart(index), index));
  expect((await transactions()) - before).toBeLessThan(commits.length / 2);
  await Promise.all(commits);
  expect(await read(numberPart(199))).toBe(199);
});

test("a closed store refuses calls", async () => {
  await store.close();
  for (const call of [read("a"), put("a", 1)]) {
    await expect(call).rejects.toMatchObject({ code: "TEMPORARILY_UNAVAILABLE" });
  }
});

test("expired records leave the file, and renewed ones stay", async () => {
  await Promise.all(Array.from({ length: 700 }, (_, index) => put(numberPart(index), index, 5)));
  await put(numberPart(1), "for ever");
  await put(numberPart(2), "for longer", 600);
  now += 2 * MINUTE;
  await put("a", 1);
  await put("a", 2);
  const counts = await inFile((root) => ["records", "expiries"].map((name) => root.openDB(name, {}).getKeysCount()));
  expect(counts).toEqual([3, 1]);
  expect([await read(numberPart(1)), await read(numberPart(2))]).toEqual(["for ever", "for longer"]);
});

test("refuses a newer format", async () => {
  const upgrade = (root) => root.openDB("about", { encoding: "json" }).putSync("format", 2);
  await expect(inFile(upgrade)).rejects.toThrow(/in format 2.*Upgrade Lakewarden/);
});

test("reads and commits carry on while the file is reopened to free memory", async () => {
  let resident = process.memoryUsage.rss();
  const rss = vi.spyOn(process.memoryUsage, "rss").mockImplementation(() => (resident += 1e9));
  onTestFinished(() => rss.mockRestore());
  await put("large", "x".repeat(1_000_000));
  const reading = async () => {
    for (let round = 0; round < 20; round++) expect(await read("large")).toHaveLength(1_000_000);
  };
  await Promise.all([countUp(store, 20), reading(), countUp(store, 20)]);
  expect(rss.mock.calls.length).toBeGreaterThan(10);
  expect(await read("count")).toBe(40);
});

test.runIf(process.platform === "linux")(
  "a full disk fails the commit, and neither the store nor the process",
  async () => {
    const limited = ["-c", 'ulimit -f 1500 && exec "$@"', "bash", process.execPath, ...otherProcess("fill-the-disk")];
    const { status, stdout } = spawnSync("bash", limited, { encoding: "utf8" });
    expect([status, stdout.trim()]).toEqual([0, JSON.stringify({ code: "OUTCOME_UNKNOWN", small: "x" })]);
  },
);

// Commits that start together all pass the first look at their conditions, so LMDB's own check decides between them.
test.each([0, 1, 2, 3])(
  "of racing commits that share condition %i of four, one is whole and the rest absent",
  async (shared) => {
    const racers = ["a", "b", "c"];
    const keyOf = (racer: string, index: number) => (index === shared ? "shared" : `${racer}${index}`);
    for (const racer of racers) for (const index of [1, 3]) await put(keyOf(racer, index), "old");
    const batches = await Promise.all(
      racers.map(async (racer) => {
        const keys = [0, 1, 2, 3].map((index) => keyOf(racer, index));
        const conditions = (await store.read(partition, keys)).map((old, index) =>
          old
            ? { type: "replace", key: old.key, value: racer, guard: old.guard }
            : { type: "create", key: keys[index], value: racer },
        );
        return [{ type: "put", key: `${racer}-also`, value: racer }, ...conditions];
      }),
    );
    const results = await Promise.all(batches.map((batch) => store.commit(partition, batch)));
    expect(results).toMatchObject([{ committed: true }, ...Array(2).fill({ committed: false, key: "shared" })]);
    const values = (await store.scan(partition, { from: "", to: "~", limit: 100 })).map(({ value }) => value);
    expect(values.filter((value) => value !== "old")).toEqual(Array(5).fill("a"));
  },
);
