// An event is only a hint: late, repeated and out of order. What gets recorded is what the lake holds now.
import { hash } from "node:crypto";
import { locationOf } from "../broker/backing.ts";
import { assetAt, occupantsAround } from "../broker/occupants.ts";
import { perInstance, type Services } from "../call/services.ts";
import { findById } from "../metastore/lookup.ts";
import { locationPaths } from "../metastore/path-index.ts";
import type { Reader } from "../metastore/reader.ts";
import { SECOND } from "../model/clock.ts";
import { httpStatusOf, ServiceError } from "../model/errors.ts";
import { describeError, type LogFields } from "../model/logger.ts";
import { isKind, type Resolved } from "../model/securable.ts";
import { relativePath, type StoragePath } from "../model/storage-path.ts";
import { type Hint, hintsIn } from "./event-hints.ts";
import { inParallel } from "./in-parallel.ts";
import { occupancyIn, parentOf, remembering, rootFor, type Tracked } from "./places.ts";
import { reconcilePage, startReconciling } from "./reconcile.ts";
import { followsItsLog, refreshColumns } from "./refresh-columns.ts";
import { writeStatus } from "./status.ts";
import { trackerOf } from "./tracker.ts";

const COMMIT_FILE = /^_delta_log\/\d{20}\.json$/;
const ARRIVAL_NOTE_INTERVAL = 10 * SECOND;

const arrivalsNoted = perInstance(() => new Map<string, number>());

async function noteArrival(services: Services, locationId: string): Promise<void> {
  const now = services.clock();
  if (now - (arrivalsNoted(services).get(locationId) ?? 0) < ARRIVAL_NOTE_INTERVAL) return;
  arrivalsNoted(services).set(locationId, now);
  await writeStatus(services, "lastEventAt", locationId, now);
}

/** Logs a failure that no new delivery would mend, and throws any other. */
function acknowledge({ logger }: Services, error: unknown, fields: LogFields): void {
  const status = error instanceof ServiceError ? httpStatusOf[error.code] : 500;
  if (status >= 500 || status === 409 || status === 429) throw error;
  logger.warn({ ...fields, error: describeError(error) }, "A storage event was set aside");
}

/** The work that one delivery calls for, with each piece once. */
class Delivery {
  readonly #services: Services;
  readonly #reader: Reader;
  readonly #tasks = new Map<string, () => Promise<unknown>>();
  readonly #pathsToLookAt = new Map<string, Set<string>>();
  readonly #isOccupied: (path: StoragePath) => Promise<boolean>;

  constructor(services: Services, reader: Reader) {
    this.#services = services;
    this.#reader = reader;
    this.#isOccupied = occupancyIn(reader);
  }

  /** The asset, or else the location, that the files in a directory belong to. */
  readonly #ownerOf = remembering(async (directory): Promise<Resolved | undefined> => {
    const [location, asset] = await Promise.all([
      locationOf(this.#reader, directory),
      assetAt(this.#reader, directory),
    ]);
    if (!location) return undefined;
    const { id } = location.object;
    this.#tasks.set(`arrival ${id}`, () => noteArrival(this.#services, id));
    return asset ?? ((await this.#isOccupied(directory)) ? undefined : location);
  });

  async plan(hint: Hint): Promise<void> {
    const owner = await this.#ownerOf(parentOf(hint.path));
    const path = (owner?.object.path && relativePath(owner.object.path, hint.path)) ?? "";
    if (hint.changed === "nothing") return;
    if (isKind(owner, "volume", "external_location")) {
      if (hint.changed === "file") this.#look(owner, path);
      else this.#reconcile(owner, path, hint);
    }
    if (COMMIT_FILE.test(path) || path === "_delta_log") this.#refresh(owner);
    if (hint.changed === "directory") await this.#planInside(hint);
  }

  run(): Promise<void> {
    return inParallel(this.#tasks, ([task, work]) =>
      work().catch((error: unknown) => acknowledge(this.#services, error, { task })),
    );
  }

  /** A directory that moves takes along every asset and location in it. */
  async #planInside(hint: Hint): Promise<void> {
    const inside: (Resolved | undefined)[] = [];
    for await (const { claim, state, asset } of occupantsAround(this.#reader, hint.path)) {
      if (state === "live" && claim.path.length >= hint.path.length) inside.push(asset);
    }
    for await (const { id, path } of locationPaths.overlapping(this.#reader, hint.path)) {
      if (path.length >= hint.path.length) inside.push(await findById(this.#reader, id));
    }
    for (const target of inside) {
      if (isKind(target, "volume", "external_location")) this.#reconcile(target, "", hint);
      else this.#refresh(target);
    }
  }

  #look(target: Tracked, path: string): void {
    const { id } = target.object;
    const paths = (this.#pathsToLookAt.get(id) ?? new Set()).add(path);
    this.#pathsToLookAt.set(id, paths);
    this.#tasks.set(`look ${id}`, async () => (await trackerOf(this.#services, this.#reader, target)).look(paths));
  }

  /** A small directory is settled at once, and a large one by a job. */
  #reconcile(target: Tracked, directory: string, { eventId }: Hint): void {
    const [services, reader] = [this.#services, this.#reader];
    this.#tasks.set(`reconcile ${rootFor(target).id} ${directory}`, async () => {
      // The directory's own tombstone outdates sightings below it that are still on their way.
      if (directory !== "") await (await trackerOf(services, reader, target)).look([directory]);
      if ((await reconcilePage(services, reader, target, directory)).isFinished) return;
      await startReconciling(services, target, hash("sha256", `${eventId} ${directory}`).slice(0, 16), directory);
    });
  }

  #refresh(table: Resolved | undefined): void {
    if (!followsItsLog(table)) return;
    const { id } = table.object;
    this.#tasks.set(`refresh ${id}`, () => refreshColumns(this.#services, id));
  }
}

/** Rejects only when delivering the events again could help. That is always harmless. */
export async function handleStorageEvents(services: Services, events: readonly unknown[]): Promise<void> {
  const hints = events.flatMap((event) => {
    try {
      return hintsIn(event, services.settings.storageAccounts);
    } catch (error) {
      acknowledge(services, error, { event: String(Object(event).id).slice(0, 100) });
      return [];
    }
  });
  if (hints.length === 0) return;
  const delivery = new Delivery(services, await services.metastore.snapshot());
  await inParallel(hints, (hint) => delivery.plan(hint));
  await delivery.run();
}
