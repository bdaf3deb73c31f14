import { z } from "zod";
import { getGrants, grantsOn, type HeldGrant, updateGrants } from "../../catalog/grants.ts";
import type { SecurableKind } from "../../model/kinds.ts";
import { type Privilege, spelledInSql } from "../../model/privileges.ts";
import { getShareGrants, updateShareGrants } from "../../sharing/share-grants.ts";
import { type Dialect, type Route, route, UC } from "../route.ts";
import { grantChange, kindNamed } from "./grant-input.ts";

// The open-source clients have a closed list of privileges, and fail on any other.
const knownToOss = new Set(
  `CREATE_CATALOG USE_CATALOG CREATE_SCHEMA USE_SCHEMA CREATE_TABLE SELECT MODIFY CREATE_FUNCTION EXECUTE CREATE_VOLUME
   READ_VOLUME CREATE_MODEL CREATE_EXTERNAL_LOCATION READ_FILES WRITE_FILES CREATE_EXTERNAL_TABLE CREATE_EXTERNAL_VOLUME
   CREATE_MANAGED_STORAGE CREATE_STORAGE_CREDENTIAL`.split(/\s+/),
);

function spelled(name: Privilege, dialect: Dialect): string[] {
  if (dialect === "databricks") return [name];
  return knownToOss.has(name) ? [spelledInSql(name)] : [];
}

function byPrincipal<T>(held: readonly HeldGrant[], present: (grant: HeldGrant) => T[]) {
  const assignments = new Map<string, { principal: string; privileges: T[] }>();
  for (const one of held) {
    const id = one.grant.principalId;
    if (!assignments.has(id)) assignments.set(id, { principal: one.principalName, privileges: [] });
    assignments.get(id)?.privileges.push(...present(one));
  }
  return [...assignments.values()].filter(({ privileges }) => privileges.length > 0);
}

const direct = (held: readonly HeldGrant[], dialect: Dialect) => ({
  privilege_assignments: byPrincipal(held, ({ grant }) => spelled(grant.privilege, dialect)),
});

const effective = (held: readonly HeldGrant[], kind: SecurableKind) =>
  byPrincipal(held, ({ grant, on }) => [
    {
      privilege: grant.privilege,
      ...(on.object.kind !== kind &&
        on.object.kind !== "model" && {
          inherited_from_type: on.object.kind.toUpperCase(),
          inherited_from_name: on.fullName,
        }),
      granted_by: grant.grantedBy,
      granted_at: grant.grantedAt,
      expires_at: grant.expiresAt,
    },
  ]);

function readRoute(
  path: string,
  action: string,
  present: (held: HeldGrant[], kind: SecurableKind, dialect: Dialect) => object,
): Route {
  return route({
    method: "GET",
    path: `${UC}/${path}/:type/:name` as "/:type/:name",
    action,
    metadataRead: true,
    query: z.object({ principal: z.string().optional() }),
    handle: async (call, { params, query, dialect }) => {
      const kind = kindNamed(params.type);
      const inherited = path.startsWith("effective");
      const principal = query.principal || undefined;
      const held = await (kind === "share"
        ? getShareGrants(call, params.name, principal)
        : getGrants(call, kind, params.name, { principal, inherited }));
      return present(held, kind, dialect);
    },
  });
}

export const permissionRoutes: Route[] = [
  readRoute("permissions", "getPermissions", (held, _, dialect) => direct(held, dialect)),
  readRoute("privilege-assignments", "listPrivilegeAssignments", (held) => direct(held, "databricks")),
  readRoute("effective-permissions", "getEffectivePermissions", (held, kind) => ({
    privilege_assignments: effective(held, kind),
  })),
  readRoute("effective-privilege-assignments", "listEffectivePrivilegeAssignments", (held, kind) => ({
    effective_privilege_assignments: effective(held, kind),
  })),
  route({
    method: "PATCH",
    path: `${UC}/permissions/:type/:name`,
    action: "updatePermissions",
    body: z.object({ changes: z.array(grantChange).default([]), omit_permissions_in_response: z.boolean().optional() }),
    handle: async (call, { params, body, dialect }) => {
      const { changes } = body;
      const kind = kindNamed(params.type);
      if (kind === "share") {
        const held = await updateShareGrants(call, params.name, changes);
        return direct(body.omit_permissions_in_response ? [] : held, dialect);
      }
      const target = await updateGrants(call, kind, params.name, changes);
      return direct(body.omit_permissions_in_response ? [] : await grantsOn(call, target), dialect);
    },
  }),
];
