import { randomUUID } from "node:crypto";
import { expect, test, vi } from "vitest";
import { createEntra } from "../../lib/identity/entra.ts";
import { createMemberships } from "../../lib/identity/groups.ts";
import { MINUTE, SECOND } from "../../lib/model/clock.ts";
import { ana, directoryOf, inGroups } from "./fixture.ts";

test("a complete claim needs no lookup, and instances share what the registration says", async () => {
  const d = await directoryOf();
  await d.signIn(ana);
  await d.newInstance().authenticator.authenticate(d.issueToken("etl"));
  expect([d.calls("/applications"), d.calls("/v1.0")]).toEqual([1, 1]);
});

test("the claim is ignored unless it holds exactly the security groups' ids", async () => {
  const d = await directoryOf();
  const exact = d.state.registration;
  const groups = [d.idOf("hr")];
  d.addGroup("newsletter", { members: [ana], securityEnabled: false });
  for (const [registration, claims] of [
    [{ groupMembershipClaims: null }],
    [{ groupMembershipClaims: "All" }],
    [{ groupMembershipClaims: "ApplicationGroup" }],
    [{ groupMembershipClaims: "SecurityGroup, ApplicationGroup" }],
    [{ optionalClaims: { accessToken: [{ name: "groups", additionalProperties: ["sam_account_name"] }] } }],
    [{ api: { acceptMappedClaims: true } }],
    [{}, { groups: [...groups, "analysts"] }],
    [{}, { groups: undefined }],
    [{}, { hasgroups: true }],
    [{}, { _claim_names: { groups: "src1" } }],
  ]) {
    d.state.registration = { ...exact, ...registration };
    d.advance(5 * MINUTE);
    expect((await d.signIn(ana, { claims: { groups, ...claims } })).groups).toEqual(d.idsOf("analysts", "interns"));
  }
  expect((await d.signIn(ana, { claims: { groups } })).groups).toEqual(d.idsOf("hr"));
});

test("500 requests from an overage user cause one lookup, which other instances reuse", async () => {
  const d = await directoryOf(inGroups(1000));
  const tokens = [d.issueToken(ana), d.issueToken(ana, { version: 1 })];
  const signIns = await Promise.all(Array.from({ length: 500 }, (_, n) => d.authenticator.authenticate(tokens[n % 2])));
  expect([...new Set(signIns.map(({ groups }) => groups))].map((groups) => groups.size)).toEqual([1000]);
  expect((await d.newInstance().authenticator.authenticate(tokens[0])).groups.size).toBe(1000);
  expect(d.calls("/v1.0")).toBe(1);
});

test("more than 11,000 groups come by paging, security groups only", async () => {
  const d = await directoryOf(inGroups(11_001));
  const list = d.addGroup("newsletter", { members: [ana], securityEnabled: false });
  const { groups } = await d.signIn(ana);
  expect([groups.size, groups.has(list), d.calls("transitiveMemberOf")]).toEqual([11_001, false, 12]);
});

test("groups are refreshed ahead, keep their object while unchanged, and are never used once expired", async () => {
  const d = await directoryOf(inGroups(201));
  const token = d.issueToken(ana);
  const signIn = () => d.authenticator.authenticate(token);
  const first = await signIn();
  d.advance(5 * MINUTE);
  expect(await signIn()).toBe(first);

  d.change(inGroups(3));
  d.advance(4 * MINUTE);
  expect(await signIn()).toBe(first);
  await vi.waitFor(async () => expect((await signIn()).groups.size).toBe(3));
  expect(d.calls("getMemberGroups")).toBe(3);

  d.state.faults.graph = { status: 500 };
  d.advance(4 * MINUTE);
  const second = d.newInstance().authenticator;
  expect((await second.authenticate(token)).groups.size).toBe(3);
  d.advance(MINUTE);
  for (const instance of [d.authenticator, second]) {
    await expect(instance.authenticate(token)).rejects.toMatchObject({ code: "TEMPORARILY_UNAVAILABLE" });
  }
});

test("brief throttling is retried, and a long pause is obeyed and passed on", async () => {
  const d = await directoryOf(inGroups(201));
  d.state.faults.graph = { status: 429, retryAfterSeconds: 0, times: 2 };
  expect((await d.signIn(ana)).groups.size).toBe(201);
  d.state.faults.graph = { status: 429, retryAfterSeconds: 30, times: 1 };
  d.advance(5 * MINUTE);
  for (const retryAfterSeconds of [30, 15]) {
    await expect(d.signIn(ana)).rejects.toMatchObject({ code: "RESOURCE_EXHAUSTED", details: { retryAfterSeconds } });
    d.advance(15 * SECOND);
  }
  expect(d.calls("/v1.0")).toBe(4);
  expect((await d.signIn(ana)).groups.size).toBe(201);
});

test("a missing permission or a deleted user is a refusal, not an empty set", async () => {
  const d = await directoryOf();
  const token = d.issueToken(ana);
  d.state.faults.graph = { status: 403, times: 2 };
  await expect(d.authenticator.authenticate(token)).rejects.toThrow("Directory.Read.All");
  d.change({});
  await expect(d.authenticator.authenticate(token)).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
});

test("a failing store does not stop sign-in", async () => {
  const d = await directoryOf(inGroups(201));
  for (const method of ["read", "commit"]) vi.spyOn(d.store, method).mockRejectedValue(new Error("down"));
  expect((await d.signIn(ana)).groups.size).toBe(201);
});

test.each([
  ["a next link on another host", { value: [], "@odata.nextLink": "https://graph.example.com.example.org/v1.0/x" }],
  ["no list", {}],
  ["a group whose properties are hidden", { value: [{ "@odata.type": "#microsoft.graph.group", id: randomUUID() }] }],
])("a page with %s fails the lookup", async (_, page) => {
  const d = await directoryOf();
  const tooMany = { error: { code: "Directory_ResultSizeLimitExceeded", message: "" } };
  const fetch = vi.fn(async (url) =>
    url.endsWith("getMemberGroups") ? Response.json(tooMany, { status: 400 }) : Response.json(page),
  );
  const { directory } = createEntra({
    ...d.settings,
    authority: "https://login.example.com",
    graphUrl: "https://graph.example.com",
    groupCacheSeconds: 300,
    credential: { getToken: async () => ({ token: "t", expiresOnTimestamp: 0 }) },
    store: d.store,
    clock: Date.now,
    logger: { warn() {} },
    fetch,
  });
  await expect(directory.groupsOf({ id: d.idOf(ana), kind: "user" })).rejects.toThrow("Microsoft Graph");
  expect(fetch).toHaveBeenCalledTimes(2);
});

test("an instance keeps a hundred callers of 11,000 groups in memory", async () => {
  const ids = Array.from({ length: 11_000 }, () => randomUUID());
  const store = { read: async () => [], commit: async () => ({ committed: true }) };
  const memberships = createMemberships({ list: async () => ids }, { groupCacheSeconds: 300, store, clock: () => 0 });
  const callers = Array.from({ length: 100 }, (_, index) => `users:${index}`);
  for (const caller of callers) await memberships.get(caller);
  expect(callers.map((caller) => memberships.current(caller)?.size)).toEqual(callers.map(() => 11_000));
});
