import type { DataType } from "../../model/data-type.ts";
import type { TableReference } from "../ast.ts";

export interface NamedType {
  readonly name: string;
  readonly type: DataType;
}

export interface StoredTable {
  /** Whatever the caller knows the table by. Lineage reports it back. */
  readonly id: string;
  readonly columns: readonly NamedType[];
  /** Trusted DuckDB SQL for a relation with the columns that are used, by name, each of its `duckdbType`. */
  readonly relation?: string;
}

/** Everything that a statement can name. Its views and functions are written out before it gets here. */
export interface Environment {
  table(reference: TableReference): StoredTable | undefined;
  readonly session?: Session;
}

export interface Session {
  readonly user: string;
  /** Milliseconds since 1970. */
  readonly now: number;
  readonly catalog?: string;
  readonly schema?: string;
}
