import { inspect } from "node:util";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { openCosmosStore } from "../../lib/store/cosmos/cosmos-store.ts";
import { prefixRange } from "../../lib/store/keys.ts";
import type { Store } from "../../lib/store/store.ts";
import { type CosmosDouble, startCosmosDouble } from "./cosmos-double/cosmos-double.ts";

const partition = { container: "state", name: "p" } as const;
let double: CosmosDouble;
let store: Store;

const open = (options = {}) => openCosmosStore({ ...double.connection, clock: Date.now, ...options });
const create = (on = store) => on.commit(partition, [{ type: "create", key: "a", value: 1 }]);
const read = async (on = store) => (await on.read(partition, ["a"]))[0]?.value;
const scan = () => store.scan(partition, { ...prefixRange(""), limit: 10 });
const refusal = (code: string, text = "") => ({ code, message: expect.stringContaining(text) });

async function warmUp(on = store) {
  await read(on);
  for (const kind of Object.keys(double.counts)) delete double.counts[kind];
}

beforeEach(async () => {
  double = await startCosmosDouble();
  store = open();
});
afterEach(async () => {
  await store.close();
  await double.close();
});

describe("first use", () => {
  test("checks the account once for all who wait, and not before", async () => {
    await open().close();
    expect(double.counts).toEqual({});
    await Promise.all([read(), read(), read()]);
    expect(double.counts).toEqual({ account: 1, container: 3, read: 4, batch: 1 });
  });

  test.each(["Session", "BoundedStaleness"])("refuses %s consistency until it is mended", async (consistency) => {
    double.settings.consistency = consistency;
    await expect(create()).rejects.toMatchObject(refusal("INTERNAL", `has ${consistency} consistency`));
    expect(double.counts.batch).toBeUndefined();
    double.settings.consistency = "Strong";
    expect((await create()).committed).toBe(true);
  });

  test.each([{ defaultTtl: undefined }, { defaultTtl: 60 }, { partitionKey: { paths: ["/id"], version: 2 } }])(
    "refuses a container with %o",
    async (change) => {
      Object.assign(double.containers.get("audit").definition, change);
      await expect(read()).rejects.toMatchObject(refusal("INTERNAL", "container audit must have"));
    },
  );

  test("names the remedy for a wrong database or key", async () => {
    await expect(read(open({ database: "other" }))).rejects.toMatchObject(refusal("INTERNAL", "database's name"));
    await expect(read(open({ credential: "d3Jvbmc=" }))).rejects.toMatchObject(refusal("INTERNAL", "Check the key"));
  });

  test("refuses a newer format, at the start and in a record met later", async () => {
    await warmUp();
    const upsert = (container, pk, id) =>
      double.containers.get(container).batch(pk, [{ operationType: "Upsert", resourceBody: { id, pk, format: 2 } }]);
    upsert("metastore", "$format", "format");
    await expect(create(open())).rejects.toThrow("Upgrade Lakewarden");
    upsert("state", "p", "a");
    await expect(read()).rejects.toThrow("Upgrade Lakewarden");
    await expect(scan()).rejects.toThrow("Upgrade Lakewarden");
  });

  test.each([
    ["fails", () => Promise.reject(new Error("No identity"))],
    ["never answers", () => new Promise(() => {})],
  ])("writes nothing when the credential %s", async (_, answer) => {
    const getToken = vi.fn(answer);
    // The SDK asks for a token only for an https address. With none, it never connects.
    const endpoint = double.connection.endpoint.replace("http:", "https:");
    const unsigned = open({ endpoint, credential: { getToken }, deadlineMs: 200 });
    await expect(create(unsigned)).rejects.toMatchObject(refusal("TEMPORARILY_UNAVAILABLE"));
    expect(getToken).toHaveBeenCalledWith([`${endpoint}/.default`], expect.anything());
  });
});

describe("once warm", () => {
  beforeEach(() => warmUp());

  test("each call is one request", async () => {
    await create();
    await read();
    await store.read(partition, ["a", "b", "c"]);
    await scan();
    await store.commit(partition, [{ type: "delete", key: "a" }]);
    expect(double.counts).toEqual({ batch: 2, read: 1, query: 2 });
  });

  test("reports every charge, those of misses and conflicts too", async () => {
    let total = 0;
    const before = double.charged.requestUnits;
    const metered = open({ onCharge: (units: number) => (total += units) });
    for (const call of [read, create, create, read]) await call(metered);
    expect(total).toBeGreaterThan(10);
    expect(total).toBeCloseTo(double.charged.requestUnits - before);
  });

  test("a missing container is an error, never an absent record", async () => {
    double.containers.delete("state");
    for (const call of [read, scan, create]) await expect(call()).rejects.toMatchObject(refusal("INTERNAL", "404"));
  });

  test("an account that is weakened stops answering reads", async () => {
    double.settings.consistency = "Session";
    for (const call of [read, scan]) await expect(call()).rejects.toMatchObject(refusal("INTERNAL", "Strong"));
  });

  test.each([
    { status: 429, retryAfterMs: 2 },
    { status: 429, inEntry: true },
    { status: 449 },
    { status: 449, inEntry: true },
  ])("repeats a commit after %o", async (fault) => {
    double.inject({ on: "batch", times: 2, ...fault });
    expect((await create()).committed).toBe(true);
    expect([double.counts.batch, await read()]).toEqual([3, 1]);
  });

  test.each([
    [{ status: 429, retryAfterMs: 29_500 }, "RESOURCE_EXHAUSTED", { retryAfterSeconds: 30 }],
    [
      { status: 429, retryAfterMs: 29_500, inEntry: true, delayInEntry: true },
      "RESOURCE_EXHAUSTED",
      { retryAfterSeconds: 30 },
    ],
    [{ status: 429, retryAfterMs: 29_500, inEntry: true }, "RESOURCE_EXHAUSTED", { retryAfterSeconds: 30 }],
    [{ status: 449, times: 6 }, "TEMPORARILY_UNAVAILABLE", { retryAfterSeconds: 1 }],
    [{ status: 413 }, "REQUEST_TOO_LARGE", {}],
    [{ status: 403 }, "INTERNAL", {}],
    [{ status: 400, inEntry: true }, "INTERNAL", {}],
  ])("a commit that meets %o fails with %s", async (fault, code, details) => {
    double.inject({ on: "batch", ...fault });
    await expect(create()).rejects.toMatchObject({ code, details });
    expect(await read()).toBeUndefined();
  });

  const doubtful = [{ status: 408 }, { status: 410 }, { status: 500 }, { status: 503 }, { reset: true }];

  test.each(doubtful)("never repeats a commit after %o, and says the outcome is unknown", async (fault) => {
    double.inject({ on: "batch", applied: true, ...fault });
    const error = await create().catch((thrown) => thrown);
    expect(error).toMatchObject(refusal("OUTCOME_UNKNOWN"));
    expect(inspect(error, { depth: 10, showHidden: true })).not.toMatch(/authorization/i);
    expect([double.counts.batch, await read()]).toEqual([1, 1]);
  });

  test.each([...doubtful, { status: 429 }])("repeats reads after %o", async (fault) => {
    await create();
    double.inject({ on: "read", ...fault });
    double.inject({ on: "query", ...fault });
    expect([await read(), await scan()]).toMatchObject([1, [{ key: "a" }]]);
  });

  test("a commit that times out is unknown, and may land later", async () => {
    const hasty = open({ deadlineMs: 1000 });
    await warmUp(hasty);
    let release = () => {};
    double.inject({ on: "batch", holdUntil: new Promise<void>((resolve) => (release = resolve)) });
    await expect(create(hasty)).rejects.toMatchObject(refusal("OUTCOME_UNKNOWN"));
    expect(await read()).toBeUndefined();
    release();
    await vi.waitFor(async () => expect(await read()).toBe(1));
    expect(double.counts.batch).toBe(1);
  });

  test("a commit that could not connect is known to have failed", async () => {
    await double.close();
    await expect(read()).rejects.toMatchObject(refusal("TEMPORARILY_UNAVAILABLE"));
    await expect(create()).rejects.toMatchObject(refusal("TEMPORARILY_UNAVAILABLE"));
  });
});
