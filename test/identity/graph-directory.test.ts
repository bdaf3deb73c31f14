import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { z } from "zod";
import { createGraph } from "../../lib/identity/graph.ts";
import { ana, directoryOf, inGroups } from "./fixture.ts";

const ids = (entries) => new Set(entries.map((entry) => entry.id));

test("finds by name, object id and application id, in any letter case", async () => {
  const d = await directoryOf();
  const appId = d.applicationIdOf("etl");
  const etl = { id: d.idOf("etl"), kind: "service_principal", name: appId, displayName: "etl" };
  d.addGroup(appId);
  for (const name of ["ETL", appId.toUpperCase(), etl.id]) expect(await d.directory.find(name)).toEqual([etl]);
  expect(await d.directory.find("O'Brien@example.com")).toMatchObject([{ kind: "user", name: "o'brien@example.com" }]);
});

test("returns every namesake, and no group that is not security-enabled", async () => {
  const d = await directoryOf();
  const namesake = d.addGroup("hr");
  const list = d.addGroup("hr", { securityEnabled: false });
  const expected = new Set([d.idOf("hr"), namesake]);
  expect(ids(await d.directory.find("hr"))).toEqual(expected);
  expect(ids(await d.directory.suggest("H", 10))).toEqual(expected);
  expect(ids(await d.directory.getByIds([...expected, list, randomUUID(), "hr"]))).toEqual(expected);
});

test("names stay text", async () => {
  const d = await directoryOf();
  for (const name of ["x' or displayName eq 'hr", "R&D + 100% #1?$top=1", "https://example.com/a/b", "(Ünï) 数据"]) {
    expect(await d.directory.find(name)).toEqual([]);
    const expected = new Set([d.addGroup(name)]);
    expect(ids(await d.directory.find(name))).toEqual(expected);
    expect(ids(await d.directory.suggest(name, 5))).toEqual(expected);
  }
  for (const name of ["", "\ud800", "a\nb", "x".repeat(50_000)]) expect(await d.directory.find(name)).toEqual([]);
  await expect(d.directory.membersOf("../users")).rejects.toMatchObject({ code: "INVALID_PARAMETER_VALUE" });
});

test("membership is transitive in both directions", async () => {
  const d = await directoryOf();
  expect(ids(await d.directory.membersOf(d.idOf("analysts")))).toEqual(d.idsOf("interns", "etl", ana));
  expect(await d.directory.groupsOf({ id: d.idOf("interns"), kind: "group" })).toEqual(d.idsOf("analysts"));
});

test("long lists are batched, and suggestions are cut", async () => {
  const content = inGroups(1500);
  const d = await directoryOf(content);
  expect(await d.directory.getByIds(Object.keys(content.groups).map(d.idOf))).toHaveLength(1500);
  expect((await d.directory.suggest("", 2)).map((entry) => entry.name)).toEqual([ana, "group-0"]);
});

test("a closed connection is tried once more, and a timeout is not", async () => {
  const ask = async (...failures: Error[]) => {
    const fetch = async () => (failures.length > 0 ? Promise.reject(failures.shift()) : Response.json({ value: [1] }));
    const credential = { getToken: async () => ({ token: "t", expiresOnTimestamp: 0 }) };
    const logger = { info() {}, warn() {}, error() {} };
    const graph = createGraph({ graphUrl: "https://graph.example.com", credential, fetch, clock: Date.now, logger });
    return graph.list("/users", z.number()).catch(({ code }) => code);
  };
  const closed = new TypeError("fetch failed");
  expect(await ask(closed)).toEqual([1]);
  expect(await ask(closed, closed)).toBe("TEMPORARILY_UNAVAILABLE");
  expect(await ask(new DOMException("Too late", "TimeoutError"))).toBe("TEMPORARILY_UNAVAILABLE");
});
