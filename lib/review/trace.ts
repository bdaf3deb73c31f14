// Who was behind each request in a storage log.
import type { Scope } from "../call/scope.ts";
import { entriesById } from "../catalog/account/members.ts";
import { isGuid } from "../identity/object-id.ts";
import type { AuditEvent } from "../model/audit-event.ts";
import { DAY, SECOND } from "../model/clock.ts";
import { LONGEST_CREDENTIAL_LIFE } from "./live-credentials.ts";
import type { LogEntry } from "./storage-log.ts";

export interface Traced {
  readonly entry: LogEntry;
  /** "refused" carried no SAS of ours, and storage turned it away. */
  readonly route: "catalog" | "bypass" | "refused";
  /** With no query. For a listing, what was listed. */
  readonly url: string;
  /** Whom we gave the SAS to, or else whoever storage says made or signed the request. */
  readonly principal?: string;
  readonly issuer?: AuditEvent;
}

function read(entry: LogEntry) {
  const { origin, pathname, searchParams } = new URL(entry.Uri);
  const listed = searchParams.get("directory") ?? searchParams.get("prefix");
  return {
    entry,
    url: origin + (listed ? `${pathname.replace(/\/$/, "")}/${encodeURI(listed.replace(/^\//, ""))}` : pathname),
    scid: searchParams.get("scid")?.toLowerCase(),
    expiresAt: Date.parse(searchParams.get("se") ?? ""),
    requesterId: entry.RequesterObjectId ?? searchParams.get("skoid")?.toLowerCase(),
  };
}

type Request = ReturnType<typeof read>;

/** A SAS's own expiry says when to look for the request that got it. */
async function issuersOf({ services }: Scope, requests: readonly Request[]): Promise<Map<string, AuditEvent>> {
  const idsByDay = new Map<number, Set<string>>();
  for (const { scid, expiresAt } of requests) {
    const day = Math.floor(expiresAt / DAY);
    if (isGuid(scid) && !Number.isNaN(day)) idsByDay.set(day, (idsByDay.get(day) ?? new Set<string>()).add(scid));
  }
  await services.outbox.drain("audit");
  const issuers = new Map<string, AuditEvent>();
  for (const [day, ids] of idsByDay) {
    const span = { from: day * DAY - LONGEST_CREDENTIAL_LIFE, to: (day + 1) * DAY };
    for (const [id, event] of await services.audit.findIssuers([...ids], span)) issuers.set(id, event);
  }
  return issuers;
}

/** Anyone can write a `scid` into a URL, so it counts only on a SAS that ends within the life that we gave. */
function fits({ entry, expiresAt }: Request, { time, credentialExpiresAt = 0 }: AuditEvent): boolean {
  const usedSas = /sas/i.test(entry.AuthenticationType ?? "sas");
  return usedSas && time - SECOND < expiresAt && expiresAt <= credentialExpiresAt;
}

export async function trace(scope: Scope, entries: readonly LogEntry[]): Promise<Traced[]> {
  scope.require("oversee", scope.metastore);
  scope.trail.note({ entries: entries.length });
  const requests = entries.map(read);
  const requesterIds = new Set(requests.map(({ requesterId }) => requesterId).filter(isGuid));
  const [issuers, requesters] = await Promise.all([issuersOf(scope, requests), entriesById(scope, [...requesterIds])]);
  const names = new Map(requesters.map((one) => [one.id, (one.kind !== "user" && one.displayName) || one.name]));
  return requests.map((request) => {
    const { entry, url, scid = "", requesterId = "" } = request;
    const issuer = issuers.get(scid);
    if (issuer && fits(request, issuer))
      return { entry, url, route: "catalog", principal: issuer.principalName, issuer };
    const route = /^40[13]$/.test(entry.StatusCode ?? "") ? "refused" : "bypass";
    return { entry, url, route, principal: entry.RequesterUpn ?? names.get(requesterId) ?? (requesterId || undefined) };
  });
}
