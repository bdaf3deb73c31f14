import { afterAll, beforeAll, expect, test } from "vitest";
import { localIdentity, localPath } from "../../lib/local/stand-ins.ts";
import type { Json } from "../support/client.ts";
import { inParallel } from "../support/in-parallel.ts";
import { ANA, BEN, lakeUrl, ROOT, startWorld, type World } from "../support/world.ts";

let world: World;
beforeAll(async () => {
  world = await startWorld();
});
afterAll(() => world.close());

const inSales = { catalog_name: "prod", schema_name: "sales" };
const salesQuery = "?catalog_name=prod&schema_name=sales";
const names = (items: Json[]) => items.map((item) => item.name);

test.each([
  ["catalogs", "", "", {}],
  ["schemas", "prod.", "?catalog_name=prod", { catalog_name: "prod" }],
  ["tables", "prod.sales.", salesQuery, { ...inSales, table_type: "EXTERNAL", storage_location: lakeUrl("crud/t") }],
  ["volumes", "prod.sales.", salesQuery, { ...inSales, volume_type: "MANAGED" }],
  ["models", "prod.sales.", salesQuery, inSales],
  ["storage-credentials", "", "", { azure_managed_identity: { access_connector_id: localIdentity("connector") } }],
  ["external-locations", "", "", { url: localPath("crud"), credential_name: "lake" }],
])(
  "%s are created, found in any case, listed, renamed, transferred and deleted",
  async (path, prefix, query, fields) => {
    const { admin } = world;
    const created = await admin.post(`~/${path}`, { ...fields, name: "First", comment: "one" });
    expect(created).toMatchObject({
      name: "first",
      full_name: `${prefix}first`,
      comment: "one",
      owner: ROOT,
      updated_at: created.created_at,
    });
    expect(JSON.stringify(created)).not.toContain("null");
    expect(await admin.get(`/api/2.0/unity-catalog/${path}/${prefix.toUpperCase()}FIRST`)).toEqual(created);
    expect(Object.values<Json>(await admin.get(`~/${path}${query}`))[0]).toContainEqual(created);
    await expect(admin.post(`~/${path}`, { ...fields, name: "FIRST" })).rejects.toThrow(/^400 \w+_ALREADY_EXISTS/);

    const updated = await admin.patch(`~/${path}/${prefix}first`, {
      new_name: "second",
      comment: "",
      owner: "account users",
    });
    expect([updated.name, updated.comment, updated.owner]).toEqual(["second", undefined, "account users"]);
    await expect(admin.get(`~/${path}/${prefix}first`)).rejects.toThrow("404");
    expect(await admin.delete(`~/${path}/${prefix}second`)).toEqual({});
    await expect(admin.get(`~/${path}/${prefix}second`)).rejects.toThrow("404");
  },
);

test("a rename keeps grants and contents, and a name made again inherits nothing", async () => {
  const { admin } = world;
  await admin.post("~/schemas", { catalog_name: "prod", name: "old" });
  const table = await admin.createTable("prod.old.t");
  await admin.admit(ANA, "prod.old", "SELECT");
  await admin.patch("~/schemas/prod.old", { new_name: "new" });
  expect(await world.as(ANA).get("~/tables/prod.new.t")).toMatchObject({
    table_id: table.table_id,
    full_name: "prod.new.t",
  });
  await admin.post("~/schemas", { catalog_name: "prod", name: "old" });
  await expect(world.as(ANA).get("~/schemas/prod.old")).rejects.toThrow("lacks USE SCHEMA");
});

test("a refusal does not tell whether a hidden name exists", async () => {
  await world.admin.createTable("prod.sales.real");
  const refusal = async (name: string) =>
    JSON.stringify((await world.as(BEN).send("GET", `~/tables/prod.sales.${name}`)).body);
  expect(await refusal("real")).toContain("GRANT USE CATALOG ON CATALOG prod TO");
  expect((await refusal("fake")).replaceAll("fake", "real")).toBe(await refusal("real"));
});

test("lists page in name order, hold only what the caller may see, and come whole by default", async () => {
  const { admin } = world;
  await admin.post("~/schemas", { catalog_name: "prod", name: "wide" });
  const all = Array.from({ length: 300 }, (_, index) => `t${String(index).padStart(3, "0")}`);
  await inParallel(all, 100, (name) => admin.createTable(`prod.wide.${name}`));
  await admin.admit(ANA, "prod.wide");
  for (const name of ["t007", "t150", "t299"]) await admin.grant(`table/prod.wide.${name}`, "analysts", "SELECT");

  const list = "~/tables?catalog_name=prod&schema_name=wide";
  const pages = async (name: string, size: number) => {
    const found = [];
    for (let token = ""; token !== undefined; ) {
      const page = await world.as(name).get(`${list}&max_results=${size}&page_token=${token}`);
      found.push(names(page.tables));
      token = page.next_page_token;
    }
    return found;
  };
  expect(await pages(ROOT, 150)).toEqual([all.slice(0, 150), all.slice(150)]);
  expect(await pages(ROOT, 0)).toEqual([all]);
  expect(await pages(ANA, 2)).toEqual([["t007", "t150"], ["t299"]]);
  expect(names((await admin.get(list)).tables)).toEqual(all);
  const summaries = await admin.get(
    "~/table-summaries?catalog_name=prod&schema_name_pattern=w%25&table_name_pattern=t_99",
  );
  expect(summaries.tables.map((table: Json) => table.full_name)).toEqual([
    "prod.wide.t099",
    "prod.wide.t199",
    "prod.wide.t299",
  ]);
});

test("BROWSE shows a table's name and comment, only when asked, and never its location", async () => {
  await world.admin.createTable("prod.sales.browsed", { comment: "seen", properties: { hidden: "yes" } });
  await world.admin.grant("catalog/prod", "etl", "BROWSE");
  await expect(world.as("etl").get("~/tables/prod.sales.browsed")).rejects.toThrow("403");
  const table = await world.as("etl").get("~/tables/prod.sales.browsed?include_browse=true");
  expect([table.comment, table.browse_only, table.storage_location, table.properties, table.columns]).toEqual([
    "seen",
    true,
    undefined,
    {},
    [],
  ]);
});

test("a 4,000-column table round-trips exactly, on another instance too", async () => {
  const columns = Array.from({ length: 4000 }, (_, position) => {
    const name = `Colonne 🙂 ${position}`;
    const type_json = JSON.stringify({ name, type: "long", nullable: true, metadata: {} });
    return {
      name,
      type_text: "bigint",
      type_json,
      type_name: "LONG",
      type_precision: 0,
      type_scale: 0,
      position,
      nullable: true,
      comment: "é".repeat(300),
    };
  });
  await world.admin.createTable("prod.sales.very_wide", { columns });
  expect((await (await world.newInstance()).as(ROOT).get("~/tables/prod.sales.very_wide")).columns).toEqual(columns);
});

test("a managed table gets a Delta log, from which an external one's columns are read", async () => {
  const { admin } = world;
  const managed = await admin.createTable("prod.sales.started", { table_type: "MANAGED", storage_location: undefined });
  expect(managed.storage_location).toBe(localPath("metastore", `__unitystorage/tables/${managed.table_id}`));
  const commit = "_delta_log/00000000000000000000.json";
  const log = await world.folder(managed.storage_location).read(commit);
  expect(log.toString()).toContain('"minReaderVersion":1,"minWriterVersion":2');
  await world.folder(lakeUrl("prod/sales/from_log")).write(commit, log);
  expect(names((await admin.createTable("prod.sales.from_log", { columns: [] })).columns)).toEqual([
    "id",
    "country",
    "ssn",
  ]);
});

test("Spark's credentials among the properties are never stored", async () => {
  const properties = {
    "fs.azure.sas.fixed.token": "SECRET",
    "option.fs.unitycatalog.auth.token": "SECRET",
    kept: "yes",
  };
  const table = await world.admin.createTable("prod.sales.from_spark", { properties });
  expect(table.properties).toEqual({ kept: "yes" });
  expect(JSON.stringify(await world.admin.get(`@/audit-events?object_id=${table.table_id}`))).not.toContain("SECRET");
});

test("a service principal's secret goes to Key Vault alone, and its credential vends", async () => {
  const { admin, directory } = world;
  const client_secret = directory.clientSecretOf("etl");
  const azure_service_principal = {
    directory_id: directory.tenantId,
    application_id: directory.applicationIdOf("etl"),
    client_secret,
  };
  const credential = await admin.post("~/storage-credentials", { name: "principal", azure_service_principal });
  await admin.post("~/external-locations", {
    name: "principal",
    url: localPath("principal"),
    credential_name: "principal",
  });
  const vended = await admin.vend(
    await admin.createTable("prod.sales.by_principal", { storage_location: localPath("principal", "t") }),
  );
  expect(vended.azure_user_delegation_sas.sas_token).toContain(`skoid=${directory.idOf("etl")}`);
  expect(JSON.stringify([credential, await admin.get(`@/audit-events?object_id=${credential.id}`)])).not.toContain(
    client_secret,
  );

  world.standings.set(directory.idOf("etl"), { role: "reader" });
  const location = { name: "unwritable", url: localPath("unwritable"), credential_name: "principal" };
  await expect(admin.post("~/external-locations", location)).rejects.toThrow("Storage Blob Data Contributor");
  const { results } = await admin.post("~/validate-storage-credentials", {
    storage_credential_name: "principal",
    url: location.url,
  });
  expect(results).toContainEqual(expect.objectContaining({ operation: "WRITE", result: "FAIL" }));
});

test("an identity backs one credential, and is never the service's own", async () => {
  const create = (name: string) =>
    world.admin.post("~/storage-credentials", {
      name: "again",
      azure_managed_identity: { managed_identity_id: localIdentity(name) },
    });
  await expect(create("LAKE")).rejects.toThrow("backs another storage credential");
  await expect(create("lakewarden")).rejects.toThrow("service's own identity");
});

test("a location's owner cannot point its credential at another path", async () => {
  await world.admin.post("~/external-locations", { name: "theirs", url: localPath("theirs"), credential_name: "lake" });
  await world.admin.patch("~/external-locations/theirs", { owner: BEN });
  await expect(world.as(BEN).patch("~/external-locations/theirs", { url: localPath("payroll") })).rejects.toThrow(
    "CREATE EXTERNAL LOCATION",
  );
  expect(
    (await world.as(BEN).patch("~/external-locations/theirs", { url: localPath("theirs"), read_only: true })).read_only,
  ).toBe(true);
});

test("a view or function runs as its owner, so only a metastore admin can give it to another", async () => {
  const { admin } = world;
  await admin.createTable("prod.sales.base");
  await admin.admit(BEN, "prod.sales", "CREATE TABLE", "CREATE FUNCTION");
  const ben = world.as(BEN);
  const view = {
    ...inSales,
    name: "v",
    table_type: "VIEW",
    view_definition: "SELECT id FROM base",
    columns: [{ name: "id", type_text: "bigint" }],
  };
  await expect(ben.post("~/tables", view)).rejects.toThrow("lacks SELECT on table prod.sales.base");
  await admin.grant("table/prod.sales.base", BEN, "SELECT");
  expect((await ben.post("~/tables", view)).view_dependencies).toEqual({
    dependencies: [{ table: { table_full_name: "prod.sales.base" } }],
  });
  await ben.post("~/functions", {
    function_info: { ...inSales, name: "f", full_data_type: "int", routine_definition: "1" },
  });
  for (const path of ["tables/prod.sales.v", "functions/prod.sales.f"]) {
    await expect(ben.patch(`~/${path}`, { owner: ROOT })).rejects.toThrow("runs with its owner's rights");
    expect((await ben.patch(`~/${path}`, { owner: "engineers" })).owner).toBe("engineers");
    expect((await admin.patch(`~/${path}`, { owner: ANA })).owner).toBe(ANA);
  }
});

test("a model's versions are numbered, writable until finalized, and found by alias", async () => {
  const { admin } = world;
  await admin.post("~/models", { ...inSales, name: "churn" });
  const version = { ...inSales, model_name: "churn", source: "runs:/1/model" };
  const created = await Promise.all([1, 2, 3].map(() => admin.post("~/models/versions", version)));
  expect(created.map((one) => one.version).sort()).toEqual([1, 2, 3]);
  const vend = (operation: string) =>
    admin.post("~/temporary-model-version-credentials", { ...version, version: 2, operation });
  expect((await vend("READ_WRITE_MODEL_VERSION")).url).toBe(created.find((one) => one.version === 2).storage_location);
  expect((await admin.patch("~/models/prod.sales.churn/versions/2/finalize")).status).toBe("READY");
  await expect(vend("READ_WRITE_MODEL_VERSION")).rejects.toThrow("finalized");
  await admin.put("~/models/prod.sales.churn/aliases/Champion", { version_num: 2 });
  expect((await admin.get("~/models/prod.sales.churn/aliases/champion")).version).toBe(2);
  await admin.grant("function/prod.sales.churn", BEN, "EXECUTE");
  expect((await world.as(BEN).get("~/models/prod.sales.churn/versions")).model_versions).toHaveLength(3);
  await expect(admin.delete("~/models/prod.sales.churn")).rejects.toThrow("not empty");
});

test("a primary key is dropped with the foreign keys on it only by cascade", async () => {
  const { admin } = world;
  await Promise.all(["parents", "children"].map((name) => admin.createTable(`prod.sales.${name}`)));
  await admin.post("~/constraints", {
    full_name_arg: "prod.sales.parents",
    constraint: { primary_key_constraint: { name: "pk", child_columns: ["ID"] } },
  });
  const foreign_key_constraint = {
    name: "fk",
    child_columns: ["id"],
    parent_table: "prod.sales.parents",
    parent_columns: ["id"],
  };
  await admin.post("~/constraints", { full_name_arg: "prod.sales.children", constraint: { foreign_key_constraint } });
  expect((await admin.get("~/tables/prod.sales.children")).table_constraints).toEqual([{ foreign_key_constraint }]);
  await expect(admin.delete("~/constraints/prod.sales.parents?constraint_name=pk&cascade=false")).rejects.toThrow(
    "use cascade",
  );
  await admin.delete("~/constraints/prod.sales.parents?constraint_name=pk&cascade=true");
  expect((await admin.get("~/tables/prod.sales.children")).table_constraints).toEqual([]);
});
