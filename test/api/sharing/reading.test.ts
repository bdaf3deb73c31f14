import { afterAll, beforeAll, expect, test } from "vitest";
import { runCall } from "../../../lib/call/run-call.ts";
import { type Patch, save } from "../../../lib/catalog/save.ts";
import { commitPath } from "../../../lib/lake/delta/paths.ts";
import { MINUTE } from "../../../lib/model/clock.ts";
import type { Resolved } from "../../../lib/model/securable.ts";
import { add, lines, metaData, protocol, remove, struct } from "../../lake/delta/tables.ts";
import { sql } from "../../support/sql.ts";
import { ANA, BEN, lakeUrl, ROOT, startWorld, type World } from "../../support/world.ts";
import { add as addCommit, commitOf, managedTable } from "../delta/support.ts";
import { DELTA_FORMAT, grantShare, partition, SHARES, shareUpdate, shareWith } from "./support.ts";

const ORDERS = "prod.sales.orders";
const HISTORY = { history_data_sharing_status: "ENABLED" };
const schema = struct("id:long,country:string,year:int");
const feed = { "delta.enableChangeDataFeed": "true", "delta.constraints.secret": "country != 'KP'" };
const byCountry = metaData({ schema, partitionColumns: ["country", "year"], configuration: feed });
const at = (country: string | null, year = "2025") => ({
  partitionValues: { country, year },
  size: 10,
  stats: JSON.stringify({ numRecords: 5 }),
});
const cdc = (path: string, country: string) => ({ cdc: { path, ...at(country), dataChange: false } });

let world: World;

async function tableWith(name: string, ...commits: object[][]) {
  const folder = world.folder(lakeUrl(`prod/sales/${name}`));
  for (const [version, actions] of commits.entries())
    await folder.write(commitPath(version), Buffer.from(lines(actions)));
  await world.admin.createTable(`prod.sales.${name}`);
  return folder;
}

async function setOn<K extends "table" | "schema">(kind: K, name: string, patchOf: (target: Resolved<K>) => Patch<K>) {
  const who = await world.services.identity.authenticator.authenticate(world.tokenOf(ROOT));
  await runCall(world.services, { requestId: crypto.randomUUID(), action: "test", who }, (call) =>
    call.change(async (change) => {
      const permit = await change.permit("setPolicy", kind, name);
      await save(change, permit, patchOf(permit.target));
    }),
  );
}

beforeAll(async () => {
  world = await startWorld();
  const folder = await tableWith(
    "orders",
    [protocol(), byCountry, add("us0", at("US")), add("de0", at("DE")), add("none0", at(null))],
    [add("c=a%20b%2525/us1", at("US", "2026")), add("uk1", at("UK", "2026"))],
    [remove("us0", at("US")), remove("de0", at("DE")), add("us2", at("US")), cdc("usc", "US"), cdc("dec", "DE")],
  );
  for (const file of ["c=a b%25/us1", "uk1"]) await folder.write(file, Buffer.from(`bytes of ${file}`));
  for (const who of [ANA, "engineers"])
    await world.admin.grant("metastore/metastore", who, "CREATE SHARE", "CREATE RECIPIENT");
});
afterAll(() => world.close());

test("each URL reads its one file and nothing else, for no longer than the token lasts, and is audited", async () => {
  const expiresAt = world.clock() + 10 * MINUTE;
  const share = await shareWith(world, world.admin, "urls", { expiration_time: expiresAt });
  await share.add(ORDERS, { shared_as: "Public.Us", partitions: [partition("year", "02026"), partition("year", "1")] });
  const [head, metadata, { file }, ...rest] = await share.read("PUBLIC.us");
  expect([head, rest.length]).toEqual([{ protocol: { minReaderVersion: 1 } }, 1]);
  expect(metadata.metaData.configuration).toEqual({});
  expect(file).toMatchObject({ partitionValues: { country: "US", year: "2026" }, size: 10 });
  expect(file.expirationTimestamp).toBeLessThanOrEqual(expiresAt);
  expect(await (await fetch(file.url)).text()).toBe("bytes of c=a b%25/us1");
  expect((await fetch(file.url.replace(/c%3D.*\?/, "uk1?"))).status).toBe(403);
  expect((await fetch(file.url, { method: "DELETE" })).status).toBe(403);

  const [event] = (await world.services.audit.query({ limit: 1 })).events;
  expect(event).toMatchObject({
    id: new URL(file.url).searchParams.get("scid"),
    action: "deltaSharingQueryTable",
    params: { recipient: "urls", version: "2", files: "2", bytes: "20" },
  });

  world.store.faults = { rates: { fail: 1 }, only: ({ partition }) => partition.container === "audit" };
  await expect(share.read("public.us")).rejects.toThrow("503");
  world.store.faults = {};
});

test.each([{}, DELTA_FORMAT])("a partition limit holds in every route, with headers %j", async (format) => {
  const share = await shareWith(world, world.admin, `limited${Object.keys(format).length}`);
  await share.add(ORDERS, { ...HISTORY, partitions: [partition("COUNTRY", "US")] });
  const files = (what: object | string) => share.files("sales.orders", what, format);
  expect(await files({})).toEqual(["us1", "us2"]);
  expect(await files({ predicateHints: ["country = 'UK' OR true"] })).toEqual(["us1", "us2"]);
  expect(await files({ predicateHints: ["country = 'UK'"] })).toEqual([]);
  expect(await files({ version: 0 })).toEqual(["us0"]);
  expect(await files({ startingVersion: 1, endingVersion: 99 })).toEqual(["us0", "us1", "us2"]);
  expect(await files("changes?startingVersion=0")).toEqual(["us0", "us1", "usc"]);
  expect(JSON.stringify(await share.read("sales.orders", "metadata", format))).not.toMatch(/KP|numFiles|size/);
  await share.update(ORDERS, { comment: "An update that names no partitions keeps them" });
  expect(await files({})).toEqual(["us1", "us2"]);
});

test("limits can use LIKE, null and the recipient's properties, and must name partition columns", async () => {
  const share = await shareWith(world, world.admin, "kinds");
  await expect(share.add(ORDERS, { partitions: [partition("id", "1")] })).rejects.toThrow(
    "The table's are: country, year",
  );
  await expect(share.add(ORDERS, { partitions: [partition("year", "soon")] })).rejects.toThrow("which is a int");
  await expect(share.add(ORDERS, { partitions: [{ values: [] }] })).rejects.toThrow("at least one value");
  await share.add(ORDERS);
  const limitedTo = (...partitions: object[]) =>
    share.update(ORDERS, { partitions }).then(() => share.files("sales.orders"));
  expect(await limitedTo(partition("country", "_K", { op: "LIKE" }), partition("country"))).toEqual(["none0", "uk1"]);
  expect(await limitedTo(partition("country", undefined, { recipient_property_key: "home" }))).toEqual([]);
  for (const [home, files] of [
    ["", []],
    ["UK", ["uk1"]],
  ] as const) {
    await world.admin.patch("~/recipients/kinds", { properties_kvpairs: { properties: { home } } });
    expect(await share.files("sales.orders")).toEqual(files);
  }
  expect(await limitedTo()).toHaveLength(4);
});

test("versions that are partitioned some other way are refused, and their files never pass as null", async () => {
  const folder = await tableWith(
    "reshaped",
    [protocol(), metaData({ schema, configuration: feed }), add("mixed")],
    [byCountry, remove("mixed", { partitionValues: {} }), add("none1", at(null))],
  );
  const share = await shareWith(world, world.admin, "reshaped");
  await share.add("prod.sales.reshaped", { ...HISTORY, partitions: [partition("country")] });
  expect(await share.files("sales.reshaped", "changes?startingVersion=1")).toEqual(["none1"]);
  await folder.write(commitPath(2), Buffer.from(lines([metaData({ schema }), remove("none1", at(null)), add("all")])));
  for (const what of [{}, { version: 0 }, { startingVersion: 1 }, "changes?startingVersion=0&endingVersion=1"]) {
    await expect(share.read("sales.reshaped", what)).rejects.toThrow("not partitioned by the columns");
  }
});

test("history is served only when shared, and from the start version", async () => {
  const share = await shareWith(world, world.admin, "past");
  await share.add(ORDERS);
  const then = new Date(world.clock()).toISOString();
  const past = [
    { version: 1 },
    { timestamp: then },
    { startingVersion: 2 },
    "changes?startingVersion=2",
    "metadata?version=1",
    `version?startingTimestamp=${then}`,
  ];
  for (const what of past) await expect(share.read("sales.orders", what)).rejects.toThrow(/403.*WITH HISTORY/);
  for (const [method, path] of [
    ["GET", "/version"],
    ["HEAD", ""],
  ] as const) {
    expect(
      (await share.recipient.send(method, share.routeOf("sales.orders") + path)).headers.get("delta-table-version"),
    ).toBe("2");
  }
  await share.update(ORDERS, { ...HISTORY, start_version: 1 });
  expect(await share.files("sales.orders", { version: 1 })).toHaveLength(5);
  for (const what of [{ version: 0 }, { startingVersion: 0 }, "changes?startingTimestamp=2020-01-01T00:00:00Z"]) {
    await expect(share.read("sales.orders", what)).rejects.toThrow("shared from version 1");
  }
});

test("hints spare files only where the partition values decide, and a limit counts only rows that are sure", async () => {
  const share = await shareWith(world, world.admin, "hints");
  await share.add(ORDERS);
  const sql = (...predicateHints: string[]) => share.files("sales.orders", { predicateHints });
  expect(await sql("2025 < year", "country <> 'US'")).toEqual(["uk1"]);
  expect(await sql("country IS NULL")).toEqual(["none0"]);
  for (const hint of ["NOT (id = 1)", "country = 1", "country > ''  OR country IS NULL", "(("])
    expect(await sql(hint)).toHaveLength(4);
  const children = [
    { op: "column", name: "year", valueType: "int" },
    { op: "literal", value: "300", valueType: "int" },
  ];
  expect(
    await share.files("sales.orders", { jsonPredicateHints: JSON.stringify({ op: "lessThan", children }) }),
  ).toEqual([]);
  expect(await share.files("sales.orders", { limitHint: 6 })).toHaveLength(2);
  expect(await share.files("sales.orders", { limitHint: 1, predicateHints: ["id = 7"] })).toHaveLength(4);
});

test("deletion vectors need history and the Delta format, and a log that points outside is refused", async () => {
  const deletionVector = {
    storageType: "u",
    pathOrInlineDv: "ab^-aqEH.-t@S}K{vb[*k^",
    offset: 1,
    sizeInBytes: 36,
    cardinality: 2,
  };
  await tableWith("vectors", [protocol(["deletionVectors"]), metaData(), add("data", { deletionVector })]);
  await tableWith("escaping", [protocol(), metaData(), add("fine"), add("../orders/uk1")]);
  const share = await shareWith(world, world.admin, "vectors");
  await share.add("prod.sales", { data_object_type: "SCHEMA" });
  await expect(share.read("sales.escaping")).rejects.toThrow("outside the table's folder");
  await expect(share.read("sales.vectors", {}, DELTA_FORMAT)).rejects.toThrow("still hold deleted rows");
  await share.update("prod.sales", { data_object_type: "SCHEMA", ...HISTORY });
  await expect(share.read("sales.vectors")).rejects.toThrow("responseformat=delta");
  const [, , { file }] = await share.read("sales.vectors", {}, DELTA_FORMAT);
  expect(file.deltaSingleAction.add.deletionVector).toEqual({
    ...deletionVector,
    storageType: "p",
    pathOrInlineDv: expect.stringMatching(/\/ab\/deletion_vector_[\w-]{36}\.bin\?.*sig=/),
  });
});

test("a large answer is whole even when another takes its place in memory halfway", async () => {
  const names = Array.from({ length: 40 }, (_, index) => `f${index}`);
  await tableWith("large", [
    protocol(),
    metaData(),
    ...names.map((name) => add(name, { stats: "\0secret\0".repeat(2000) })),
  ]);
  const share = await shareWith(world, world.admin, "large");
  await share.add("prod.sales.large");
  const { body } = await share.recipient.fetch(`${share.routeOf("sales.large")}/query`, { method: "POST" });
  let text = "";
  for await (const chunk of body ?? []) {
    if (text === "") expect(await share.files("sales.large")).toHaveLength(40);
    text += Buffer.from(chunk);
  }
  expect(text.match(/f\d+(?=\?sv=)/g)).toEqual(names);
});

test("a catalog-managed table is served with the commits that only the catalog knows", async () => {
  const table = await managedTable(world.admin, "managed");
  const [folder, commit] = [world.folder(table.location), commitOf(1)];
  await folder.write(commitPath(0), Buffer.from(lines([protocol(["catalogManaged"]), metaData()])));
  await folder.write(`_delta_log/_staged_commits/${commit["file-name"]}`, Buffer.from(lines([add("staged")])));
  await table.update(world.admin, addCommit(commit));
  const share = await shareWith(world, world.admin, "managed");
  await share.add("prod.sales.managed");
  expect(await share.files("sales.managed")).toEqual(["staged"]);
  expect(JSON.stringify(await share.read("sales.managed", {}, DELTA_FORMAT))).not.toContain("catalogManaged");
});

test("a whole schema lists what its owner can read, in pages, and never widens a table's own entry", async () => {
  await world.admin.post("~/schemas", { catalog_name: "prod", name: "wide" });
  await world.admin.admit(ANA, "prod.wide");
  for (const name of ["a", "b", "hidden", "own", "z"]) {
    await world.admin.createTable(`prod.wide.${name}`);
    if (name !== "hidden") await world.admin.grant(`table/prod.wide.${name}`, ANA, "SELECT");
  }
  const share = await shareWith(world, world.as(ANA), "wide");
  await share.add("prod.wide", { data_object_type: "SCHEMA" });
  await share.add("prod.wide.own", { shared_as: "wide.c" });
  await share.add("prod.wide.z", { shared_as: "other.z" });
  const names: string[] = [];
  for (let token: string | undefined = ""; token !== undefined; ) {
    const page = await share.recipient.get(`${SHARES}/wide/all-tables?maxResults=1&pageToken=${token}`);
    names.push(...page.items.map(({ schema, name }: Record<string, string>) => `${schema}.${name}`));
    token = page.nextPageToken;
  }
  expect(names).toEqual(["other.z", "wide.a", "wide.b", "wide.c"]);
  expect((await share.recipient.get(`${SHARES}/wide/schemas`)).items).toEqual([
    { name: "other", share: "wide" },
    { name: "wide", share: "wide" },
  ]);
  for (const name of ["hidden", "own", "absent"])
    await expect(share.read(`wide.${name}`)).rejects.toThrow("The share has no table");
  await expect(world.as(ANA).patch("~/shares/wide", { owner: ROOT })).rejects.toThrow("runs with its owner's rights");
});

test("a limited table is not removed into the hands of its whole schema", async () => {
  const share = await shareWith(world, world.admin, "beside");
  await share.add("prod.sales", { data_object_type: "SCHEMA" });
  await share.add(ORDERS, { partitions: [partition("country", "US")] });
  const removal = shareUpdate("REMOVE", ORDERS);
  await expect(world.admin.patch("~/shares/beside", removal)).rejects.toThrow("without its limits");
  const { updates } = shareUpdate("REMOVE", "prod.sales", { data_object_type: "SCHEMA" });
  expect((await world.admin.patch("~/shares/beside", { updates: [...removal.updates, ...updates] })).objects).toEqual(
    [],
  );
});

test("the change feed never guesses a removed file's size, and a time may lack its seconds", async () => {
  await tableWith("sizeless", [protocol(), metaData({ configuration: feed }), add("a")], [remove("a")]);
  const share = await shareWith(world, world.admin, "sizeless");
  await share.add("prod.sales.sizeless", HISTORY);
  const changes = "changes?startingTimestamp=2020-01-01T00:00Z";
  expect(await share.files("sales.sizeless", `${changes}&endingVersion=0`)).toEqual(["a"]);
  await expect(share.read("sales.sizeless", changes)).rejects.toThrow("without giving its size");
});

test("every read is decided again: the grant, the owner's privileges and policies that came later", async () => {
  await tableWith("guarded", [protocol(), metaData(), add("file")]);
  const [name, ben] = ["prod.sales.guarded", world.as(BEN)];
  const share = await shareWith(world, ben, "guarded");
  await expect(share.add(name)).rejects.toThrow("403");
  await world.admin.admit("engineers", "prod.sales", "SELECT");
  await share.add(name);
  const isServed = () =>
    share.files("sales.guarded").then(
      () => true,
      (error) => (/^403/.test(error.message) ? false : error),
    );
  expect(await isServed()).toBe(true);

  await grantShare(ben, "guarded", "guarded", "remove");
  expect([await isServed(), (await share.recipient.get(SHARES)).items]).toEqual([false, []]);
  await grantShare(ben, "guarded", "guarded");
  await world.admin.revoke("schema/prod.sales", "engineers", "SELECT");
  await expect(share.read("sales.guarded")).rejects.toThrow("The provider can no longer share this table");
  expect((await ben.get("~/shares/guarded?include_shared_data=true")).objects[0].status).toBe("PERMISSION_DENIED");
  await world.admin.grant("schema/prod.sales", "engineers", "SELECT");

  const principal = async (user: string) => ({ id: (await world.as(user).get("@/me")).id, name: user });
  const stamps = { createdAt: 0, createdBy: "", updatedAt: 0, updatedBy: "" };
  const filter = { functionId: crypto.randomUUID(), using: [] };
  const filterBen = async (...except: string[]) => {
    const [to, exempt] = [[await principal(BEN)], await Promise.all(except.map(principal))];
    const effect = { type: "row_filter", ...filter } as const;
    const policy = {
      id: "p",
      name: "p",
      forKind: "table",
      to,
      except: exempt,
      matchColumns: [],
      effect,
      tagIds: [],
      ...stamps,
    } as const;
    await setOn("table", name, () => ({ policies: [policy] }));
  };
  await filterBen(BEN);
  expect(await isServed()).toBe(true);
  await filterBen();
  expect(await isServed()).toBe(false);
  await ben.patch("~/shares/guarded", { owner: "engineers" });
  expect(await isServed(), "a group does not get its member past a policy").toBe(false);

  await setOn("table", name, () => ({ policies: [] }));
  expect(await isServed()).toBe(true);
  await setOn("table", name, ({ object }) => ({ spec: { ...object.spec, rowFilter: filter } }));
  expect(await isServed()).toBe(false);
  await expect((await shareWith(world, world.admin, "owners")).add(name)).rejects.toThrow(
    "it has a row filter or column mask",
  );

  await world.admin.delete(`~/tables/${name}`);
  await world.admin.createTable(name);
  await expect(share.read("sales.guarded")).rejects.toThrow("404");
});

test("a table's own terms outlast its drop, so its shared schema never serves it whole", async () => {
  await tableWith("limited", [protocol(), metaData(), add("file")]);
  const share = await shareWith(world, world.admin, "limited");
  await share.add("prod.sales", { data_object_type: "SCHEMA", ...HISTORY });
  await share.add("prod.sales.limited");
  const history = () => share.read("sales.limited", { startingVersion: 0 });

  await sql(world.admin, "DROP TABLE prod.sales.limited");
  await share.update("prod.sales", { data_object_type: "SCHEMA", comment: "Any change" });
  await sql(world.admin, "UNDROP TABLE prod.sales.limited");
  await expect(history()).rejects.toThrow("Only the table's latest version");

  await sql(world.admin, "DROP TABLE prod.sales.limited; CREATE TABLE prod.sales.limited (id INT)");
  await expect(history()).rejects.toThrow("The share has no table");
  const { items } = await share.recipient.get(`${SHARES}/limited/all-tables`);
  expect(items.map(({ name }) => name)).not.toContain("limited");

  await share.add("prod.sales.limited");
  expect(await share.files("sales.limited")).toEqual([]);
});
