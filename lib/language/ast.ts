/** Databricks SQL as plain JSON. Every node has a `kind`; names keep the case in which they were written. */
import type { DataType } from "../model/data-type.ts";

/** Numbers, dates and timestamps are held as text and binary as hex, so that nothing is rounded. */
export interface Literal {
  readonly kind: "literal";
  readonly type: DataType;
  readonly value: string | boolean | null;
}

export const intervalUnits = ["year", "month", "day", "hour", "minute", "second"] as const;
export type IntervalUnit = (typeof intervalUnits)[number];

export interface Interval {
  readonly kind: "interval";
  readonly parts: readonly { readonly amount: string; readonly unit: IntervalUnit }[];
}

/** A dotted name: a column, perhaps after its table and before its struct fields. */
export interface Column {
  readonly kind: "column";
  readonly path: readonly string[];
}

export interface Star {
  readonly kind: "star";
  readonly qualifier: readonly string[];
  readonly except: readonly (readonly string[])[];
}

export type ComparisonOperator = "=" | "!=" | "<" | "<=" | ">" | ">=" | "<=>";
export type BinaryOperator = ComparisonOperator | "+" | "-" | "*" | "/" | "%" | "div" | "||" | "&" | "|" | "^";

export interface Binary {
  readonly kind: "binary";
  readonly operator: BinaryOperator;
  readonly left: Expression;
  readonly right: Expression;
}

export interface Logical {
  readonly kind: "logical";
  readonly operator: "and" | "or";
  readonly operands: readonly Expression[];
}

export interface Like {
  readonly kind: "like";
  readonly operator: "like" | "ilike" | "rlike";
  readonly operand: Expression;
  /** One pattern, unless there is a quantifier. */
  readonly patterns: readonly Expression[];
  readonly quantifier?: "any" | "all";
  readonly escape?: string;
}

export interface Case {
  readonly kind: "case";
  readonly operand?: Expression;
  readonly branches: readonly { readonly when: Expression; readonly result: Expression }[];
  readonly otherwise?: Expression;
}

export interface Call {
  readonly kind: "call";
  readonly name: readonly string[];
  readonly args: readonly Expression[];
  readonly distinct?: boolean;
  readonly filter?: Expression;
  readonly ignoreNulls?: boolean;
  readonly withinGroup?: readonly SortKey[];
  /** A window, or the name of one in the WINDOW clause. */
  readonly over?: Window | string;
  /** Written without parentheses, as `current_date` may be. Beside a column of that name it is ambiguous. */
  readonly bare?: boolean;
}

export interface Lambda {
  readonly kind: "lambda";
  readonly parameters: readonly string[];
  readonly body: Expression;
}

export type Expression =
  | Literal
  | Interval
  | Column
  | Star
  | Binary
  | Logical
  | Like
  | Case
  | Call
  | Lambda
  | { readonly kind: "unary"; readonly operator: "-" | "+" | "~"; readonly operand: Expression }
  | { readonly kind: "not"; readonly operand: Expression }
  | { readonly kind: "isNull"; readonly operand: Expression; readonly negated: boolean }
  | { readonly kind: "between"; readonly operand: Expression; readonly low: Expression; readonly high: Expression }
  | { readonly kind: "in"; readonly operand: Expression; readonly list: readonly Expression[] }
  | { readonly kind: "inQuery"; readonly operand: Expression; readonly query: Query }
  | { readonly kind: "exists"; readonly query: Query }
  | { readonly kind: "subquery"; readonly query: Query }
  | { readonly kind: "cast"; readonly operand: Expression; readonly type: DataType; readonly lenient: boolean }
  | { readonly kind: "field"; readonly operand: Expression; readonly name: string }
  | { readonly kind: "subscript"; readonly operand: Expression; readonly index: Expression }
  /** `raw:store.items[0]` */
  | { readonly kind: "jsonPath"; readonly operand: Expression; readonly steps: readonly (string | number)[] }
  /** `expression AS name`, in a select list or among the arguments of `struct`. */
  | { readonly kind: "alias"; readonly operand: Expression; readonly names: readonly string[] };

export interface SortKey {
  readonly expression: Expression;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface FrameBound {
  readonly side: "preceding" | "current" | "following";
  /** Absent for UNBOUNDED and CURRENT ROW. */
  readonly offset?: Expression;
}

export interface Window {
  readonly partitionBy: readonly Expression[];
  readonly orderBy: readonly SortKey[];
  readonly frame?: { readonly unit: "rows" | "range"; readonly start: FrameBound; readonly end: FrameBound };
}

export interface TableAlias {
  readonly name: string;
  readonly columns: readonly string[];
}

/** A table, a view or a CTE. */
export interface TableReference {
  readonly kind: "table";
  readonly name: readonly string[];
  readonly asOf?: { readonly by: "version" | "timestamp"; readonly value: Expression };
  readonly alias?: TableAlias;
}

export type JoinType = "inner" | "cross" | "left" | "right" | "full" | "semi" | "anti";

export interface Join {
  readonly kind: "join";
  readonly type: JoinType;
  readonly left: Relation;
  readonly right: Relation;
  readonly natural?: boolean;
  readonly on?: Expression;
  readonly using?: readonly string[];
}

export interface LateralView {
  readonly kind: "lateralView";
  readonly input: Relation;
  readonly outer: boolean;
  readonly generator: Call;
  readonly alias: TableAlias;
}

export type Relation =
  | TableReference
  | Join
  | LateralView
  | { readonly kind: "derived"; readonly query: Query; readonly lateral: boolean; readonly alias?: TableAlias }
  | { readonly kind: "tableFunction"; readonly call: Call; readonly lateral: boolean; readonly alias?: TableAlias };

export type Grouping =
  | { readonly mode: "all" }
  | { readonly mode: "plain" | "rollup" | "cube"; readonly keys: readonly Expression[] }
  | { readonly mode: "sets"; readonly sets: readonly (readonly Expression[])[] };

export interface Select {
  readonly kind: "select";
  readonly distinct: boolean;
  readonly items: readonly Expression[];
  readonly from?: Relation;
  readonly where?: Expression;
  readonly groupBy?: Grouping;
  readonly having?: Expression;
  readonly windows?: readonly { readonly name: string; readonly window: Window }[];
  readonly qualify?: Expression;
}

export interface SetOperation {
  readonly kind: "setOperation";
  readonly operator: "union" | "intersect" | "except";
  readonly all: boolean;
  readonly left: QueryBody;
  readonly right: QueryBody;
}

export interface Values {
  readonly kind: "values";
  readonly rows: readonly (readonly Expression[])[];
}

export type QueryBody = Select | SetOperation | Values | Query;

export interface Cte extends TableAlias {
  readonly query: Query;
}

export interface WithClause {
  readonly recursive: boolean;
  readonly ctes: readonly Cte[];
}

export interface Query {
  readonly kind: "query";
  readonly with?: WithClause;
  readonly body: QueryBody;
  /** `ORDER BY ALL` is one key, the column `all`. */
  readonly orderBy?: readonly SortKey[];
  readonly limit?: Expression;
  readonly offset?: Expression;
}

/** The table that a statement writes. It is no node, so a walk meets only the tables that are read. */
export interface Target {
  readonly name: readonly string[];
  readonly alias?: string;
}

export interface Assignment {
  readonly column: readonly string[];
  readonly value: Expression;
}

export interface Insert {
  readonly kind: "insert";
  readonly with?: WithClause;
  readonly target: Target;
  readonly overwrite: boolean;
  /** `PARTITION (day = '2024-01-01', country)` */
  readonly partition: readonly { readonly column: string; readonly value?: Expression }[];
  readonly columns?: readonly string[];
  readonly byName: boolean;
  readonly replaceWhere?: Expression;
  readonly query: Query;
}

export interface CreateTableAs {
  readonly kind: "createTableAs";
  readonly target: Target;
  readonly query: Query;
}

export interface MergeClause {
  readonly when: "matched" | "notMatched" | "notMatchedBySource";
  readonly condition?: Expression;
  readonly action: "update" | "insert" | "delete";
  /** Absent for DELETE, `UPDATE SET *` and `INSERT *`. */
  readonly assignments?: readonly Assignment[];
}

export interface Merge {
  readonly kind: "merge";
  readonly with?: WithClause;
  readonly target: Target;
  readonly source: Relation;
  readonly on: Expression;
  readonly clauses: readonly MergeClause[];
}

export interface Update {
  readonly kind: "update";
  readonly with?: WithClause;
  readonly target: Target;
  readonly assignments: readonly Assignment[];
  readonly where?: Expression;
}

export interface Delete {
  readonly kind: "delete";
  readonly with?: WithClause;
  readonly target: Target;
  readonly where?: Expression;
}

export type DataStatement = Query | Insert | CreateTableAs | Merge | Update | Delete;

export type Node = Expression | Relation | QueryBody | DataStatement;
