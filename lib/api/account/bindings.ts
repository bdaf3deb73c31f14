import { z } from "zod";
import { type Bindable, getBindings, updateBindings } from "../../catalog/account/workspaces.ts";
import { invalid } from "../../model/errors.ts";
import { shown } from "../../model/names.ts";
import type { WorkspaceBinding } from "../../model/securable.ts";
import { kindNamed } from "../catalog/grant-input.ts";
import { type Route, route, UC } from "../route.ts";

const [READ_WRITE, READ_ONLY] = ["BINDING_TYPE_READ_WRITE", "BINDING_TYPE_READ_ONLY"] as const;

function bindable(type: string): Bindable {
  const kind = kindNamed(type);
  if (kind === "catalog" || kind === "external_location" || kind === "storage_credential") return kind;
  throw invalid(`A ${shown(type)} cannot be bound. Use catalog, external_location or storage_credential.`);
}

const binding = z
  .object({ workspace_id: z.int(), binding_type: z.enum([READ_WRITE, READ_ONLY]).optional() })
  .transform((one) => ({ workspaceId: one.workspace_id, readOnly: one.binding_type === READ_ONLY }));

const present = (bindings: readonly WorkspaceBinding[]): object => ({
  bindings: bindings.map((one) => ({
    workspace_id: one.workspaceId,
    binding_type: one.readOnly ? READ_ONLY : READ_WRITE,
  })),
});

const idsOf = (bindings: readonly WorkspaceBinding[]): number[] => bindings.map(({ workspaceId }) => workspaceId);

export const bindingRoutes: Route[] = [
  route({
    method: "GET",
    path: `${UC}/bindings/:type/:name`,
    action: "getWorkspaceBindings",
    metadataRead: true,
    handle: async (call, { params }) => present(await getBindings(call, bindable(params.type), params.name)),
  }),
  route({
    method: "PATCH",
    path: `${UC}/bindings/:type/:name`,
    action: "updateWorkspaceBindings",
    body: z.object({ add: z.array(binding).default([]), remove: z.array(binding).default([]) }),
    handle: async (call, { params, body: { add, remove } }) =>
      present(await updateBindings(call, bindable(params.type), params.name, { add, remove: idsOf(remove) })),
  }),
  route({
    method: "GET",
    path: `${UC}/workspace-bindings/catalogs/:name`,
    action: "getCatalogWorkspaceBindings",
    metadataRead: true,
    handle: async (call, { params }) => ({ workspaces: idsOf(await getBindings(call, "catalog", params.name)) }),
  }),
  route({
    method: "PATCH",
    path: `${UC}/workspace-bindings/catalogs/:name`,
    action: "updateCatalogWorkspaceBindings",
    body: z.object({
      assign_workspaces: z.array(z.int()).default([]),
      unassign_workspaces: z.array(z.int()).default([]),
    }),
    handle: async (call, { params, body }) => {
      const add = body.assign_workspaces.map((workspaceId) => ({ workspaceId, readOnly: false }));
      const bindings = await updateBindings(call, "catalog", params.name, { add, remove: body.unassign_workspaces });
      return { workspaces: idsOf(bindings) };
    },
  }),
];
