// The one metastore.
import { z } from "zod";
import type { Call } from "../../call/call.ts";
import type { Scope } from "../../call/scope.ts";
import { updateSecurable } from "../../catalog/update.ts";
import { nameOfPrincipal } from "../../identity/principals.ts";
import { ServiceError } from "../../model/errors.ts";
import { given } from "../../model/json.ts";
import { shown } from "../../model/names.ts";
import { type Route, reads, route, UC } from "../route.ts";
import { ACCOUNT } from "./paths.ts";

/** `id` is what the client takes the metastore's id to be. */
export function checkId(scope: Scope, id: string | undefined): void {
  const { uuid } = scope.require("get", scope.metastore).target.object.spec;
  if (id === undefined || id.toLowerCase() === uuid) return;
  throw new ServiceError("NOT_FOUND", `Metastore ${shown(id)} does not exist. This deployment serves ${uuid}.`);
}

async function getMetastore(scope: Scope, id?: string): Promise<object> {
  checkId(scope, id);
  const { object } = scope.metastore;
  const { uuid, echoed, externalUseRequired = false, recipientTokenSeconds } = object.spec;
  const { region } = scope.services.settings;
  return {
    delta_sharing_scope: "INTERNAL_AND_EXTERNAL",
    privilege_model_version: "1.0",
    ...echoed,
    metastore_id: uuid,
    global_metastore_id: `azure:${region}:${uuid}`,
    name: object.name,
    owner: await nameOfPrincipal(scope.reader, object.ownerId),
    cloud: "azure",
    region,
    storage_root: object.path,
    external_access_enabled: true,
    external_use_required: externalUseRequired,
    delta_sharing_recipient_token_lifetime_in_seconds: recipientTokenSeconds,
    created_at: object.createdAt,
    created_by: object.createdBy,
    updated_at: object.updatedAt,
    updated_by: object.updatedBy,
  };
}

const text = z.string().max(1000).optional();

const edits = z.object({
  new_name: text,
  owner: text,
  external_access_enabled: z
    .literal(true, "every engine is an external one here. To restrict them, set external_use_required")
    .optional(),
  external_use_required: z.boolean().optional(),
  delta_sharing_recipient_token_lifetime_in_seconds: z.int().min(0).max(1e10).optional(),
  delta_sharing_scope: text,
  delta_sharing_organization_name: text,
  privilege_model_version: text,
  storage_root_credential_id: text,
});

async function updateMetastore(call: Call, id: string, body: z.infer<typeof edits>): Promise<object> {
  checkId(call, id);
  const {
    new_name,
    owner,
    external_access_enabled: _,
    external_use_required: externalUseRequired,
    delta_sharing_recipient_token_lifetime_in_seconds: recipientTokenSeconds,
    ...echoed
  } = body;
  const settings = given({ externalUseRequired, recipientTokenSeconds });
  await updateSecurable(
    call,
    "metastore",
    "",
    { newName: new_name || undefined, owner: owner || undefined },
    (_change, { object: { spec } }) => ({
      spec: { ...spec, ...settings, echoed: given({ ...spec.echoed, ...echoed }) },
    }),
  );
  return getMetastore(call);
}

function refuseAnother(call: Call): never {
  const { uuid } = call.require("administerAccount", call.metastore).target.object.spec;
  throw new ServiceError(
    "ALREADY_EXISTS",
    `A deployment serves one metastore, and this one's is ${uuid}. Update or import it, or deploy another.`,
  );
}

export const metastoreRoutes: Route[] = [
  route({ ...reads, path: `${UC}/metastore_summary`, action: "getMetastoreSummary", handle: (c) => getMetastore(c) }),
  ...[UC, ACCOUNT].flatMap((root) => {
    const wrapped = (info: object): object => (root === UC ? info : { metastore_info: info });
    const one = `${root}/metastores/:id` as "/:id";
    return [
      route({
        ...reads,
        path: `${root}/metastores`,
        action: "listMetastores",
        handle: async (call) => ({ metastores: [await getMetastore(call)] }),
      }),
      route({
        ...reads,
        path: one,
        action: "getMetastore",
        handle: async (call, { params }) => wrapped(await getMetastore(call, params.id)),
      }),
      route({ method: "POST", path: `${root}/metastores`, action: "createMetastore", handle: refuseAnother }),
      route({
        method: "DELETE",
        path: one,
        action: "deleteMetastore",
        handle: (call) => void call.require("drop", call.metastore),
      }),
    ];
  }),
  route({
    method: "PATCH",
    path: `${UC}/metastores/:id`,
    action: "updateMetastore",
    body: edits,
    handle: (call, { params, body }) => updateMetastore(call, params.id, body),
  }),
  route({
    method: "PUT",
    path: `${ACCOUNT}/metastores/:id`,
    action: "updateMetastore",
    body: z.object({ metastore_info: edits.extend({ name: text }) }),
    handle: async (call, { params, body }) => {
      const { name, ...fields } = body.metastore_info;
      return { metastore_info: await updateMetastore(call, params.id, { new_name: name, ...fields }) };
    },
  }),
];
