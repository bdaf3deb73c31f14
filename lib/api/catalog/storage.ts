import { z } from "zod";
import { createExternalLocation, updateExternalLocation, validateStorage } from "../../catalog/external-locations.ts";
import {
  createStorageCredential,
  type IdentityInput,
  updateStorageCredential,
} from "../../catalog/storage-credentials.ts";
import type { Edits } from "../../catalog/update.ts";
import { findById } from "../../metastore/lookup.ts";
import { invalid } from "../../model/errors.ts";
import { given } from "../../model/json.ts";
import type { Resolved } from "../../model/securable.ts";
import { presentFileEvents } from "../files/event-status.ts";
import { type Route, route, UC } from "../route.ts";
import {
  type Collection,
  createRoute,
  described,
  editable,
  editsOf,
  presenter,
  readAndDeleteRoutes,
  updateRoute,
} from "./objects.ts";

const summary = ({ object }: Resolved<"storage_credential" | "external_location">) => ({
  id: object.id,
  isolation_mode: object.isolated ? "ISOLATION_MODE_ISOLATED" : "ISOLATION_MODE_OPEN",
});

const presentCredential = presenter<"storage_credential">(summary, ({ object: { id, spec } }) => {
  const { identity, accessConnectorId, identityNamed } = spec;
  return {
    ...spec.echoed,
    purpose: "STORAGE",
    read_only: spec.readOnly,
    azure_managed_identity:
      identity?.type === "managed_identity"
        ? {
            access_connector_id: accessConnectorId,
            managed_identity_id: identityNamed ? identity.resourceId : undefined,
            credential_id: id,
          }
        : undefined,
    azure_service_principal:
      identity?.type === "service_principal"
        ? { directory_id: identity.tenantId, application_id: identity.clientId }
        : undefined,
  };
});

const locations: Collection<"external_location"> = {
  kind: "external_location",
  path: "external-locations",
  noun: "ExternalLocation",
  listKey: "external_locations",
  present: presenter<"external_location">(summary, async (location, { reader, services }) => {
    const { spec } = location.object;
    return {
      ...spec.echoed,
      url: spec.writtenUrl,
      credential_id: spec.credentialId,
      credential_name: (await findById(reader, spec.credentialId))?.fullName,
      read_only: spec.readOnly,
      enable_file_events: spec.fileEvents,
      file_events: await presentFileEvents(services, location),
    };
  }),
};

const boolean = z.boolean().optional();
const resourceId = z.string().max(1000).optional();

const identityFields = {
  azure_managed_identity: z.object({ access_connector_id: resourceId, managed_identity_id: resourceId }).optional(),
  azure_service_principal: z
    .object({ directory_id: z.guid(), application_id: z.guid(), client_secret: z.string().min(1) })
    .optional(),
  aws_iam_role: z.object({ role_arn: z.string().max(2048) }).optional(),
};

function identityIn(body: z.infer<z.ZodObject<typeof identityFields>>): IdentityInput | undefined {
  const { azure_managed_identity: managed, azure_service_principal: principal, aws_iam_role } = body;
  if ([managed, principal, aws_iam_role].filter(Boolean).length > 1) throw invalid("Give one identity, not several.");
  if (managed)
    return {
      type: "managed_identity",
      accessConnectorId: managed.access_connector_id,
      resourceId: managed.managed_identity_id,
    };
  if (aws_iam_role) return { type: "other_cloud", echoed: { aws_iam_role } };
  return (
    principal && {
      type: "service_principal",
      tenantId: principal.directory_id,
      clientId: principal.application_id,
      secret: principal.client_secret,
    }
  );
}

function requiredIdentity(body: z.infer<z.ZodObject<typeof identityFields>>): IdentityInput {
  const identity = identityIn(body);
  if (!identity) throw invalid("Give an identity in azure_managed_identity or azure_service_principal.");
  return identity;
}

const storageEdits = {
  ...editable,
  read_only: boolean,
  force: boolean,
  isolation_mode: z.enum(["ISOLATION_MODE_OPEN", "ISOLATION_MODE_ISOLATED"]).optional(),
};

const storageEditsOf = (
  body: z.infer<z.ZodObject<typeof storageEdits>>,
): Edits & { readOnly?: boolean; force?: boolean } => ({
  ...editsOf(body),
  isolated: body.isolation_mode && body.isolation_mode === "ISOLATION_MODE_ISOLATED",
  readOnly: body.read_only,
  force: body.force,
});

const newCredential = z.object({
  ...described,
  ...identityFields,
  read_only: boolean,
  purpose: z.literal("STORAGE", "only STORAGE credentials are supported").optional(),
});

const validation = z.object({
  ...identityFields,
  storage_credential_name: z.string().optional(),
  credential_name: z.string().optional(),
  url: z.string().optional(),
  external_location_name: z.string().optional(),
  read_only: boolean,
});

function credentialRoutes(path: string, noun: string): Route[] {
  const credentials: Collection<"storage_credential"> = {
    kind: "storage_credential",
    path,
    noun,
    listKey: path.replace("-", "_"),
    present: presentCredential,
  };
  return [
    createRoute(credentials, newCredential, (call, body) =>
      createStorageCredential(call, {
        name: body.name,
        comment: body.comment,
        identity: requiredIdentity(body),
        readOnly: body.read_only,
      }),
    ),
    updateRoute(credentials, z.object({ ...storageEdits, ...identityFields }), (call, name, body) =>
      updateStorageCredential(call, name, { ...storageEditsOf(body), identity: identityIn(body) }),
    ),
    ...readAndDeleteRoutes(credentials),
    route({
      method: "POST",
      path: `${UC}/validate-${path}`,
      action: `validate${noun}`,
      body: validation,
      handle: async (call, { body }) => {
        const credential = body.storage_credential_name || body.credential_name || requiredIdentity(body);
        const results = await validateStorage(call, {
          credential,
          url: body.url,
          locationName: body.external_location_name,
          readOnly: body.read_only,
        });
        return { isDir: results.some(({ operation, result }) => operation === "LIST" && result === "PASS"), results };
      },
    }),
  ];
}

const locationOptions = {
  read_only: boolean,
  skip_validation: boolean,
  fallback: boolean,
  enable_file_events: boolean,
  file_event_queue: z.record(z.string(), z.record(z.string(), z.string())).optional(),
};

const locationOptionsOf = (body: z.infer<z.ZodObject<typeof locationOptions>>) => ({
  readOnly: body.read_only,
  skipValidation: body.skip_validation,
  fileEvents: body.enable_file_events,
  echoed: given({ fallback: body.fallback, file_event_queue: body.file_event_queue }),
});

export const storageRoutes: Route[] = [
  ...credentialRoutes("storage-credentials", "StorageCredential"),
  ...credentialRoutes("credentials", "Credential"),
  createRoute(
    locations,
    z.object({ ...described, ...locationOptions, url: z.string(), credential_name: z.string() }),
    (call, body) =>
      createExternalLocation(call, {
        ...locationOptionsOf(body),
        name: body.name,
        comment: body.comment,
        url: body.url,
        credentialName: body.credential_name,
      }),
  ),
  updateRoute(
    locations,
    z.object({
      ...storageEdits,
      ...locationOptions,
      url: z.string().optional(),
      credential_name: z.string().optional(),
    }),
    (call, name, body) =>
      updateExternalLocation(call, name, {
        ...storageEditsOf(body),
        ...locationOptionsOf(body),
        url: body.url,
        credentialName: body.credential_name,
      }),
  ),
  ...readAndDeleteRoutes(locations),
];
