import { z } from "zod";
import type { Scope } from "../../call/scope.ts";
import { entriesById } from "../../catalog/account/members.ts";
import {
  admittedTo,
  createWorkspace,
  deleteWorkspace,
  getWorkspace,
  listWorkspaces,
  setAdmitted,
  updateWorkspace,
} from "../../catalog/account/workspaces.ts";
import { nameOfPrincipal } from "../../identity/principals.ts";
import type { DirectoryEntry, Workspace } from "../../model/principal.ts";
import { OURS, type Route, reads, route } from "../route.ts";
import { ACCOUNT, workspaceIdOf } from "./paths.ts";

async function present(scope: Scope, workspace: Workspace): Promise<object> {
  return {
    workspace_id: workspace.id,
    workspace_name: workspace.name,
    // Databricks' SDKs wait for this after creating one.
    workspace_status: "RUNNING",
    assigned: workspace.assigned,
    default_catalog_name: workspace.defaultCatalog || undefined,
    ...(scope.allows("oversee", scope.metastore) && {
      client_ids: workspace.clientIds,
      principals: await Promise.all(admittedTo(workspace).map((id) => nameOfPrincipal(scope.reader, id))),
    }),
  };
}

const presentAll = async (scope: Scope): Promise<object[]> =>
  Promise.all((await listWorkspaces(scope)).map((workspace) => present(scope, workspace)));

const nameFields = { user: "user_name", group: "group_name", service_principal: "service_principal_name" } as const;

const presentAdmission = ({ id, kind, name, displayName }: DirectoryEntry): object => ({
  // Databricks' SDKs read principal_id as a number, and fail on an object id.
  principal: { object_id: id, [nameFields[kind]]: name, display_name: displayName ?? name },
  permissions: ["USER"],
});

const fields = z.object({
  workspace_name: z.string().trim().min(1).max(255),
  client_ids: z.array(z.guid().toLowerCase()).max(1000).optional(),
  principals: z.array(z.string()).max(1000).optional(),
  assigned: z.boolean().optional(),
  default_catalog_name: z.string().max(255).optional(),
});

const editsOf = (body: Partial<z.infer<typeof fields>>) => ({
  name: body.workspace_name,
  clientIds: body.client_ids,
  principals: body.principals,
  assigned: body.assigned,
  defaultCatalog: body.default_catalog_name,
});

const ADMISSIONS = `${ACCOUNT}/workspaces/:workspace_id/permissionassignments` as const;

export const workspaceRoutes: Route[] = [
  route({
    ...reads,
    path: `${OURS}/workspaces`,
    action: "listWorkspaces",
    handle: async (call) => ({ workspaces: await presentAll(call) }),
  }),
  route({ ...reads, path: `${ACCOUNT}/workspaces`, action: "listWorkspaces", handle: presentAll }),
  ...[OURS, ACCOUNT].flatMap((root) => {
    const one = `${root}/workspaces/:workspace_id` as "/:workspace_id";
    return [
      route({
        method: "POST",
        path: `${root}/workspaces`,
        action: "createWorkspace",
        body: fields,
        handle: async (call, { body }) =>
          present(call, await createWorkspace(call, { ...editsOf(body), name: body.workspace_name })),
      }),
      route({
        ...reads,
        path: one,
        action: "getWorkspace",
        handle: async (call, { params }) => present(call, await getWorkspace(call, workspaceIdOf(params.workspace_id))),
      }),
      route({
        method: "PATCH",
        path: one,
        action: "updateWorkspace",
        body: fields.partial(),
        handle: async (call, { params, body }) =>
          present(call, await updateWorkspace(call, workspaceIdOf(params.workspace_id), editsOf(body))),
      }),
      route({
        method: "DELETE",
        path: one,
        action: "deleteWorkspace",
        handle: (call, { params }) => deleteWorkspace(call, workspaceIdOf(params.workspace_id)).then(() => undefined),
      }),
    ];
  }),
  route({
    ...reads,
    path: ADMISSIONS,
    action: "listWorkspaceAssignments",
    handle: async (call, { params }) => {
      call.require("oversee", call.metastore);
      const workspace = await getWorkspace(call, workspaceIdOf(params.workspace_id));
      return { permission_assignments: (await entriesById(call, admittedTo(workspace))).map(presentAdmission) };
    },
  }),
  route({
    method: "PUT",
    path: `${ADMISSIONS}/principals/:principal_id`,
    action: "updateWorkspaceAssignment",
    body: z.object({ permissions: z.array(z.literal("USER", "a workspace has users, and no admins of its own")) }),
    handle: async (call, { params, body }) => {
      const admitted = body.permissions.length > 0;
      await setAdmitted(call, workspaceIdOf(params.workspace_id), params.principal_id, admitted);
      return (await entriesById(call, admitted ? [params.principal_id.toLowerCase()] : [])).map(presentAdmission)[0];
    },
  }),
  route({
    method: "DELETE",
    path: `${ADMISSIONS}/principals/:principal_id`,
    action: "deleteWorkspaceAssignment",
    handle: (call, { params }) =>
      setAdmitted(call, workspaceIdOf(params.workspace_id), params.principal_id, false).then(() => undefined),
  }),
];
