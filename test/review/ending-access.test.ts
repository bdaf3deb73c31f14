import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../lib/model/clock.ts";
import { ServiceError } from "../../lib/model/errors.ts";
import { shareWith } from "../api/sharing/support.ts";
import type { Client, Json } from "../support/client.ts";
import { sql } from "../support/sql.ts";
import { ANA, BEN, CY, ROOT, startWorld, type World } from "../support/world.ts";
import { createView, paged, query } from "./support.ts";

const ORDERS = "prod.sales.orders";

let world: World;
let admin: Client;
let orders: Json;

const grantUntil = (on: string, principal: string, privilege: string, expires_at: number) =>
  admin.patch(`~/permissions/${on}`, { changes: [{ principal, add: [privilege], expires_at }] });
const sasOf = (credential: Json) => new URLSearchParams(credential.azure_user_delegation_sas.sas_token);
const grantsOf = async (name: string, principal: string): Promise<Json[]> =>
  (await admin.get(`~/effective-permissions/table/${name}?principal=${principal}`)).privilege_assignments[0]
    ?.privileges ?? [];

async function ask(client: Client, full_name: string, permissions: string[], forName?: string): Promise<string> {
  const behalf_of = forName && { id: world.directory.idOf(forName) };
  const securable_permissions = [{ securable: { type: "TABLE", full_name }, permissions }];
  const { responses } = await client.post("/api/3.0/rfa/requests", {
    requests: [{ behalf_of, securable_permissions }],
  });
  return `@/access-requests/${responses[0].request_ids[0]}`;
}

beforeAll(async () => {
  world = await startWorld();
  admin = world.admin;
  orders = await admin.createTable(ORDERS);
  await admin.admit("account users");
});
afterAll(() => world.close());

test("a grant stops at its expiry with no timer, and no SAS outlives any grant behind it", async () => {
  const end = world.clock() + 10 * MINUTE;
  await grantUntil(`table/${ORDERS}`, ANA, "SELECT", end);
  const signedEnd = async () => Date.parse(sasOf(await world.as(ANA).vend(orders)).get("se") ?? "");
  expect(end - (await signedEnd())).toSatisfy((early: number) => early >= 0 && early < SECOND);
  await grantUntil("schema/prod.sales", "account users", "USE SCHEMA", end - 5 * MINUTE);
  expect(await signedEnd()).toBeLessThanOrEqual(end - 5 * MINUTE);
  await admin.admit("account users");

  world.advance(end - world.clock() - 5 * SECOND);
  await world.as(ANA).get(`~/tables/${ORDERS}`);
  world.advance(end - world.clock());
  await expect(world.as(ANA).vend(orders)).rejects.toThrow(/lacks SELECT/);
});

test("past grants are those in force then, with who made and ended them", async () => {
  const name = "prod.sales.old";
  await admin.createTable(name);
  const moment = () => {
    world.advance(MINUTE);
    const now = world.clock();
    world.advance(MINUTE);
    return now;
  };
  const empty = moment();
  await admin.grant(`table/${name}`, BEN, "SELECT", "MANAGE");
  await world.as(BEN).patch(`~/permissions/table/${name}`, {
    changes: [{ principal: CY, add: ["SELECT"], expires_at: world.clock() + 3.5 * MINUTE }],
  });
  const both = moment();
  await admin.revoke(`table/${name}`, BEN, "SELECT", "MANAGE");
  const [one, expired] = [moment(), moment()];
  await admin.grant(`table/${name}`, BEN, "SELECT");

  const at = async (time: number) =>
    (await admin.get(`@/access/past-grants?${query({ at: time, full_name: name })}`)).grants
      .filter((grant: Json) => grant.privilege === "SELECT")
      .map((grant: Json) => [grant.principal, grant.granted_by, grant.ended_by]);
  expect(await at(both)).toEqual([
    [BEN, ROOT, ROOT],
    [CY, BEN, undefined],
  ]);
  expect([await at(empty), await at(one), await at(expired)]).toEqual([[], [[CY, BEN, undefined]], []]);

  await admin.delete(`~/tables/${name}`);
  const { grants } = await admin.get(`@/access/past-grants?at=${both}`);
  expect(grants.filter((grant: Json) => grant.full_name === name)).toHaveLength(3);
  expect(await paged(admin, `@/access/past-grants?at=${both}`, "grants", 1)).toEqual(grants);
});

describe("access requests", () => {
  test("approval makes an expiring grant, once, and each step is a change in the trail", async () => {
    const path = await ask(world.as(CY), ORDERS, ["SELECT"]);
    expect(await ask(world.as(CY), ORDERS, ["SELECT"])).toBe(path);
    await expect(world.as(BEN).post(`${path}/approve`)).rejects.toThrow(/404/);
    await expect(world.as(CY).post(`${path}/deny`)).rejects.toThrow(/403/);
    expect((await admin.get("@/access-requests?state=pending")).requests).toMatchObject([
      { principal: CY, can_approve: true },
    ]);
    expect((await world.as(BEN).get("@/access-requests")).requests).toEqual([]);

    const { expires_at, decided_at } = await admin.post(`${path}/approve`);
    expect(expires_at - decided_at).toBe(30 * 24 * HOUR);
    expect(await grantsOf(ORDERS, CY)).toMatchObject([{ privilege: "SELECT", expires_at, granted_by: ROOT }]);
    await world.as(CY).vend(orders);
    await expect(admin.post(`${path}/deny`)).rejects.toThrow(/already been approved/);
    for (const action of ["requestAccess", "approveAccessRequest"]) {
      const { events } = await admin.get(`@/audit-events?action=${action}&outcome=allowed&full_name=${ORDERS}`);
      expect(events.filter((event: Json) => event.changes)).toHaveLength(1);
    }
  });

  test("approval never shortens a grant", async () => {
    await admin.grant(`table/${ORDERS}`, CY, "MODIFY");
    const before = await grantsOf(ORDERS, CY);
    await admin.post(`${await ask(world.as(CY), ORDERS, ["SELECT", "MODIFY"])}/approve`, {
      expires_at: world.clock() + HOUR,
    });
    expect(await grantsOf(ORDERS, CY)).toEqual(before);
  });

  test("nobody approves their own, one made for them, or one for a group they are in", async () => {
    await admin.grant(`table/${ORDERS}`, ANA, "MANAGE");
    const [ana, ben] = [world.as(ANA), world.as(BEN)];
    for (const path of [
      await ask(ana, ORDERS, ["SELECT"]),
      await ask(ana, ORDERS, ["SELECT"], BEN),
      await ask(ben, ORDERS, ["SELECT"], ANA),
      await ask(ben, ORDERS, ["SELECT"], "analysts"),
    ]) {
      await expect(ana.post(`${path}/approve`)).rejects.toThrow(/403.*Nobody approves/);
      expect((await admin.post(`${path}/deny`)).state).toBe("denied");
    }
    await expect(ana.vend(orders)).rejects.toThrow(/403/);
    const all = (await admin.get("@/access-requests")).requests;
    expect(await paged(admin, "@/access-requests?", "requests", 2)).toEqual(all);
  });

  test("a group that shares its name is shown to the approver by its id", async () => {
    const { directory } = world.services.identity;
    const id = world.directory.idOf("engineers");
    const shownAs = async (privilege: string) =>
      (await admin.get(await ask(world.as(BEN), ORDERS, [privilege], "engineers"))).principal;
    expect(await shownAs("SELECT")).toBe("engineers");
    vi.spyOn(directory, "find").mockResolvedValueOnce([{ id: randomUUID(), kind: "group", name: "engineers" }]);
    expect(await shownAs("MODIFY")).toBe(id);
    await admin.post("/api/2.0/preview/scim/v2/Groups", { displayName: "stewards" });
    vi.spyOn(directory, "getByIds").mockResolvedValueOnce([{ id, kind: "group", name: "stewards" }]);
    expect(await shownAs("APPLY_TAG")).toBe(id);
  });

  test("only the requester cancels, and only those who may grant answer", async () => {
    await admin.createTable("prod.sales.asked");
    await admin.grant("catalog/prod", CY, "BROWSE");
    const path = await ask(world.as(BEN), "prod.sales.asked", ["SELECT"], CY);
    for (const verb of ["approve", "deny", "cancel"]) {
      await expect(world.as(CY).post(`${path}/${verb}`)).rejects.toThrow(/403/);
      await expect(world.as(ANA).post(`${path}/${verb}`)).rejects.toThrow(/404/);
    }
    await expect(admin.post(`${path}/cancel`)).rejects.toThrow(/403/);
    await admin.revoke("catalog/prod", CY, "BROWSE");
  });

  test("asking does not tell whether a hidden name exists", async () => {
    await admin.post("~/schemas", { catalog_name: "prod", name: "hidden" });
    await admin.createTable("prod.hidden.real");
    const ben = world.as(BEN);
    const [real, fake] = [
      await ask(ben, "prod.hidden.real", ["SELECT"]),
      await ask(ben, "prod.hidden.fake", ["SELECT"]),
    ];
    const seen = async (path: string) => ({ ...(await ben.get(path)), id: 0, created_at: 0, full_name: 0 });
    expect(await seen(real)).toEqual(await seen(fake));
    const denying = async (path: string) => (await ben.send("POST", `${path}/deny`, {})).body.message;
    expect(await denying(real)).toBe(await denying(fake));
    await admin.createTable("prod.hidden.fake");
    await expect(admin.post(`${fake}/approve`)).rejects.toThrow(/does not exist/);
    expect((await ben.post(`${fake}/cancel`)).state).toBe("cancelled");
  });
});

test("a container's live credentials follow its id, not its name", async () => {
  await admin.post("~/schemas", { catalog_name: "prod", name: "payroll" });
  await admin.vend(await admin.createTable("prod.payroll.salaries"));
  await admin.patch("~/schemas/prod.payroll", { new_name: "wages" });
  await admin.grant("catalog/prod", ANA, "CREATE SCHEMA");
  await world.as(ANA).post("~/schemas", { catalog_name: "prod", name: "payroll" });
  const live = async (client: Client, name: string) =>
    (await client.get(`@/access/live-credentials?securable_type=schema&full_name=${name}`)).credentials;
  expect(await live(world.as(ANA), "prod.payroll")).toEqual([]);
  expect(await live(admin, "prod.wages")).toMatchObject([{ principal: ROOT }]);
});

test("offboarding refuses at once, survives store faults, and lists every live credential", async () => {
  const ben = world.as(BEN);
  await admin.grant("schema/prod.sales", BEN, "CREATE TABLE", "SELECT");
  await admin.grant("external_location/lake", BEN, "CREATE EXTERNAL TABLE");
  const names = Array.from({ length: 30 }, (_, index) => `prod.sales.t${index}`);
  await Promise.all(names.map((name) => ben.createTable(name).then(() => admin.grant(`table/${name}`, BEN, "MODIFY"))));
  await createView(ben, "mine", `SELECT id FROM ${ORDERS}`);
  await ben.delete("~/tables/prod.sales.t0");
  await ben.vend(orders);
  world.advance(2 * HOUR);
  const credential = await ben.vend(orders);

  await expect(world.as(ANA).post("@/offboardings", { principal: BEN, new_owner: ANA })).rejects.toThrow(/403/);
  await expect(admin.post("@/offboardings", { principal: BEN })).rejects.toThrow(/Name a new owner/);
  const { id } = await admin.post("@/offboardings", { principal: BEN, new_owner: "analysts" });
  await expect(ben.get("@/me")).rejects.toThrow(/deactivated/);

  // The store goes away after the job's first change, and another instance takes over.
  let commits = 0;
  const isChange = ({ method, keys }: Json) => method === "commit" && keys.includes("head");
  world.store.faults = { rates: { fail: 1 }, only: (call) => isChange(call) && commits++ > 0 };
  await world.maintain();
  world.store.faults = {};
  expect((await admin.get(`@/offboardings/${id}`)).objects).toHaveLength(12);
  world.advance(5 * MINUTE);
  await (await world.newInstance()).maintain();

  const receipt = await admin.get(`@/offboardings/${id}`);
  expect(receipt.state).toBe("succeeded");
  expect(receipt.objects.filter((one: Json) => one.handed_over)).toHaveLength(31);
  expect(receipt.objects.filter((one: Json) => one.runs_as_owner)).toMatchObject([{ full_name: "prod.sales.mine" }]);
  expect(await paged(admin, `@/offboardings/${id}?`, "objects", 10)).toEqual(receipt.objects);
  expect(receipt.live_credentials).toMatchObject({
    last_expires_at: credential.expiration_time,
    credentials: [{ scid: sasOf(credential).get("scid"), objects: [ORDERS] }],
  });
  expect((await admin.get(`@/access/past-grants?at=${world.clock()}&principal=${BEN}`)).grants).toEqual([]);
  expect((await admin.get("~/tables/prod.sales.t29")).owner).toBe("analysts");
  expect(await grantsOf("prod.sales.t29", BEN)).toEqual([]);

  for (const object of [`full_name=${ORDERS}`, "securable_type=catalog&full_name=prod"]) {
    expect((await admin.get(`@/access/live-credentials?${object}`)).credentials).toMatchObject([{ principal: BEN }]);
  }
  expect((await admin.get("@/access/live-credentials?full_name=prod.sales.t1")).credentials).toEqual([]);
});

test("offboarding opens nothing with the new owner's rights that the leaver could not read", async () => {
  const leaver = world.as(CY);
  await sql(
    admin,
    `CREATE TABLE prod.sales.pay (id BIGINT); GRANT SELECT ON prod.sales.pay TO \`${CY}\`;
    GRANT CREATE TABLE ON SCHEMA prod.sales TO \`${CY}\`; GRANT CREATE SHARE, CREATE RECIPIENT ON METASTORE TO \`${CY}\``,
  );
  await createView(leaver, "dormant", "SELECT id FROM prod.sales.pay");
  await leaver.grant("table/prod.sales.dormant", "account users", "SELECT");
  await admin.createTable("prod.sales.lent");
  await grantUntil("table/prod.sales.lent", CY, "SELECT", world.clock() + HOUR);
  await createView(leaver, "borrowed", "SELECT id FROM prod.sales.lent");
  const share = await shareWith(world, leaver, "keepsake");
  await share.add("prod.sales", { data_object_type: "SCHEMA" });
  await sql(admin, `REVOKE SELECT ON prod.sales.pay FROM \`${CY}\``);

  const { id } = await admin.post("@/offboardings", { principal: CY, new_owner: ROOT });
  await world.maintain();
  await expect(share.read("sales.pay")).rejects.toThrow("The share has no table");
  await expect(admin.post("@/query-plans", { tables: ["prod.sales.dormant"] })).rejects.toThrow(/may no longer use/);
  const { state, objects } = await admin.get(`@/offboardings/${id}`);
  const heldBack = objects.flatMap((one: Json) => (one.held_back ? one.full_name : []));
  expect([state, heldBack.sort()]).toEqual(["succeeded", ["keepsake", "prod.sales.borrowed", "prod.sales.dormant"]]);

  await sql(admin, `ALTER SHARE keepsake OWNER TO \`${ROOT}\``);
  expect(await share.files("sales.pay")).toEqual([]);
});

test("offboarding needs no answer from Graph to deactivate, and unknown groups escape no deny policy", async () => {
  const leaver = world.as(ANA);
  await admin.post("~/schemas", { catalog_name: "prod", name: "closed" });
  await admin.createTable("prod.closed.secrets");
  await admin.admit(ANA, "prod.closed", "SELECT");
  await admin.grant("schema/prod.sales", ANA, "CREATE TABLE");
  await createView(leaver, "peek", "SELECT id FROM prod.closed.secrets");
  await admin.post("~/policies", {
    on_securable_type: "SCHEMA",
    on_securable_fullname: "prod.closed",
    for_securable_type: "TABLE",
    name: "no_analysts",
    policy_type: "POLICY_TYPE_DENY",
    to_principals: ["analysts"],
  });

  const groupsOf = vi.spyOn(world.services.identity.directory, "groupsOf");
  groupsOf.mockRejectedValue(new ServiceError("TEMPORARILY_UNAVAILABLE", "Graph is down."));
  const { id } = await admin.post("@/offboardings", { principal: ANA, new_owner: ROOT });
  await expect(leaver.get("@/me")).rejects.toThrow(/deactivated/);
  groupsOf.mockRejectedValue(new ServiceError("NOT_FOUND", "Entra ID has no such user."));
  await world.maintain();
  const { objects } = await admin.get(`@/offboardings/${id}`);
  expect(objects.find((one: Json) => one.full_name === "prod.sales.peek")).toMatchObject({ held_back: true });
});
