import type { Feature } from "../route.ts";
import { activationRoutes } from "./activation.ts";
import { listingRoutes } from "./protocol-listing.ts";
import { readingRoutes } from "./protocol-reading.ts";
import { recipientRoutes } from "./recipients.ts";
import { shareRoutes } from "./shares.ts";

export const sharing: Feature = {
  routes: [...shareRoutes, ...recipientRoutes, ...activationRoutes, ...listingRoutes, ...readingRoutes],
};
