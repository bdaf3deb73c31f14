// Reads a storage event, in the Event Grid or the CloudEvents schema, as the places that are worth a look.
import { z } from "zod";
import { hasCode, invalid } from "../model/errors.ts";
import { childPath, parseStoragePath, type StoragePath } from "../model/storage-path.ts";
import { accountIdAmong, accountNameOf } from "./resource-manager.ts";

export interface Hint {
  readonly eventId: string;
  readonly path: StoragePath;
  /** `nothing` shows only that events arrive. */
  readonly changed: "file" | "directory" | "nothing";
}

const text = z.string().optional();

const storageEvent = z.object({
  id: z.string(),
  topic: text,
  source: text,
  eventType: text,
  type: text,
  subject: text,
  data: z.object({ api: text, url: text, sourceUrl: text, destinationUrl: text }),
});

const FILE_EVENT = /^Microsoft\.Storage\.Blob(Created|Deleted|Renamed)$/;
const DIRECTORY_EVENT = /^Microsoft\.Storage\.Directory(Deleted|Renamed)$/;
/** These announce a file that is open and still empty. */
const OPENING_APIS = ["CreateFile", "SftpCreate"];

function accountOf(source: string, knownAccounts: readonly string[]): string {
  const account = accountNameOf(source);
  if (!account) throw invalid("Its source is not a storage account.");
  const known = accountIdAmong(knownAccounts, account) ?? source;
  if (known.toLowerCase() !== source.toLowerCase()) throw invalid(`Its source is not ${known}.`);
  return account;
}

function decoded(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

/** Azure does not say whether the URL is percent-encoded, so both readings count unless the subject settles it. */
function pathsAt(url: string, account: string, subject: string): StoragePath[] {
  const [, container = "", host, written = ""] = /^(https:\/\/([^./]+)\.[^/]+\/[^/]+)\/+([^/].*?)\/?$/s.exec(url) ?? [];
  if (host !== account) throw invalid("Its URL names no path in the storage account that sent it.");
  const root = parseStoragePath(container);
  const literal = decoded(written);
  const readings = new Set(subject.endsWith(`/blobs/${literal}`) ? [literal] : [literal, written]);
  return [...readings].flatMap((reading) => {
    try {
      return [childPath(root, reading)];
    } catch (error) {
      // The other end of a rename may still be usable, and reconciliation finds this one.
      if (hasCode(error, "INVALID_PARAMETER_VALUE")) return [];
      throw error;
    }
  });
}

/** Throws INVALID_PARAMETER_VALUE for an event that can never be used. */
export function hintsIn(event: unknown, knownAccounts: readonly string[]): Hint[] {
  const { data: parsed } = storageEvent.safeParse(event);
  if (!parsed) throw invalid("It is not a storage event.");
  const { id: eventId, subject = "", data } = parsed;
  const account = accountOf(parsed.topic ?? parsed.source ?? "", knownAccounts);
  const type = parsed.eventType ?? parsed.type ?? "";
  const isReadyFile = FILE_EVENT.test(type) && !OPENING_APIS.includes(data.api ?? "");
  const changed = isReadyFile ? "file" : DIRECTORY_EVENT.test(type) ? "directory" : "nothing";
  const paths = [data.url, data.sourceUrl, data.destinationUrl].flatMap((url) =>
    url === undefined ? [] : pathsAt(url, account, subject),
  );
  if (paths.length === 0) throw invalid("It names no usable path.");
  return paths.map((path) => ({ eventId, path, changed }));
}
