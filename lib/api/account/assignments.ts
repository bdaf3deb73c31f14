// The metastore's assignment to workspaces.
import { z } from "zod";
import type { Call } from "../../call/call.ts";
import type { Scope } from "../../call/scope.ts";
import { getWorkspace, listWorkspaces, updateWorkspace } from "../../catalog/account/workspaces.ts";
import { ServiceError } from "../../model/errors.ts";
import { type Route, reads, route, UC } from "../route.ts";
import { checkId } from "./metastores.ts";
import { ACCOUNT, workspaceIdOf } from "./paths.ts";

const metastore_id = z.string().max(1000).optional();

async function getAssignment(scope: Scope, workspaceId: number): Promise<object> {
  const { id, assigned, defaultCatalog } = await getWorkspace(scope, workspaceId);
  if (!assigned) throw new ServiceError("NOT_FOUND", `Workspace ${id} is not assigned to the metastore.`);
  const { uuid } = scope.metastore.object.spec;
  return { workspace_id: id, metastore_id: uuid, default_catalog_name: defaultCatalog || undefined };
}

const assignment = z.object({ metastore_id, default_catalog_name: z.string().max(255).optional() });

async function assign(call: Call, workspace: string, fields: z.infer<typeof assignment>, assigned: boolean) {
  checkId(call, fields.metastore_id);
  await updateWorkspace(call, workspaceIdOf(workspace), { assigned, defaultCatalog: fields.default_catalog_name });
  return undefined;
}

export const assignmentRoutes: Route[] = [
  route({
    ...reads,
    path: `${UC}/current-metastore-assignment`,
    action: "getCurrentMetastoreAssignment",
    handle: (call) => getAssignment(call, call.caller.workspaceId),
  }),
  route({
    ...reads,
    path: `${ACCOUNT}/workspaces/:workspace_id/metastore`,
    action: "getMetastoreAssignment",
    handle: async (call, { params }) => ({
      metastore_assignment: await getAssignment(call, workspaceIdOf(params.workspace_id)),
    }),
  }),
  route({
    ...reads,
    path: `${ACCOUNT}/metastores/:id/workspaces`,
    action: "listMetastoreAssignments",
    handle: async (call, { params }) => {
      checkId(call, params.id);
      return { workspace_ids: (await listWorkspaces(call)).flatMap(({ id, assigned }) => (assigned ? id : [])) };
    },
  }),
  ...(["PUT", "PATCH"] as const).map((method) =>
    route({
      method,
      path: `${UC}/workspaces/:workspace_id/metastore`,
      action: "updateMetastoreAssignment",
      body: assignment,
      handle: (call, { params, body }) => assign(call, params.workspace_id, body, true),
    }),
  ),
  route({
    method: "DELETE",
    path: `${UC}/workspaces/:workspace_id/metastore`,
    action: "deleteMetastoreAssignment",
    query: z.object({ metastore_id }),
    handle: (call, { params, query }) => assign(call, params.workspace_id, query, false),
  }),
  ...(["POST", "PUT", "DELETE"] as const).map((method) =>
    route({
      method,
      path: `${ACCOUNT}/workspaces/:workspace_id/metastores/:id`,
      action: method === "DELETE" ? "deleteMetastoreAssignment" : "updateMetastoreAssignment",
      body: method === "DELETE" ? undefined : z.object({ metastore_assignment: assignment.optional() }),
      handle: (call, { params, body }) =>
        assign(
          call,
          params.workspace_id,
          { ...body?.metastore_assignment, metastore_id: params.id },
          method !== "DELETE",
        ),
    }),
  ),
];
