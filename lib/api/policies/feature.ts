import type { Feature } from "../route.ts";
import { governedTagRoutes } from "./governed-tags.ts";
import { policyRoutes } from "./policies.ts";
import { tagRoutes } from "./tags.ts";

export const policies: Feature = { routes: [...tagRoutes, ...governedTagRoutes, ...policyRoutes] };
