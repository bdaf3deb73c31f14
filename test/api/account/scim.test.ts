import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { metastorePartition } from "../../../lib/metastore/log.ts";
import { prefixRange } from "../../../lib/store/keys.ts";
import type { Client, Json } from "../../support/client.ts";
import { ANA, BEN, CY, ROOT, startWorld, type World } from "../../support/world.ts";

const SCIM = "/api/2.0/preview/scim/v2";
const ENTERPRISE = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User";
const crowd = Array.from({ length: 70 }, (_, index) => `user${index}@example.com`);
const [DEE, EVE, FAY, GUS] = ["dee@example.com", "eve@example.com", "fay@example.com", "gus@example.com"];

let world: World;
let entra: Client;
let admin: Client;
const id = (name: string) => world.directory.idOf(name);
const patch = (client: Client, path: string, ...Operations: object[]) =>
  client.patch(`${SCIM}/${path}`, { Operations });
const where = async (type: string, filter: string, client = entra): Promise<string[]> =>
  (await client.get(`${SCIM}/${type}?filter=${encodeURIComponent(filter)}`)).Resources.map((one: Json) => one.id);
const references = (...ids: string[]) => ids.map((value) => ({ value }));
const group = async (displayName: string, ...members: string[]): Promise<string> =>
  (await admin.post(`${SCIM}/Groups`, { displayName, members: references(...members) })).id;
const membersOf = async (groupId: string): Promise<string[]> =>
  (await admin.get(`${SCIM}/Groups/${groupId}`)).members.map((member: Json) => member.value).sort();
const seesProd = async (name: string) => (await world.as(name).send("GET", "~/catalogs/prod")).status === 200;

beforeAll(async () => {
  world = await startWorld({
    directory: {
      admins: [ROOT],
      users: [ANA, BEN, CY, DEE, EVE, FAY, GUS, ...crowd],
      servicePrincipals: ["etl"],
      groups: { analysts: [ANA, "interns"], interns: [CY], operators: [GUS] },
    },
  });
  admin = world.admin;
  entra = world.withToken((await admin.post("@/scim-token")).token);
});
afterAll(() => world.close());

describe("Entra's provisioning client", () => {
  test("tests the connection, creates a user by name, and reads back what it sent", async () => {
    expect(await where("Users", `userName eq "${crypto.randomUUID()}"`)).toEqual([]);
    const sent = {
      externalId: "ana",
      userName: "Ana@example.com",
      active: true,
      name: { givenName: "Ana", familyName: "Old" },
      roles: [],
      [ENTERPRISE]: { department: "Sales" },
    };
    const reply = await entra.send("POST", `${SCIM}/Users`, { ...sent, Password: "hunter2" });
    expect(reply).toMatchObject({ status: 201, body: { ...sent, id: id(ANA) } });
    expect(reply.headers.get("content-type")).toBe("application/scim+json");
    expect(JSON.stringify(reply.body)).not.toContain("hunter2");
    expect((await entra.send("POST", `${SCIM}/Users`, sent)).body).toMatchObject({
      status: "409",
      scimType: "uniqueness",
    });
    for (const filter of [
      'userName eq "ANA@example.com"',
      'externalId eq "ana"',
      'active eq true and userName sw "an"',
    ]) {
      expect(await where("Users", filter)).toEqual([id(ANA)]);
    }
  });

  test("patches in both of its styles", async () => {
    const user = await patch(
      entra,
      `Users/${id(ANA)}`,
      { op: "Add", path: 'emails[type eq "work"].value', value: "first@example.com" },
      { op: "Replace", path: 'emails[type eq "work"].value', value: "work@example.com" },
      { op: "Add", path: "nickName", value: "An" },
      { op: "Add", path: `${ENTERPRISE}:manager`, value: id(BEN) },
      { op: "Remove", path: 'phoneNumbers[type eq "fax"].value' },
      { op: "replace", value: { "name.familyName": "New", [`${ENTERPRISE}:department`]: "Audit", displayName: "A" } },
    );
    expect(user).toMatchObject({
      emails: [{ type: "work", value: "work@example.com" }],
      nickName: "An",
      displayName: "A",
      name: { givenName: "Ana", familyName: "New" },
      [ENTERPRISE]: { department: "Audit", manager: id(BEN) },
    });
    expect(await where("Users", 'emails[type eq "work"].value eq "work@example.com"')).toEqual([id(ANA)]);
  });

  test("removes an entry that is not there, and the rest of the request still applies", async () => {
    const path = `Users/${id(CY)}`;
    const phoneNumbers = [{ type: "work", value: "555 0100" }];
    await entra.post(`${SCIM}/Users`, { userName: CY, phoneNumbers });
    const pager = 'phoneNumbers[type eq "pager"]';
    const user = await patch(
      entra,
      path,
      { op: "Remove", path: `${pager}.value` },
      { op: "Remove", path: `${pager}.value`, value: "555 0100" },
      { op: "Replace", path: `${pager}.value` },
      { op: "remove", path: pager },
      { op: "Replace", path: "active", value: "False" },
    );
    expect([user.phoneNumbers, user.active]).toEqual([phoneNumbers, false]);
    await patch(entra, path, { op: "Replace", path: "active", value: "True" });
    for (const unsound of ["phoneNumbers[type eq].value", 'userName[type eq "work"].value']) {
      await expect(patch(entra, path, { op: "Remove", path: unsound })).rejects.toThrow(/400.*cannot be patched/);
    }
    const cleared = await patch(entra, path, { op: "Remove", path: 'phoneNumbers[type eq "work"].value' });
    expect(cleared.phoneNumbers).toEqual([{ type: "work" }]);
  });

  test.each([
    { op: "Replace", path: "active", value: "False" },
    { op: "replace", value: { Active: false } },
    { op: "replace", path: "active" },
    { op: "replace", path: "active", value: [{ value: "false" }] },
  ])("deactivates with %j, and another instance refuses the very next request", async (operation) => {
    const ben = (await world.newInstance()).as(BEN);
    await ben.get("@/me");
    await patch(entra, `Users/${id(BEN)}`, operation);
    await expect(ben.get("@/me")).rejects.toThrow(/403.*deactivated/);
    expect(await where("Users", `userName eq "${BEN}" and active eq false`)).toEqual([id(BEN)]);
    await entra.put(`${SCIM}/Users/${id(BEN)}`, { userName: BEN });
    await expect(ben.get("@/me")).rejects.toThrow(/deactivated/);
    await patch(entra, `Users/${id(BEN)}`, { op: "Replace", path: "active", value: "True" });
    await ben.get("@/me");
  });

  test("a deleted user stays refused, also once something names them again", async () => {
    await entra.delete(`${SCIM}/Users/${id(DEE)}`);
    await admin.grant("catalog/prod", DEE, "USE CATALOG");
    await expect(world.as(DEE).get("@/me")).rejects.toThrow(/deactivated/);
    expect((await entra.send("GET", `${SCIM}/Users/${id(DEE)}`)).status).toBe(404);
    expect(await where("Users", `userName eq "${DEE}"`)).toEqual([]);
    await entra.post(`${SCIM}/Users`, { userName: DEE, externalId: id(DEE), active: true });
    expect(await seesProd(DEE)).toBe(true);
  });

  test("an Entra group's members stay Entra's", async () => {
    const path = `Groups/${id("analysts")}`;
    await entra.post(`${SCIM}/Groups`, { displayName: "analysts", externalId: id("analysts"), members: [] });
    await patch(entra, path, { op: "Add", path: "members", value: references(id(BEN)) });
    expect(await membersOf(id("analysts"))).toEqual([id(ANA), id(CY), id("interns")].sort());
    expect(await where("Groups", `id eq "${id("analysts")}" and members eq "${id(ANA)}"`)).toHaveLength(1);
    expect(await where("Groups", `id eq "${id("analysts")}" and members[value eq "${id(BEN)}"]`)).toEqual([]);
    expect(await entra.get(`${SCIM}/${path}?excludedAttributes=members`)).not.toHaveProperty("members");
    await expect(patch(admin, path, { op: "remove", path: "members", value: references(id(ANA)) })).rejects.toThrow(
      /Change its members there/,
    );
  });
});

describe("the SCIM token", () => {
  test("opens nothing else, and is stored only as a hash", async () => {
    const { token } = await admin.post("@/scim-token", { existing_token_expire_in_seconds: 60 });
    for (const path of ["~/catalogs", "@/scim-token", "@/principals", `${SCIM}/Me`]) {
      expect((await world.withToken(token).send("GET", path)).status).toBe(401);
    }
    const stored = await world.store.scan(metastorePartition, { ...prefixRange("scim"), limit: 10 });
    const kept = JSON.stringify([stored, await admin.get("@/audit-events?action=issueScimToken")]);
    expect(kept).toContain("digest");
    expect(kept).not.toContain(token);
    expect((await entra.send("GET", `${SCIM}/Schemas`)).status).toBe(200);
    world.advance(60_000);
    expect((await entra.send("GET", `${SCIM}/Schemas`)).status).toBe(401);
    await admin.delete("@/scim-token");
    expect((await world.withToken(token).send("GET", `${SCIM}/Users`)).status).toBe(401);
    await expect(world.as(ANA).post("@/scim-token")).rejects.toThrow(/403/);
    entra = world.withToken((await admin.post("@/scim-token")).token);
  });

  test("makes nobody an admin", async () => {
    const [accountAdmins = ""] = await where("Groups", 'displayName eq "account admins"');
    const [inner, owners] = [await group("inner"), await group("owners", id(ROOT))];
    await patch(admin, `Groups/${accountAdmins}`, {
      op: "add",
      path: "members",
      value: references(inner, id("operators")),
    });
    const { metastore_id } = await admin.get("~/metastore_summary");
    await admin.patch(`~/metastores/${metastore_id}`, { owner: "owners" });
    for (const target of [accountAdmins, inner, owners]) {
      const join = { op: "add", path: "members", value: references(id(EVE)) };
      await expect(patch(entra, `Groups/${target}`, join)).rejects.toThrow(/403/);
      await expect(entra.put(`${SCIM}/Groups/${target}`, { members: [] })).rejects.toThrow(/403/);
    }
    await expect(entra.delete(`${SCIM}/Groups/${inner}`)).rejects.toThrow(/403/);
    await expect(entra.post(`${SCIM}/Users`, { userName: EVE, roles: references("account_admin") })).rejects.toThrow(
      /400/,
    );
    expect(await world.as(EVE).get("@/me")).toMatchObject({ is_account_admin: false, is_metastore_admin: false });

    expect(await world.as(GUS).get("@/me")).toMatchObject({ is_account_admin: true, is_metastore_admin: false });
    await entra.delete(`${SCIM}/Users/${id(GUS)}`);
    await expect(entra.post(`${SCIM}/Users`, { userName: GUS })).rejects.toThrow(/would be an admin/);
    await expect(patch(admin, `Groups/${accountAdmins}`, { op: "remove", path: "members" })).rejects.toThrow(
      /LAKEWARDEN_ADMINS/,
    );
  });

  test("gives nobody another's name", async () => {
    await expect(patch(entra, `Users/${id(EVE)}`, { op: "replace", path: "userName", value: FAY })).rejects.toThrow(
      /409/,
    );
    await expect(entra.post(`${SCIM}/Groups`, { displayName: "interns" })).rejects.toThrow(/409/);
  });
});

describe("account groups", () => {
  test("nest, take Entra groups, and refuse a cycle", async () => {
    const inner = await group("readers", id(FAY), id("interns"));
    const outer = await group("all readers", inner);
    await admin.grant("catalog/prod", "all readers", "USE CATALOG");
    expect([await seesProd(FAY), await seesProd(CY), await seesProd(ANA)]).toEqual([true, true, false]);
    await expect(
      patch(admin, `Groups/${inner}`, { op: "add", path: "members", value: references(outer) }),
    ).rejects.toThrow(/member of itself/);
    await patch(entra, `Groups/${inner}`, { op: "Remove", path: "members", value: references(id(FAY)) });
    expect([await seesProd(FAY), await seesProd(CY)]).toEqual([false, true]);
    await admin.delete(`${SCIM}/Groups/${inner}`);
    expect([await seesProd(CY), await membersOf(outer)]).toEqual([false, []]);

    await admin.delete(`${SCIM}/Groups/${outer}`);
    await group("all readers", id(FAY));
    expect(await seesProd(FAY)).toBe(false);
  });

  test("hold more members than one change does, and let all of them go", async () => {
    const many = await group("many", ...crowd.map(id));
    await admin.grant("catalog/prod", "many", "USE CATALOG");
    expect(await membersOf(many)).toEqual(crowd.map(id).sort());
    await patch(admin, `Groups/${many}`, { op: "replace", path: "members", value: references(id(EVE)) });
    expect(await Promise.all(crowd.map(seesProd))).not.toContain(true);
    expect(await seesProd(EVE)).toBe(true);
    await admin.put(`${SCIM}/Groups/${many}`, { displayName: "many" });
    expect(await seesProd(EVE)).toBe(false);
  });

  test("cannot be deleted while a policy is aimed at them", async () => {
    const barred = await group("barred", id(EVE));
    await admin.post("~/policies", {
      name: "keep_out",
      on_securable_type: "CATALOG",
      on_securable_fullname: "prod",
      for_securable_type: "TABLE",
      policy_type: "POLICY_TYPE_DENY",
      to_principals: ["barred"],
    });
    await expect(entra.delete(`${SCIM}/Groups/${barred}`)).rejects.toThrow(/400.*would free its members/);
    await admin.delete("~/policies/catalog/prod/keep_out");
    await entra.delete(`${SCIM}/Groups/${barred}`);
  });

  test("cannot be deleted while a function tests for them, or for a group around them", async () => {
    const inner = await group("temps", id(EVE));
    await group("restricted", inner);
    await admin.post("~/functions", {
      function_info: {
        catalog_name: "prod",
        schema_name: "sales",
        name: "unrestricted",
        data_type: "BOOLEAN",
        full_data_type: "boolean",
        routine_body: "SQL",
        routine_definition: "NOT is_member('restricted')",
      },
    });
    await expect(admin.delete(`${SCIM}/Groups/${inner}`)).rejects.toThrow(/function prod.sales.unrestricted/);
    expect(await membersOf(inner)).toEqual([id(EVE)]);
  });
});

test("anyone reads names on every path, and only admins change them", async () => {
  for (const root of [SCIM, "/api/2.0/accounts/any/scim/v2", "/api/1.0/unity-control/scim2"]) {
    expect(await world.as("etl").get(`${root}/Me`)).toMatchObject({
      applicationId: world.directory.applicationIdOf("etl"),
    });
    expect(Object.keys(await world.as(CY).get(`${root}/Users/${id(ANA)}`))).not.toContain("nickName");
    await expect(world.as(CY).delete(`${root}/Users/${id(ANA)}`)).rejects.toThrow(/403/);
  }
  expect(await where("Users", 'nickName eq "An"', world.as(CY))).toEqual([]);
  const page = await admin.get(`${SCIM}/Users?startIndex=2&count=1&sortBy=userName&attributes=userName`);
  expect(page.Resources).toEqual([{ schemas: expect.any(Array), id: id(BEN), userName: BEN }]);
  expect((await admin.get(`${SCIM}/Users?startIndex=${page.totalResults + 1}`)).Resources).toEqual([]);
  await expect(admin.delete(`${SCIM}/Users/${id(ROOT)}`)).rejects.toThrow(/yourself/);
});

test("bad paths and filters are refused, and change nothing", async () => {
  for (const operation of [
    { op: "add", path: "__proto__.polluted", value: "yes" },
    { op: "add", path: "name", value: { "constructor.prototype.polluted": "yes" } },
    { op: "add", path: `emails[type eq "${"\n".repeat(60)}].value`, value: "yes" },
    { op: "replace", path: "active", value: "maybe" },
  ]) {
    await expect(patch(admin, `Users/${id(ANA)}`, operation)).rejects.toThrow(/^400/);
  }
  expect({}).not.toHaveProperty("polluted");
  await expect(where("Users", "userName eq")).rejects.toThrow(/invalidFilter/);
});
