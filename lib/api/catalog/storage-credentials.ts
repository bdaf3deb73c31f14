import { z } from "zod";
import { validateStorage } from "../../catalog/external-locations.ts";
import {
  createStorageCredential,
  type IdentityInput,
  updateStorageCredential,
} from "../../catalog/storage-credentials.ts";
import { invalid } from "../../model/errors.ts";
import { type Route, route, UC } from "../route.ts";
import { type Collection, createRoute, described, presenter, readAndDeleteRoutes, updateRoute } from "./objects.ts";
import { boolean, storageEdits, storageEditsOf, summary } from "./storage.ts";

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

export const storageCredentialRoutes: Route[] = [
  ...credentialRoutes("storage-credentials", "StorageCredential"),
  ...credentialRoutes("credentials", "Credential"),
];
