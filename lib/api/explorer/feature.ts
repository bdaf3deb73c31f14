import { z } from "zod";
import { type Action, rules } from "../../access/rules.ts";
import { findGrantable } from "../../catalog/grants.ts";
import { dataActions } from "../../review/assess.ts";
import { objectFields, objectOf } from "../review/report.ts";
import { type Feature, OURS, route } from "../route.ts";
import { auditCountsRoute } from "./audit-counts.ts";
import { pageRoutes } from "./pages.ts";

export const explorer: Feature = {
  routes: [
    ...pageRoutes,
    auditCountsRoute,
    route({
      method: "GET",
      path: `${OURS}/allowed-actions`,
      action: "listAllowedActions",
      metadataRead: true,
      query: z.object(objectFields),
      handle: async (call, { query }) => {
        const { kind, name } = objectOf(query);
        const { target } = call.require("browse", await findGrantable(call, kind, name));
        const actions = Object.keys(rules[target.object.kind]) as Action[];
        return { actions: actions.filter((action) => !dataActions.includes(action) && call.allows(action, target)) };
      },
    }),
  ],
};
