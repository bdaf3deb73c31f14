// What the routes of every kind of securable share.
import { z } from "zod";
import type { Call } from "../../call/call.ts";
import type { Scope } from "../../call/scope.ts";
import { dropSecurable } from "../../catalog/drop.ts";
import { getSecurable, type Listing, listSecurables, type Visible } from "../../catalog/read.ts";
import type { Edits } from "../../catalog/update.ts";
import { nameOfPrincipal } from "../../identity/principals.ts";
import { allOf, andThen, type Eventually } from "../../model/eventually.ts";
import { levelsOf, type SecurableKind } from "../../model/kinds.ts";
import { enclosing } from "../../model/securable.ts";
import { flag, listOptions, paging, properties } from "../input.ts";
import { type Route, route, UC } from "../route.ts";

/** An object in the union of both dialects' fields, as JSON text. */
export type Presenter<K extends SecurableKind> = (scope: Scope, visible: Visible<K>) => Eventually<string>;

export function commonFields(scope: Scope, { target, browseOnly }: Visible, owner: string) {
  const { object, parent } = target;
  return {
    name: object.name,
    catalog_name: enclosing(parent, "catalog")?.object.name,
    schema_name: enclosing(parent, "schema")?.object.name,
    full_name: target.fullName,
    comment: object.comment,
    owner,
    metastore_id: scope.metastore.object.spec.uuid,
    created_at: object.createdAt,
    created_by: object.createdBy,
    updated_at: object.updatedAt,
    updated_by: object.updatedBy,
    browse_only: browseOnly || undefined,
  };
}

/** `summary` is for anyone who may browse the object, and `details` for those who may get it. */
export function presenter<K extends SecurableKind>(
  summary: (target: Visible<K>["target"]) => object,
  details?: (target: Visible<K>["target"], scope: Scope) => object | Promise<object>,
): Presenter<K> {
  return async (scope, visible) => {
    const { target, browseOnly } = visible;
    const common = commonFields(scope, visible, await nameOfPrincipal(scope.reader, target.object.ownerId));
    return JSON.stringify({ ...common, ...summary(target), ...(browseOnly ? {} : await details?.(target, scope)) });
  };
}

export function presentList<K extends SecurableKind>(
  scope: Scope,
  key: string,
  { items, nextPageToken }: Listing<K>,
  present: Presenter<K>,
): Eventually<Buffer> {
  return andThen(allOf(items.map((item) => present(scope, item))), (presented) =>
    bytesOf([
      `{"${key}":[`,
      ...presented.flatMap((text, index) => (index === 0 ? text : [",", text])),
      `]${nextPageToken ? `,"next_page_token":"${nextPageToken}"` : ""}}`,
    ]),
  );
}

/** As one string, a page would be large enough to need fresh memory from the system, twice. */
function bytesOf(texts: readonly string[]): Buffer {
  const bytes = Buffer.allocUnsafe(texts.reduce((length, text) => length + Buffer.byteLength(text), 0));
  let offset = 0;
  for (const text of texts) offset += bytes.write(text, offset);
  return bytes;
}

export const described = { name: z.string(), comment: z.string().optional(), properties: properties.optional() };

export const inSchema = { catalog_name: z.string(), schema_name: z.string() };

export const schemaOf = (body: { catalog_name: string; schema_name: string }): string[] => [
  body.catalog_name,
  body.schema_name,
];

export const editable = {
  new_name: z.string().optional(),
  owner: z.string().optional(),
  comment: z.string().optional(),
};

export const editsOf = (body: z.infer<z.ZodObject<typeof editable>>): Edits => ({
  newName: body.new_name || undefined,
  owner: body.owner || undefined,
  comment: body.comment,
});

export interface Collection<K extends SecurableKind> {
  readonly kind: K;
  /** Below the API's root. */
  readonly path: string;
  /** In audit actions: "Catalog" gives getCatalog and listCatalogs. */
  readonly noun: string;
  readonly listKey: string;
  readonly present: Presenter<K>;
}

const browsing = z.object({ include_browse: flag });

export const getRoute = <K extends SecurableKind>({ kind, path, noun, present }: Collection<K>): Route =>
  route({
    method: "GET",
    path: `${UC}/${path}/:name` as "/:name",
    action: `get${noun}`,
    metadataRead: true,
    query: browsing,
    handle: async (call, { params, query }) =>
      present(call, await getSecurable(call, kind, params.name, query.include_browse)),
  });

export function listRoute<K extends SecurableKind>({ kind, path, noun, listKey, present }: Collection<K>): Route {
  const parents = levelsOf(kind)
    .slice(0, -1)
    .map((level) => `${level}_name`);
  return route({
    method: "GET",
    path: `${UC}/${path}`,
    action: `list${noun}s`,
    metadataRead: true,
    query: z.object({ ...paging, ...Object.fromEntries(parents.map((name) => [name, z.string()])) }),
    handle: async (call, { query }) => {
      const parent = parents.map((name) => String(query[name as keyof typeof query]));
      return presentList(call, listKey, await listSecurables(call, kind, parent, listOptions(query)), present);
    },
  });
}

export const deleteRoute = <K extends SecurableKind>({ kind, path, noun }: Collection<K>): Route =>
  route({
    method: "DELETE",
    path: `${UC}/${path}/:name` as "/:name",
    action: `delete${noun}`,
    query: z.object({ force: flag }),
    handle: (call, { params, query }) => dropSecurable(call, kind, params.name, query.force).then(() => undefined),
  });

type Target<K extends SecurableKind> = Promise<Visible<K>["target"]>;

export const createRoute = <K extends SecurableKind, Body>(
  { path, noun, present }: Collection<K>,
  body: z.ZodType<Body>,
  create: (call: Call, body: Body, isDatabricks: boolean) => Target<K>,
  maxBodyBytes?: number,
): Route =>
  route({
    method: "POST",
    path: `${UC}/${path}`,
    action: `create${noun}`,
    body,
    maxBodyBytes,
    handle: async (call, input) =>
      present(call, { target: await create(call, input.body, input.dialect === "databricks") }),
  });

export const updateRoute = <K extends SecurableKind, Body>(
  { kind, path, noun, present }: Collection<K>,
  body: z.ZodType<Body>,
  update: (call: Call, name: string, body: Body, isDatabricks: boolean) => Target<K>,
): Route =>
  route({
    method: "PATCH",
    path: `${UC}/${path}/:name` as "/:name",
    action: kind === "table" ? "updateTables" : `update${noun}`,
    body,
    handle: async (call, input) => {
      const target = await update(call, input.params.name, input.body, input.dialect === "databricks");
      return present(call, { target, browseOnly: !call.allows<SecurableKind>("get", target) });
    },
  });

export const readAndDeleteRoutes = <K extends SecurableKind>(collection: Collection<K>): Route[] => [
  listRoute(collection),
  getRoute(collection),
  deleteRoute(collection),
];
