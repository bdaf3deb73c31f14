import { z } from "zod";
import { deletePrincipal } from "../../../catalog/account/delete-principal.ts";
import type { MemberEdit } from "../../../catalog/account/members.ts";
import { createPrincipal, getPrincipal, getSelf, updatePrincipal } from "../../../catalog/account/principals.ts";
import { identifyProvisioner, requireProvisioning } from "../../../catalog/account/scim-token.ts";
import type { ServiceError } from "../../../model/errors.ts";
import { limits } from "../../../model/limits.ts";
import type { Principal, PrincipalKind } from "../../../model/principal.ts";
import { noContent } from "../../replies.ts";
import { type Route, route } from "../../route.ts";
import { ACCOUNT, CONTROL } from "../paths.ts";
import { descriptions, listResponse, principalKinds } from "./discovery.ts";
import { present, profileOf, type Resource, resourceSchema, resourceTypes, storedAttributes } from "./resources.ts";

const roots = ["/api/2.0/preview/scim/v2", `${ACCOUNT}/scim/v2`, `${CONTROL}/scim2`];

function errorBody({ code, message, details }: ServiceError, usual: number): { status: number; body: object } {
  const status = code === "ALREADY_EXISTS" ? 409 : usual;
  const scimType = code === "ALREADY_EXISTS" ? "uniqueness" : (details.reason ?? "invalidValue");
  return {
    status,
    body: {
      schemas: ["urn:ietf:params:scim:api:messages:2.0:Error"],
      status: String(status),
      scimType: usual === 400 ? scimType : undefined,
      detail: message,
    },
  };
}

const scim = (body: object, status = 200, headers?: Record<string, string>): Response =>
  new Response(JSON.stringify(body), { status, headers: { "content-type": "application/scim+json", ...headers } });

const projection = z.object({ attributes: z.string().optional(), excludedAttributes: z.string().optional() });

/** Whether an attribute is asked for. Naming a part of one asks for all of it. */
function wantedBy({ attributes, excludedAttributes }: z.infer<typeof projection>): (attribute: string) => boolean {
  const namesIn = (list = ""): string[] => list.toLowerCase().split(/\s*,\s*/);
  const [included, excluded] = [namesIn(attributes), namesIn(excludedAttributes)];
  return (attribute) => {
    const name = attribute.toLowerCase();
    // Terraform expects a service principal's applicationId without asking for it.
    if (["id", "schemas", "applicationid"].includes(name)) return true;
    return attributes ? included.some((one) => one === name || one.startsWith(`${name}.`)) : !excluded.includes(name);
  };
}

const projected = (resource: Resource, wanted: (attribute: string) => boolean): Resource =>
  Object.fromEntries(Object.entries(resource).filter(([attribute]) => wanted(attribute)));

const atLeast = (least: number, usual: number) =>
  z.coerce
    .number()
    .int()
    .default(usual)
    .transform((value) => Math.max(value, least));

const listing = projection.extend({
  filter: z.string().optional(),
  sortBy: z.string().optional(),
  sortOrder: z.string().optional(),
  startIndex: atLeast(1, 1),
  count: atLeast(0, limits.pageSize),
});

const patch = z.object({
  Operations: z.array(
    z.object({
      op: z
        .string()
        .toLowerCase()
        .pipe(z.enum(["add", "remove", "replace"])),
      path: z.string().optional(),
      value: z.unknown().optional(),
    }),
  ),
});

function membersIn(kind: PrincipalKind, { members }: z.infer<typeof resourceSchema>, clear: boolean): MemberEdit {
  const isGroup = kind === "group";
  return {
    clear: isGroup && clear,
    add: new Set(isGroup ? members?.map(({ value }) => value) : []),
    remove: new Set(),
  };
}

const common = { errorBody, ownToken: identifyProvisioner };
const reads = { ...common, method: "GET", metadataRead: true } as const;

function routesOf(root: string, kind: PrincipalKind): Route[] {
  const noun = resourceTypes[kind].name;
  const all = `${root}/${noun}s`;
  const one = `${all}/:id` as "/:id";
  const writes = { ...common, maxBodyBytes: kind === "group" ? limits.wideBodyBytes : undefined };
  return [
    route({
      ...reads,
      path: all,
      action: `list${noun}s`,
      query: listing,
      handle: async (call, { query }) => {
        const { search } = await import("./filter.ts");
        const wanted = wantedBy(query);
        const count = Math.min(query.count, limits.pageSize);
        const { total, resources } = await search(call, kind, { ...query, count }, wanted("members"));
        const shown = resources.map((resource) => projected(resource, wanted));
        return scim(listResponse(shown, total, query.startIndex));
      },
    }),
    route({
      ...reads,
      path: one,
      action: `get${noun}`,
      query: projection,
      handle: async (call, { params, query }) => {
        call.require("get", call.metastore);
        const wanted = wantedBy(query);
        const principal = await getPrincipal(call, kind, params.id);
        return scim(projected(await present(call, principal, wanted("members") ? "all" : "none"), wanted));
      },
    }),
    route({
      ...writes,
      method: "POST",
      path: all,
      action: `create${noun}`,
      body: resourceSchema,
      handle: async (call, { body, request }) => {
        const created = await createPrincipal(call, kind, profileOf(kind, body), membersIn(kind, body, false));
        return scim(await present(call, created, "account groups"), 201, { location: `${request.url}/${created.id}` });
      },
    }),
    route({
      ...writes,
      method: "PUT",
      path: one,
      action: `update${noun}`,
      body: resourceSchema,
      handle: async (call, { params, body }) => {
        const edit = ({ name }: Principal) => profileOf(kind, { [resourceTypes[kind].nameAttribute]: name, ...body });
        requireProvisioning(call);
        // Databricks' SDKs leave out a list that is empty.
        const clear = "members" in body || (await getPrincipal(call, kind, params.id)).accountGroup === true;
        const updated = await updatePrincipal(call, kind, params.id, edit, membersIn(kind, body, clear));
        return scim(await present(call, updated, "account groups"));
      },
    }),
    route({
      ...writes,
      method: "PATCH",
      path: one,
      action: `update${noun}`,
      body: patch,
      handle: async (call, { params, body }) => {
        requireProvisioning(call);
        const { members, apply } = (await import("./patch.ts")).readPatch(body.Operations);
        const edit = (current: Principal) => profileOf(kind, apply(storedAttributes(current)));
        const updated = await updatePrincipal(call, kind, params.id, edit, members);
        return kind === "group" ? noContent() : scim(await present(call, updated, "none"));
      },
    }),
    route({
      ...common,
      method: "DELETE",
      path: one,
      action: `delete${noun}`,
      handle: (call, { params }) => deletePrincipal(call, kind, params.id).then(noContent),
    }),
  ];
}

export const scimRoutes: Route[] = roots.flatMap((root) => [
  route({
    ...reads,
    ownToken: undefined,
    path: `${root}/Me`,
    action: "getCurrentUser",
    handle: async (call) => {
      const self = await getSelf(call);
      // Clients read userName here, whoever they signed in as.
      const resource = { ...(await present(call, self, "none")), userName: self.name };
      return scim(resource, 200, { "x-databricks-org-id": String(call.caller.workspaceId) });
    },
  }),
  ...principalKinds.flatMap((kind) => routesOf(root, kind)),
  ...Object.entries(descriptions).map(([name, description]) =>
    route({
      ...reads,
      path: `${root}/${name}`,
      action: `getScim${name}`,
      handle: (call) => {
        call.require("get", call.metastore);
        return scim(description);
      },
    }),
  ),
]);
