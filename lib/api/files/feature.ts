import { FORGET_JOB, followChanges, forgetStep, reconcileDue } from "../../files/following.ts";
import { RECONCILE_JOB, reconcileStep } from "../../files/reconcile.ts";
import { REFRESH_JOB, refreshStep } from "../../files/refresh-columns.ts";
import { managerOf } from "../../files/resource-manager.ts";
import { SUBSCRIBE_JOB, subscribeStep } from "../../files/subscription.ts";
import type { Feature } from "../route.ts";
import { feedRoutes } from "./feeds.ts";
import { fsRoutes } from "./fs.ts";

export const files: Feature = {
  routes: [...fsRoutes, ...feedRoutes],
  jobs: (services) => ({
    [RECONCILE_JOB]: reconcileStep(services),
    [FORGET_JOB]: forgetStep(services),
    [REFRESH_JOB]: refreshStep(services),
    [SUBSCRIBE_JOB]: subscribeStep(services, managerOf(services)),
  }),
  consumers: (services) => ({ files: followChanges(services) }),
  maintain: reconcileDue,
};
