import { originOf } from "../replies.ts";
import { type Feature, OURS, openRoute } from "../route.ts";
import { assignmentRoutes } from "./assignments.ts";
import { bindingRoutes } from "./bindings.ts";
import { metastoreRoutes } from "./metastores.ts";
import { oauthRoutes } from "./oauth.ts";
import { principalRoutes } from "./principals.ts";
import { scimRoutes } from "./scim/routes.ts";
import { workspaceRoutes } from "./workspaces.ts";

export const account: Feature = {
  routes: [
    ...metastoreRoutes,
    ...assignmentRoutes,
    ...workspaceRoutes,
    ...bindingRoutes,
    ...principalRoutes,
    ...scimRoutes,
    ...oauthRoutes,
    openRoute({
      method: "GET",
      path: `${OURS}/openapi.json`,
      action: "getOpenApi",
      // Loaded late, since it describes every feature and this is one of them.
      open: async (services, input) => (await import("../openapi.ts")).openApiDocument(originOf(services, input)),
    }),
  ],
};
