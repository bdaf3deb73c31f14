// What `lakewarden doctor` asks the service to try with its own identities.
import { z } from "zod";
import { type Feature, OURS, route } from "../api/route.ts";
import { backingOf } from "../broker/backing.ts";
import type { Call } from "../call/call.ts";
import type { Services } from "../call/services.ts";
import { accountIdAmong } from "../files/resource-manager.ts";
import { loadChildren } from "../metastore/lookup.ts";
import { keys, type NameEntry } from "../metastore/records.ts";
import { describeError } from "../model/logger.ts";
import { isKind, type Resolved } from "../model/securable.ts";
import { azurePlaceOf } from "../model/storage-path.ts";
import { openCursor, sealCursor } from "../store/cursor.ts";
import { probedSince } from "./delivery-probes.ts";
import { OUTGOING_EVENTS } from "./outgoing-events.ts";

export interface Check {
  readonly name: string;
  readonly result: "PASS" | "FAIL" | "SKIP";
  /** For a failure, its cause and its fix. */
  readonly message: string;
  /** A path at which a file was just written, and about which an event should follow. */
  readonly awaits_event_at?: string;
}

type Finding = Omit<Check, "name">;

const LOCATIONS_PER_PAGE = 10;

const pass = (message: string): Finding => ({ result: "PASS", message });
const skip = (message: string): Finding => ({ result: "SKIP", message });
const fail = (message: string): Finding => ({ result: "FAIL", message });

async function check(name: string, find: () => Promise<Finding>, fix = ""): Promise<Check> {
  return { name, ...(await find().catch((error: unknown) => fail(`${describeError(error)} ${fix}`.trim()))) };
}

async function checkGraph({ identity, settings }: Services): Promise<Finding> {
  const found = new Set((await identity.directory.getByIds(settings.admins)).map(({ id }) => id));
  const unknown = settings.admins.filter((id) => !found.has(id));
  if (unknown.length === 0) return pass("Names and groups can be read.");
  return fail(
    `No user, service principal or security group has the id ${unknown.join(" or ")}. Correct LAKEWARDEN_ADMINS.`,
  );
}

async function checkOutgoingEvents({ outbox, settings }: Services): Promise<Finding> {
  if (!settings.eventsEndpoint) return skip("LAKEWARDEN_EVENTS_ENDPOINT is not set.");
  await outbox.drain(OUTGOING_EVENTS);
  return pass("Every change has been published.");
}

function expectsEvents({ settings }: Services, target: Resolved, account: string): boolean {
  if (settings.localLakeUrl || (isKind(target, "external_location") && target.object.spec.fileEvents)) return true;
  return accountIdAmong(settings.storageAccounts, account) !== undefined;
}

async function checkStorage({ services, reader }: Call, target: Resolved): Promise<Finding> {
  const { path } = target.object;
  const place = path && azurePlaceOf(path);
  if (!path || !place) return skip("It has no path in Azure.");
  const backing = await backingOf(services, reader, path);
  const failures = (await services.lake.validate({ ...backing, path })).filter(({ result }) => result === "FAIL");
  // The first failure explains most of the others.
  if (failures[0])
    return fail(`${failures.map(({ operation }) => operation).join(", ")} failed. ${failures[0].message}`);
  if (backing.readOnly) return pass("It can be signed for and read. Being read-only, it gets no test of its events.");
  const works = "It can be signed for, read and written.";
  if (!expectsEvents(services, target, place.account)) return pass(`${works} It has no file events.`);
  return { ...pass(works), awaits_event_at: path };
}

function checkService(call: Call): Promise<Check>[] {
  const { services } = call;
  // The store refuses every read of a weaker account, and this request has made one.
  const store = services.settings.store === "cosmos" ? "Cosmos DB reads are strongly consistent." : "It is embedded.";
  return [
    check("store", async () => pass(store)),
    check("Microsoft Graph", () => checkGraph(services), "`npm run entra` grants it, which can take a day to apply."),
    check(
      "outgoing events",
      () => checkOutgoingEvents(services),
      "The service's identity needs EventGrid Data Sender on a topic with the CloudEvents schema.",
    ),
    check("managed storage", () => checkStorage(call, call.metastore)),
  ];
}

async function diagnose(call: Call, pageToken: string | undefined) {
  const { target: metastore } = call.require("oversee", call.metastore);
  const [after] = pageToken ? openCursor("diagnostics", pageToken, /^([!-~]+)$/) : [];
  const prefix = keys.children(metastore.object.id, "external_location");
  const { rows, end } = await call.reader.page<NameEntry>({ prefix, after, limit: LOCATIONS_PER_PAGE });
  const locations = await loadChildren(
    call.reader,
    metastore,
    rows.map(({ value }) => value.id),
  );
  const checks = await Promise.all([
    ...(pageToken ? [] : checkService(call)),
    ...locations.map((location) => check(`location ${location.fullName}`, () => checkStorage(call, location))),
  ]);
  return { checks, started_at: call.now, next_page_token: end && sealCursor("diagnostics", end) };
}

export type Diagnosis = Awaited<ReturnType<typeof diagnose>>;

export const diagnostics: Feature = {
  routes: [
    route({
      method: "POST",
      path: `${OURS}/diagnostics`,
      action: "runDiagnostics",
      body: z.object({ page_token: z.string().optional() }),
      handle: (call, { body }) => diagnose(call, body.page_token),
    }),
    route({
      method: "POST",
      path: `${OURS}/diagnostics/events`,
      action: "checkEventDelivery",
      body: z.object({ paths: z.array(z.string().min(1)).max(10_000), since: z.number() }),
      async handle(call, { body }) {
        call.require("oversee", call.metastore);
        return { delivered: await probedSince(call.services, body.paths, body.since) };
      },
    }),
  ],
};
