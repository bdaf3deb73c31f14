export interface Tag {
  readonly key: string;
  readonly value: string;
  /** Set when the tag is on one of a table's columns. */
  readonly column?: string;
  readonly updatedAt: number;
  readonly updatedBy: string;
}

export type TagCondition =
  | { readonly op: "tag"; readonly key: string; readonly value?: string }
  | { readonly op: "not"; readonly of: TagCondition }
  | { readonly op: "and" | "or"; readonly of: readonly TagCondition[] };

export interface WrittenCondition {
  readonly text: string;
  readonly condition: TagCondition;
}

/** A column, or a SQL literal. In a tag policy, `column` is an alias from `matchColumns`. */
export type PolicyArgument = { readonly column: string } | { readonly constant: string };

export interface RowFilter {
  readonly functionId: string;
  readonly using: readonly PolicyArgument[];
}

export interface ColumnMask extends RowFilter {
  readonly column: string;
}

export const columnsAmong = (using: readonly PolicyArgument[]): string[] =>
  using.flatMap((argument) => ("column" in argument ? argument.column : []));

/** The columns that a filter and masks are given, apart from those that are masked. */
export const columnsPassedTo = (rowFilter: RowFilter | undefined, masks: readonly ColumnMask[]): string[] =>
  columnsAmong([...(rowFilter?.using ?? []), ...masks.flatMap(({ using }) => using)]);

export interface NamedPrincipal {
  readonly id: string;
  readonly name: string;
}

export type PolicyEffect =
  | ({ readonly type: "row_filter" } & RowFilter)
  | ({ readonly type: "column_mask" } & ColumnMask)
  | { readonly type: "deny" };

/** Applies to the tables, or for a deny also the volumes, at and below the object that holds it. */
export interface Policy {
  readonly id: string;
  readonly name: string;
  readonly comment?: string;
  readonly forKind: "table" | "volume";
  readonly to: readonly NamedPrincipal[];
  readonly except: readonly NamedPrincipal[];
  readonly when?: WrittenCondition;
  readonly matchColumns: readonly (WrittenCondition & { readonly alias?: string })[];
  readonly effect: PolicyEffect;
  /** The governed tags that its conditions name. */
  readonly tagIds: readonly string[];
  readonly createdAt: number;
  readonly createdBy: string;
  readonly updatedAt: number;
  readonly updatedBy: string;
}
