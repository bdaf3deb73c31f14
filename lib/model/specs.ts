// What each kind of securable holds besides the fields common to all.
import type { ExternalMetadataSpec } from "./external-metadata.ts";
import type { PackedColumns } from "./packed-columns.ts";
import type { ColumnMask, NamedPrincipal, RowFilter } from "./policy.ts";
import type { AzureIdentity } from "./principal.ts";
import type { RecipientSpec, ShareSpec } from "./sharing.ts";
import type { StoragePath } from "./storage-path.ts";

/** Wire fields that decide nothing here, kept so that a client reads back what it wrote. */
export type Echoed = Readonly<Record<string, unknown>>;

export interface MetastoreSpec {
  /** The `metastore_id` that clients see. */
  readonly uuid: string;
  readonly rootIdentity?: AzureIdentity;
  /** Whether credentials also need EXTERNAL USE SCHEMA or EXTERNAL USE LOCATION. */
  readonly externalUseRequired?: boolean;
  readonly recipientTokenSeconds?: number;
  readonly echoed?: Echoed;
}

export interface ContainerSpec {
  readonly storageRoot?: StoragePath;
  readonly retainDroppedHours?: number;
  readonly echoed?: Echoed;
}

/** A column list: inline, or as the keys of the immutable chunks that it is cut into. */
export type StoredColumns = PackedColumns | readonly string[];

/** What the names in a view's or function's text meant when it was saved. */
export interface Bindings {
  /** By the name as written, in lower case with its parts joined by dots. */
  readonly tables: readonly { readonly name: string; readonly id: string }[];
  readonly functions: readonly { readonly name: string; readonly id: string }[];
  readonly groups: readonly NamedPrincipal[];
}

export interface TableConstraint {
  readonly name: string;
  readonly type: "primary_key" | "foreign_key" | "named";
  readonly columns: readonly string[];
  readonly parent?: { readonly tableId: string; readonly columns: readonly string[] };
  readonly echoed?: Echoed;
}

export const tableTypes = ["MANAGED", "EXTERNAL", "VIEW"] as const;
export const tableFormats = ["DELTA", "PARQUET", "CSV", "JSON", "AVRO", "ORC", "TEXT"] as const;

export interface TableSpec {
  readonly tableType: (typeof tableTypes)[number];
  readonly format?: (typeof tableFormats)[number];
  readonly columns: StoredColumns;
  /** Its commits are ratified by the catalog. */
  readonly catalogManaged?: boolean;
  readonly viewDefinition?: string;
  readonly bindings?: Bindings;
  readonly rowFilter?: RowFilter;
  readonly masks?: readonly ColumnMask[];
  readonly constraints?: readonly TableConstraint[];
}

export interface FunctionSpec {
  readonly parameters: readonly { readonly name: string; readonly typeText: string; readonly default?: string }[];
  /** Absent when it was not declared. */
  readonly returnType?: string;
  readonly definition: string;
  /** Absent unless it is a scalar SQL function, the only sort that the service runs. */
  readonly bindings?: Bindings;
  readonly echoed: Echoed;
}

export interface ModelSpec {
  readonly lastVersion: number;
  readonly aliases: readonly { readonly name: string; readonly version: number }[];
}

export interface ModelVersionSpec {
  readonly source: string;
  readonly runId?: string;
  readonly status: "PENDING_REGISTRATION" | "READY";
}

export interface StorageCredentialSpec {
  /** Absent for another cloud, whose paths can be governed but not opened. */
  readonly identity?: AzureIdentity;
  readonly echoed?: Echoed;
  readonly accessConnectorId?: string;
  /** Whether the identity was named by itself, and not only through a connector. */
  readonly identityNamed?: boolean;
  readonly readOnly: boolean;
}

export interface ExternalLocationSpec {
  readonly credentialId: string;
  readonly readOnly: boolean;
  /** The URL as it was given, which Terraform needs back exactly. */
  readonly writtenUrl: string;
  readonly fileEvents?: boolean;
  readonly echoed?: Echoed;
}

export interface Specs {
  metastore: MetastoreSpec;
  catalog: ContainerSpec;
  schema: ContainerSpec;
  table: TableSpec;
  staging_table: { readonly tableName: string };
  volume: Readonly<Record<string, never>>;
  function: FunctionSpec;
  model: ModelSpec;
  model_version: ModelVersionSpec;
  storage_credential: StorageCredentialSpec;
  external_location: ExternalLocationSpec;
  governed_tag: { readonly values: readonly string[] };
  external_metadata: ExternalMetadataSpec;
  share: ShareSpec;
  recipient: RecipientSpec;
}
