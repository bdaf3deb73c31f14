import { createHash } from "node:crypto";
import fc from "fast-check";
import { parquetWriteBuffer } from "hyparquet-writer";
import { describe, expect, test } from "vitest";
import { encodeCheckpoint } from "../../../lib/lake/delta/checkpoint.ts";
import { LogFollower } from "../../../lib/lake/delta/follower.ts";
import { commitPath, stagedCommitPath, versionPrefix } from "../../../lib/lake/delta/paths.ts";
import { readSnapshot } from "../../../lib/lake/delta/snapshot.ts";
import { add, filesOf, lines, memoryFolder, metaData, pathsOf, protocol, remove, struct, tableOf } from "./tables.ts";

const checkpoint = (version: number, ending = "parquet") => `_delta_log/${versionPrefix(version)}.checkpoint.${ending}`;
const vector = (name: string) => ({ storageType: "i", pathOrInlineDv: name, sizeInBytes: 4, cardinality: 1 });

test("every version agrees with a forward replay, wherever the checkpoint is", async () => {
  const step = fc.uniqueArray(fc.tuple(fc.constantFrom("a", "b", "c"), fc.constantFrom("drop", "", "v1", "v2")), {
    selector: ([path]) => path,
  });
  const property = fc.asyncProperty(
    fc.array(step, { minLength: 1, maxLength: 6 }),
    fc.nat(6),
    async (steps, checkpointAt) => {
      const folder = tableOf([]);
      const live = new Map<string, string>();
      const more = (name?: string) => (name ? { deletionVector: vector(name) } : {});
      const expected = [[]];
      for (const changes of steps) {
        const actions: object[] = [{ commitInfo: {} }];
        for (const [path, next] of changes) {
          const before = live.get(path);
          if (next === "drop") live.delete(path);
          else actions.push(add(path, more(live.set(path, next).get(path))));
          if (before !== undefined && before !== next) actions.push(remove(path, more(before)));
        }
        const version = expected.push([...live].sort()) - 1;
        folder.commit(version, actions);
        if (version !== checkpointAt) continue;
        const adds = [...live].map(([path, name]) => add(path, more(name)));
        folder.put(checkpoint(version), await encodeCheckpoint([protocol(), metaData(), ...adds]));
      }
      for (const [version, files] of expected.entries()) {
        const found = await filesOf(folder, { version });
        expect(found.map(({ path, action }) => [path, action.deletionVector?.pathOrInlineDv ?? ""]).sort()).toEqual(
          files,
        );
      }
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("a remove finds its file under another spelling", async () => {
  expect(await pathsOf(tableOf([add("a%20b"), add("c")], [remove("%61 b")]))).toEqual(["c"]);
});

describe("checkpoints", () => {
  const head = [protocol(), metaData()];

  test("the newest complete one is used, whatever _last_checkpoint says", async () => {
    const folder = memoryFolder();
    folder.put(checkpoint(5, "0000000001.0000000002.parquet"), await encodeCheckpoint([add("a"), add("b")]));
    folder.put(checkpoint(5, "0000000002.0000000002.parquet"), await encodeCheckpoint([...head, add("c")]));
    folder.commit(6, [remove("b")]);
    folder.put(checkpoint(6, "0000000001.0000000002.parquet"), await encodeCheckpoint(head));
    folder.put(checkpoint(6), "");
    folder.commit(7, [add("d")]);
    for (const pointer of ['{"version":2}', '{"version":6}', '{"version":99}', "{"]) {
      folder.put("_delta_log/_last_checkpoint", pointer);
      expect(await pathsOf(folder)).toEqual(["a", "c", "d"]);
    }
    await expect(readSnapshot(folder, { version: 4 })).rejects.toThrow("The next one that can be read is 5");
  });

  async function longLog() {
    const folder = tableOf([], ...Array.from({ length: 103 }, (_, index) => [add(`f${index}`)]));
    folder.put(checkpoint(100), await encodeCheckpoint([...head, add("old")]));
    folder.put("_delta_log/_last_checkpoint", '{"version":100}');
    return folder;
  }

  test("a long log is listed from its last checkpoint, and whole for time travel", async () => {
    const folder = await longLog();
    expect(await pathsOf(folder)).toEqual(["f100", "f101", "f102", "old"]);
    expect(folder.listed.length).toBeLessThan(15);
    expect(await pathsOf(folder, { version: 1 })).toEqual(["f0"]);
  });

  test("a follower reads no file while the log stands still, and misses no change", async () => {
    const [folder, follower] = [await longLog(), new LogFollower()];
    const latest = async () => {
      const { version, schema } = await follower.latest(folder);
      return `${version} ${schema.fields[0]?.name}`;
    };
    await latest();
    folder.reads.length = 0;
    expect(await latest()).toBe("103 id");
    expect(folder.reads).toEqual([]);
    folder.commit(104, [metaData({ schema: struct("next:long") })]);
    expect(await latest()).toBe("104 next");
    folder.commit(104, [metaData({ schema: struct("same:long") })]);
    expect(await latest()).toBe("104 same");
    folder.files.clear();
    folder.commit(0, head);
    expect(await latest()).toBe("0 id");
  });

  test("a v2 checkpoint's sidecars are read for files, and not for metadata", async () => {
    const folder = memoryFolder();
    const content = await encodeCheckpoint([add("a"), remove("gone")]);
    folder.put("_delta_log/_sidecars/one.parquet", content);
    const sidecar = { path: "one.parquet", sizeInBytes: content.length };
    folder.put(checkpoint(3, "80a0-83e8.json"), lines([protocol(["v2Checkpoint"]), metaData(), { sidecar }]));
    await readSnapshot(folder);
    expect(folder.reads).toHaveLength(1);
    expect(await pathsOf(folder)).toEqual(["a"]);
    folder.files.delete("_delta_log/_sidecars/one.parquet");
    await expect(pathsOf(folder)).rejects.toThrow("one.parquet is missing");
  });

  test("a Parquet v2 checkpoint names sidecars too, and struct statistics give the record count", async () => {
    const group = (name: string, num_children: number) => ({ name, num_children, repetition_type: "OPTIONAL" });
    const leaf = (name: string, type: string) => ({ name, type, repetition_type: "OPTIONAL" });
    const parquet = (name: string, row: object, elements: object[]) =>
      new Uint8Array(
        parquetWriteBuffer({ schema: [group("root", 1), ...elements], columnData: [{ name, data: [row] }] }),
      );
    const folder = memoryFolder();
    const row = { ...add("a", { partitionValues: { p: "1" } }).add, stats_parsed: { numRecords: 7n } };
    const content = parquet("add", row, [
      group("add", 6),
      ...[
        leaf("path", "BYTE_ARRAY"),
        leaf("size", "INT32"),
        leaf("modificationTime", "INT32"),
        leaf("dataChange", "BOOLEAN"),
      ],
      ...[group("partitionValues", 1), leaf("p", "BYTE_ARRAY"), group("stats_parsed", 1), leaf("numRecords", "INT64")],
    ]);
    folder.put("_delta_log/_sidecars/one.parquet", content);
    const sidecar = { path: "one.parquet", sizeInBytes: content.length };
    const elements = [group("sidecar", 2), leaf("path", "BYTE_ARRAY"), leaf("sizeInBytes", "INT32")];
    folder.put(checkpoint(3, "80a0-83e8.parquet"), parquet("sidecar", sidecar, elements));
    folder.commit(4, head);
    expect(await filesOf(folder)).toMatchObject([{ path: "a", action: { stats: '{"numRecords":7}' } }]);
  });

  test("a large one is read in batches, with few requests", async () => {
    const folder = memoryFolder();
    const noise = (text: string) => createHash("shake256", { outputLength: 400 }).update(text).digest("base64");
    const adds = Array.from({ length: 5000 }, (_, index) => add(`${index}`, { stats: noise(`${index}`) }));
    folder.put(checkpoint(0), await encodeCheckpoint([...head, ...adds]));
    const files = await filesOf(folder);
    expect(files.map(({ action }) => action.path + action.stats)).toEqual(adds.map(({ add }) => add.path + add.stats));
    expect(folder.reads.length).toBeLessThan(12);
  });

  test("one that is cut short is an error, not an empty table", async () => {
    const folder = memoryFolder();
    folder.put(checkpoint(0), (await encodeCheckpoint(head)).subarray(0, -20));
    await expect(readSnapshot(folder)).rejects.toThrow("cut short");
  });
});

describe("catalog-managed tables", () => {
  const fileName = `${versionPrefix(2)}.3a0d65cd.json`;
  const folder = tableOf([protocol(["catalogManaged"]), add("a")], [add("b")], [add("unratified")], [add("later")]);
  folder.put(stagedCommitPath(fileName), lines([add("c")]));

  test("the catalog's commits win, and later files are ignored", async () => {
    const ratified = { commits: [{ version: 2, fileName }], latestVersion: 2 };
    expect(await pathsOf(folder, { ratified })).toEqual(["a", "b", "c"]);
    expect(await pathsOf(folder, { ratified: { commits: [], latestVersion: -1 } })).toEqual(["a"]);
  });

  test("they are refused without the catalog, or with a file name that climbs", async () => {
    await expect(readSnapshot(folder)).rejects.toThrow("catalogManaged");
    const ratified = { commits: [{ version: 2, fileName: `../${versionPrefix(2)}.json` }], latestVersion: 2 };
    await expect(readSnapshot(folder, { ratified })).rejects.toThrow("not that of a staged commit");
  });
});

test.each(["name", "id"])("in %s mapping mode, partition values come back under the column's name", async (mode) => {
  const [id, country] = struct("id:long,country:string").fields.map((field, index) => ({
    ...field,
    metadata: { "delta.columnMapping.id": index + 1, "delta.columnMapping.physicalName": `col-${index}` },
  }));
  const schema = { type: "struct" as const, fields: [id, country] };
  const folder = tableOf([
    protocol(["columnMapping"]),
    metaData({ schema, partitionColumns: ["Country"], configuration: { "delta.columnMapping.mode": mode } }),
    add("a", { partitionValues: { "col-1": "Japan", country: "decoy" } }),
    add("b", { partitionValues: { "col-1": "" } }),
  ]);
  expect((await filesOf(folder)).map((file) => file.partitionValues)).toEqual([
    { country: "Japan" },
    { country: null },
  ]);
});

test("a large commit streams, with characters split across chunks and 64-bit statistics intact", async () => {
  const stats = '{"maxValues":{"id":9007199254740993}}';
  const paths = Array.from({ length: 2000 }, (_, index) => `${"日本".repeat(20)}${index}`);
  const files = await filesOf(tableOf(paths.map((path) => add(path, { stats }))));
  expect(files.map(({ path, action }) => [path, action.stats])).toEqual(paths.map((path) => [path, stats]));
});

test.each([
  ["an unknown reader feature", lines([protocol(["deletionVectors", "teleport"])]), "uses 'teleport'"],
  ["a newer reader", '{"protocol":{"minReaderVersion":4,"minWriterVersion":8}}', "reader version 4"],
  ["an empty commit", "", "is empty"],
  ["a commit cut short", lines([add("a")]).slice(0, -9), "cut short"],
  ["a line that is no action", "7", "not an action"],
  ["a wrong type", lines([add("a", { size: "1" })]), "no valid size"],
  ["an integer past 2^53", lines([add("a", { baseRowId: 2 ** 60 })]), "no valid baseRowId"],
  ["a file both added and removed", lines([add("a"), remove("a")]), "both adds and removes"],
  ["a missing partition column", lines([metaData({ partitionColumns: ["x"] })]), "column that its schema lacks"],
])("%s is refused", async (_, content, message) => {
  const folder = tableOf([]);
  folder.put(commitPath(1), content);
  await expect(pathsOf(folder)).rejects.toThrow(message);
});

test("a gap, an absent log, a version to come and a huge commit each say so", async () => {
  const folder = tableOf([], [add("a")], [add("b")]);
  await expect(readSnapshot(memoryFolder())).rejects.toMatchObject({ code: "NOT_FOUND" });
  await expect(readSnapshot(folder, { version: 3 })).rejects.toThrow("latest version is 2");
  const { entries } = await folder.list("_delta_log");
  const huge = { ...folder, list: async () => ({ entries: entries.map((entry) => ({ ...entry, size: 2 ** 40 })) }) };
  await expect(readSnapshot(huge)).rejects.toThrow("too large");
  folder.files.delete(commitPath(1));
  await expect(readSnapshot(folder)).rejects.toThrow("lacks version 1");
});

test("blank lines, CRLF, nulls and unknown actions change nothing", async () => {
  const folder = tableOf([]);
  folder.put(commitPath(1), `\uFEFF{"novel":{}}\r\n\r\n${lines([{ ...add("a", { tags: null }), remove: null }])}\r\n`);
  expect(await pathsOf(folder)).toEqual(["a"]);
});

test("a change of type that the protocol does not list is refused", async () => {
  const changedFrom = (fromType: string) => {
    const field = { ...struct("id:long").fields[0], metadata: { "delta.typeChanges": [{ fromType, toType: "long" }] } };
    return readSnapshot(
      tableOf([protocol(["typeWidening"]), metaData({ schema: { type: "struct", fields: [field] } })]),
    );
  };
  expect((await changedFrom("integer")).version).toBe(0);
  await expect(changedFrom("string")).rejects.toThrow("a change of type from string to long");
});
