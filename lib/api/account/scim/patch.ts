// PATCH. Members are worked out as a difference, so that adding one never reads a whole group.
import { type ScimPatchOperation, type ScimResource, scimPatch } from "scim-patch";
import type { Filter } from "scim2-parse-filter";
import { z } from "zod";
import type { MemberEdit } from "../../../catalog/account/members.ts";
import { ServiceError } from "../../../model/errors.ts";
import { shown } from "../../../model/names.ts";
import { validated } from "../../input.ts";
import { parseFilter } from "./filter.ts";
import { type Resource, spelled } from "./resources.ts";

export interface Operation {
  readonly op: "add" | "remove" | "replace";
  readonly path?: string;
  readonly value?: unknown;
}

type Aimed = Operation & { readonly path: string };

const badPath = (path: string, why: string): ServiceError =>
  new ServiceError("INVALID_PARAMETER_VALUE", `The path ${shown(path)} ${why}.`, { reason: "invalidPath" });

/** An operation with no path is one for each key of its value. */
function aimed({ op, path, value }: Operation): Aimed[] {
  if (path) return [{ op, path: spelled(path), value }];
  if (op === "remove") throw badPath("", "is required to remove something");
  const fields = validated(z.object({ value: z.record(z.string(), z.unknown()) }), { value }, "field").value;
  return Object.entries(fields).map(([key, inner]) => ({ op, path: spelled(key), value: inner }));
}

const memberList = z.object({
  members: z.preprocess((value) => [value].flat(), z.array(z.object({ value: z.string().toLowerCase() }))),
});

function idsSelectedBy(filter: Filter, path: string): string[] {
  if (filter.op === "[]") return idsSelectedBy(filter.valFilter, path);
  if (filter.op === "or") return filter.filters.flatMap((one) => idsSelectedBy(one, path));
  if (filter.op === "eq" && filter.attrPath === "value") return [String(filter.compValue)];
  throw badPath(path, 'must select members as members[value eq "<id>"]');
}

function memberEditOf(operations: readonly Aimed[]): MemberEdit {
  const edit = { clear: false, add: new Set<string>(), remove: new Set<string>() };
  for (const { op, path, value } of operations) {
    const isWhole = path === "members";
    if (!isWhole && op !== "remove") throw badPath(path, "can only be removed. Add members with the path 'members'");
    // Entra removes one member with the path "members" and a value, which must not be read as all of them.
    if (isWhole && (op === "replace" || (op === "remove" && value === undefined))) {
      edit.clear = true;
      edit.add.clear();
    }
    const ids = isWhole
      ? validated(memberList, { members: value ?? [] }, "field").members.map((member) => member.value)
      : idsSelectedBy(parseFilter(path), path);
    for (const id of ids) {
      edit[op === "remove" ? "add" : "remove"].delete(id);
      edit[op === "remove" ? "remove" : "add"].add(id);
    }
  }
  return edit;
}

const prototypes = [Array.prototype, String.prototype, Number.prototype];

/** The library follows a path through inherited properties, where a write would reach the whole process. */
function checkPaths(paths: readonly string[], value: unknown): void {
  for (const path of paths) {
    const isInherited = path.split(/[.:[]/).some((part) => prototypes.some((prototype) => part in prototype));
    if (isInherited || /\p{Cc}/u.test(path) || path.length > 1000) throw badPath(path, "is not an attribute");
  }
  if (typeof value !== "object" || value === null) return;
  for (const [key, inner] of Object.entries(value)) checkPaths([key], inner);
}

function patched(resource: Resource, { op, path, value }: Aimed): Resource {
  checkPaths([path], value);
  // Databricks' Python SDK leaves out a value that is false, and its REST guide wraps one as [{"value": "false"}].
  if (path === "active" && op !== "remove") {
    return { ...resource, active: (Array.isArray(value) ? value[0]?.value : value) ?? false };
  }
  // Entra adds to attributes that hold one value, and clears one by sending no value.
  const isSingle = typeof value !== "object" && !Array.isArray(resource[path]);
  const operation =
    value === undefined || (op === "remove" && isSingle)
      ? { op: "remove", path }
      : { op: isSingle ? "replace" : op, path, value };
  try {
    const options = { mutateDocument: false, treatMissingAsAdd: true };
    return scimPatch(resource as Resource & ScimResource, [operation as ScimPatchOperation], options);
  } catch (error) {
    const attribute = resource[path.split(/[.[]/)[0] ?? ""];
    // The library's error has a `valuePath` when the filter is sound and selects nothing.
    const selectsNothing = Array.isArray(attribute) && error instanceof Error && "valuePath" in error;
    // A refusal would also lose the request's other operations, a deactivation among them.
    if (operation.op === "remove" && (attribute === undefined || selectsNothing)) return resource;
    throw badPath(path, `cannot be patched: ${error instanceof Error ? error.message : error}`);
  }
}

export function readPatch(operations: readonly Operation[]): {
  members: MemberEdit;
  apply: (resource: Resource) => Resource;
} {
  const all = operations.flatMap(aimed);
  const isOnMembers = ({ path }: Aimed): boolean => /^members\b/i.test(path);
  const others = all.filter((one) => !isOnMembers(one));
  const onGroups = others.find(({ path }) => /^groups\b/i.test(path));
  if (onGroups) throw badPath(onGroups.path, "is read-only. Change the group's members instead");
  return { members: memberEditOf(all.filter(isOnMembers)), apply: (resource) => others.reduce(patched, resource) };
}
