import type { DataType } from "../../model/data-type.ts";
import type { Expression, Query, TableReference } from "../ast.ts";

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

/** A view to be expanded in place. Its query sees none of the CTEs around the reference. */
export interface ExpandedView {
  readonly query: Query;
  /** The view's own names for the query's columns, by position. */
  readonly columnNames?: readonly string[];
}

export interface SqlFunction {
  readonly parameters: readonly (NamedType & { readonly default?: Expression })[];
  readonly returns?: DataType;
  readonly body: Expression;
}

/** Everything that a statement can name. Names inside a view or function arrive as they stand in its tree. */
export interface Environment {
  table(reference: TableReference): StoredTable | ExpandedView | undefined;
  /** Asked only for names that are not built in. */
  sqlFunction?(name: readonly string[]): SqlFunction | undefined;
  readonly session?: Session;
}

export interface Session {
  readonly user: string;
  /** Milliseconds since 1970. */
  readonly now: number;
  readonly catalog?: string;
  readonly schema?: string;
}
