// Each report as a table. CSV over REST and the command's output both use these columns.

import { timeOf } from "../../model/clock.ts";
import type { WireEffect, WireExplanation, WireHolder, WirePastGrant, WireReached } from "./present-access.ts";
import type { WireCredential, WireReceipt, WireRequest, WireTraced } from "./present-records.ts";

export type Columns<T> = Readonly<Record<string, (record: T) => unknown>>;

const fields = <T>(...names: (keyof T & string)[]): Columns<T> =>
  Object.fromEntries(names.map((name) => [name, (record: T) => [record[name] ?? []].flat().join(", ")]));

const times = <T>(...names: (keyof T & string)[]): Columns<T> =>
  Object.fromEntries(names.map((name) => [name, (record: T) => timeOf(record[name] as number | undefined)]));

type Step = WireExplanation["steps"][number];

export const stepColumns: Columns<Step> = {
  ...fields<Step>("type", "text", "groups", "granted_by"),
  ...times<Step>("expires_at"),
  ...fields<Step>("statement"),
};

export const holderColumns: Columns<WireHolder> = {
  ...fields<WireHolder>("principal", "display_name", "principal_type", "access", "masked_columns", "via", "because"),
  ...times<WireHolder>("expires_at"),
};

export const reachedColumns: Columns<WireReached> = {
  ...fields<WireReached>("securable_type", "full_name", "read", "write", "grant", "because"),
  ...times<WireReached>("expires_at"),
};

export const effectColumns: Columns<WireEffect> = {
  ...fields<WireEffect>(
    "change",
    "principal",
    "principal_type",
    "action",
    "securable_type",
    "full_name",
    "before",
    "after",
  ),
  ...fields<WireEffect>("masked_columns"),
  ...times<WireEffect>("expires_at"),
};

export const pastGrantColumns: Columns<WirePastGrant> = {
  ...fields<WirePastGrant>("securable_type", "full_name", "principal", "privilege", "granted_by"),
  ...times<WirePastGrant>("granted_at", "expires_at", "ended_at"),
  ...fields<WirePastGrant>("ended_by"),
};

export const requestColumns: Columns<WireRequest> = {
  ...fields<WireRequest>(
    "id",
    "state",
    "principal",
    "privileges",
    "securable_type",
    "full_name",
    "requested_by",
    "comment",
  ),
  ...times<WireRequest>("created_at", "expires_at"),
  ...fields<WireRequest>("decided_by"),
};

export const credentialColumns: Columns<WireCredential> = {
  ...fields<WireCredential>("scid", "principal", "action", "objects"),
  ...times<WireCredential>("issued_at", "expires_at"),
};

export const tracedColumns: Columns<WireTraced> = fields<WireTraced>(
  "time",
  "route",
  "principal",
  "operation",
  "status",
  "url",
  "objects",
  "authentication",
  "source_ip",
  "scid",
);

interface ReceiptLine {
  readonly what: string;
  readonly name: string;
  readonly detail?: string;
  readonly expires_at?: number;
}

export const receiptColumns: Columns<ReceiptLine> = {
  ...fields<ReceiptLine>("what", "name", "detail"),
  ...times<ReceiptLine>("expires_at"),
};

export function receiptLines({ principal, new_owner, objects, live_credentials }: WireReceipt): ReceiptLine[] {
  return [
    { what: "deactivated", name: principal },
    ...objects.flatMap(({ securable_type, full_name, revoked, handed_over, runs_as_owner, held_back }) => {
      const name = `${securable_type} ${full_name}`;
      const detail = `to ${new_owner}${runs_as_owner ? ", with whose rights it now runs" : ""}`;
      return [
        ...(revoked.length > 0 ? [{ what: "revoked", name, detail: revoked.join(", ") }] : []),
        ...(handed_over ? [{ what: "handed over", name, detail }] : []),
        ...(held_back ? [{ what: "held back", name, detail: "closed until a metastore admin changes its owner" }] : []),
      ];
    }),
    ...(live_credentials?.credentials ?? []).map(({ scid, objects: names, expires_at }) => ({
      what: "live credential",
      name: names.join(", "),
      detail: `scid ${scid}`,
      expires_at,
    })),
  ];
}
