// The grants that were in force at some time, replayed from the audit trail's changes.
import type { Scope } from "../call/scope.ts";
import type { Services } from "../call/services.ts";
import type { ListOptions } from "../catalog/read.ts";
import { nameOfPrincipal } from "../identity/principals.ts";
import { findEvenIfDropped } from "../metastore/lookup.ts";
import type { Consumer } from "../metastore/outbox.ts";
import { keys } from "../metastore/records.ts";
import { DAY } from "../model/clock.ts";
import { invalid } from "../model/errors.ts";
import { type Grant, grantable, isInForce, type Privilege } from "../model/privileges.ts";
import { chainOf, droppedLevelOf } from "../model/securable.ts";
import { commitInBatches } from "../store/batches.ts";
import { openCursor, sealCursor } from "../store/cursor.ts";
import { numberPart, prefixRange } from "../store/keys.ts";
import { findReviewable, type ObjectName } from "./reviewing.ts";

export const GRANT_HISTORY = "grant-history";

const partition = { container: "state", name: GRANT_HISTORY } as const;
const GRANTS_PREFIX = keys.grants("");
const RECORDS_PER_READ = 200;

/** One audit event's change to one object's grants. */
interface Entry {
  readonly time: number;
  readonly by: string;
  readonly object: { readonly id: string; readonly kind?: string; readonly name?: string };
  readonly removed: readonly Grant[];
  readonly added: readonly Grant[];
}

/** Files those changes by object, since in the trail itself they lie among all of the object's reads. */
export const grantHistoryConsumer =
  ({ store }: Services): Consumer =>
  async (entries) => {
    const puts = entries.flatMap(({ version, events }) =>
      events.flatMap(({ time, principalName: by, objects, changes = [] }, index) =>
        changes
          .filter(({ key }) => key.startsWith(GRANTS_PREFIX))
          .map(({ key, before = [], after = [] }) => {
            const id = key.slice(GRANTS_PREFIX.length);
            const object = objects.find((one) => one.id === id) ?? { id };
            const value: Entry = { time, by, object, removed: before as Grant[], added: after as Grant[] };
            return { type: "put", key: `${id}:${numberPart(version)}:${numberPart(index)}`, value } as const;
          }),
      ),
    );
    await commitInBatches(store, partition, puts);
  };

/** Each object's entries in order, from the keys with this prefix. */
async function* histories({ store }: Services, prefix: string, after?: string): AsyncGenerator<Entry[]> {
  let history: Entry[] = [];
  for (let last = after, more = true; more; ) {
    const records = await store.scan<Entry>(partition, { ...prefixRange(prefix, last), limit: RECORDS_PER_READ });
    for (const { value } of records) {
      if (history.length > 0 && history[0]?.object.id !== value.object.id) {
        yield history;
        history = [];
      }
      history.push(value);
    }
    [last, more] = [records.at(-1)?.key, records.length === RECORDS_PER_READ];
  }
  if (history.length > 0) yield history;
}

export interface PastGrant {
  readonly grant: Grant;
  readonly principalName: string;
  readonly object: Entry["object"];
  /** Set if it has since been revoked or replaced. */
  readonly ended?: Pick<Entry, "time" | "by">;
}

const identityOf = ({ principalId, privilege, grantedAt, expiresAt }: Grant): string =>
  [principalId, privilege, grantedAt, expiresAt].join();

async function inForceAt(scope: Scope, history: readonly Entry[], at: number): Promise<PastGrant[]> {
  const spans: { grant: Grant; ended?: PastGrant["ended"] }[] = [];
  const open = new Map<string, (typeof spans)[number]>();
  for (const { time, by, removed, added } of history) {
    const staying = new Set(added.map(identityOf));
    for (const id of removed.map(identityOf).filter((one) => !staying.has(one))) {
      const span = open.get(id);
      if (span && isInForce(span.grant, time)) span.ended = { time, by };
      open.delete(id);
    }
    for (const grant of added.filter((one) => !open.has(identityOf(one)))) {
      const span = { grant };
      spans.push(span);
      open.set(identityOf(grant), span);
    }
  }
  const recorded = history.at(-1)?.object ?? { id: "" };
  const current = await findEvenIfDropped(scope.reader, recorded.id);
  if (current && (droppedLevelOf(current)?.object.dropped?.at ?? Infinity) <= at) return [];
  const object = current ? { id: recorded.id, kind: current.object.kind, name: current.fullName } : recorded;
  const held = spans.filter(
    ({ grant, ended }) => grant.grantedAt <= at && isInForce(grant, at) && at < (ended?.time ?? Infinity),
  );
  return Promise.all(
    held.map(async (span) => ({
      ...span,
      object,
      principalName: await nameOfPrincipal(scope.reader, span.grant.principalId),
    })),
  );
}

/** On one object with what it inherits and the USE grants above it, or for admins on everything. A page ends with an object's last grant. */
export async function pastGrants(
  scope: Scope,
  time: number,
  of: { readonly object?: ObjectName; readonly principalId?: string },
  { limit = Infinity, pageToken }: ListOptions,
): Promise<{ grants: PastGrant[]; nextPageToken?: string }> {
  const target = of.object && (await findReviewable(scope, of.object));
  if (!target) scope.require("oversee", scope.metastore);
  // The end of today, in any zone, means now.
  if (time > scope.now + DAY) throw invalid("That time is still to come. Give one in the past.");
  const at = Math.min(time, scope.now);
  await scope.services.outbox.drain(GRANT_HISTORY);

  const offered: readonly Privilege[] | undefined = target && grantable[target.object.kind];
  const isWanted = ({ grant }: PastGrant): boolean =>
    (of.principalId ?? grant.principalId) === grant.principalId &&
    (!offered || offered.includes(grant.privilege) || grant.privilege.startsWith("USE_"));
  const levels = target && (target.parent ? chainOf(target) : [target]);
  const after = pageToken && !target ? `${openCursor(GRANT_HISTORY, pageToken, /^([\w-]+)$/)[0]};` : undefined;
  const grants: PastGrant[] = [];
  for (const prefix of levels?.map(({ object }) => `${object.id}:`) ?? [""]) {
    for await (const history of histories(scope.services, prefix, after)) {
      const last = !target && grants.length >= limit && grants.at(-1);
      if (last) return { grants, nextPageToken: sealCursor(GRANT_HISTORY, last.object.id) };
      const found = await inForceAt(scope, history, at);
      grants.push(...found.filter(isWanted));
    }
  }
  return { grants };
}
