// Workspaces, who may enter them, and the objects that are bound to them.
import { randomInt } from "node:crypto";
import type { Call } from "../../call/call.ts";
import { pinPrincipals } from "../../call/principal-names.ts";
import type { Scope } from "../../call/scope.ts";
import { loadWorkspaces } from "../../identity/callers.ts";
import { keys } from "../../metastore/records.ts";
import { failedPrecondition, invalid, ServiceError } from "../../model/errors.ts";
import { given } from "../../model/json.ts";
import { type FullName, shown } from "../../model/names.ts";
import { ACCOUNT_USERS, DEFAULT_WORKSPACE_ID, type Workspace } from "../../model/principal.ts";
import type { WorkspaceBinding } from "../../model/securable.ts";
import { save } from "../save.ts";

/** What is absent stays as it is. */
export interface WorkspaceEdits extends Partial<Pick<Workspace, "name" | "clientIds" | "assigned" | "defaultCatalog">> {
  /** Replaces all of them. */
  readonly principals?: readonly string[];
}

export const admittedTo = (workspace: Workspace): readonly string[] => workspace.principalIds ?? [ACCOUNT_USERS.id];

function withId(workspaces: readonly Workspace[], id: number): Workspace {
  const workspace = workspaces.find((one) => one.id === id);
  if (workspace) return workspace;
  throw new ServiceError("NOT_FOUND", `Workspace ${id} does not exist.`);
}

/** Anyone may list them, since whoever owns a catalog binds it to them. */
export function listWorkspaces(scope: Scope): Promise<readonly Workspace[]> {
  scope.require("get", scope.metastore);
  return loadWorkspaces(scope.reader);
}

export async function getWorkspace(scope: Scope, id: number): Promise<Workspace> {
  return withId(await listWorkspaces(scope), id);
}

function checkDistinct(workspace: Workspace, others: readonly Workspace[]): void {
  for (const other of others) {
    if (other.name.toLowerCase() === workspace.name.toLowerCase()) {
      throw new ServiceError("ALREADY_EXISTS", `Workspace ${shown(other.name)} already exists. Choose another name.`);
    }
    const shared = other.clientIds.find((id) => workspace.clientIds.includes(id));
    if (shared) throw failedPrecondition(`Client ${shared} is in workspace ${shown(other.name)}. Take it out first.`);
  }
}

function write(call: Call, id: number, next: (workspaces: readonly Workspace[]) => Workspace): Promise<Workspace> {
  return call.change(async (change) => {
    change.require("administerAccount", change.metastore);
    change.trail.note({ workspace_id: id });
    const workspaces = await loadWorkspaces(change.reader);
    const workspace = next(workspaces);
    const others = workspaces.filter((one) => one.id !== id);
    checkDistinct(workspace, others);
    change.transaction.put(
      keys.workspaces,
      [...others, workspace].sort((a, b) => a.id - b.id),
    );
    return workspace;
  });
}

async function fieldsOf(call: Call, { principals, ...fields }: WorkspaceEdits): Promise<Partial<Workspace>> {
  call.require("administerAccount", call.metastore);
  const principalIds = principals && [...new Set((await pinPrincipals(call, principals)).map(({ id }) => id))];
  return given({ ...fields, principalIds }) ?? {};
}

export async function createWorkspace(call: Call, edits: WorkspaceEdits & { name: string }): Promise<Workspace> {
  const fields = await fieldsOf(call, edits);
  // Random, so that it never inherits the bindings of one that was deleted.
  const id = randomInt(2 ** 32, 2 ** 47);
  return write(call, id, () => ({ id, name: edits.name, clientIds: [], assigned: true, ...fields }));
}

export async function updateWorkspace(call: Call, id: number, edits: WorkspaceEdits): Promise<Workspace> {
  const fields = await fieldsOf(call, edits);
  return write(call, id, (workspaces) => ({ ...withId(workspaces, id), ...fields }));
}

export async function setAdmitted(call: Call, id: number, principalId: string, admitted: boolean): Promise<void> {
  const { principalIds: added = [] } = await fieldsOf(call, { principals: admitted ? [principalId] : [] });
  await write(call, id, (workspaces) => {
    const workspace = withId(workspaces, id);
    const others = admittedTo(workspace).filter((one) => one !== principalId.toLowerCase() && !added.includes(one));
    return { ...workspace, principalIds: [...others, ...added] };
  });
}

export function deleteWorkspace(call: Call, id: number): Promise<void> {
  return call.change(async (change) => {
    change.require("administerAccount", change.metastore);
    if (id === DEFAULT_WORKSPACE_ID) throw invalid("The default workspace cannot be deleted. Unassign it to close it.");
    const workspaces = await loadWorkspaces(change.reader);
    const workspace = withId(workspaces, id);
    if (workspace.clientIds.length > 0) {
      throw failedPrecondition(
        `The clients of workspace ${shown(workspace.name)} would fall into the default one. Take them out first.`,
      );
    }
    change.transaction.put(
      keys.workspaces,
      workspaces.filter((one) => one !== workspace),
    );
  });
}

export type Bindable = "catalog" | "external_location" | "storage_credential";

export async function getBindings(scope: Scope, kind: Bindable, name: FullName): Promise<WorkspaceBinding[]> {
  const { target } = await scope.permit("bind", kind, name);
  const workspaces = await loadWorkspaces(scope.reader);
  return (target.object.workspaces ?? []).filter(({ workspaceId }) => workspaces.some(({ id }) => id === workspaceId));
}

/** Removals come first. Adding a workspace that is already bound changes how it is bound. */
export function updateBindings(
  call: Call,
  kind: Bindable,
  name: FullName,
  { add, remove }: { add: readonly WorkspaceBinding[]; remove: readonly number[] },
): Promise<WorkspaceBinding[]> {
  return call.change(async (change) => {
    const bindings = new Map((await getBindings(change, kind, name)).map((one) => [one.workspaceId, one]));
    const known = await loadWorkspaces(change.reader);
    for (const id of remove) bindings.delete(id);
    for (const binding of add) bindings.set(withId(known, binding.workspaceId).id, binding);
    const workspaces = [...bindings.values()];
    await save(change, await change.permit("bind", kind, name), { workspaces });
    return workspaces;
  });
}
