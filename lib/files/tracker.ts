// Records what the lake holds at given paths of a volume or external location.
import type { Services } from "../call/services.ts";
import type { Folder } from "../lake/lake.ts";
import type { Reader } from "../metastore/reader.ts";
import { hasCode, ServiceError } from "../model/errors.ts";
import { type IndexWriter, type Sighting, sightingOf, writerOf } from "./file-index.ts";
import { inParallel } from "./in-parallel.ts";
import { openAsService, rootFor, type Tracked } from "./places.ts";

const MAX_LOOKS = 20;

export class Tracker {
  readonly folder: Folder;
  readonly writer: IndexWriter;

  constructor(services: Services, target: Tracked, folder: Folder) {
    this.folder = folder;
    this.writer = writerOf(services, rootFor(target));
  }

  /** Asks the lake about each path, and records the answer. */
  look(paths: Iterable<string>): Promise<void> {
    return this.#look([...paths], 1);
  }

  /** `since` is the writer's version from before the sightings were made. */
  record(sightings: readonly Sighting[], since: number): Promise<void> {
    return this.#record(sightings, since, 1);
  }

  async #look(paths: readonly string[], attempt: number): Promise<void> {
    if (attempt > MAX_LOOKS) {
      throw new ServiceError("TEMPORARILY_UNAVAILABLE", `'${paths[0]}' keeps changing. Try again shortly.`);
    }
    const since = this.writer.version;
    const sightings: Sighting[] = [];
    await inParallel(paths, async (path) => {
      const entry = await this.folder.stat(path).catch((error: unknown) => {
        // A name that cannot be asked for is known only from listings.
        if (!hasCode(error, "INVALID_PARAMETER_VALUE")) throw error;
        return undefined;
      });
      sightings.push(sightingOf(path, entry));
    });
    await this.#record(
      sightings.sort((a, b) => (a.path < b.path ? -1 : 1)),
      since,
      attempt,
    );
  }

  async #record(sightings: readonly Sighting[], since: number, attempt: number): Promise<void> {
    const recorded = await Promise.all(sightings.map((sighting) => this.writer.submit(sighting, since)));
    const outdated = sightings.filter((_, at) => !recorded[at]).map(({ path }) => path);
    if (outdated.length > 0) await this.#look(outdated, attempt + 1);
  }
}

export const trackerOf = async (services: Services, reader: Reader, target: Tracked): Promise<Tracker> =>
  new Tracker(services, target, await openAsService(services, reader, rootFor(target).path));
