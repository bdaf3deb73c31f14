import { z } from "zod";
import { principalNamed } from "../../call/principal-names.ts";
import { explain } from "../../review/explain.ts";
import { pastGrants } from "../../review/past-grants.ts";
import { preview } from "../../review/preview.ts";
import { reachOf } from "../../review/reach.ts";
import { whoCan } from "../../review/who-can.ts";
import { grantChange } from "../catalog/grant-input.ts";
import { instant, listOptions } from "../input.ts";
import { OURS, type Route, reads, route } from "../route.ts";
import {
  presentEffect,
  presentExplanation,
  presentHolder,
  presentPastGrant,
  presentReached,
} from "./present-access.ts";
import { format, objectFields, objectOf, optionalText, paged, report } from "./report.ts";
import { effectColumns, holderColumns, pastGrantColumns, reachedColumns, stepColumns } from "./tables.ts";

const tagName = { key: z.string(), column: z.string().optional() };

export const accessRoutes: Route[] = [
  route({
    ...reads,
    path: `${OURS}/access/explanation`,
    action: "explainAccess",
    query: z.object({ ...objectFields, principal: optionalText, action: optionalText, format }),
    handle: async (call, { query }) => {
      const explanation = presentExplanation(await explain(call, objectOf(query), query));
      return report(query.format, explanation, explanation.steps, stepColumns);
    },
  }),
  route({
    ...reads,
    path: `${OURS}/access/principals`,
    action: "listWhoCan",
    query: z.object({ ...objectFields, action: optionalText, format }),
    handle: async (call, { query }) => {
      const { action, holders } = await whoCan(call, objectOf(query), query.action);
      const principals = holders.map((holder) => presentHolder(call, holder));
      return report(query.format, { action, principals }, principals, holderColumns);
    },
  }),
  route({
    ...reads,
    path: `${OURS}/access/objects`,
    action: "listReach",
    query: z.object({ principal: optionalText, ...paged }),
    handle: async (call, { query }) => {
      const { reached, nextPageToken } = await reachOf(call, query.principal, listOptions(query));
      const objects = reached.map(presentReached);
      return report(query.format, { objects, next_page_token: nextPageToken }, objects, reachedColumns);
    },
  }),
  route({
    method: "POST",
    path: `${OURS}/access/preview`,
    action: "previewAccessChange",
    metadataRead: true,
    query: z.object({ format }),
    body: z.object({
      ...objectFields,
      changes: z.array(grantChange).default([]),
      set_tags: z
        .array(z.object({ ...tagName, value: z.string().default("") }))
        .max(1000)
        .default([]),
      unset_tags: z.array(z.object(tagName)).max(1000).default([]),
    }),
    handle: async (call, { query, body }) => {
      const { changes: grants, set_tags: setTags, unset_tags: unsetTags } = body;
      const found = await preview(call, objectOf(body), { grants, setTags, unsetTags });
      const effects = found.effects.map(presentEffect);
      return report(query.format, { effects, truncated: found.truncated }, effects, effectColumns);
    },
  }),
  route({
    ...reads,
    path: `${OURS}/access/past-grants`,
    action: "listPastGrants",
    query: z.object({ at: instant, ...objectFields, principal: optionalText, ...paged }),
    handle: async (call, { query }) => {
      const object =
        query.full_name || query.securable_type.toLowerCase() === "metastore" ? objectOf(query) : undefined;
      const principalId = query.principal && (await principalNamed(call, query.principal)).id;
      const found = await pastGrants(call, query.at, { object, principalId }, listOptions(query));
      const grants = found.grants.map(presentPastGrant);
      return report(query.format, { grants, next_page_token: found.nextPageToken }, grants, pastGrantColumns);
    },
  }),
];
