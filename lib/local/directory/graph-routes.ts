import { type Context, Hono } from "hono";
import { z } from "zod";
import { MAX_PAGE_SIZE } from "../../identity/graph.ts";
import { PUBLIC_GRAPH_URL } from "../../model/settings.ts";
import { API_CLIENT_ID } from "./issuer.ts";
import type { DirectoryState } from "./state.ts";
import type { Tenant, TenantObject } from "./tenant.ts";

const MAX_MEMBER_GROUPS = 11_000;
const COLLECTION = ":collection{(?:users|groups|servicePrincipals)}";

const PROPERTY = "(displayName|userPrincipalName|mail|appId)";
const TEXT = "'((?:[^']|'')*)'";
const CONDITION = new RegExp(`(?:${PROPERTY} eq ${TEXT}|startswith\\(${PROPERTY},${TEXT}\\))(?: or (?=.)|$)`, "gy");

const paging = z.object({
  $top: z.coerce.number().int().min(1).max(MAX_PAGE_SIZE).default(100),
  $skiptoken: z.coerce.number().int().min(0).default(0),
});

export const azureError = (code: string, message: string) => ({ error: { code, message } });
const notFound = (c: Context) => c.json(azureError("Request_ResourceNotFound", "No such directory object."), 404);

function show({ type, ...properties }: TenantObject, select?: readonly string[]): object {
  const shown = Object.entries(properties).filter(([name]) => select?.includes(name) ?? true);
  return { "@odata.type": `#microsoft.graph.${type}`, ...Object.fromEntries(shown) };
}

function page(c: Context, objects: readonly TenantObject[]): Response {
  const { $top, $skiptoken } = paging.parse(c.req.query());
  const end = $skiptoken + $top;
  const { pathname, searchParams } = new URL(c.req.url);
  searchParams.set("$skiptoken", String(end));
  const select = searchParams.get("$select")?.split(",");
  return c.json({
    value: objects.slice($skiptoken, end).map((object) => show(object, select)),
    "@odata.nextLink": end < objects.length ? `${PUBLIC_GRAPH_URL}${pathname}?${searchParams}` : undefined,
  });
}

/** The part of OData that the service sends: conditions joined by `or`, perhaps on security groups only. */
function filterObjects(tenant: Tenant, filter: string): readonly TenantObject[] | undefined {
  const [, securityOnly, rest = ""] = /^(securityEnabled eq true(?: and |$))?(.*)$/s.exec(filter) ?? [];
  const alternatives = rest.replace(/^\((.*)\)$/s, "$1");
  const conditions = [...alternatives.matchAll(CONDITION)];
  if (conditions.map(([text]) => text).join("") !== alternatives) return undefined;
  const matches = conditions.flatMap(([, equalProperty, equalText, prefixProperty, prefixText]) => {
    const property = (equalProperty ?? prefixProperty) as "displayName" | "userPrincipalName" | "mail" | "appId";
    const text = (equalText ?? prefixText ?? "").replaceAll("''", "'").toLowerCase();
    return equalProperty
      ? tenant.findAll(text).filter((object) => object[property]?.toLowerCase() === text)
      : tenant.objects.filter((object) => object[property]?.toLowerCase().startsWith(text));
  });
  const objects = conditions.length > 0 ? [...new Set(matches)] : tenant.objects;
  return securityOnly ? objects.filter((object) => object.securityEnabled) : objects;
}

export function graphRoutes(state: DirectoryState): Hono {
  const byId = (id: string) => state.tenant.findAll(id).find((object) => object.id === id.toLowerCase());
  const isIn = (c: Context, object: TenantObject): boolean => `${object.type}s` === c.req.param("collection");
  const onObject = (answer: (c: Context, object: TenantObject) => Response | Promise<Response>) => (c: Context) => {
    const object = byId(c.req.param("id") ?? "");
    return object && isIn(c, object) ? answer(c, object) : notFound(c);
  };

  const membersOf = (group: TenantObject, areApplications: boolean): TenantObject[] =>
    state.tenant.membersOf(group).filter(({ type }) => (type === "servicePrincipal") === areApplications);

  async function memberGroups(c: Context, member: TenantObject): Promise<Response> {
    const { securityEnabledOnly } = z.object({ securityEnabledOnly: z.boolean() }).parse(await c.req.json());
    const groups = state.tenant.groupsOf(member).filter((group) => group.securityEnabled || !securityEnabledOnly);
    if (groups.length <= MAX_MEMBER_GROUPS) return c.json({ value: groups.map((group) => group.id) });
    return c.json(azureError("Directory_ResultSizeLimitExceeded", "Too many groups. Use transitiveMemberOf."), 400);
  }

  return new Hono()
    .use(async (c, next) => {
      if (await state.issuer.verifyResourceToken(c.req.header("authorization") ?? "", PUBLIC_GRAPH_URL)) return next();
      return c.json(azureError("InvalidAuthenticationToken", "Send a bearer token for Microsoft Graph."), 401);
    })
    .get(`/applications(appId='${API_CLIENT_ID}')`, (c) => c.json(state.registration))
    .post("/directoryObjects/getByIds", async (c) => {
      const { ids } = z.object({ ids: z.array(z.string()).max(1000) }).parse(await c.req.json());
      return c.json({ value: ids.flatMap((id) => byId(id) ?? []).map((object) => show(object)) });
    })
    .post(`/${COLLECTION}/:id/getMemberGroups`, onObject(memberGroups))
    .get(
      `/${COLLECTION}/:id/transitiveMemberOf`,
      onObject((c, member) => page(c, state.tenant.groupsOf(member))),
    )
    .get(
      `/${COLLECTION}/:id/transitiveMembers`,
      // As in Graph v1.0, service principals are listed only by the next route.
      onObject((c, group) => page(c, membersOf(group, false))),
    )
    .get(
      `/${COLLECTION}/:id/transitiveMembers/microsoft.graph.servicePrincipal`,
      onObject((c, group) =>
        c.req.header("consistencylevel") === "eventual" && c.req.query("$count") === "true"
          ? page(c, membersOf(group, true))
          : c.json(azureError("Request_UnsupportedQuery", "A cast needs ConsistencyLevel and $count."), 400),
      ),
    )
    .get(`/${COLLECTION}`, (c) => {
      const objects = filterObjects(state.tenant, c.req.query("$filter") ?? "")?.filter((object) => isIn(c, object));
      return objects ? page(c, objects) : c.json(azureError("Request_UnsupportedQuery", "Unsupported filter."), 400);
    })
    .all("*", notFound);
}
