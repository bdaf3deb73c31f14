import { randomUUID } from "node:crypto";
import type { Caller } from "../access/caller.ts";
import { loadMetastore } from "../metastore/lookup.ts";
import type { Reader } from "../metastore/reader.ts";
import { isIndexKey } from "../metastore/records.ts";
import { differenceOf, type Transaction } from "../metastore/transaction.ts";
import type { RecordChange } from "../model/audit-event.ts";
import { hasCode, ServiceError } from "../model/errors.ts";
import { allOf, andThen, type Eventually } from "../model/eventually.ts";
import { THE_SERVICE } from "../model/principal.ts";
import { Scope, type Standpoint } from "./scope.ts";
import type { Services } from "./services.ts";
import { type Origin, SUCCESS, Trail } from "./trail.ts";

/** Says who is calling, as of the reader's version, or throws. */
export type Identify = (reader: Reader) => Eventually<Caller>;

export function standpointOf(reader: Reader, identify: Identify): Eventually<Standpoint> {
  const parts = allOf([loadMetastore(reader), identify(reader)]);
  return andThen(parts, ([metastore, caller]) => ({ reader, metastore, caller }));
}

/** A scope that can write. */
export class Change extends Scope {
  readonly transaction: Transaction;

  constructor(services: Services, standpoint: Standpoint, trail: Trail, transaction: Transaction) {
    super(services, standpoint, trail);
    this.transaction = transaction;
  }
}

export const unchecked = (origin: Origin): ServiceError =>
  new ServiceError("INTERNAL", `The operation ${origin.action} ended without checking access.`);

/** What the transaction changes, or undefined when it does nothing. */
async function changesIn(transaction: Transaction): Promise<RecordChange[] | undefined> {
  const writes = [...(await transaction.writes())];
  if (writes.length + transaction.alongside.length + transaction.jobs.length === 0) return undefined;
  return writes.filter(([key]) => !isIndexKey(key)).map(([key, write]) => differenceOf(key, write));
}

/** One request. Every operation is a function of a call and an input. */
export class Call extends Scope {
  readonly origin: Origin;
  /** Whether an event of this request has been committed with a change. */
  hasCommitted = false;
  readonly #identify: Identify;

  constructor(services: Services, standpoint: Standpoint, origin: Origin, identify: Identify) {
    super(services, standpoint, new Trail(origin.requestId));
    this.origin = origin;
    this.#identify = identify;
  }

  /**
   * Commits what `decide` writes together with its audit event, and moves this call to a version that holds it.
   * `decide` looks up and checks everything itself. It may run more than once, so it calls no outside service.
   */
  async change<T>(decide: (change: Change) => Promise<T>): Promise<T> {
    const before = this.trail;
    try {
      const { result, committed } = await this.#commit(this.origin, () => (this.trail = before.copy()), decide);
      if (committed) {
        this.hasCommitted = true;
        this.trail = new Trail();
      }
      await this.#moveToLatest();
      return result;
    } catch (error) {
      // The change's own event may yet appear, so the one that reports the doubt needs another id.
      if (hasCode(error, "OUTCOME_UNKNOWN")) this.trail = this.trail.copy(randomUUID());
      throw error;
    }
  }

  /** A change that this request needs first, audited under an action of its own. The call's checks vouch for it. */
  async changeFirst<T>(action: string, decide: (change: Change) => Promise<T>): Promise<T> {
    const { result } = await this.#commit({ ...this.origin, action }, () => this.trail.copy(randomUUID()), decide);
    await this.#moveToLatest();
    return result;
  }

  #commit<T>(origin: Origin, startTrail: () => Trail, decide: (change: Change) => Promise<T>) {
    return this.services.metastore.change(async (transaction) => {
      const standpoint = await standpointOf(transaction, this.#identify);
      const change = new Change(this.services, standpoint, startTrail(), transaction);
      const result = await decide(change);
      const changes = await changesIn(transaction);
      if (changes && !change.trail.permitted) throw unchecked(origin);
      if (changes)
        transaction.events.push(change.trail.toEvent(origin, change.caller, change.now, { ...SUCCESS, changes }));
      return { result, committed: changes !== undefined };
    });
  }

  async #moveToLatest(): Promise<void> {
    this.reader = this.services.metastore.latest();
    this.metastore = await loadMetastore(this.reader);
  }
}

/** A change that the service makes by itself, from a job or an event. Take a snapshot first. */
export function changeAsService<T>(
  { metastore, clock }: Services,
  action: string,
  decide: (transaction: Transaction, trail: Trail) => Promise<T>,
): Promise<T> {
  return metastore.change(async (transaction) => {
    const trail = new Trail();
    const result = await decide(transaction, trail);
    const changes = await changesIn(transaction);
    const origin = { requestId: trail.id, action };
    if (changes) transaction.events.push(trail.toEvent(origin, THE_SERVICE, clock(), { ...SUCCESS, changes }));
    return result;
  });
}
