import { PURGE_JOB } from "../../catalog/drop-object.ts";
import { START_LOG_JOB, startLogStep } from "../../catalog/new-log.ts";
import { purgeStep } from "../../catalog/purge.ts";
import type { Feature } from "../route.ts";
import { constraintRoutes } from "./constraints.ts";
import { containerRoutes } from "./containers.ts";
import { credentialRoutes } from "./credentials.ts";
import { locationRoutes } from "./external-locations.ts";
import { functionRoutes } from "./functions.ts";
import { lifecycleRoutes } from "./lifecycle.ts";
import { modelRoutes } from "./models.ts";
import { permissionRoutes } from "./permissions.ts";
import { storageCredentialRoutes } from "./storage-credentials.ts";
import { tableRoutes } from "./tables.ts";
import { volumeRoutes } from "./volumes.ts";

export const catalog: Feature = {
  routes: [
    containerRoutes,
    tableRoutes,
    constraintRoutes,
    volumeRoutes,
    functionRoutes,
    modelRoutes,
    storageCredentialRoutes,
    locationRoutes,
    permissionRoutes,
    credentialRoutes,
    lifecycleRoutes,
  ].flat(),
  jobs: (services) => ({ [PURGE_JOB]: purgeStep(services), [START_LOG_JOB]: startLogStep(services) }),
};
