import { afterAll, beforeAll, expect, test } from "vitest";
import { requireFiles } from "../../../lib/broker/credentials.ts";
import type { Call } from "../../../lib/call/call.ts";
import { runCall } from "../../../lib/call/run-call.ts";
import { ratifiedOf } from "../../../lib/catalog/commits/ledger.ts";
import { commitCatalogOf } from "../../../lib/catalog/commits/ratify.ts";
import { save } from "../../../lib/catalog/save.ts";
import { commitFiles } from "../../../lib/lake/delta/commit.ts";
import { readSnapshot } from "../../../lib/lake/delta/snapshot.ts";
import { HOUR } from "../../../lib/model/clock.ts";
import { protocol as logProtocol, metaData } from "../../lake/delta/tables.ts";
import { FaultyStore, type StoreCall } from "../../support/faulty-store.ts";
import { ANA, BEN, CY, lakeUrl, ROOT, startWorld, type World } from "../../support/world.ts";
import { add, backfilled, commitOf, creation, field, managedTable, protocol, SCHEMA, struct } from "./support.ts";

const DAY = 24 * HOUR;
const CONFLICT = "409 CommitVersionConflictException";
const INVALID = "400 InvalidParameterValueException";

let world: World;
beforeAll(async () => {
  world = await startWorld();
  await world.admin.admit("engineers", "prod.sales", "CREATE TABLE", "SELECT", "MODIFY");
  await world.admin.admit(ANA, "prod.sales", "SELECT");
});
afterAll(() => world.close());

const isCommit = ({ method, keys }: StoreCall) => method === "commit" && keys.some((key) => key.endsWith(":commits"));
const setColumns = (...fields: object[]) => ({ action: "set-columns", columns: struct(...fields) });
const logFile = (version: number) => `_delta_log/${String(version).padStart(20, "0")}.json`;
const lines = (...actions: object[]) => Buffer.from(actions.map((action) => `${JSON.stringify(action)}\n`).join(""));

async function asRoot<T>(operation: (call: Call) => Promise<T>) {
  const who = await world.services.identity.authenticator.authenticate(world.tokenOf(ROOT));
  return runCall(world.services, { requestId: crypto.randomUUID(), action: "test", who }, operation);
}

async function auditedVersions(name: string) {
  const { events } = await world.services.audit.query({ limit: 1000 });
  return events
    .filter((event) => event.outcome === "allowed" && event.objects[0]?.name === `prod.sales.${name}`)
    .flatMap((event) => event.params?.version ?? [])
    .sort();
}

test("a table is staged, created, committed to, backfilled, renamed and dropped", async () => {
  const ben = world.as(BEN);
  const tags = { type: "map", "key-type": "string", "value-type": "long", "value-contains-null": false };
  const columns = struct(field("day", "date", { elementType: 1 }), field("tags", tags));
  const table = await managedTable(ben, "events", { columns, "partition-columns": ["DAY"] });
  expect((await ben.get(table.path)).metadata).toMatchObject({
    "table-uuid": table.id,
    "table-type": "MANAGED",
    columns,
    "partition-columns": ["day"],
    properties: { "delta.feature.catalogManaged": "supported" },
    "last-commit-version": 0,
  });
  for (const version of [1, 2]) expect(await table.update(ben, add(commitOf(version)))).toBe("200");
  expect(await table.versions()).toEqual([2, [2, 1]]);
  await table.update(ben, backfilled(2), add(commitOf(3)));
  expect(await table.versions()).toEqual([3, [3]]);

  expect((await ben.send("POST", `${table.path}/metrics`, { "table-id": table.id })).status).toBe(204);
  expect((await ben.send("POST", `${table.path}/rename`, { "new-name": "past" })).status).toBe(204);
  expect((await ben.send("GET", table.path)).body.error.type).toBe("NoSuchTableException");
  expect((await ben.get(`${SCHEMA}/tables/past`))["latest-table-version"]).toBe(3);
  expect((await ben.send("HEAD", `${SCHEMA}/tables/past`)).status).toBe(204);
  expect((await ben.send("DELETE", `${SCHEMA}/tables/past`)).status).toBe(204);
  expect((await ben.send("HEAD", `${SCHEMA}/tables/past`)).status).toBe(404);
});

test("racing writers on two instances get one winner a version, whether or not they change metadata", async () => {
  const table = await managedTable(world.admin, "raced");
  const writers = [world.as(BEN), (await world.newInstance()).as(BEN)];
  for (const version of [1, 2, 3]) {
    const commits = Array.from({ length: 8 }, () => commitOf(version));
    const outcomes = await Promise.all(
      commits.map((commit, index) =>
        table.update(
          writers[index % 2] ?? world.admin,
          add(commit),
          ...(index < version * 3 - 1 ? [setColumns(field(`c${index}`))] : []),
        ),
      ),
    );
    expect(outcomes.toSorted()).toEqual(["200", ...Array(7).fill(CONFLICT)]);
    expect((await world.admin.get(table.path)).commits[0]).toEqual(commits[outcomes.indexOf("200")]);
  }
});

test("a retried commit succeeds and changes nothing, even after its backfill", async () => {
  const table = await managedTable(world.admin, "retried");
  const [first, rival] = [commitOf(1), commitOf(1)];
  await table.update(world.admin, add(first), setColumns(field("old")));
  await table.update(world.admin, add(commitOf(2)), setColumns(field("new")));
  expect(await table.update(world.admin, add(first), setColumns(field("old")))).toBe("200");

  const folder = world.folder(table.location);
  await folder.write(`_delta_log/_staged_commits/${first["file-name"]}`, Buffer.from("first"));
  await folder.write(`_delta_log/_staged_commits/${rival["file-name"]}`, Buffer.from("rival"));
  await folder.write(logFile(1), Buffer.from("first"));
  await table.update(world.admin, backfilled(2));
  expect(await table.update(world.admin, add(first))).toBe("200");
  expect(await table.update(world.admin, add(rival))).toBe(CONFLICT);
  expect((await world.admin.get(table.path)).metadata).toMatchObject({
    columns: struct(field("new")),
    "last-commit-version": 2,
  });
});

test("bad updates are refused whole", async () => {
  const table = await managedTable(world.admin, "strict");
  const name = commitOf(1)["file-name"];
  for (const bad of [
    `../${name}`,
    `${name}/../../x.json`,
    `abfss://a@b.dfs.core.windows.net/${name}`,
    `${name}\n`,
    commitOf(2)["file-name"],
  ]) {
    expect(await table.update(world.admin, add({ ...commitOf(1), "file-name": bad }))).toBe(INVALID);
  }
  const comment = { action: "set-table-comment", comment: "lost" };
  expect(await table.update(world.admin, comment, add(commitOf(2)))).toBe(INVALID);
  expect(await table.update(world.admin, backfilled(1))).toBe(INVALID);
  expect(await table.update(world.admin, add(commitOf(1)), add(commitOf(2)))).toBe(INVALID);
  const plain = { ...protocol, "reader-features": [] };
  expect(await table.update(world.admin, add(commitOf(1)), { action: "set-protocol", protocol: plain })).toBe(INVALID);
  for (const requirements of [
    [{ type: "assert-table-uuid", uuid: crypto.randomUUID() }],
    [...table.body().requirements, { type: "assert-etag", etag: "old" }],
  ]) {
    const { body } = await world.admin.send("POST", table.path, { requirements, updates: [add(commitOf(1))] });
    expect(body.error).toMatchObject({ type: "UpdateRequirementConflictException", code: 409 });
  }
  expect(await table.versions()).toEqual([0, []]);
  expect((await world.admin.get("~/tables/prod.sales.strict")).comment).toBeUndefined();

  for (let version = 1; version <= 50; version++) await table.update(world.admin, add(commitOf(version)));
  expect(await table.update(world.admin, add(commitOf(51)))).toBe("429 ResourceExhaustedException");
  expect(await table.update(world.admin, add(commitOf(51)), backfilled(1))).toBe("200");
});

test("only someone who may write the files commits, and a schema change cannot weaken a mask", async () => {
  const mapped = (name: string, physical: string) =>
    field(name, "string", { "delta.columnMapping.physicalName": physical });
  const table = await managedTable(world.admin, "masked", { columns: struct(mapped("note", "a"), mapped("ssn", "b")) });
  expect(await table.update(world.as(ANA), add(commitOf(1)))).toBe("403 PermissionDeniedException");
  expect(await table.update(world.as(ANA), backfilled(0))).toBe("403 PermissionDeniedException");
  expect((await world.as(CY).send("GET", table.path)).status).toBe(403);

  await world.admin.grant("table/prod.sales.masked", ANA, "MODIFY");
  const { function_id: functionId } = await world.admin.post("~/functions", {
    function_info: {
      catalog_name: "prod",
      schema_name: "sales",
      name: "hide",
      input_params: { parameters: [{ name: "v", type_text: "string", type_name: "STRING", position: 0 }] },
      data_type: "STRING",
      full_data_type: "string",
      routine_body: "SQL",
      routine_definition: `CASE WHEN is_account_group_member('engineers') THEN v ELSE '*' END`,
    },
  });
  await asRoot((call) =>
    call.change(async (change) => {
      const permit = await change.permit("setPolicy", "table", "prod.sales.masked");
      await save(change, permit, {
        spec: { ...permit.target.object.spec, masks: [{ column: "ssn", functionId, using: [] }] },
      });
    }),
  );
  expect(await table.update(world.as(ANA), add(commitOf(1)))).toBe("403 PermissionDeniedException");
  const change = (...fields: object[]) => table.update(world.as(BEN), add(commitOf(1)), setColumns(...fields));
  expect(await change(mapped("ssn", "a"), mapped("note", "b"))).toBe("400 BadRequestException");
  expect(await change(mapped("note", "a"), { ...mapped("ssn", "b"), type: "long" })).toBe(
    "403 PermissionDeniedException",
  );
  expect(await change(mapped("remark", "a"), mapped("ssn", "b"), mapped("more", "c"))).toBe("200");
});

test("a data-only commit leaves the head alone, and takes three round trips before it stands", async () => {
  const table = await managedTable(world.admin, "quick");
  await table.update(world.admin, add(commitOf(1)));
  const { version } = await world.services.metastore.snapshot();
  const rows = { action: "set-domain-metadata", updates: { "delta.rowTracking": { rowIdHighWaterMark: 7 } } };
  const { calls } = await world.store.measure(() => table.update(world.admin, add(commitOf(2)), rows));
  expect(
    calls
      .filter(({ keys }) => keys.some((key) => key === "head" || key.endsWith(":commits")))
      .map(({ method }) => method),
  ).toEqual(["read", "read", "commit"]);
  expect((await world.services.metastore.snapshot()).version).toBe(version);
  expect((await world.admin.get(table.path)).metadata.properties["delta.rowTracking.rowIdHighWaterMark"]).toBe("7");
});

test("a commit is applied and audited once, whatever the store does", async () => {
  const table = await managedTable(world.admin, "shaken");
  for (const [index, fault] of (["lostReply", "timeout", "commitLate"] as const).entries()) {
    world.store.failNext(fault, isCommit);
    expect(await table.update(world.admin, add(commitOf(index + 1)))).toBe("200");
  }
  await world.store.landLateCommits();

  const cutOff = new FaultyStore(world.store);
  const crashing = await world.newInstance(cutOff);
  cutOff.faults = { rates: { fail: 1 }, only: ({ partition }) => partition.container === "audit" };
  expect(await table.update(crashing.as(ROOT), add(commitOf(4)))).toBe("200");
  cutOff.faults = {};
  expect(await auditedVersions("shaken")).toEqual(["1", "2", "3"]);
  await world.maintain();
  expect(await auditedVersions("shaken")).toEqual(["1", "2", "3", "4"]);
  expect(await table.versions()).toEqual([4, [4, 3, 2, 1]]);
});

/** Another instance, which does `meanwhile` just before its first store call that `matches`. */
async function interrupted(method: "read" | "commit", meanwhile: () => Promise<unknown>) {
  const store = new FaultyStore(world.store);
  const original = store[method].bind(store) as (partition: unknown, items: unknown) => never;
  let pending: typeof meanwhile | undefined = meanwhile;
  store[method] = async (partition: unknown, items: unknown) => {
    const work = JSON.stringify(items).includes(':commits"') ? pending : undefined;
    if (work) pending = undefined;
    await work?.();
    return original(partition, items);
  };
  return (await world.newInstance(store)).as(ROOT);
}

test("a load never pairs new commits with old metadata", async () => {
  const table = await managedTable(world.admin, "paired");
  const reader = await interrupted("read", () =>
    table.update(world.admin, add(commitOf(1)), setColumns(field("later"))),
  );
  expect(await reader.get(table.path)).toMatchObject({
    "latest-table-version": 1,
    metadata: { columns: struct(field("later")) },
  });
  await world.admin.patch("~/tables/prod.sales.paired", { properties: { a: "b" } });
  expect((await reader.get(table.path)).metadata["last-commit-version"]).toBe(1);
});

test("a commit that landed is never refused, even when its table is dropped before the reply", async () => {
  const table = await managedTable(world.admin, "overtaken");
  const store = new FaultyStore(world.store);
  const slow = (await world.newInstance(store)).as(ROOT);
  const read = store.read.bind(store);
  store.read = async (partition, keys) => {
    if (keys.some((key) => key.endsWith(":commits"))) {
      store.read = read;
      await table.update(world.admin, add(commitOf(1)), { action: "set-properties", updates: { team: "a" } });
      await world.admin.delete("~/tables/prod.sales.overtaken");
    }
    return read(partition, keys);
  };
  expect(await table.update(slow, add(commitOf(2)))).toBe("500 CommitStateUnknownException");
});

test("a commit whose reply the store lost succeeds, although the trail is then unreachable", async () => {
  const table = await managedTable(world.admin, "unanswered");
  const store = new FaultyStore(world.store);
  const writer = (await world.newInstance(store)).as(ROOT);
  store.faults = { rates: { fail: 1 }, only: ({ partition }) => partition.container === "audit" };
  store.failNext("lostReply", isCommit);
  expect(await table.update(writer, add(commitOf(1)))).toBe("200");
  store.faults = {};
});

test("a commit in flight cannot land on a table that was purged meanwhile", async () => {
  const table = await managedTable(world.admin, "purged");
  const writer = await interrupted("commit", async () => {
    await world.admin.delete(table.path);
    world.advance(8 * DAY);
    await world.maintain();
  });
  expect(await table.update(writer, add(commitOf(1)))).toBe("404 NoSuchTableException");
});

test("a staging table is its creator's, and goes after seven days without a write", async () => {
  const stage = (name: string) =>
    world.as(BEN).post("~/staging-tables", { catalog_name: "prod", schema_name: "sales", name });
  const [idle, busy, used] = [await stage("draft"), await stage("draft"), await stage("draft")];
  const create = (user: string, location: string) =>
    world.as(user).send("POST", `${SCHEMA}/tables`, creation("draft", location));
  expect((await create("etl", used.staging_location)).status).toBe(403);
  expect((await world.as("etl").send("GET", `~/delta/v1/staging-tables/${used.id}/credentials`)).status).toBe(403);
  expect((await create(BEN, `${used.staging_location}/below`)).status).toBe(400);
  expect((await create(BEN, used.staging_location)).status).toBe(200);
  expect((await create(BEN, idle.staging_location)).body.error.type).toBe("AlreadyExistsException");

  const write = (staged: typeof idle, file: string) =>
    world.folder(staged.staging_location).write(file, Buffer.from("x"));
  const kept = () =>
    Promise.all(
      [idle, busy, used].map(async (staged) => !!(await world.folder(staged.staging_location).stat("first"))),
    );
  const wait = async (days: number) => {
    world.advance(days * DAY);
    for (let round = 0; round < 2; round++) await world.maintain();
  };
  for (const staged of [idle, busy, used]) await write(staged, "first");
  await wait(6);
  await write(busy, "day=1/second");
  await wait(2);
  expect(await kept()).toEqual([false, true, true]);
  await expect(world.as(BEN).vend({ table_id: idle.id }, "READ_WRITE")).rejects.toThrow("404");
  await wait(6);
  expect(await kept()).toEqual([false, false, true]);
});

test("the classic routes stage, create and commit", async () => {
  const { admin } = world;
  const { id, staging_location: uri } = await admin.post("~/staging-tables", {
    catalog_name: "prod",
    schema_name: "sales",
    name: "classic",
  });
  expect(
    (await admin.createTable("prod.sales.classic", { table_type: "MANAGED", storage_location: uri })).table_id,
  ).toBe(id);
  const info = {
    version: 1,
    timestamp: 5,
    file_name: commitOf(1)["file-name"],
    file_size: 1,
    file_modification_timestamp: 6,
  };
  const metadata = { description: "Now", schema: { columns: [{ name: "n", type_text: "int" }] } };
  const commit = (fields: object) => admin.post("~/delta/preview/commits", { table_id: id, table_uri: uri, ...fields });
  await expect(commit({ commit_info: info, table_uri: lakeUrl("other") })).rejects.toThrow("table_uri");
  await commit({ commit_info: info, metadata });
  await expect(commit({ commit_info: { ...info, file_name: commitOf(1)["file-name"] } })).rejects.toThrow("409");
  expect(await admin.get(`~/delta/preview/commits?table_id=${id}`)).toEqual({
    commits: [info],
    latest_table_version: 1,
  });
  expect(await admin.get("~/tables/prod.sales.classic")).toMatchObject({ comment: "Now", columns: [{ name: "n" }] });
  await expect(admin.get("~/delta/preview/commits")).rejects.toThrow("query parameters");
});

test("other tables load without commits, or send the client back to the tables API", async () => {
  const { admin } = world;
  const { metadata } = await admin.post(
    `${SCHEMA}/tables`,
    creation("outside", lakeUrl("outside"), {
      "table-type": "EXTERNAL",
      protocol: { "min-reader-version": 1, "min-writer-version": 2 },
    }),
  );
  const update = (...updates: object[]) =>
    admin.post(`${SCHEMA}/tables/outside`, {
      requirements: [{ type: "assert-table-uuid", uuid: metadata["table-uuid"] }],
      updates,
    });
  await expect(update(add(commitOf(1)))).rejects.toThrow("not managed by the catalog");
  const moved = await update({
    action: "update-metadata-snapshot-version",
    "last-commit-version": 4,
    "last-commit-timestamp-ms": 9,
  });
  expect(moved.metadata["last-commit-version"]).toBe(4);
  expect(moved.metadata.etag).not.toBe(metadata.etag);
  const credentials = (operation: string) =>
    world.as(ANA).get(`${SCHEMA}/tables/outside/credentials?operation=${operation}`);
  expect((await credentials("READ"))["storage-credentials"][0].config["azure.sas-token"]).toContain("sp=rl&");
  await expect(credentials("READ_WRITE")).rejects.toThrow("403");

  await admin.createTable("prod.sales.text", { data_source_format: "CSV" });
  expect((await admin.send("GET", `${SCHEMA}/tables/text`)).body.error.type).toBe("UnsupportedTableFormatException");
  const byPath = `~/delta/v1/catalogs/prod/schemas/delta/tables/${encodeURIComponent(lakeUrl("outside"))}`;
  expect((await admin.send("GET", byPath)).status).toBe(404);
  expect((await admin.get("~/delta/v1/config?catalog=prod&protocol-versions=1.0")).endpoints).toContain(
    "POST /v1/catalogs/{catalog}/schemas/{schema}/tables/{table}",
  );
});

test("the service's own writes are ratified, published and forgotten", async () => {
  const table = await managedTable(world.admin, "ours");
  const folder = world.folder(table.location);
  await folder.write(logFile(0), lines({ commitInfo: {} }, logProtocol(["catalogManaged"], []), metaData({})));
  const committed = await asRoot(async (call) => {
    const permit = await requireFiles(call, "write", await call.find("table", "prod.sales.ours"));
    const base = await readSnapshot(folder, { ratified: await ratifiedOf(call.services, permit.target) });
    return commitFiles(base, { mode: "append", files: [], now: world.clock, catalog: commitCatalogOf(call, permit) });
  });
  expect(committed).toMatchObject({ version: 1, isPublished: true });
  expect(await table.versions()).toEqual([1, []]);
  expect(await folder.stat(logFile(1))).toBeDefined();
});

test("a staged table whose writers pass the catalog by is read to the end of its log", async () => {
  const folder = world.folder(lakeUrl("bypassed"));
  await folder.write(logFile(0), lines(logProtocol([], []), metaData({})));
  await folder.write(logFile(1), lines({ commitInfo: {} }));
  expect((await readSnapshot(folder, { ratified: { commits: [], latestVersion: 0 } })).version).toBe(1);
});

test("a table stays catalog-managed, and UniForm metadata comes exactly with the commits of a UniForm table", async () => {
  const table = await managedTable(world.admin, "uniform");
  const update = (...updates: object[]) => table.update(world.admin, ...updates);
  expect(await update({ action: "remove-properties", removals: ["delta.feature.catalogManaged"] })).toBe(INVALID);

  const formats = "delta.universalFormat.enabledFormats";
  const enable = { action: "set-properties", updates: { [formats]: "iceberg" } };
  const converted = (folder: string) => ({
    ...add(commitOf(1)),
    uniform: { iceberg: { "metadata-location": `${folder}/metadata/v1.json` } },
  });
  expect(await update(converted(table.location))).toBe(INVALID);
  expect(await update(enable, converted(lakeUrl("elsewhere")))).toBe(INVALID);
  expect(await update(enable, converted(table.location))).toBe("200");
  expect(await update(add(commitOf(2)))).toBe(INVALID);
  expect(await update({ action: "remove-properties", removals: [formats] }, add(commitOf(2)))).toBe("200");
  expect(await world.admin.get(table.path)).not.toHaveProperty("uniform");
});
