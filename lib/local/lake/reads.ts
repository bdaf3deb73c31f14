import { open } from "node:fs/promises";
import { DAY } from "../../model/clock.ts";
import {
  type Call,
  conditionNotMet,
  header,
  propertyHeaders,
  type Reply,
  readXmlChildren,
  unmetCondition,
  versionHeaders,
  xmlReply,
} from "./call.ts";
import { deny } from "./caller.ts";
import { READ } from "./posix-acl.ts";
import { delegationKey, parseTime } from "./sas.ts";
import { refuse } from "./storage-error.ts";
import type { Node } from "./tree.ts";

const MAX_KEY_LIFE = 7 * DAY;

function notModified(call: Call, node: Node): Reply | undefined {
  const unmet = unmetCondition(call, node);
  if (unmet === "changed") conditionNotMet();
  return unmet && { status: 304, headers: versionHeaders(node) };
}

/** A SAS can say how a browser is to treat the file. */
function fileHeaders(call: Call, node: Node): Record<string, string | number> {
  const disposition = call.caller.sas && call.query.get("rscd");
  return { ...propertyHeaders(node), ...(disposition && { "content-disposition": disposition }) };
}

export function getProperties(call: Call): Reply {
  if (call.query.has("action")) call.caller.requireReach(call.address);
  else call.caller.require(call.address, READ);
  const node = call.tree.get(call.address);
  return notModified(call, node) ?? { status: 200, headers: fileHeaders(call, node) };
}

function contentReply(call: Call, node: Node): Reply & { start: number; length: number } {
  // Azure has no suffix ranges, and ignores a range that it cannot read.
  const [, first, last] = /^bytes=(\d+)-(\d*)$/.exec(header(call, "x-ms-range") ?? header(call, "range") ?? "") ?? [];
  if (first === undefined) return { status: 200, headers: fileHeaders(call, node), start: 0, length: node.size };
  const start = Number(first);
  const end = Math.min(last ? Number(last) : node.size, node.size - 1);
  if (start > end) refuse("InvalidRange", "The range specified is invalid for the current size of the resource.");
  const length = end - start + 1;
  const headers = {
    ...fileHeaders(call, node),
    "content-length": length,
    "content-range": `bytes ${start}-${end}/${node.size}`,
  };
  return { status: 206, headers, start, length };
}

export async function getBlob(call: Call): Promise<Reply> {
  const { tree, address } = call;
  call.caller.require(address, READ);
  const found = tree.get(address);
  if (found.isDirectory) return { status: 200, headers: propertyHeaders(found) };
  const file = await open(tree.fileOf(address)).catch((error: unknown) => {
    tree.get(address);
    throw error;
  });
  let body: Reply["body"];
  try {
    // Described from the open file, so that the headers fit the bytes even if it is replaced meanwhile.
    const node = tree.describe(address, await file.stat());
    const unchanged = notModified(call, node);
    if (unchanged) return unchanged;
    const { start, length, ...reply } = contentReply(call, node);
    if (length > 0) body = file.createReadStream({ start, end: start + length - 1, highWaterMark: 256 * 1024 });
    return { ...reply, body };
  } finally {
    if (!body) await file.close();
  }
}

export function getContainerProperties({ caller, tree, address }: Call): Reply {
  caller.require(address, READ);
  return {
    status: 200,
    headers: { ...versionHeaders(tree.get(address)), "x-ms-namespace-enabled": String(!caller.standing.flatNamespace) },
  };
}

export async function getUserDelegationKey(call: Call): Promise<Reply> {
  const { caller, now } = call;
  if (caller.standing.role === "none") deny();
  const { Start: skt = "", Expiry: ske = "" } = Object.fromEntries(await readXmlChildren(call, "KeyInfo"));
  if (!(parseTime(skt) < parseTime(ske) && parseTime(ske) <= now + MAX_KEY_LIFE)) {
    refuse("InvalidXmlNodeValue", "A key must start before it expires, and expire within seven days.");
  }
  const fields = {
    skoid: caller.oid,
    sktid: caller.tenant,
    skt,
    ske,
    sks: "b",
    skv: header(call, "x-ms-version") ?? "",
  };
  return xmlReply(200, {
    UserDelegationKey: {
      SignedOid: fields.skoid,
      SignedTid: fields.sktid,
      SignedStart: skt,
      SignedExpiry: ske,
      SignedService: fields.sks,
      SignedVersion: fields.skv,
      Value: delegationKey(call.secret, fields).toString("base64"),
    },
  });
}
