// A Delta table's latest version, at the least cost that is never stale.
import { LRUCache } from "lru-cache";
import { perInstance, type Services } from "../../call/services.ts";
import { ratifiedOf } from "../../catalog/commits/ledger.ts";
import { LogFollower } from "../../lake/delta/follower.ts";
import type { Snapshot } from "../../lake/delta/snapshot.ts";
import type { TableState } from "../../lake/delta/table-state.ts";
import type { Folder, Sas } from "../../lake/lake.ts";
import { sharedRead } from "../../metastore/shared-read.ts";
import type { Resolved } from "../../model/securable.ts";

/** In characters of schema, roughly. */
const logs = perInstance(() => new LRUCache<string, FollowedLog>({ maxSize: 4_000_000 }));
const LEAST_SIZE = 1000;

class FollowedLog {
  readonly #follower = new LogFollower();
  readonly #services: Services;
  readonly #key: string;
  #asker: { table: Resolved<"table">; sas: Sas } | undefined;
  #reads = 0;
  #newest: { read: number; state: TableState } | undefined;

  constructor(services: Services, key: string) {
    this.#services = services;
    this.#key = key;
  }

  /** Its files are read through `folder`. */
  async snapshot(table: Resolved<"table">, folder: Folder): Promise<Snapshot> {
    const snapshot = await this.#follower.latest(folder, await ratifiedOf(this.#services, table));
    // The cache takes no new size for a value that it holds.
    logs(this.#services).delete(this.#key);
    logs(this.#services).set(this.#key, this, { size: LEAST_SIZE + snapshot.metadata.schemaString.length });
    return snapshot;
  }

  readonly #refresh = sharedRead(async () => {
    const [read, asker] = [++this.#reads, this.#asker];
    this.#asker = undefined;
    if (!asker) return;
    const { log, files, ...state } = await this.snapshot(asker.table, this.#services.lake.open(asker.sas));
    if (read > (this.#newest?.read ?? 0)) this.#newest = { read, state };
  });

  /** Requests that wait together share one read, which begins after they asked and uses the SAS of the last. */
  async state(table: Resolved<"table">, sas: Sas): Promise<TableState> {
    this.#asker = { table, sas };
    await this.#refresh();
    return this.#newest?.state as TableState;
  }
}

export function followedLog(services: Services, { object: { id, path } }: Resolved<"table">): FollowedLog {
  const key = `${id} ${path}`;
  const known = logs(services).get(key);
  if (known) return known;
  const log = new FollowedLog(services, key);
  logs(services).set(key, log, { size: LEAST_SIZE });
  return log;
}
