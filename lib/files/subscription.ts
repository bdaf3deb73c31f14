// Makes Azure's event subscriptions agree with `enable_file_events`.
import { backingOf } from "../broker/backing.ts";
import type { Services } from "../call/services.ts";
import type { JobStep } from "../jobs/job.ts";
import { findById } from "../metastore/lookup.ts";
import { locationPaths } from "../metastore/path-index.ts";
import type { Reader } from "../metastore/reader.ts";
import { SECOND } from "../model/clock.ts";
import { failedPrecondition, hasCode } from "../model/errors.ts";
import { describeError } from "../model/logger.ts";
import type { Resolved } from "../model/securable.ts";
import { azurePlaceOf, rootOf, type StoragePath } from "../model/storage-path.ts";
import { rootFor } from "./places.ts";
import type { ManagerFor } from "./resource-manager.ts";
import { readStatus, type Subscription, writeStatus } from "./status.ts";
import { planSubscription } from "./subscription-plan.ts";

export const SUBSCRIBE_JOB = "file-events";

const API_VERSION = "?api-version=2022-06-15";
const POLL_INTERVAL = 5 * SECOND;
const MAX_POLLS = 120;
const ROLES = "Storage Account Contributor and EventGrid EventSubscription Contributor";

type Location = Resolved<"external_location">;
type Outcome = Omit<Subscription, "asOf">;

/** Undefined while Azure is still working on it. */
async function subscribe(
  services: Services,
  reader: Reader,
  managerFor: ManagerFor,
  location: Location,
  polls: number,
): Promise<Outcome | undefined> {
  const { path } = rootFor(location);
  const place = azurePlaceOf(path);
  if (!place) return { state: "needs_setup", message: "File events come from Azure storage only. Turn them off here." };
  if (!managerFor) return { state: "subscribed", message: "The local lake sends its events without a subscription." };
  let commands: readonly string[] | undefined;
  try {
    const plan = planSubscription(services.settings, place, location.object.spec.echoed);
    const { resourceId: id, properties } = plan;
    commands = plan.commands;
    if (!id) {
      throw failedPrecondition(
        `The resource id of account ${place.account} is not known. Add it to LAKEWARDEN_STORAGE_ACCOUNTS, or give ` +
          "subscription_id and resource_group in file_event_queue.managed_aqs.",
      );
    }
    const { identity } = await backingOf(services, reader, path);
    const manage = managerFor(identity, place);
    const reply = await (polls === 0
      ? manage("PUT", id + API_VERSION, { properties })
      : manage("GET", id + API_VERSION));
    const state = reply?.properties?.provisioningState ?? "Deleted";
    if (state === "Succeeded") {
      return { state: "subscribed", message: `Subscribed as ${id}.`, made: { id, container: rootOf(path), identity } };
    }
    if (/^(Creating|Updating)$/.test(state) && polls < MAX_POLLS) return undefined;
    throw failedPrecondition(`Azure left the subscription in the state ${state}. The account's activity log says why.`);
  } catch (error) {
    if (hasCode(error, "TEMPORARILY_UNAVAILABLE", "RESOURCE_EXHAUSTED")) throw error;
    const remedy = `The credential's identity needs ${ROLES} on the account. Then turn enable_file_events off and on, or run the commands.`;
    return {
      state: "needs_setup",
      message: [describeError(error), commands && remedy].filter(Boolean).join(" "),
      commands,
    };
  }
}

/** The locations of one container share a subscription. */
async function isStillWanted(reader: Reader, container: StoragePath): Promise<boolean> {
  for await (const { id } of locationPaths.overlapping(reader, container)) {
    if ((await findById(reader, id, "external_location"))?.object.spec.fileEvents) return true;
  }
  return false;
}

export const subscribeStep =
  (services: Services, managerFor: ManagerFor): JobStep<{ id: string }, number> =>
  async ({ input: { id }, checkpoint: polls = 0 }) => {
    const snapshot = await services.metastore.snapshot();
    const location = await findById(snapshot, id, "external_location");
    const made = (await readStatus(services, "subscription", id))?.made;
    const place = made && azurePlaceOf(made.container);
    if (made && place && !(await isStillWanted(snapshot, made.container))) {
      // Events that nobody asked for do no harm, so a refusal must not hold up the rest.
      await managerFor?.(made.identity, place)("DELETE", made.id + API_VERSION).catch((error: unknown) => {
        if (!hasCode(error, "FAILED_PRECONDITION")) throw error;
        services.logger.warn(
          { subscription: made.id, error: describeError(error) },
          "Delete this subscription by hand",
        );
      });
    }
    if (!location?.object.spec.fileEvents) {
      await writeStatus(services, "subscription", id, undefined);
      return { finished: true };
    }
    const outcome = await subscribe(services, snapshot, managerFor, location, polls);
    if (!outcome) return { finished: false, checkpoint: polls + 1, runAt: services.clock() + POLL_INTERVAL };
    const kept = made?.container === rootOf(rootFor(location).path) ? made : undefined;
    await writeStatus(services, "subscription", id, { made: kept, ...outcome, asOf: location.object.updatedAt });
    return { finished: true, result: { state: outcome.state } };
  };
