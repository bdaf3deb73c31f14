import { z } from "zod";
import { invalid } from "./errors.ts";
import { reportingIssues } from "./reporting-issues.ts";
import { parseStoragePath } from "./storage-path.ts";

export const PUBLIC_AUTHORITY = "https://login.microsoftonline.com";
export const PUBLIC_GRAPH_URL = "https://graph.microsoft.com";

const guid = z.guid().toLowerCase();
const url = z.url({ protocol: /^https?$/ }).transform((text) => text.replace(/\/+$/, ""));
const loopbackUrl = url.refine((text) => new URL(text).hostname === "127.0.0.1", "must be on 127.0.0.1");
const resourceId = z.string().regex(/^\/subscriptions\/[^/]+\/\S+$/i, "must be an Azure resource id");
const whole = (least: number, most: number, usual: number) =>
  z.coerce.number().int().min(least).max(most).default(usual);
const listOf = <T>(item: z.ZodType<T, string>) =>
  z
    .string()
    .transform((text) =>
      text
        .split(",")
        .map((part) => part.trim())
        .filter(Boolean),
    )
    .pipe(z.array(item))
    .default([]);

/** `<identity>`, or `<access connector>=<identity>`. */
const storageIdentity = z
  .string()
  .transform((text) => text.split("=").reverse())
  .pipe(z.array(resourceId).max(2))
  .transform(([identity = "", connector]) => ({ identity, connector }));

const thriftAddress = z
  .url({ protocol: /^thrift$/, hostname: /./, error: "must be one address, such as thrift://host:9083" })
  .transform((text) => new URL(text))
  .transform(({ hostname, port }) => ({ host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || 9083) }));

const storagePath = z.string().transform(reportingIssues(parseStoragePath));

/** `/mnt/<name>=<storage path>`. */
const mount = z
  .string()
  .transform((text) => /^(?:dbfs:)?(\/[^=]*?)\/*\s*=\s*(.*)$/.exec(text)?.slice(1))
  .pipe(z.tuple([z.string(), storagePath], "must be such as /mnt/raw=abfss://raw@account.dfs.core.windows.net"))
  .transform(([point, path]) => ({ point, path }));

/** Each field is read from the variable of the same name: `tenantId` from LAKEWARDEN_TENANT_ID. */
const schema = z.object({
  tenantId: guid,
  clientId: guid,
  audiences: listOf(z.string()),
  authority: url.default(PUBLIC_AUTHORITY),
  graphUrl: url.default(PUBLIC_GRAPH_URL),
  admins: listOf(guid),
  serviceIdentity: resourceId.optional(),
  serviceIdentityClientId: guid.optional(),
  storageIdentities: listOf(storageIdentity),
  storageAccounts: listOf(resourceId),
  store: z.enum(["cosmos", "embedded"]).default("embedded"),
  data: z.string().default(".lakewarden"),
  cosmosEndpoint: url.optional(),
  cosmosDatabase: z.string().default("lakewarden"),
  metastoreRoot: storagePath.optional(),
  metastoreIdentity: resourceId.optional(),
  keyVaultUrl: url.optional(),
  eventsEndpoint: url.optional(),
  eventQueueUrl: url.optional(),
  functionAppId: resourceId.optional(),
  region: z.string().default("local"),
  publicUrl: url.optional(),
  credentialSeconds: whole(60, 12 * 3600, 3600),
  groupCacheSeconds: whole(1, 3600, 300),
  cacheMegabytes: whole(1, 4096, 96),
  tracePercent: whole(0, 100, 0),
  querySeconds: whole(1, 3600, 120),
  queryMemoryMegabytes: whole(64, 1_048_576, 768),
  queryScanMegabytes: whole(1, 1_048_576, 512),
  concurrentQueries: whole(1, 64, 2),
  hiveMetastore: thriftAddress.optional(),
  /** The deepest first. */
  hiveMounts: listOf(mount).transform((mounts) => mounts.toSorted((a, b) => b.point.length - a.point.length)),
  hiveSeconds: whole(1, 60, 5),
  localDirectoryUrl: loopbackUrl.optional(),
  localDirectoryProof: z.string().optional(),
  localLakeUrl: loopbackUrl.optional(),
});

export type Settings = Readonly<z.infer<typeof schema>>;

export type Environment = Readonly<Record<string, string | undefined>>;

const variableOf = (field: string): string => `LAKEWARDEN_${field.replace(/[A-Z]/g, "_$&").toUpperCase()}`;

export const settingNames: readonly string[] = Object.keys(schema.shape).map(variableOf);

export function readSettings(environment: Environment): Settings {
  const values = Object.keys(schema.shape).map((field) => [field, environment[variableOf(field)] || undefined]);
  const { data, error } = schema.safeParse(Object.fromEntries(values));
  const faults = data
    ? conflictsIn(data, environment)
    : error.issues.map(({ path, message }) => `${variableOf(String(path[0]))}: ${message}`);
  if (!data || faults.length > 0) throw invalid(`The settings are not valid. ${faults.join("; ")}.`);
  return data;
}

function conflictsIn(settings: Settings, environment: Environment): string[] {
  const inAzure = Boolean(environment.WEBSITE_INSTANCE_ID || environment.WEBSITE_SITE_NAME);
  const needs = (given: keyof Settings, needed: keyof Settings): string | false =>
    Boolean(settings[given]) && !settings[needed] && `${variableOf(given)} needs ${variableOf(needed)}`;
  return [
    inAzure && settings.store === "embedded" && "LAKEWARDEN_STORE must be cosmos in Azure, where disks are not shared",
    inAzure &&
      Boolean(settings.localDirectoryUrl ?? settings.localLakeUrl) &&
      "the local stand-ins cannot run in Azure",
    settings.store === "cosmos" && needs("store", "cosmosEndpoint"),
    needs("metastoreRoot", "metastoreIdentity"),
    needs("localDirectoryUrl", "localDirectoryProof"),
    settings.admins.length === 0 && "LAKEWARDEN_ADMINS must hold the object id of at least one user or group",
  ].filter((fault) => fault !== false);
}
