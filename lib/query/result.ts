// What every statement returns.
import type { DataType } from "../model/data-type.ts";

export interface ResultColumn {
  readonly name: string;
  readonly type: DataType;
}

/**
 * Values as the statements API's JSON_ARRAY holds them: `true`, `12.50`, `1.0E10`, `2024-01-31`,
 * `2024-01-31T08:00:00.000Z` (no `Z` without a time zone), binary in base64, and arrays, maps and structs as JSON
 * whose leaves are such strings.
 */
export type Row = readonly (string | null)[];

/** What a query's rows depended on. It survives JSON.stringify. */
export interface Provenance {
  /** The tables, views and functions that the query itself named. */
  readonly tableIds: readonly string[];
  readonly functionIds: readonly string[];
  /** Changes with any definition, filter, mask or membership that shaped the rows. */
  readonly fingerprint: string;
  /** The groups that were named in its rows. */
  readonly memberships: readonly (readonly [name: string, isMember: boolean])[];
}

export interface Result {
  readonly columns: readonly ResultColumn[];
  readonly rows: readonly Row[];
  /** Whether the row limit cut it short. */
  readonly truncated?: boolean;
  /** Only a query has one. */
  readonly provenance?: Provenance;
}
