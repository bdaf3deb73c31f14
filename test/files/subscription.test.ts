import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { resourceManager } from "../../lib/files/resource-manager.ts";
import { subscribeStep } from "../../lib/files/subscription.ts";
import { LOCAL_ACCOUNT_ID } from "../../lib/local/lake/events.ts";
import { localPath } from "../../lib/local/stand-ins.ts";
import type { Json } from "../support/client.ts";
import { startWorld, type World } from "../support/world.ts";
import { settle } from "./volumes.ts";

const GROUP = "/subscriptions/s/resourceGroups/team(a)";
const APP = `${GROUP}/providers/Microsoft.Web/sites/app`;

let world: World;
let requests: Json[];
let replies: [status: number, body?: object][];

/** Stands in for Azure Resource Manager. */
const manager = createServer(async (request, response) => {
  const { method, url, headers } = request;
  requests.push({ method, url, token: headers.authorization, ...JSON.parse((await text(request)) || "{}") });
  const [status, body] = replies.shift() ?? [200, inState("Succeeded")];
  if (status === 0) return void response.destroy();
  response.writeHead(status).end(JSON.stringify(body));
});
const inState = (provisioningState) => ({ properties: { provisioningState } });

beforeAll(async () => {
  world = await startWorld();
  await once(manager.listen(0, "127.0.0.1"), "listening");
});
beforeEach(() => {
  [requests, replies] = [[], []];
});
afterAll(() => {
  manager.closeAllConnections();
  manager.close();
  return world.close();
});

const createLocation = (name, container = name, fields = {}) =>
  world.admin.post("~/external-locations", {
    name,
    url: localPath(container, name),
    credential_name: "lake",
    skip_validation: true,
    enable_file_events: true,
    ...fields,
  });

const statusOf = (name) => world.admin.get(`@/external-locations/${name}/file-events`);

/** Runs the location's job to its end, as in Azure. */
async function runJob({ id }, settings = {}) {
  const services = {
    ...world.services,
    settings: { ...world.services.settings, functionAppId: APP, storageAccounts: [LOCAL_ACCOUNT_ID], ...settings },
  };
  const endpoint = `http://127.0.0.1:${(manager.address() as Json).port}`;
  const step = subscribeStep(services, (identity: Json) =>
    resourceManager(endpoint, {
      getToken: async () => ({ token: identity.resourceId.split("/").at(-1), expiresOnTimestamp: 0 }),
    }),
  );
  for (let result: Json = {}; !result.finished; )
    result = await step({ input: { id }, checkpoint: result.checkpoint } as Json);
}

test("the subscription is made as the location's identity, and waited for", async () => {
  const location = await createLocation("first");
  expect((await statusOf("first")).state).toBe("pending");
  replies = [[503], [201, inState("Creating")], [200, inState("Creating")]];
  await expect(runJob(location)).rejects.toMatchObject({ code: "TEMPORARILY_UNAVAILABLE" });
  await runJob(location);
  expect(requests.map(({ method }) => method)).toEqual(["PUT", "PUT", "GET", "GET"]);
  expect(requests[1]).toMatchObject({
    url: expect.stringMatching(
      `^${LOCAL_ACCOUNT_ID}/providers/Microsoft.EventGrid/eventSubscriptions/lakewarden-\\w+\\?api-version=`,
    ),
    token: "Bearer lake",
    properties: {
      destination: { endpointType: "AzureFunction", properties: { resourceId: `${APP}/functions/storageEvents` } },
      filter: { subjectBeginsWith: "/blobServices/default/containers/first/" },
    },
  });
  expect((await statusOf("first")).state).toBe("subscribed");
});

test("it can deliver to a queue, from an account that the location itself places", async () => {
  const managed_aqs = { subscription_id: "00000000-0000-0000-0000-000000000001", resource_group: "data" };
  const location = await createLocation("queued", "queued", { file_event_queue: { managed_aqs } });
  await runJob(location, { storageAccounts: [], eventQueueUrl: "https://host.queue.core.windows.net/events" });
  expect(requests[0].url).toContain(`/subscriptions/${managed_aqs.subscription_id}/resourceGroups/data/`);
  expect(requests[0].properties.deliveryWithResourceIdentity.destination).toEqual({
    endpointType: "StorageQueue",
    properties: { resourceId: `${GROUP}/providers/Microsoft.Storage/storageAccounts/host`, queueName: "events" },
  });
});

test("a refusal gives its cause, and a command that a shell reads as meant", async () => {
  const location = await createLocation("refused");
  replies = [[403, { error: { code: "AuthorizationFailed", message: "No write on the account." } }]];
  await runJob(location);
  const { state, message, commands } = await statusOf("refused");
  expect(state).toBe("needs_setup");
  expect((await world.admin.get("~/external-locations/refused")).file_events).toEqual({ state, message, commands });
  expect(message).toMatch(/AuthorizationFailed: No write on the account.*EventSubscription Contributor/);
  const words = execFileSync("sh", ["-c", `az() { printf '%s\\n' "$@"; }; ${commands[0]}`], { encoding: "utf8" }).split(
    "\n",
  );
  expect(words).toEqual(expect.arrayContaining(["create", LOCAL_ACCOUNT_ID, `${APP}/functions/storageEvents`]));

  await runJob(location, { storageAccounts: [] });
  expect((await statusOf("refused")).message).toContain("LAKEWARDEN_STORAGE_ACCOUNTS");
  expect(requests).toHaveLength(1);
});

test("a lost reply or a passing conflict is tried again, and a lock is reported", async () => {
  const location = await createLocation("locked");
  replies = [
    [0],
    [409, { error: { code: "Conflict" } }],
    [409, { error: { code: "ScopeLocked", message: "Locked." } }],
  ];
  await expect(runJob(location)).rejects.toMatchObject({ code: "TEMPORARILY_UNAVAILABLE" });
  await expect(runJob(location)).rejects.toMatchObject({ code: "TEMPORARILY_UNAVAILABLE" });
  await runJob(location);
  expect(await statusOf("locked")).toMatchObject({ state: "needs_setup", message: expect.stringContaining("Locked.") });
});

test("a container's subscription goes with the last location that wants it", async () => {
  const [one, two] = [await createLocation("one", "shared"), await createLocation("two", "shared")];
  for (const location of [one, two]) await runJob(location);
  await world.admin.patch("~/external-locations/one", { enable_file_events: false });
  await runJob(one);
  expect(requests.map(({ method }) => method)).toEqual(["PUT", "PUT"]);
  await world.admin.delete("~/external-locations/two");
  await runJob(two);
  expect(requests[2]).toMatchObject({ method: "DELETE", url: requests[0].url });
});

test("locally, turning events on indexes what the location holds", async () => {
  await world.folder(localPath("local", "local")).write("old.csv", Buffer.from("x"));
  await createLocation("local");
  await settle(world);
  expect(await statusOf("local")).toMatchObject({ state: "subscribed", reconciled_at: expect.any(Number) });
  expect((await world.admin.get("@/external-locations/local/changes")).changes).toMatchObject([{ path: "old.csv" }]);
});
