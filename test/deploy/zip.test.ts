// Runs the zip that run.sh built, outside the project, so that it can find nothing but what it ships.
import { execFileSync, fork } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { unzipSync } from "fflate";
import { afterAll, beforeAll, expect, onTestFailed, onTestFinished, test, vi } from "vitest";
import { openLocalDirectory } from "../../lib/local/directory/local-directory.ts";
import { localIdentity, localPath, startStandIns } from "../../lib/local/stand-ins.ts";
import { Client } from "../support/client.ts";
import { startAzureFront } from "./azure-front.ts";

const files = unzipSync(await readFile("dist/azure.zip"));
const data = await mkdtemp(join(tmpdir(), "lakewarden-zip-"));
const appFolder = join(data, "wwwroot");
const lakeEvents = [];
const directory = await openLocalDirectory({ dataDirectory: data, clock: Date.now });
const onEvent = (event) => lakeEvents.push(event);
const standIns = await startStandIns({ data, directory, clock: Date.now, lakePort: 0, directoryPort: 0, onEvent });
const azure = await startAzureFront(data);

beforeAll(async () => {
  for (const [name, bytes] of Object.entries(files)) {
    await mkdir(dirname(join(appFolder, name)), { recursive: true });
    await writeFile(join(appFolder, name), bytes);
  }
});

afterAll(async () => {
  await Promise.all([standIns.close(), azure.close()]);
  await rm(data, { recursive: true });
});

async function startWorker(settings = {}) {
  const env = {
    ...standIns.environment,
    LAKEWARDEN_STORE: "cosmos",
    LAKEWARDEN_COSMOS_ENDPOINT: azure.url,
    LAKEWARDEN_EVENTS_ENDPOINT: `${azure.url}/api/events`,
    LAKEWARDEN_EVENT_QUEUE_URL: `${azure.url}/storage-events`,
    APPLICATIONINSIGHTS_CONNECTION_STRING: `InstrumentationKey=${randomUUID()};IngestionEndpoint=${azure.url}`,
    APPLICATION_INSIGHTS_NO_STATSBEAT: "true",
    NODE_EXTRA_CA_CERTS: azure.certificate,
    ...settings,
  };
  const child = fork(resolve("test/deploy/worker.mjs"), {
    cwd: appFolder,
    env,
    execArgv: [],
    stdio: ["ignore", "pipe", "inherit", "ipc"],
  });
  onTestFinished(() => void child.kill());
  const log = [];
  child.stdout.on("data", (chunk) => log.push(chunk));
  onTestFailed(() => console.log(Buffer.concat(log).toString()));
  const [ready] = await once(child, "message");

  const waiting = new Map();
  child.on("message", (reply) => waiting.get(reply.id)(reply));
  async function send(message, id = randomUUID()) {
    child.send({ ...message, id });
    const reply = await new Promise((settle) => waiting.set(id, settle));
    if (reply.error) throw new Error(reply.error);
    return reply;
  }

  /** As the host does it: the headers in an invocation, and the request itself to the worker's proxy. */
  async function call(request: Request) {
    const id = randomUUID();
    const { pathname, search, searchParams } = new URL(request.url);
    const own = Object.fromEntries(request.headers);
    const added = { "x-ms-invocation-id": id, "x-forwarded-host": "lw.example.com", "x-forwarded-proto": "https" };
    const headers = { ...own, ...added, "x-forwarded-for": "127.0.0.1" };
    const init = { method: request.method, body: request.body && (await request.arrayBuffer()), headers };
    const seen = JSON.parse(searchParams.get("Headers")) ?? { ...own, "x-forwarded-for": "203.0.113.7:50000" };
    const invoked = send({ name: "api", headers: seen }, id);
    return Promise.all([fetch(`http://127.0.0.1:${ready.port}${pathname}${search}`, init), invoked]);
  }
  const admin = new Client({ fetch: async (request) => (await call(request))[0] }, () =>
    directory.issueToken("root@example.com"),
  );
  return { ready, send, call, admin, log: () => Buffer.concat(log).toString() };
}

test("it holds the host's settings and DuckDB for Linux, and nothing of the stand-ins or lmdb", () => {
  const names = Object.keys(files);
  const code = names
    .filter((name) => !name.startsWith("node_modules/"))
    .map((name) => Buffer.from(files[name]).toString());
  expect(names).toEqual(
    expect.arrayContaining([
      "host.json",
      "query-worker.js",
      "node_modules/@duckdb/node-bindings-linux-x64/duckdb.node",
    ]),
  );
  expect(names.filter((name) => /lmdb|local\.settings/.test(name))).toEqual([]);
  // The bundler keeps names.
  expect(code.some((text) => /\bcreateService\b/.test(text))).toBe(true);
  expect(code.some((text) => /\b(startStandIns|startLocalLake|openLocalDirectory)\b/.test(text))).toBe(false);
});

test("every chunk and package that loads on first use does load, and DuckDB runs", () => {
  const chunks = Object.keys(files).filter((name) => /^(?!embedded-store)[\w-]+-[A-Z0-9]{8}\.js$/.test(name));
  expect(chunks.length).toBeGreaterThan(10);
  const { dependencies } = JSON.parse(Buffer.from(files["package.json"]).toString());
  const packages = Object.keys(dependencies).filter((name) => name !== "@azure/functions");
  const script = `for (const name of ${JSON.stringify(packages)}) await import(name);
    for (const chunk of ${JSON.stringify(chunks)}) await import("./" + chunk);
    const { DuckDBInstance } = await import("@duckdb/node-api");
    const connection = await (await DuckDBInstance.create()).connect();
    console.log(String((await connection.runAndReadAll("SELECT 6 * 7")).getRows()));`;
  const output = execFileSync(process.execPath, ["--input-type=module", "--eval", script], { cwd: appFolder, env: {} });
  expect(output.toString()).toBe("42\n");
});

test("from import to its first answer it opens no connection, and takes under 500 ms of CPU time", async () => {
  const { ready, call } = await startWorker();
  const [response, { connections, sinceImport }] = await call(new Request("https://lw.example.com/healthz"));
  expect(ready.triggers).toEqual({
    api: "httpTrigger",
    storageEvents: "eventGridTrigger",
    queuedStorageEvents: "queueTrigger",
    maintenance: "timerTrigger",
  });
  expect([response.status, connections]).toEqual([200, []]);
  console.log(
    `Import to first answer: ${Math.round(sinceImport.wall)} ms, ${Math.round(sinceImport.cpu)} ms of CPU time`,
  );
  expect(sinceImport.cpu).toBeLessThan(500);
});

test("inside Azure it refuses the stand-ins and the embedded store, and says so", async () => {
  const { admin } = await startWorker({ WEBSITE_SITE_NAME: "lakewarden", LAKEWARDEN_STORE: "embedded" });
  await expect(admin.get("/healthz")).rejects.toThrow(/500.*must be cosmos.*stand-ins/);
});

test("every trigger does its work, with Entra tokens for Cosmos DB, Event Grid and telemetry", async () => {
  const { admin, send, log } = await startWorker({ LAKEWARDEN_TRACE_PERCENT: "100" });
  await admin.post("~/storage-credentials", {
    name: "lake",
    azure_managed_identity: { managed_identity_id: localIdentity("lake") },
  });
  await admin.post("~/external-locations", {
    name: "lake",
    url: localPath("lake"),
    credential_name: "lake",
    skip_validation: true,
  });
  await admin.post("~/catalogs", { name: "prod" });
  await admin.post("~/schemas", { catalog_name: "prod", name: "sales" });
  const table = await admin.createTable("prod.sales.orders");
  const vended = await admin.send("POST", "~/temporary-table-credentials", {
    table_id: table.table_id,
    operation: "READ",
  });
  const requestId = vended.headers.get("x-request-id");
  const sas = new URLSearchParams(vended.body.azure_user_delegation_sas.sas_token);
  expect(sas.get("scid")).toBe(requestId);

  const { checks, started_at: since } = await admin.post("@/diagnostics");
  const paths = checks.flatMap((check) => check.awaits_event_at ?? []);
  expect(checks.map(({ result }) => result)).toEqual(Array(5).fill("PASS"));
  for (const [index, name] of ["storageEvents", "queuedStorageEvents"].entries()) {
    const container = ["metastore", "lake"][index];
    for (const data of lakeEvents.filter(({ subject }) => subject.includes(`/containers/${container}/`)))
      await send({ name, data });
    expect(await admin.post("@/diagnostics/events", { paths, since })).toEqual({
      delivered: paths.slice(0, index + 1),
    });
  }

  await admin.post("~/catalogs", { name: "last" });
  await send({ name: "maintenance" });
  expect(azure.received.events).toContainEqual(
    expect.objectContaining({ type: "lakewarden.createCatalog", subject: "catalog/last" }),
  );
  const { events } = await admin.get("@/audit-events?action=generateTemporaryTableCredential");
  expect(events).toMatchObject([{ id: requestId, source_ip: "203.0.113.7" }]);

  const { connections } = await send({ terminate: true });
  expect([...new Set(connections)]).toEqual(["127.0.0.1"]);
  await vi.waitFor(() => expect(log()).toContain("Maintenance finished"));
  const lines = log()
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(lines.filter(({ level }) => level !== "info")).toEqual([]);
  const span = azure.received.telemetry.find(({ data }) => data.baseData.properties?.requestId === requestId);
  expect(Number(span.data.baseData.properties.requestCharge)).toBeGreaterThan(0);
  const emitted = log() + JSON.stringify(azure.received);
  for (const secret of [sas.get("sig"), encodeURIComponent(sas.get("sig")), "eyJ"])
    expect(emitted).not.toContain(secret);
});

test("a request that replaces its invocation's headers keeps its token, and is recorded with no address", async () => {
  const { admin, send } = await startWorker();
  const replaced = new URLSearchParams({ Headers: JSON.stringify({ "x-forwarded-for": "198.51.100.1" }) });
  const { headers } = await admin.send("POST", `~/catalogs?${replaced}`, { name: "nowhere" });
  await send({ name: "maintenance" });
  const { events } = await admin.get("@/audit-events?action=createCatalog");
  const event = events.find(({ request_id }) => request_id === headers.get("x-request-id"));
  expect([event.outcome, event.source_ip]).toEqual(["allowed", undefined]);
});

test("SQL runs in its DuckDB process, and a file streams in and out", async () => {
  const { admin } = await startWorker();
  await admin.post("~/catalogs", { name: "zip" });
  await admin.post("~/schemas", { catalog_name: "zip", name: "s" });
  const sql = (statement) =>
    admin.post("/api/2.0/sql/statements", { warehouse_id: "any", statement, wait_timeout: "50s" });
  for (const statement of [
    "CREATE TABLE zip.s.t (n INT)",
    "INSERT INTO zip.s.t VALUES (40), (2)",
    "CREATE VOLUME zip.s.v",
  ]) {
    expect((await sql(statement)).status).toEqual({ state: "SUCCEEDED" });
  }
  expect((await sql("SELECT sum(n) FROM zip.s.t")).result.data_array).toEqual([["42"]]);

  const [path, body] = ["/api/2.0/fs/files/Volumes/zip/s/v/a%20b.bin", randomBytes(3_000_000)];
  expect((await admin.fetch(path, { method: "PUT", body })).status).toBe(204);
  expect(Buffer.from(await (await admin.fetch(path)).arrayBuffer()).equals(body)).toBe(true);
});

test("it serves the explorer and its script", async () => {
  const { admin } = await startWorker();
  const page = await admin.fetch("/ui/table/prod.sales.orders");
  expect(page.headers.get("content-security-policy")).toContain("script-src 'self'");
  const [path] = /\/ui\/assets\/[\w-]+\.js/.exec(await page.text());
  const script = await admin.fetch(path, { headers: { "accept-encoding": "gzip" } });
  expect(await script.text()).toBe(Buffer.from(files[path.slice(1)]).toString());
});
