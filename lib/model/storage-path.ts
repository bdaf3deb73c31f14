import { invalid } from "./errors.ts";

/**
 * The one spelling of a place: `abfss://container@account.dfs.core.windows.net/a/b`, `s3://bucket/a` or
 * `gs://bucket/a`, with no trailing slash. Segments are the literal names in storage.
 */
export type StoragePath = string & { readonly brand: "StoragePath" };

export interface AzurePlace {
  readonly account: string;
  /** Such as `core.windows.net`. */
  readonly suffix: string;
  readonly container: string;
  /** Below the container, with no slash at either end. Empty for the container itself. */
  readonly path: string;
}

const MAX_PATH_LENGTH = 1024;
const MAX_SEGMENTS = 61;
const AZURE_HOST = /^([a-z0-9]{3,24})\.(?:dfs|blob)\.(core\.(?:windows\.net|usgovcloudapi\.net|chinacloudapi\.cn))$/;
const CONTAINER = /^(?=.{3,63}$)[a-z0-9]+(?:-[a-z0-9]+)*$/;
const BUCKET = /^[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]$/;
const EXAMPLE = "abfss://container@account.dfs.core.windows.net/folder";

/** Parses any spelling of a place that a user registers or asks a credential for. */
export function parseStoragePath(text: string): StoragePath {
  const refuse = (rule: string): never => {
    // A pasted URL may carry a SAS or a password, so neither its query nor its user part is repeated.
    const shown = text
      .slice(0, 200)
      .replace(/[?#].*/s, "")
      .replace(/(\/\/[^/:]*):[^/]*@/, "$1@");
    throw invalid(`Storage path '${shown}' is not valid: ${rule}.`);
  };
  if (text.length > 4 * MAX_PATH_LENGTH) refuse(`it is longer than ${MAX_PATH_LENGTH} characters`);
  if (/[?#]/.test(text)) refuse("it may not hold a query or a fragment");
  const [, scheme = "", authority = "", rest = ""] =
    /^([a-z0-9]+):\/\/([^/]+)(.*)$/is.exec(text) ?? refuse(`write it as ${EXAMPLE}`);
  const segments = rest
    .replace(/\/$/, "")
    .split("/")
    .slice(1)
    .map((segment) => decodeOnce(segment) ?? refuse("it holds a '%' that is not a percent-encoded character"));
  // Engines disagree on whether these are literal, so a folder named with one could mean two places.
  if (segments.some((segment) => /[%?#]/.test(segment))) refuse("a folder name may not hold '%', '?' or '#'");
  if (segments.some((segment) => segment !== segment.trim()))
    refuse("a folder name may not start or end with white space");

  const root = rootFor(scheme.toLowerCase(), authority.toLowerCase(), segments, refuse);
  const fault = faultIn(segments);
  return fault ? refuse(fault) : ([root, ...segments].join("/") as StoragePath);
}

function rootFor(scheme: string, authority: string, segments: string[], refuse: (rule: string) => never): string {
  if (/^(s3[an]?|gs)$/.test(scheme)) {
    return BUCKET.test(authority) ? `${scheme.slice(0, 2)}://${authority}` : refuse("the bucket name is malformed");
  }
  if (!/^(abfss?|wasbs?|https)$/.test(scheme)) refuse(`the scheme must be abfss, abfs, wasbs, https, s3 or gs`);
  const [container = "", host = "", ...extra] =
    scheme === "https" ? [segments.shift(), authority] : authority.split("@");
  const [, account, suffix] = AZURE_HOST.exec(host) ?? [];
  if (!account || extra.length > 0) refuse(`the host must be an Azure storage account, as in ${EXAMPLE}`);
  if (!CONTAINER.test(container)) refuse("a container name has 3 to 63 lower-case letters, digits and single hyphens");
  return `abfss://${container}@${account}.dfs.${suffix}`;
}

function decodeOnce(segment: string): string | undefined {
  try {
    return decodeURIComponent(segment);
  } catch {
    return undefined;
  }
}

function faultIn(segments: readonly string[]): string | undefined {
  if (segments.length > MAX_SEGMENTS) return `it is more than ${MAX_SEGMENTS} folders deep`;
  if (segments.join("/").length > MAX_PATH_LENGTH) return `it is longer than ${MAX_PATH_LENGTH} characters`;
  for (const segment of segments) {
    if (segment === "") return "it holds an empty segment ('//')";
    if (segment.endsWith(".")) return "a segment may not be '.' or '..', or end in a dot";
    if (/[\\/\p{Cc}\p{Cs}]/u.test(segment)) return "a segment may not hold a slash, a backslash or a control character";
  }
  return undefined;
}

/** The place that `relative`, a literal `a/b`, names below `base`. It cannot climb out. */
export function childPath(base: StoragePath, relative: string): StoragePath {
  if (relative === "") return base;
  const fault = faultIn([...segmentsOf(base), ...relative.split("/")]);
  if (fault) throw invalid(`Path '${relative.slice(0, 200)}' is not valid: ${fault}.`);
  return `${base}/${relative}` as StoragePath;
}

/** Whether `inner` is `outer` or lies below it. */
export function covers(outer: StoragePath, inner: StoragePath): boolean {
  return inner.startsWith(outer) && (inner.length === outer.length || inner[outer.length] === "/");
}

/** The part of `inner` below `outer`, or undefined when it lies elsewhere. */
export function relativePath(outer: StoragePath, inner: StoragePath): string | undefined {
  return covers(outer, inner) ? inner.slice(outer.length + 1) : undefined;
}

/** The container or bucket. */
export const rootOf = (path: StoragePath): StoragePath => path.split("/", 3).join("/") as StoragePath;

export const segmentsOf = (path: StoragePath): string[] => path.split("/").slice(3);

/** Undefined for a path in another cloud. */
export function azurePlaceOf(path: StoragePath): AzurePlace | undefined {
  const match = /^abfss:\/\/([^@]+)@([^.]+)\.dfs\.([^/]+)\/?(.*)$/s.exec(path);
  if (!match) return undefined;
  const [, container = "", account = "", suffix = "", below = ""] = match;
  return { account, suffix, container, path: below };
}
