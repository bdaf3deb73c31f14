import { afterAll, beforeAll, expect, test } from "vitest";
import { tenantOf } from "../../lib/local/directory/local-directory.ts";
import { MINUTE } from "../../lib/model/clock.ts";
import type { Json } from "../support/client.ts";
import { ANA, BEN, CY, ROOT, startWorld, type World } from "../support/world.ts";

let world: World;
beforeAll(async () => {
  world = await startWorld();
  await world.admin.createTable("prod.sales.orders");
  await world.admin.admit("account users");
});
afterAll(() => world.close());

const ORDERS = "table/prod.sales.orders";
const assignments = (reply: Json) =>
  Object.fromEntries(reply.privilege_assignments.map((one: Json) => [one.principal, one.privileges]));

test("each dialect gets its own spelling, and principals as they were written", async () => {
  await world.admin.grant("SCHEMA/prod.sales", "Ana@Example.com", "create_table", "APPLY TAG");
  const read = "~/permissions/schema/prod.sales?principal=ana@example.com";
  expect(assignments(await world.admin.get(read))).toEqual({ "Ana@Example.com": ["CREATE TABLE"] });
  expect(assignments(await world.admin.databricks.get(read))).toEqual({
    "Ana@Example.com": ["CREATE_TABLE", "APPLY_TAG"],
  });
});

test("revoking ALL PRIVILEGES clears all but MANAGE, before anything is added", async () => {
  const admin = world.admin.databricks;
  await admin.grant(ORDERS, "etl", "SELECT", "MODIFY", "MANAGE");
  const reply = await admin.patch(`~/permissions/${ORDERS}`, {
    changes: [{ principal: "etl", remove: ["ALL_PRIVILEGES"], add: ["SELECT"] }],
  });
  expect(assignments(reply).etl).toEqual(["SELECT", "MANAGE"]);
  await admin.revoke(ORDERS, "etl", "SELECT", "MANAGE", "MODIFY");
});

test("effective permissions name their source, and others see only their own", async () => {
  await world.admin.grant("catalog/prod", "analysts", "SELECT");
  await world.admin.grant(ORDERS, BEN, "SELECT");
  const effective = `~/effective-permissions/${ORDERS}`;
  expect(assignments(await world.admin.get(effective))).toMatchObject({
    analysts: [{ privilege: "SELECT", inherited_from_type: "CATALOG", inherited_from_name: "prod", granted_by: ROOT }],
    [BEN]: [{ privilege: "SELECT" }],
  });
  expect(Object.keys(assignments(await world.as(CY).get(effective)))).toEqual(["analysts"]);
  await expect(world.as("etl").get(effective)).rejects.toThrow("403");
});

test("only those who administer an object grant on it, and only the catalog's owner grants external use", async () => {
  await expect(world.as(BEN).grant(ORDERS, BEN, "MODIFY")).rejects.toThrow("lacks MANAGE");
  await world.admin.grant("schema/prod.sales", BEN, "MANAGE");
  await world.as(BEN).grant(ORDERS, BEN, "MODIFY");
  await expect(world.as(BEN).grant("schema/prod.sales", BEN, "EXTERNAL USE SCHEMA")).rejects.toThrow(
    "ownership of catalog prod",
  );
  await expect(world.as(BEN).post("~/catalogs", { name: "mine" })).rejects.toThrow(
    `GRANT CREATE CATALOG ON METASTORE TO \`${BEN}\`;`,
  );
  await world.admin.grant("metastore/any", BEN, "CREATE CATALOG");
  expect((await world.as(BEN).post("~/catalogs", { name: "mine" })).owner).toBe(BEN);
});

test("one bad entry changes nothing", async () => {
  const before = await world.admin.get(`~/permissions/${ORDERS}`);
  const good = { principal: CY, add: ["SELECT"] };
  for (const [bad, cause] of [
    [{ principal: "nobody", add: ["SELECT"] }, "No user, security group or service principal is named 'nobody'"],
    [{ principal: ANA, add: ["USE CATALOG"] }, "USE CATALOG does not apply to a table"],
    [{ principal: ANA, add: ["FLY"] }, "'changes[1].add[0]': 'FLY' is not a privilege"],
    [{ principal: ANA, add: ["SELECT"], expires_at: "2020-01-01T00:00:00Z" }, "must be in the future"],
  ] as const) {
    await expect(world.admin.patch(`~/permissions/${ORDERS}`, { changes: [good, bad] })).rejects.toThrow(cause);
  }
  expect(await world.admin.get(`~/permissions/${ORDERS}`)).toEqual(before);
});

test("a change is in the audit trail with its before and after", async () => {
  const { headers } = await world.admin.send("PATCH", `~/permissions/${ORDERS}`, {
    changes: [{ principal: BEN, remove: ["MODIFY"], add: ["APPLY_TAG"] }],
  });
  const { events } = await world.admin.get(
    "@/audit-events?full_name=prod.sales.orders&action=updatePermissions&max_results=1",
  );
  expect(events).toMatchObject([
    {
      id: headers.get("x-request-id"),
      principal_name: ROOT,
      changes: [{ before: [{ privilege: "MODIFY" }], after: [{ privilege: "APPLY_TAG" }] }],
    },
  ]);
  await expect(world.as(ANA).get("@/audit-events")).rejects.toThrow("metastore admin role");
  expect(
    new Set(
      (await world.as(ANA).get(`@/audit-events?principal=${ANA}`)).events.map((event: Json) => event.principal_name),
    ),
  ).toEqual(new Set([ANA]));
});

test("a caller's own audit events do not tell whether a hidden name exists", async () => {
  await world.admin.post("~/catalogs", { name: "vault" });
  await world.admin.post("~/schemas", { catalog_name: "vault", name: "keys" });
  await world.admin.createTable("vault.keys.real");
  for (const name of ["real", "fake"]) await world.as(CY).send("GET", `~/tables/vault.keys.${name}`);
  const { events } = await world.as(CY).get(`@/audit-events?principal=${CY}&action=getTable&outcome=denied`);
  expect(events.map((event: Json) => event.objects)).toEqual([[], []]);
});

test("a name stays with the person it was pinned to, whoever takes it in the directory", async () => {
  const { state } = world.directory;
  const table = await world.admin.createTable("prod.sales.pinned");
  await world.admin.grant("table/prod.sales.pinned", BEN, "SELECT");
  const oldId = world.directory.idOf(BEN);
  state.tenant = tenantOf(Buffer.from(JSON.stringify({ admins: [ROOT], users: ["newcomer@example.com"] })), "test");
  const newcomer = state.tenant.find("newcomer@example.com");
  world.advance(MINUTE);
  await expect(world.admin.grant("table/prod.sales.pinned", BEN, "MODIFY")).rejects.toThrow(`is pinned to ${oldId}`);

  const token = state.issuer.apiToken({ ...newcomer, userPrincipalName: BEN, displayName: BEN } as never, []);
  expect((await world.withToken(token).get("@/me")).name).toBe(newcomer?.id);
  await expect(world.withToken(token).vend(table)).rejects.toThrow("403");
  expect(assignments(await world.admin.revoke("table/prod.sales.pinned", BEN, "SELECT"))).toEqual({});
});
