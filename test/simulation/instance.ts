// One instance of the real service, with the store, Graph and the lake at the far end of a bad network.
import { TrieRouter } from "hono/router/trie-router";
import { features } from "../../lib/api/features.ts";
import { validated } from "../../lib/api/input.ts";
import { type CallerRoute, OURS, UC } from "../../lib/api/route.ts";
import { runCall } from "../../lib/call/run-call.ts";
import { createAuthenticator } from "../../lib/identity/authenticator.ts";
import { createClaimTrust, createMemberships } from "../../lib/identity/groups.ts";
import type { Snapshot } from "../../lib/metastore/snapshot.ts";
import { ServiceError } from "../../lib/model/errors.ts";
import { readSettings } from "../../lib/model/settings.ts";
import { createService } from "../../lib/service/service.ts";
import type { Store } from "../../lib/store/store.ts";
import type { Json } from "../support/client.ts";
import { FaultyStore } from "../support/faulty-store.ts";
import { chance, now, random, sleep } from "./virtual-time.ts";

const guid = (digit: number): string => `00000000-0000-4000-8000-00000000000${digit}`;

export const directory = {
  root: { id: guid(1), kind: "user", name: "root" },
  ana: { id: guid(2), kind: "user", name: "ana" },
  analysts: { id: guid(3), kind: "group", name: "analysts" },
} as const;

export const GROUP_CACHE_SECONDS = 1;
export const HOST = "account.dfs.core.windows.net";
export const identityNamed = (name: string): string =>
  `/subscriptions/${guid(4)}/resourcegroups/data/providers/microsoft.managedidentity/userassignedidentities/${name}`;

const settings = readSettings({
  LAKEWARDEN_TENANT_ID: guid(5),
  LAKEWARDEN_CLIENT_ID: guid(6),
  LAKEWARDEN_ADMINS: directory.root.id,
  LAKEWARDEN_METASTORE_ROOT: `abfss://metastore@${HOST}/root`,
  LAKEWARDEN_METASTORE_IDENTITY: identityNamed("root"),
  LAKEWARDEN_STORAGE_IDENTITIES: identityNamed("lake"),
  LAKEWARDEN_GROUP_CACHE_SECONDS: String(GROUP_CACHE_SECONDS),
});

const router = new TrieRouter<CallerRoute>();
for (const route of features.flatMap(({ routes }) => routes))
  router.add(route.method, route.path, route as CallerRoute);

/** Shares are of single calls. It may be changed during a run. */
export interface Weather {
  faults: number;
  stalls: number;
  crashes: number;
}

export interface Surroundings {
  readonly store: Store;
  readonly weather: Weather;
  isAnaAnAnalyst(): boolean;
  deleteFiles(path: string): void;
  began?(requestId: string, version: number): void;
}

export interface Request {
  readonly who: "root" | "ana";
  readonly method: string;
  /** `~` is Unity Catalog's root and `@` is Lakewarden's own. */
  readonly path: string;
  readonly query?: object;
  readonly body?: object;
}

export async function startInstance(around: Surroundings, { cacheMegabytes = 96, skew = 0 } = {}) {
  const { weather } = around;
  const clock = (): number => now() + skew;
  const logger = { info() {}, warn() {}, error() {} };
  const crash = new AbortController();
  const crashed = new Promise<undefined>((resolve) => crash.signal.addEventListener("abort", () => resolve(undefined)));

  /** A crashed instance gets no further than its next step. What it had sent still arrives. */
  async function cross<T>(work: () => Promise<T> | T): Promise<T> {
    const travel = () => sleep(chance(weather.stalls) ? random() * 150 : random() * 3);
    const survive = () => {
      if (chance(weather.crashes)) crash.abort();
      return crash.signal.aborted ? new Promise(() => {}) : undefined;
    };
    await survive();
    await travel();
    try {
      return await work();
    } finally {
      await travel();
      await survive();
    }
  }

  /** Graph or the lake, which may fail before or after doing the work. */
  const outside = <T>(work: () => T): Promise<T> =>
    cross(() => {
      const failure = new ServiceError("TEMPORARILY_UNAVAILABLE", "Azure is unreachable.");
      if (chance(weather.faults)) throw failure;
      const result = work();
      if (chance(weather.faults)) throw failure;
      return result;
    });

  const faulty = new FaultyStore(around.store, { seed: random(), maxLateMs: 400 });
  const reach = <T>(method: "read" | "commit", work: (store: Store) => Promise<T>): Promise<T> =>
    cross(() => {
      if (!chance(weather.faults * (method === "commit" ? 4 : 0.5))) return work(around.store);
      faulty.faults.rates = { throttle: 0.1, fail: 0.1, timeout: 0.2, lostReply: 0.3, commitLate: 0.3 };
      return work(faulty);
    });
  const store: Store = {
    read: (partition, keys) => reach("read", (far) => far.read(partition, keys)),
    scan: (partition, scan) => reach("read", (far) => far.scan(partition, scan)),
    commit: (partition, operations) => reach("commit", (far) => far.commit(partition, operations)),
    close: async () => {},
  };

  const service = await createService({ ...settings, cacheMegabytes }, { logger, clock, store });
  const { services } = service;
  const groupsAt = (path: string) => (path.includes(directory.ana.id) && around.isAnaAnAnalyst() ? [guid(3)] : []);
  const graph: Json = { list: (path: string) => outside(() => groupsAt(path)) };
  const caching = { groupCacheSeconds: GROUP_CACHE_SECONDS, store, clock, logger };
  const authenticator = createAuthenticator({
    clientId: settings.clientId,
    // A token is its holder's name, and claims no groups.
    verify: async (name): Promise<Json> => ({
      subject: { ...directory[name as Request["who"]], clientId: settings.clientId },
      expiresAt: Infinity,
    }),
    memberships: createMemberships(graph, caching),
    claimTrust: createClaimTrust(graph, caching),
    clock,
  });
  const entries = (matches: (entry: { id: string; name: string }) => boolean) =>
    outside(() => Object.values(directory).filter(matches));
  Object.assign(services.identity, {
    directory: {
      find: (text: string) => entries(({ id, name }) => text === id || text === name),
      getByIds: (ids: string[]) => entries(({ id }) => ids.includes(id)),
    },
  });
  const folderAt = (path: string) => ({
    path,
    stat: () => outside(() => undefined),
    list: () => outside(() => ({ entries: [] })),
    stream: () => Promise.reject(new ServiceError("NOT_FOUND", "No such file.")),
    delete: () => outside(() => around.deleteFiles(path)),
  });
  Object.assign(services.lake, {
    sign: ({ path, expiresAt, correlationId }: Json) =>
      outside(() => ({ path, expiresAt, token: `scid=${correlationId}` })),
    open: ({ path }: Json) => folderAt(path),
    openAs: (_: unknown, path: string) => folderAt(path),
  });

  /** A route's own handler, without HTTP. */
  async function answer(requestId: string, { who, method, path, query = {}, body }: Request): Promise<Json> {
    const full = path.replace(/^~/, UC).replace(/^@/, OURS);
    const [route, params] = router.match(method, full)[0][0] as Json;
    await service.ready();
    const { action, metadataRead } = route;
    const request = { requestId, action, metadataRead, who: await authenticator.authenticate(who) };
    const output = await runCall(services, request, async (call) => {
      around.began?.(requestId, (call.reader as Snapshot).version);
      return route.handle(call, {
        params,
        query: route.query && validated(route.query, query, "parameter"),
        body: route.body && validated(route.body, body, "field"),
        dialect: "oss",
        request: { url: `http://127.0.0.1${full}`, header() {}, query: () => ({}) },
      });
    });
    return typeof output === "string" || output instanceof Buffer ? JSON.parse(`${output}`) : (output ?? {});
  }

  return {
    services,
    isAlive: () => !crash.signal.aborted,
    /** Undefined when the instance crashed first. */
    send: (requestId: string, request: Request): Promise<Json> => Promise.race([crashed, answer(requestId, request)]),
    maintain: () => Promise.race([crashed, service.maintain(Infinity)]),
  };
}

export type Instance = Awaited<ReturnType<typeof startInstance>>;
