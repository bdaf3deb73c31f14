// The kinds of object that have a page, and where the API keeps them.

import { OURS, segment, UC, withParams } from "./client.ts";
import { getting, listing } from "./hooks.ts";

export const collections = {
  catalog: ["catalogs", "catalogs"],
  schema: ["schemas", "schemas"],
  table: ["tables", "tables"],
  volume: ["volumes", "volumes"],
  function: ["functions", "functions"],
  model: ["models", "registered_models"],
  storage_credential: ["storage-credentials", "storage_credentials"],
  external_location: ["external-locations", "external_locations"],
  share: ["shares", "shares"],
  recipient: ["recipients", "recipients"],
} as const satisfies Record<string, readonly [path: string, listKey: string]>;

export type Kind = keyof typeof collections;

export const isKind = (text: string): text is Kind => Object.hasOwn(collections, text);

export const kindsInSchema = ["table", "volume", "function", "model"] as const;

export interface ObjectRef {
  readonly kind: Kind | "metastore";
  readonly name: string;
}

export const METASTORE: ObjectRef = { kind: "metastore", name: "metastore" };

export interface Column {
  readonly name: string;
  readonly type_text: string;
  readonly comment?: string;
  readonly nullable?: boolean;
  readonly partition_index?: number;
}

/** The fields that the explorer reads, of every kind. */
export interface Securable {
  readonly name: string;
  readonly full_name: string;
  readonly owner: string;
  readonly comment?: string;
  readonly created_at: number;
  readonly created_by?: string;
  readonly updated_at?: number;
  readonly updated_by?: string;
  readonly browse_only?: boolean;
  readonly properties?: Readonly<Record<string, string>>;
  readonly storage_location?: string;
  readonly storage_root?: string;
  readonly table_type?: string;
  readonly volume_type?: string;
  readonly data_source_format?: string;
  readonly columns?: readonly Column[];
  readonly view_definition?: string;
  readonly routine_definition?: string;
  readonly full_data_type?: string;
  readonly input_params?: { readonly parameters?: readonly Column[] };
  readonly aliases?: readonly { readonly alias_name: string; readonly version_num: number }[];
  readonly url?: string;
  readonly credential_name?: string;
  readonly read_only?: boolean;
  readonly file_events?: { readonly state: string; readonly message?: string; readonly commands?: readonly string[] };
  readonly azure_managed_identity?: { readonly managed_identity_id?: string; readonly access_connector_id?: string };
  readonly azure_service_principal?: { readonly application_id: string };
  readonly activated?: boolean;
  readonly activation_url?: string;
  readonly expiration_time?: number;
}

export interface Listed extends Securable {
  readonly kind: Kind;
}

export const objectPath = (kind: Kind, name: string): string => `${UC}/${collections[kind][0]}/${segment(name)}`;

export const objectQuery = (kind: Kind, name: string) =>
  getting<Securable>(withParams(objectPath(kind, name), { include_browse: true }));

export function childrenQuery(kind: Kind, parent = "") {
  const [path, key] = collections[kind];
  const [catalog_name, schema_name] = parent.split(".");
  const brief = kind === "table" ? { omit_columns: true, omit_properties: true } : {};
  const params = { catalog_name, schema_name, include_browse: true, max_results: 1000, ...brief };
  return listing<Securable>(withParams(`${UC}/${path}`, params), key);
}

export const objectParams = ({ kind, name }: Record<keyof ObjectRef, string>) => ({
  securable_type: kind,
  full_name: kind === "metastore" ? undefined : name,
});

export const allowedActionsQuery = (on: ObjectRef) =>
  getting<{ actions: string[] }>(withParams(`${OURS}/allowed-actions`, objectParams(on)));

export const labelOf = (kind: string, object?: Pick<Securable, "table_type">): string =>
  object?.table_type === "VIEW" ? "view" : kind.toLowerCase().replaceAll("_", " ");
