import { z } from "zod";
import type { Call } from "../../call/call.ts";
import { createCatalog, createSchema } from "../../catalog/containers.ts";
import { type KindEdit, updateSecurable } from "../../catalog/update.ts";
import { ServiceError } from "../../model/errors.ts";
import { given } from "../../model/json.ts";
import type { Resolved } from "../../model/securable.ts";
import { properties } from "../input.ts";
import type { Route } from "../route.ts";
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

const details = ({ object }: Resolved<"catalog" | "schema">) => ({
  ...object.spec.echoed,
  properties: object.properties ?? {},
  storage_root: object.spec.storageRoot,
  storage_location: object.path,
});

const catalogs: Collection<"catalog"> = {
  kind: "catalog",
  path: "catalogs",
  noun: "Catalog",
  listKey: "catalogs",
  present: presenter<"catalog">(
    ({ object }) => ({
      id: object.id,
      securable_type: "CATALOG",
      catalog_type: "MANAGED_CATALOG",
      isolation_mode: object.isolated ? "ISOLATED" : "OPEN",
    }),
    details,
  ),
};

const schemas: Collection<"schema"> = {
  kind: "schema",
  path: "schemas",
  noun: "Schema",
  listKey: "schemas",
  present: presenter<"schema">(
    ({ object }) => ({ schema_id: object.id, catalog_type: "MANAGED_CATALOG", properties: {} }),
    details,
  ),
};

const newContainer = { ...described, storage_root: z.string().optional() };

const containerEdits = z.object({
  ...editable,
  properties: properties.optional(),
  options: properties.optional(),
  enable_predictive_optimization: z.enum(["ENABLE", "DISABLE", "INHERIT"]).optional(),
  isolation_mode: z.enum(["OPEN", "ISOLATED"]).optional(),
});

const update =
  <K extends "catalog" | "schema">(kind: K) =>
  (call: Call, name: string, body: z.infer<typeof containerEdits>, isDatabricks: boolean) => {
    const echoed = given({
      options: body.options,
      enable_predictive_optimization: body.enable_predictive_optimization,
    });
    const editSpec: KindEdit<K> = (_, { object: { spec } }) => ({
      spec: { ...spec, echoed: { ...spec.echoed, ...echoed } },
    });
    const edits = {
      ...editsOf(body),
      // The open-source clients send an empty map when they mean none.
      properties: isDatabricks ? body.properties : body.properties && given(body.properties),
      isolated: body.isolation_mode && body.isolation_mode === "ISOLATED",
    };
    return updateSecurable(call, kind, name, edits, echoed && editSpec);
  };

export const containerRoutes: Route[] = [
  createRoute(
    catalogs,
    z.object({
      ...newContainer,
      options: properties.optional(),
      connection_name: z.string().optional(),
      share_name: z.string().optional(),
    }),
    (call, { storage_root: storageRoot, options, connection_name, share_name, ...rest }, isDatabricks) => {
      if (connection_name || share_name)
        throw new ServiceError("UNSUPPORTED", "Foreign and shared catalogs are not supported.");
      return createCatalog(call, { ...rest, storageRoot, echoed: given({ options }) }, isDatabricks);
    },
  ),
  updateRoute(catalogs, containerEdits, update("catalog")),
  ...readAndDeleteRoutes(catalogs),
  createRoute(schemas, z.object({ ...newContainer, catalog_name: z.string() }), (call, body) =>
    createSchema(call, body.catalog_name, { ...body, storageRoot: body.storage_root }),
  ),
  updateRoute(schemas, containerEdits, update("schema")),
  ...readAndDeleteRoutes(schemas),
];
