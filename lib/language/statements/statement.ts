/** Governance SQL as plain JSON. Names are as written: running a statement completes them. */
import type { DataType } from "../../model/data-type.ts";
import type { SecurableKind } from "../../model/kinds.ts";
import type { PolicyArgument } from "../../model/policy.ts";
import type { Privilege } from "../../model/privileges.ts";
import type { Properties } from "../../model/securable.ts";
import type { PartitionCondition } from "../../model/sharing.ts";
import type { TableSpec } from "../../model/specs.ts";
import type { Insert, Query } from "../ast.ts";

export type Name = readonly string[];

export type ObjectType = Exclude<SecurableKind, "staging_table" | "model" | "model_version">;

export interface ObjectName<Type extends ObjectType = ObjectType> {
  readonly type: Type;
  /** Empty for the metastore, and for the current catalog. */
  readonly name: Name;
  /** A table that was called a VIEW. */
  readonly isView?: boolean;
}

/** A row filter or mask, before its function is looked up. */
export interface PolicyCall {
  readonly function: Name;
  readonly using: readonly PolicyArgument[];
}

export interface ColumnDefinition {
  readonly name: string;
  readonly type: DataType;
  readonly nullable: boolean;
  readonly comment?: string;
  readonly mask?: PolicyCall;
}

export interface ConstraintDefinition {
  readonly name?: string;
  readonly columns: readonly string[];
  /** Absent for a primary key. With no columns, it refers to that table's primary key. */
  readonly references?: { readonly table: Name; readonly columns?: readonly string[] };
  readonly rely: boolean;
}

/** The clauses that may follow a new object's name, in any order. */
export interface Clauses {
  readonly comment?: string;
  readonly location?: string;
  readonly properties?: Properties;
  /** Stored as properties that start with `option.`. */
  readonly options?: Properties;
  readonly retainHours?: number;
  readonly format?: TableSpec["format"];
  readonly partitionedBy?: readonly { readonly name: string; readonly type?: DataType }[];
  readonly rowFilter?: PolicyCall;
}

export interface Creation extends Clauses {
  readonly name: Name;
  readonly ifNotExists: boolean;
  readonly orReplace: boolean;
}

export type ColumnChange =
  | {
      readonly change: "add";
      readonly columns: readonly (ColumnDefinition & { readonly first: boolean; readonly after?: string })[];
    }
  | { readonly change: "drop"; readonly columns: readonly string[]; readonly ifExists: boolean }
  | { readonly change: "rename"; readonly column: string; readonly to: string }
  | { readonly change: "comment"; readonly column: string; readonly comment: string }
  | { readonly change: "nullable"; readonly column: string; readonly nullable: boolean };

export interface SharedObject {
  readonly on: ObjectName<"table" | "schema">;
  readonly comment?: string;
  /** A row is shared if it meets every condition of one of the lists. */
  readonly partitions?: readonly (readonly PartitionCondition[])[];
  readonly as?: Name;
  readonly history?: boolean;
}

export type PolicyHolder = ObjectName<"catalog" | "schema" | "table">;
export type Undroppable = "catalog" | "schema" | "table" | "volume";

/** The fields of each kind of statement. */
interface Fields {
  query: Omit<Query, "kind">;
  insert: Omit<Insert, "kind">;
  use: { on: ObjectName<"catalog" | "schema"> };

  /** `until` is the text of a timestamp. */
  grant: { revoke: boolean; privileges: readonly Privilege[]; on: ObjectName; principal: string; until?: string };
  showGrants: { on: ObjectName; principal?: string };

  createCatalog: Creation;
  createSchema: Creation;
  createVolume: Creation;
  createLocation: Creation & { url: string; credential: string };
  createTable: Creation & {
    columns: readonly ColumnDefinition[];
    constraints: readonly ConstraintDefinition[];
    query?: Query;
  };
  createView: Creation & { columns?: readonly { name: string; comment?: string }[]; definition: string };
  createFunction: Creation & {
    parameters: readonly { name: string; type: DataType; default?: string }[];
    returnType?: DataType;
    definition: string;
  };
  drop: { on: ObjectName; ifExists: boolean; force: boolean };
  undrop: { type: Undroppable; which: { name: Name } | { id: string } };

  setOwner: { on: ObjectName; owner: string };
  rename: { on: ObjectName; to: Name };
  /** Empty clears it. */
  comment: { on: ObjectName; comment: string };
  setRetention: { on: ObjectName<"catalog" | "schema">; hours: number };
  setProperties: { on: ObjectName; set: Properties; unset: readonly string[]; ifExists: boolean };
  alterLocation: { name: Name; url?: string; credential?: string; force: boolean };
  redefineView: { name: Name; definition: string };
  alterColumns: { table: Name; alteration: ColumnChange };
  setLocation: { table: Name; location: string };
  addConstraint: { table: Name; constraint: ConstraintDefinition };
  /** No name means the primary key. */
  dropConstraint: { table: Name; name?: string; ifExists: boolean; cascade: boolean };
  /** No call drops it. */
  setRowFilter: { table: Name; call?: PolicyCall };
  setMask: { table: Name; column: string; call?: PolicyCall };

  /** `within` is a catalog or a schema, and `pattern` is in the notation of `*` and `|`. */
  show: {
    type: Exclude<ObjectType, "metastore" | "share" | "recipient" | "governed_tag" | "external_metadata">;
    onlyViews?: boolean;
    within?: Name;
    pattern?: string;
  };
  showDropped: { type: Undroppable; within?: Name; limit?: number };
  showColumns: { table: Name };
  showCreateTable: { table: Name };
  showProperties: { table: Name; key?: string };
  showPrincipals: { type: "user" | "group"; of?: string; pattern?: string };
  describe: { on: ObjectName; extended: boolean; asJson: boolean };
  describeHistory: { table: Name; limit?: number };
  list: { url: string; limit?: number };

  setTags: { on: ObjectName; column?: string; tags: readonly { key: string; value: string }[] };
  unsetTags: { on: ObjectName; column?: string; keys: readonly string[] };
  createGovernedTag: { key: string; ifNotExists: boolean; description?: string; values: readonly string[] };
  alterGovernedTag: { key: string; description?: string; values?: readonly string[] };
  showGovernedTags: { pattern?: string };
  describeGovernedTag: { key: string };
  /** Conditions are SQL text. In `using`, a `column` is an alias from `matchColumns`. */
  createPolicy: {
    name: string;
    orReplace: boolean;
    on: PolicyHolder;
    comment?: string;
    effect:
      | ({ type: "row_filter" } & PolicyCall)
      | ({ type: "column_mask"; onColumn: string } & PolicyCall)
      | { type: "deny" };
    to: readonly string[];
    except: readonly string[];
    forKind: "table" | "volume";
    when?: string;
    matchColumns: readonly { condition: string; alias?: string }[];
  };
  dropPolicy: { name: string; on: PolicyHolder; ifExists: boolean };
  showPolicies: { on: PolicyHolder; effective: boolean };
  describePolicy: { name: string; on: PolicyHolder };

  createShare: { name: string; ifNotExists: boolean; comment?: string };
  createRecipient: { name: string; ifNotExists: boolean; comment?: string; properties?: Properties };
  alterShare: { share: string; change: "add" | "alter" | "remove"; object: SharedObject };
  grantShare: { revoke: boolean; share: string; recipient: string };
  showShares: { pattern?: string };
  showRecipients: { pattern?: string };
  showAllInShare: { share: string };
  showShareGrants: { share: string };
  showRecipientGrants: { recipient: string };
  describeShare: { share: string };
  describeRecipient: { recipient: string };

  sync: { type: "schema" | "table"; target: Name; source: Name; asExternal: boolean; owner?: string; dryRun: boolean };
}

export type StatementKind = keyof Fields;

export type Statement<Kind extends StatementKind = StatementKind> = {
  [Each in Kind]: { readonly kind: Each } & Readonly<Fields[Each]>;
}[Kind];
