const onEveryObject = ["MANAGE", "ALL_PRIVILEGES"] as const;
const table = ["SELECT", "MODIFY", "REFRESH", "APPLY_TAG", ...onEveryObject] as const;
const volume = ["READ_VOLUME", "WRITE_VOLUME", "APPLY_TAG", ...onEveryObject] as const;
const model = ["EXECUTE", "APPLY_TAG", "CREATE_MODEL_VERSION", ...onEveryObject] as const;
const schema = [
  "USE_SCHEMA",
  "CREATE_TABLE",
  "CREATE_VOLUME",
  "CREATE_FUNCTION",
  "CREATE_MODEL",
  "CREATE_MATERIALIZED_VIEW",
  "EXTERNAL_USE_SCHEMA",
  ...table,
  ...volume,
  ...model,
] as const;
const files = ["READ_FILES", "WRITE_FILES", "CREATE_EXTERNAL_TABLE", ...onEveryObject] as const;

/** What can be granted on each kind. A container also takes its contents' privileges, which they inherit. */
export const grantable = {
  metastore: [
    "CREATE_CATALOG",
    "CREATE_EXTERNAL_LOCATION",
    "CREATE_STORAGE_CREDENTIAL",
    "CREATE_EXTERNAL_METADATA",
    "CREATE_SHARE",
    "CREATE_RECIPIENT",
    "USE_SHARE",
    "USE_RECIPIENT",
    "SET_SHARE_PERMISSION",
  ],
  catalog: ["USE_CATALOG", "CREATE_SCHEMA", "BROWSE", ...schema],
  schema,
  table,
  volume,
  function: ["EXECUTE", ...onEveryObject],
  model,
  storage_credential: ["CREATE_EXTERNAL_LOCATION", ...files],
  external_location: ["CREATE_EXTERNAL_VOLUME", "CREATE_MANAGED_STORAGE", "EXTERNAL_USE_LOCATION", "BROWSE", ...files],
  governed_tag: ["ASSIGN", "MANAGE"],
  external_metadata: ["BROWSE", "MODIFY", ...onEveryObject],
  // A share's SELECT goes to recipients, through the sharing operations.
  share: [],
  recipient: [],
  staging_table: [],
  model_version: [],
} as const;

export type Privilege = (typeof grantable)[keyof typeof grantable][number];

const privileges: readonly Privilege[] = [...new Set(Object.values(grantable).flat())];

/** Accepts `use catalog` and `USE_CATALOG` alike. */
export function privilegeNamed(text: string): Privilege | undefined {
  const name = text.trim().toUpperCase().replace(/\s+/g, "_");
  return privileges.find((privilege) => privilege === name);
}

export const spelledInSql = (privilege: Privilege): string => privilege.replaceAll("_", " ");

/** Neither ownership nor ALL PRIVILEGES implies these. */
export const isExternalUse = (privilege: Privilege): boolean =>
  privilege === "EXTERNAL_USE_SCHEMA" || privilege === "EXTERNAL_USE_LOCATION";

export const isInAllPrivileges = (privilege: Privilege): boolean => privilege !== "MANAGE" && !isExternalUse(privilege);

export interface Grant {
  readonly principalId: string;
  readonly privilege: Privilege;
  /** The name that the grantor wrote. Terraform needs it back exactly. */
  readonly grantedAs: string;
  readonly grantedBy: string;
  readonly grantedAt: number;
  readonly expiresAt?: number;
}

export const isInForce = (grant: Grant, now: number): boolean => grant.expiresAt === undefined || now < grant.expiresAt;
