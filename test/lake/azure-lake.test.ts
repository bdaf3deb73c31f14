import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { inspect } from "node:util";
import {
  DataLakeServiceClient,
  DirectorySASPermissions,
  generateDataLakeSASQueryParameters,
  SASProtocol,
} from "@azure/storage-file-datalake";
import fc from "fast-check";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { createAzureLake } from "../../lib/lake/azure-lake.ts";
import { HOUR, MINUTE } from "../../lib/model/clock.ts";
import { parseStoragePath } from "../../lib/model/storage-path.ts";
import {
  credentialFor,
  identityWithId,
  lakePath,
  type TemporaryLake,
  temporaryLake,
} from "../support/temporary-lake.ts";

let local: TemporaryLake;
let now = Date.parse("2030-01-01T12:00:00.500Z");
const clock = () => now;
const path = lakePath("sales/orders");
beforeAll(async () => {
  local = await temporaryLake({ clock });
});
afterAll(() => local.close());

const sign = (changes = {}, lake = local.lake) =>
  lake.sign({
    identity: local.identity,
    path,
    scope: "directory",
    access: "read",
    expiresAt: now + HOUR,
    correlationId: randomUUID(),
    ...changes,
  });
const fields = (sas) => Object.fromEntries(new URLSearchParams(sas.token));

function identityWith(standing) {
  const identity = identityWithId(randomUUID());
  local.restrict(identity, standing);
  return identity;
}

test("a SAS is scoped, back-dated and has the least letters", async () => {
  const correlationId = randomUUID();
  const sas = await sign({ correlationId });
  expect(fields(sas)).toMatchObject({
    sv: "2023-11-03",
    sr: "d",
    sdd: "2",
    sp: "rl",
    scid: correlationId,
    st: "2030-01-01T11:45:00Z",
    se: "2030-01-01T13:00:00Z",
  });
  expect(sas.expiresAt).toBe(Date.parse(fields(sas).se));
  expect(fields(await sign({ access: "write" })).sp).toBe("racwdlm");
  expect(fields(await sign({ scope: "file" }))).toMatchObject({ sr: "b", sp: "r" });
});

test("refuses a container, another cloud and too long a life", async () => {
  await expect(sign({ path: lakePath("") })).rejects.toThrow("whole container");
  await expect(sign({ path: parseStoragePath("s3://bucket/a") })).rejects.toMatchObject({ code: "UNSUPPORTED" });
  await expect(sign({ expiresAt: now + 13 * HOUR })).rejects.toThrow("12 hours");
});

test("one key serves all who wait, and is renewed before anyone must wait again", async () => {
  const identity = identityWith({});
  const longest = async () => fields(await sign({ identity, expiresAt: now + 12 * HOUR }));
  local.requests.length = 0;
  const [first] = await Promise.all(Array.from({ length: 200 }, longest));
  expect(local.requests).toHaveLength(1);
  now += 61 * MINUTE;
  expect((await longest()).ske).toBe(first.ske);
  await vi.waitFor(async () => expect((await longest()).ske).not.toBe(first.ske));
  expect(local.requests).toHaveLength(2);
  now += 5 * HOUR;
  const late = await longest();
  expect(Date.parse(late.ske)).toBeGreaterThan(Date.parse(late.se));
});

test("a refused key is explained and not remembered, and a SAS has only its signer's rights", async () => {
  const identity = identityWith({ role: "none" });
  await expect(sign({ identity })).rejects.toThrow("Storage Blob Delegator");
  local.restrict(identity, { role: "reader" });
  const sas = await sign({ identity, access: "write" });
  const error = await local.lake
    .open(sas)
    .write("f", Buffer.from("x"))
    .catch((thrown) => thrown);
  expect(error.message).toContain("Storage Blob Data Contributor");
  expect(inspect(error, { depth: null })).not.toContain("sig=");
});

test.each([
  [{ role: "contributor" }, false, "PASS PASS PASS PASS PASS PASS", /^$/],
  [{ role: "reader" }, true, "PASS PASS PASS PASS SKIP SKIP", /^$/],
  [{ role: "reader" }, false, "PASS PASS PASS PASS FAIL SKIP", /Storage Blob Data Contributor/],
  [{ role: "delegator" }, true, "PASS PASS FAIL FAIL SKIP SKIP", /Storage Blob Data Reader/],
  [{ firewalled: true }, false, "FAIL FAIL FAIL FAIL FAIL SKIP", /firewall/],
  [{ flatNamespace: true }, true, "FAIL PASS PASS PASS SKIP SKIP", /hierarchical namespace/],
])("validates %o, read-only %s", async (standing, readOnly, outcomes, advice) => {
  const results = await local.lake.validate({ identity: identityWith(standing), path, readOnly });
  expect(results.map(({ result }) => result).join(" ")).toBe(outcomes);
  expect(results.find(({ result }) => result === "FAIL")?.message ?? "").toMatch(advice);
  expect((await local.lake.openAs(local.identity, path).list("")).entries).toEqual([]);
});

const failing = () => ({ getToken: () => Promise.reject(new Error("no such identity")) });

test("every SAS is the one that the SDK would make, and for Azure is for https only", async () => {
  const key = {
    signedObjectId: randomUUID(),
    signedTenantId: randomUUID(),
    signedService: "b",
    signedVersion: "2025-01-05",
    signedStartsOn: new Date(0),
    signedExpiresOn: new Date(now + 13 * HOUR),
    value: "a2V5",
  };
  const fetchKey = vi.spyOn(DataLakeServiceClient.prototype, "getUserDelegationKey").mockResolvedValue(key);
  onTestFinished(() => fetchKey.mockRestore());
  // With no token to be had, nothing can be sent to the real host.
  const lake = createAzureLake({ credentialFor: failing, clock });
  const requests = fc.record({
    account: fc.constantFrom("one", "two"),
    container: fc.constantFrom("raw", "gold"),
    folders: fc.array(fc.constantFrom("a", "b c", "é&=+"), { minLength: 1, maxLength: 3 }),
    scope: fc.constantFrom("directory", "file"),
    access: fc.constantFrom("read", "write"),
    life: fc.constantFrom(HOUR, HOUR, HOUR, MINUTE),
    wait: fc.constantFrom(0, 0, 0, 700),
  });
  for (const { account, container, folders, scope, access, life, wait } of fc.sample(requests, {
    seed: 1,
    numRuns: 300,
  })) {
    now += wait;
    const [pathName, correlationId, isDirectory] = [folders.join("/"), randomUUID(), scope === "directory"];
    const path = parseStoragePath(`abfss://${container}@${account}.dfs.core.windows.net/${pathName}`);
    const letters = { directory: { read: "rl", write: "racwdlm" }, file: { read: "r", write: "w" } }[scope][access];
    const expected = generateDataLakeSASQueryParameters(
      {
        version: "2023-11-03",
        fileSystemName: container,
        pathName,
        isDirectory,
        permissions: DirectorySASPermissions.parse(letters),
        startsOn: new Date(now - 15 * MINUTE),
        expiresOn: new Date(now + life),
        protocol: SASProtocol.Https,
        correlationId,
        contentDisposition: letters === "r" ? "attachment" : undefined,
      },
      key,
      account,
    );
    const sas = await sign({ path, scope, access, expiresAt: now + life, correlationId }, lake);
    expect(fields(sas)).toEqual(fields({ token: expected.toString() }));
  }
});

test("a failed sign-in names the identity", async () => {
  const lake = createAzureLake({ credentialFor: failing, clock, endpoint: local.url });
  await expect(lake.openAs(identityWithId("etl"), path).stat("f")).rejects.toThrow("managed identity 'etl'");
});

test("urlOf is https unless an endpoint is set", () => {
  expect(createAzureLake({ credentialFor, clock }).urlOf(lakePath("a b"))).toBe(
    "https://devstoreaccount1.dfs.core.windows.net/lake/a%20b",
  );
  expect(local.lake.urlOf(lakePath("a b"))).toBe(`${local.url}/devstoreaccount1/lake/a%20b`);
});

async function folderAnswering(...replies) {
  const server = createServer((request, response) => request.resume().on("end", () => replies.shift()(response)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return createAzureLake({ credentialFor, clock, endpoint: `http://127.0.0.1:${server.address().port}` }).open(
    await sign(),
  );
}

const refusal = (status, code) => (response) =>
  response
    .writeHead(status, { "x-ms-error-code": code, "content-type": "application/xml" })
    .end(`<Error><Code>${code}</Code></Error>`);

test("a write whose first reply was lost is not reported as a lost race", async () => {
  const folder = await folderAnswering((response) => response.destroy(), refusal(409, "BlobAlreadyExists"));
  await expect(folder.write("f", Buffer.from("x"))).rejects.toMatchObject({ code: "OUTCOME_UNKNOWN" });
});

test("a download that breaks off fails, without its SAS", async () => {
  const half = (response) =>
    response
      .writeHead(200, { "content-length": 4, etag: '"1"' })
      .write("ab", () => setTimeout(() => response.destroy(), 50));
  const folder = await folderAnswering(half, refusal(412, "ConditionNotMet"));
  const error = await folder.read("f").catch((thrown) => thrown);
  expect(error.message).toMatch(/^Could not read/);
  expect(inspect(error, { depth: null })).not.toContain("sig=");
});
