// Written from the REST reference and sharing nothing with the SDK that signs, so that each checks the other.
import { createHmac, timingSafeEqual } from "node:crypto";
import { ACCOUNT, type Address } from "./address.ts";
import { refuse } from "./storage-error.ts";

const KEY_FIELDS = ["skoid", "sktid", "skt", "ske", "sks", "skv"] as const;
export type KeyFields = Record<(typeof KEY_FIELDS)[number], string>;

export interface VerifiedSas {
  readonly signer: string;
  readonly letters: string;
  /** The container, directory or file that was signed. */
  readonly scope: Address;
}

const OLDEST_VERSION = "2020-02-10";
const LETTER_ORDER = /^(?=.)r?a?c?w?d?x?y?l?t?m?e?o?p?i?y?f?$/;
const GUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const TIME = /^\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d{1,7})?)?Z)?$/;

/** Derived, so that every process with the secret knows every key. */
export const delegationKey = (secret: Buffer, fields: KeyFields): Buffer =>
  createHmac("sha256", secret)
    .update(JSON.stringify(KEY_FIELDS.map((name) => fields[name])))
    .digest();

export const parseTime = (text: string): number => (TIME.test(text) ? Date.parse(text) : Number.NaN);

const fail = (detail: string): never =>
  refuse("AuthenticationFailed", `Server failed to authenticate the request. ${detail}`);

function stringToSign(field: (name: string) => string, scope: Address): string {
  const since = (version: string, ...names: string[]): string[] => (field("sv") >= version ? names : []);
  const afterResource = [
    ...KEY_FIELDS,
    ...["saoid", "suoid", "scid"],
    ...since("2025-07-05", "skdutid", "sduoid"),
    ...["sip", "spr", "sv", "sr", "snapshot"],
    ...since("2020-12-06", "ses"),
    ...since("2026-04-06", "srh", "srq"),
    ...["rscc", "rscd", "rsce", "rscl", "rsct"],
  ];
  return [field("sp"), field("st"), field("se"), `/blob/${ACCOUNT}/${scope}`, ...afterResource.map(field)].join("\n");
}

/** A token does not name its resource: that is cut from the address asked for, so any other address breaks the signature. */
function scopeOf(field: (name: string) => string, address: Address, isListing: boolean): Address {
  const segments = address.split("/");
  switch (field("sr")) {
    case "c":
      return segments[0] as Address;
    case "b":
      return isListing || segments.length < 2 ? fail("The signed resource is not allowed at this level.") : address;
    case "d":
      if (!/^\d+$/.test(field("sdd")) || Number(field("sdd")) >= segments.length)
        fail("Signed Directory Depth Invalid.");
      return segments.slice(0, Number(field("sdd")) + 1).join("/") as Address;
    default:
      return fail("The signed resource must be b, c or d.");
  }
}

function checkTimes(field: (name: string) => string, now: number): void {
  const within = (start: string, end: string): boolean =>
    (start === "" || parseTime(start) <= now) && now < parseTime(end);
  if (!within(field("st"), field("se"))) fail("Signature not valid in the specified time frame.");
  if (!within(field("skt"), field("ske"))) fail("Signature not valid in the specified key time frame.");
}

function checkOrigin(field: (name: string) => string): void {
  if (field("spr") === "https") refuse("AuthorizationProtocolMismatch", "This SAS may be used only over HTTPS.");
  if (field("sip") === "") return;
  const numberOf = (ip: string): number => ip.split(".").reduce((total, part) => total * 256 + Number(part), 0);
  const [low = 0, high = low] = field("sip").split("-").map(numberOf);
  const loopback = numberOf("127.0.0.1");
  if (!(low <= loopback && loopback <= high))
    refuse("AuthorizationSourceIPMismatch", "This SAS is for another address.");
}

export function verifySas(
  query: URLSearchParams,
  target: { address: Address; isListing: boolean },
  secret: Buffer,
  now: number,
): VerifiedSas {
  const field = (name: string): string => query.get(name) ?? "";
  if (!/^\d{4}-\d\d-\d\d$/.test(field("sv")) || field("sv") < OLDEST_VERSION) {
    fail(`The local lake accepts user delegation SAS of version ${OLDEST_VERSION} and later.`);
  }
  if (!LETTER_ORDER.test(field("sp")) || (query.has("scid") && !GUID.test(field("scid")))) {
    fail("Signature fields not well formed.");
  }
  // Each of these narrows a token, so ignoring one would allow more than Azure does.
  const narrowing = ["saoid", "suoid", "sduoid", "srh", "srq", "si"].find((name) => field(name) !== "");
  if (narrowing) fail(`The local lake does not accept a SAS with ${narrowing}.`);

  const scope = scopeOf(field, target.address, target.isListing);
  const key = delegationKey(secret, Object.fromEntries(KEY_FIELDS.map((name) => [name, field(name)])) as KeyFields);
  const expected = Buffer.from(createHmac("sha256", key).update(stringToSign(field, scope)).digest("base64"));
  const given = Buffer.from(field("sig"));
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) fail("Signature did not match.");
  checkTimes(field, now);
  checkOrigin(field);
  return { signer: field("skoid"), letters: field("sp"), scope };
}
