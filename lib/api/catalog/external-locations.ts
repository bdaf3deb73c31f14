import { z } from "zod";
import { createExternalLocation, updateExternalLocation } from "../../catalog/external-locations.ts";
import { findById } from "../../metastore/lookup.ts";
import { given } from "../../model/json.ts";
import { presentFileEvents } from "../files/event-status.ts";
import type { Route } from "../route.ts";
import { type Collection, createRoute, described, presenter, readAndDeleteRoutes, updateRoute } from "./objects.ts";
import { boolean, storageEdits, storageEditsOf, summary } from "./storage.ts";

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

export const locationRoutes: Route[] = [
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
