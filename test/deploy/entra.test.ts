import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { graphPermissions } from "../../lib/identity/graph-permissions.ts";
import { connectGraph } from "../../scripts/entra/graph.ts";
import { setUpEntra } from "../../scripts/entra/set-up.ts";

const [operatorId, serviceId] = [randomUUID(), randomUUID()];

/** The Graph calls that the script makes. A new service principal is refused once, as replication lag would. */
async function tenant() {
  const graphRoles = [...graphPermissions, "Directory.ReadWrite.All"].map((value) => ({ id: `role-${value}`, value }));
  const state = {
    applications: [],
    servicePrincipals: [{ id: "graph", appId: "00000003-0000-0000-c000-000000000000", appRoles: graphRoles }],
    oauth2PermissionGrants: [],
    assignments: [],
    writes: 0,
    mayWrite: true,
  };
  let lagging = true;

  function answer(method, [first, id, link], body) {
    const [, name, appId] = /^(\w+)(?:\(appId='(.*)'\))?$/.exec(first);
    if (method === "GET") {
      if (appId) return state[name].find((each) => each.appId === appId) ?? 404;
      if (link === "oauth2PermissionGrants") return { value: state[link].filter((each) => each.clientId === id) };
      const side = link === "appRoleAssignedTo" ? "resourceId" : "principalId";
      return { value: state.assignments.filter((each) => each[side] === id) };
    }
    if (!state.mayWrite) return 403;
    state.writes++;
    if (method === "PATCH") {
      const target = state[name].find((each) => each.id === id);
      const known = target.api?.oauth2PermissionScopes.map((scope) => scope.id);
      const named = body.api?.preAuthorizedApplications.flatMap((each) => each.delegatedPermissionIds) ?? [];
      if (named.some((scope) => !known.includes(scope))) return 400;
      Object.assign(target, body);
      return 204;
    }
    if (name === "servicePrincipals" && !link && lagging) {
      lagging = false;
      return 400;
    }
    const blank = name === "applications" && {
      appId: randomUUID(),
      identifierUris: [],
      appRoles: [],
      api: { requestedAccessTokenVersion: null, oauth2PermissionScopes: [], preAuthorizedApplications: [] },
      optionalClaims: null,
      publicClient: { redirectUris: [] },
      spa: { redirectUris: [] },
    };
    const created = { id: randomUUID(), ...blank, ...body };
    state[link ? "assignments" : name].push(created);
    return created;
  }

  const server = createServer(async (request, response) => {
    const body = request.method === "GET" ? undefined : await json(request);
    const result = answer(request.method, request.url.slice(1).split("/"), body);
    if (typeof result === "number") response.writeHead(result).end();
    else response.end(JSON.stringify(result));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());

  const values: Record<string, string> = {};
  const graph = connectGraph(`http://127.0.0.1:${server.address().port}/`, "token", 0);
  const remember = (name, value) => Object.assign(values, { [name]: value });
  return { state, values, run: () => setUpEntra(graph, { name: "prod", operatorId, values: { ...values }, remember }) };
}

async function provisioned() {
  const directory = await tenant();
  await directory.run();
  Object.assign(directory.values, {
    LAKEWARDEN_URL: "https://lw.example.com",
    LAKEWARDEN_SERVICE_PRINCIPAL_ID: serviceId,
  });
  await directory.run();
  return directory;
}

test("a run before and a run after provisioning give the registration that the service needs", async () => {
  const { state, values } = await provisioned();
  const [application] = state.applications;
  const [, own] = state.servicePrincipals;

  expect(values).toMatchObject({ LAKEWARDEN_CLIENT_ID: application.appId, LAKEWARDEN_ADMINS: operatorId });
  expect(state.applications).toMatchObject([
    {
      signInAudience: "AzureADMyOrg",
      identifierUris: [`api://${application.appId}`],
      groupMembershipClaims: "SecurityGroup",
      optionalClaims: {
        accessToken: [
          { name: "idtyp" },
          { name: "upn", additionalProperties: ["include_externally_authenticated_upn"] },
        ],
      },
      appRoles: [{ value: "Lakewarden.Access", allowedMemberTypes: ["User", "Application"] }],
      api: { requestedAccessTokenVersion: 2, oauth2PermissionScopes: [{ value: "user_impersonation" }] },
      spa: { redirectUris: ["https://lw.example.com/ui/"] },
    },
  ]);
  expect(own.appRoleAssignmentRequired).toBe(true);
  expect(state.assignments).toMatchObject([
    { principalId: operatorId, resourceId: own.id, appRoleId: application.appRoles[0].id },
    ...graphPermissions.map((name) => ({ principalId: serviceId, resourceId: "graph", appRoleId: `role-${name}` })),
  ]);
  expect(state.oauth2PermissionGrants.map(({ scope }) => scope)).toEqual([
    "user_impersonation",
    "openid profile offline_access",
  ]);
});

test("another run writes nothing, so it needs no directory role", async () => {
  const { state, run } = await provisioned();
  const { writes } = state;
  await run();
  expect(state.writes).toBe(writes);
});

test("it mends what was weakened and keeps what was added", async () => {
  const { state, run } = await provisioned();
  const [application] = state.applications;
  application.groupMembershipClaims = "ApplicationGroup";
  application.spa.redirectUris.push("https://data.example.com/ui/");
  state.servicePrincipals[1].appRoleAssignmentRequired = false;
  await run();
  expect(application.groupMembershipClaims).toBe("SecurityGroup");
  expect(application.spa.redirectUris).toContain("https://data.example.com/ui/");
  expect(state.servicePrincipals[1].appRoleAssignmentRequired).toBe(true);
});

test("a refusal, an unknown registration and an admin given by name each name their remedy", async () => {
  const { state, values, run } = await tenant();
  state.mayWrite = false;
  await expect(run()).rejects.toThrow(/403.*Privileged Role Administrator/s);
  values.LAKEWARDEN_CLIENT_ID = randomUUID();
  await expect(run()).rejects.toThrow("Correct LAKEWARDEN_CLIENT_ID");
  values.LAKEWARDEN_ADMINS = "ana@example.com";
  await expect(run()).rejects.toThrow("holds object ids");
});
