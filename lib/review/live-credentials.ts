// Azure cannot recall a SAS, so whatever takes access away reports those that still work.
import type { Scope } from "../call/scope.ts";
import { findEvenIfDropped } from "../metastore/lookup.ts";
import type { AuditEvent } from "../model/audit-event.ts";
import { HOUR } from "../model/clock.ts";
import { chainOf, isKind, type Resolved } from "../model/securable.ts";

/** The most that settings allow. Today's setting may be lower than when a SAS was issued. */
export const LONGEST_CREDENTIAL_LIFE = 12 * HOUR;
const MAX_PAGES = 50;

export interface LiveCredential {
  /** In the SAS, and so in storage logs. */
  readonly scid: string;
  readonly principalName: string;
  readonly action: string;
  readonly objects: readonly string[];
  readonly issuedAt: number;
  readonly expiresAt: number;
}

export interface LiveCredentials {
  /** Newest first. */
  readonly credentials: readonly LiveCredential[];
  readonly lastExpiresAt?: number;
  /** Whether the search stopped short of the oldest requests that could have a live SAS. */
  readonly truncated: boolean;
}

type Named = AuditEvent["objects"][number];

const STORED_KINDS = ["table", "staging_table", "volume", "model_version", "external_location"];

/** For a principal, an asset, or everything in a container. Check first that the caller administers it. */
export async function liveCredentials(
  { services, reader }: Pick<Scope, "services" | "reader">,
  of: Resolved | { readonly principalId: string },
): Promise<LiveCredentials> {
  const target = "object" in of && of.parent ? of : undefined;
  const isContainer = isKind(target, "catalog", "schema", "model");
  const verdicts = new Map<string, boolean>();
  // By id: the name in an event may since have changed, or have gone to someone else's object.
  async function concerns({ id, kind }: Named): Promise<boolean> {
    if (!STORED_KINDS.includes(kind)) return false;
    if (!target || !isContainer) return !target || id === target.object.id;
    if (!verdicts.has(id)) {
      const asset = await findEvenIfDropped(reader, id);
      verdicts.set(id, asset !== undefined && chainOf(asset).some(({ object }) => object.id === target.object.id));
    }
    return verdicts.get(id) === true;
  }
  const now = services.clock();
  const query = {
    principalId: "principalId" in of ? of.principalId : undefined,
    objectId: isContainer ? undefined : target?.object.id,
    from: now - LONGEST_CREDENTIAL_LIFE,
    limit: 1000,
  };

  await services.outbox.drain("audit");
  const credentials: LiveCredential[] = [];
  let lastExpiresAt: number | undefined;
  let cursor: string | undefined;
  for (let pages = 0; pages === 0 || (cursor && pages < MAX_PAGES); pages++) {
    const page = await services.audit.query({ ...query, cursor });
    for (const { id, principalName, action, time, objects, credentialExpiresAt: expiresAt = 0 } of page.events) {
      if (expiresAt <= now) continue;
      const names: string[] = [];
      for (const object of objects) if (await concerns(object)) names.push(object.name);
      if (target && names.length === 0) continue;
      credentials.push({ scid: id, principalName, action, objects: names, issuedAt: time, expiresAt });
      lastExpiresAt = Math.max(lastExpiresAt ?? 0, expiresAt);
    }
    cursor = page.cursor;
  }
  return { credentials, lastExpiresAt, truncated: cursor !== undefined };
}

/** One sentence, for a statement's result or a terminal. */
export function describeLive({ credentials, lastExpiresAt, truncated }: LiveCredentials): string {
  if (lastExpiresAt === undefined) {
    return truncated
      ? "The newest requests hold no live credential; older ones were not searched."
      : "No credential is still live.";
  }
  const count = `${truncated ? "At least " : ""}${credentials.length}`;
  const noun = credentials.length === 1 ? "credential issued earlier is" : "credentials issued earlier are";
  return `${count} ${noun} still live. The last expires at ${new Date(lastExpiresAt).toISOString()}.`;
}
