import functions from "@azure/functions";
import { describe, expect, test } from "vitest";
import { registerTriggers } from "../../functions/triggers.ts";
import { invalid } from "../../lib/model/errors.ts";
import { Telemetry } from "../../lib/service/telemetry.ts";

const { HttpRequest, HttpResponse, InvocationContext } = functions;

function appWith(service, options = {}) {
  const [registered, logged] = [{}, []];
  const register = (name, definition) => Object.assign(registered, { [name]: definition });
  const log = (fields, message) => logged.push({ ...fields, message });
  const logger = { info: log, warn: log, error: log };
  const telemetry = new Telemetry({ percent: 0, logger });
  let forwarded = {};
  const forwardedHeaders = () => new Headers(forwarded);
  registerTriggers(
    { http: register, eventGrid: register, storageQueue: register, timer: register },
    { instance: async () => ({ service, telemetry }), forwardedHeaders, logger, ...options },
  );
  const invoke = (name, input) => registered[name].handler(input, new InvocationContext());
  /** `init.headers` are the invocation's, and `sent` those of the request that the host forwards. */
  async function send(init, sent = init?.headers) {
    forwarded = sent;
    const request = new HttpRequest({ method: "GET", url: "https://lw.example.com/", ...init });
    return new HttpResponse(await invoke("api", request));
  }
  return { registered, logged, invoke, send };
}

test("a request reaches the service whole, and its answer comes back whole", async () => {
  const bytes = Uint8Array.from({ length: 256 }, (_, byte) => byte);
  const url = "https://lw.example.com/api/2.0/fs/files/Volumes/a/b/c/x%20y?tag=1&tag=2";
  const { send, registered } = appWith({
    fetch: async ({ url, method, headers, body }) =>
      new Response(body, { status: 201, headers: { seen: `${method} ${url} ${headers.get("authorization")}` } }),
  });
  const response = await send({ method: "PUT", url, headers: { authorization: "Bearer t" }, body: { bytes } });

  expect([response.status, response.headers.get("seen")]).toEqual([201, `PUT ${url} Bearer t`]);
  expect(new Uint8Array(await response.arrayBuffer())).toEqual(bytes);
  expect(registered.api.methods).toEqual(expect.arrayContaining(["HEAD", "PUT", "PATCH", "DELETE"]));
});

test.each([
  ["203.0.113.7:51234", "203.0.113.7"],
  ["10.0.0.1, 203.0.113.7:51234", "203.0.113.7"],
  ["[2001:db8::1]:51234", "2001:db8::1"],
  ["2001:db8::1", "2001:db8::1"],
])("with X-Forwarded-For %s the caller is at %s", async (forwarded, address) => {
  const { send } = appWith({ fetch: async (_, { sourceIp }) => new Response(sourceIp) });
  expect(await (await send({ headers: { "x-forwarded-for": forwarded } })).text()).toBe(address);
});

describe("where the host lets a request replace the headers of its invocation", () => {
  const { send } = appWith({
    fetch: async (request, { sourceIp }) =>
      Response.json({ sourceIp, token: request.headers.get("authorization"), bytes: (await request.blob()).size }),
  });
  async function seen({ method = "POST", query = "", body = "" }) {
    const bytes = Buffer.from(body);
    const url = `https://lw.example.com/x${query}`;
    const init = { method, url, body: { bytes }, headers: { "x-forwarded-for": "203.0.113.7:1" } };
    return (await send(init, { authorization: "Bearer t", "content-length": String(bytes.length) })).json();
  }

  test.each([
    ["a query parameter", { query: "?a=1&He%61ders=%7B%7D" }],
    ["a field", { body: '{"a": 1, "Headers": {}}' }],
    ["a field in another case", { body: '{"headers": "none"}' }],
    ["an escaped field", { body: '{"H\\u0065aders": {}}' }],
    ["a bare field", { body: "{/* */ Headers: {}}" }],
    ["a field in UTF-16", { body: Buffer.from('\ufeff{"Headers": {}}', "utf16le") }],
    ["a body too long to check", { body: `{"Headers": {}, "a": "${"x".repeat(2 ** 20)}"}` }],
  ])("%s leaves the request whole, with no address", async (_, sent) => {
    expect(await seen(sent)).toEqual({ token: "Bearer t", bytes: Buffer.byteLength(sent.body ?? "") });
  });

  test("a GET with a body, which the library hides, has no address", async () => {
    expect(await seen({ method: "GET", body: '{"Headers": {}}' })).toEqual({ token: "Bearer t", bytes: 0 });
  });

  test.each(['{"sql": "SELECT headers, \\u00e9", "a": {"headers": 1}}', "id,headers\n1,2", "{}", ""])(
    "the body %j keeps its address",
    async (body) => {
      expect(await seen({ body })).toEqual({ sourceIp: "203.0.113.7", token: "Bearer t", bytes: body.length });
    },
  );
});

test("wrong settings are named in the answer, and any other failure only in the log", async () => {
  const failing = (error) => appWith({ fetch: () => Promise.reject(error) });
  expect(await (await failing(invalid("LAKEWARDEN_ADMINS is empty")).send()).json()).toMatchObject({
    message: "LAKEWARDEN_ADMINS is empty",
  });

  const { send, logged } = failing(new Error("private detail"));
  const response = await send();
  expect(response.status).toBe(500);
  expect(await response.text()).not.toContain("private detail");
  expect(logged).toMatchObject([{ error: "private detail" }]);
});

test("an event that fails is thrown back for redelivery, without the SAS that the error quoted", async () => {
  const handleStorageEvents = () =>
    Promise.reject(new Error("HEAD https://a.dfs.core.windows.net/c/f?sv=1&sig=SECRET failed"));
  const { invoke } = appWith({ handleStorageEvents }, { eventQueueUrl: "https://a.queue.core.windows.net/events" });
  for (const name of ["storageEvents", "queuedStorageEvents"]) {
    await expect(invoke(name, {})).rejects.toThrow("HEAD https://a.dfs.core.windows.net/c/f[redacted] failed");
  }
});

test("no queue is polled unless one is set", () => {
  expect(Object.keys(appWith({}).registered)).toEqual(["api", "storageEvents", "maintenance"]);
});

test("maintenance reports that it finished only when it did", async () => {
  const failed = appWith({ maintain: () => Promise.reject(new Error("down")) });
  await expect(failed.invoke("maintenance", {})).rejects.toThrow("down");
  const finished = appWith({ maintain: async () => {} });
  await finished.invoke("maintenance", {});
  expect([failed.logged, finished.logged]).toEqual([[], [{ message: "Maintenance finished" }]]);
});
