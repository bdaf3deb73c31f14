// Holds the compiled template, which run.sh leaves in dist/, against the code.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { registerTriggers } from "../../functions/triggers.ts";
import { settingNames } from "../../lib/model/settings.ts";
import { containerDefinitions } from "../../lib/store/cosmos/containers.ts";
import { openCosmosStore } from "../../lib/store/cosmos/cosmos-store.ts";
import { startCosmosDouble } from "../store/cosmos-double/cosmos-double.ts";

const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));
const main = readJson("dist/template.json");

function* resourcesIn(template) {
  for (const resource of Object.values(template.resources)) {
    if (!resource.existing) yield { ...resource, variables: template.variables };
    if (resource.properties?.template) yield* resourcesIn(resource.properties.template);
  }
}

const all = (type) => [...resourcesIn(main)].filter((resource) => resource.type === `Microsoft.${type}`);
function only(type) {
  expect(all(type)).toHaveLength(1);
  return all(type)[0];
}

const containers = only("DocumentDB/databaseAccounts/sqlDatabases/containers");
const site = only("Web/sites");

test("it gives the app only settings that the code reads, and all that production needs", () => {
  const text = JSON.stringify([main.resources.app.properties.parameters.settings, site]);
  const given = new Set(text.match(/LAKEWARDEN_[A-Z_]+/g));
  expect([...given].filter((name) => !settingNames.includes(name))).toEqual([]);

  const needed =
    `TENANT_ID CLIENT_ID ADMINS STORE COSMOS_ENDPOINT COSMOS_DATABASE SERVICE_IDENTITY SERVICE_IDENTITY_CLIENT_ID
    STORAGE_IDENTITIES STORAGE_ACCOUNTS METASTORE_ROOT METASTORE_IDENTITY KEY_VAULT_URL EVENTS_ENDPOINT EVENT_QUEUE_URL
    FUNCTION_APP_ID PUBLIC_URL REGION HIVE_METASTORE HIVE_MOUNTS`.split(/\s+/);
  expect(needed.filter((name) => !given.has(`LAKEWARDEN_${name}`))).toEqual([]);
  expect(main.resources.app.properties.parameters.settings.value.LAKEWARDEN_STORE).toBe("cosmos");
});

test("it declares the store's containers, with their partition keys, expiry and indexes", () => {
  const declared = containers.variables.containerNames.map((id) => ({ ...containers.properties.resource, id }));
  expect(declared).toEqual(containerDefinitions);
});

test("its indexes serve every query that the store sends", async () => {
  const double = await startCosmosDouble();
  const queries = [];
  for (const container of double.containers.values()) {
    const query = container.query.bind(container);
    container.query = (spec, page) => queries.push(spec.query) && query(spec, page);
  }
  const store = openCosmosStore({ ...double.connection, clock: Date.now });
  const partition = { container: "state", name: "p" } as const;
  await store.read(partition, ["a", "b"]);
  for (const reverse of [false, true]) await store.scan(partition, { from: "a", to: "z", limit: 1, reverse });
  for await (const _ of store.dump("state"));
  await store.close().then(double.close);

  const { includedPaths } = containers.properties.resource.indexingPolicy;
  // Cosmos DB always indexes `id`.
  const indexed = ["id", ...includedPaths.map(({ path }) => path.split("/")[1])];
  const used = queries.flatMap((query) => [...query.matchAll(/\bc\.(\w+)/g)].map(([, property]) => property));
  expect(queries).toHaveLength(4);
  expect([...used, "pk"].filter((property) => !indexed.includes(property))).toEqual([]);
  expect(queries.filter((query) => /ORDER BY.*,/.test(query))).toEqual([]);
});

test("its subscriptions and alerts name functions, and a queue, that the app registers", () => {
  const { properties, variables } = only("EventGrid/systemTopics/eventSubscriptions");
  const [, { queue }] = Object.entries(variables).find(([name]) => name.endsWith("eventStorage"));
  const registered = {};
  const record = (kind) => (name, options) => Object.assign(registered, { [kind]: { name, ...options } });
  const functions = Object.fromEntries(
    ["http", "eventGrid", "storageQueue", "timer"].map((kind) => [kind, record(kind)]),
  );
  registerTriggers(functions, { eventQueueUrl: `https://events.queue.core.windows.net/${queue}` });

  expect(registered.eventGrid.name).toBe(variables.functionName);
  expect(registered.storageQueue.queueName).toBe("storage-events");
  expect(site.variables.queueService).toContain("eventStorageName");
  expect(JSON.stringify(site)).toContain(`${registered.storageQueue.connection}__queueServiceUri`);
  expect(properties.deadLetterWithResourceIdentity.deadLetterDestination.endpointType).toBe("StorageBlob");

  const [errors, stopped, failing] = only("Insights/scheduledQueryRules").variables.logAlerts;
  expect(errors.query).toContain(`operation_Name == '${registered.http.name}'`);
  expect(readFileSync("lib/service/upkeep.ts", "utf8")).toContain(`"${/has '(.*)'/.exec(failing.query)[1]}"`);
  expect(readFileSync("functions/triggers.ts", "utf8")).toContain(`"${/has '(.*)'/.exec(stopped.query)[1]}"`);
});

test("Event Grid's roles are on the whole of an account, and not on the one that holds the code", () => {
  const grants = all("Authorization/roleAssignments").filter(({ properties }) =>
    /'topic'/.test(properties.principalId),
  );
  expect(grants.map(({ scope }) => scope)).toEqual([
    "[format('Microsoft.Storage/storageAccounts/{0}', parameters('eventStorageName'))]",
  ]);
});

test("azd asks for nothing that its hook would set later", () => {
  const asked = Object.keys(main.parameters).filter((name) => main.parameters[name].defaultValue === undefined);
  expect(asked).toEqual(["environmentName", "location"]);
});

test("the store is strongly consistent and backed up, and nothing accepts a key", () => {
  expect(only("DocumentDB/databaseAccounts").properties).toMatchObject({
    consistencyPolicy: { defaultConsistencyLevel: "Strong" },
    backupPolicy: { type: "Continuous" },
    disableLocalAuth: true,
  });
  expect(all("Storage/storageAccounts").map(({ properties }) => properties.allowSharedKeyAccess)).toEqual([
    false,
    false,
    false,
  ]);
  expect(only("EventGrid/topics").properties).toMatchObject({
    disableLocalAuth: true,
    inputSchema: "CloudEventSchemaV1_0",
  });
  expect(only("Insights/components").properties.DisableLocalAuth).toBe(true);
  expect(JSON.stringify(main)).not.toContain("listKeys");
});

test("one parameter turns public access off everywhere", () => {
  const types = [
    "Web/sites",
    "DocumentDB/databaseAccounts",
    "Storage/storageAccounts",
    "KeyVault/vaults",
    "EventGrid/topics",
  ];
  for (const { properties } of types.flatMap(all)) {
    expect(properties.publicNetworkAccess).toMatch(/^\[if\(\w+\('privateNetwork'\), 'Disabled', 'Enabled'\)\]$/);
  }
  const modules = all("Resources/deployments").filter(
    ({ properties }) => properties.template.parameters.privateNetwork,
  );
  for (const { properties } of modules)
    expect(properties.parameters.privateNetwork.value).toBe("[parameters('privateNetwork')]");
  expect(main.resources.app.properties.parameters.subnetId).toContain("parameters('privateNetwork')");
});

test("azd passes every parameter, the manual explains each, and the hooks name things that exist", () => {
  const { parameters } = readJson("infra/main.parameters.json");
  const [project, manual] = ["azure.yaml", "docs/deploy.md"].map((file) => readFileSync(file, "utf8"));
  const variables = JSON.stringify(parameters).match(/LAKEWARDEN_\w+/g);
  expect(Object.keys(parameters).sort()).toEqual(Object.keys(main.parameters).sort());
  expect(variables.filter((name) => !manual.includes(`| \`${name}\``))).toEqual(["LAKEWARDEN_CODE_DEPLOYED"]);

  expect([...variables, ...Object.keys(main.outputs)]).toEqual(
    expect.arrayContaining(project.match(/LAKEWARDEN_\w+/g)),
  );
  for (const [, script] of project.matchAll(/npm run (?:--silent )?([\w:]+)/g)) {
    expect(readJson("package.json").scripts).toHaveProperty([script]);
  }
  expect(project).toContain(`services:\n  ${site.tags["azd-service-name"]}:`);
  expect(
    readFileSync(/dist: (.*)/.exec(project)[1])
      .subarray(0, 2)
      .toString(),
  ).toBe("PK");
});
