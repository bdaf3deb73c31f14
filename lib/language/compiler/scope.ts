import type { DataType } from "../../model/data-type.ts";
import { sameName } from "../../model/names.ts";
import type { Column, Expression, TableReference, Window } from "../ast.ts";
import { sqlError } from "../sql-errors.ts";
import type { Typed } from "../values/duckdb.ts";
import type { Environment, StoredTable } from "./environment.ts";
import type { Origin } from "./origin.ts";

/** Stands for the type of whatever a tolerant analysis could not work out. */
export const unknownType: DataType = "unknown";

export interface Value extends Typed {
  readonly origin: Origin;
  readonly reads: readonly Slot[];
}

/** A column of some step of the query, under a DuckDB name that nothing else has. Only live ones are computed. */
export interface Slot extends Value {
  live: boolean;
}

export interface Scan {
  readonly reference: TableReference;
  readonly table: StoredTable;
  readonly slots: readonly Slot[];
  readonly filters: Expression[];
}

export interface Field {
  readonly name: string;
  /** The names that may stand before it. */
  readonly qualifier: readonly string[];
  readonly slot: Slot;
  /** A key of a USING join, which is reached only through its table. */
  readonly hidden?: boolean;
  /** Set when dropping the table's rows by this column just drops rows here, or with `padded`, may leave NULLs. */
  readonly scanned?: { readonly scan: Scan; readonly column: string; readonly padded: boolean };
}

export interface Rows {
  readonly fields: readonly Field[];
  /** There are more columns, which a tolerant analysis could not find out. */
  readonly open: boolean;
  /** Called once it is known which slots are live. */
  render(): string;
}

/** Aggregates or window functions, computed in a step of their own before the select list: the SQL and its name. */
export type Step = Map<string, string>;

export interface Aggregation {
  readonly input: Scope;
  /** By `signatureOf`. */
  readonly keys: ReadonlyMap<string, Slot>;
  readonly keyKinds: ReadonlySet<string>;
  readonly step: Step;
}

export interface Scope {
  readonly run: Run;
  readonly fields: readonly Field[];
  readonly open?: boolean;
  readonly parent?: Scope;
  readonly ctes: ReadonlyMap<string, Rows>;
  /** Lambda variables, which come before columns. */
  readonly variables?: ReadonlyMap<string, Value>;
  /** Select-list aliases, which come after columns, except in ORDER BY. Null marks a name used twice. */
  readonly aliases?: ReadonlyMap<string, Value | null>;
  readonly aliasesFirst?: boolean;
  readonly aggregation?: Aggregation;
  readonly windows?: { readonly step: Step; readonly named: ReadonlyMap<string, Window> };
}

const maxWork = 500_000;

/** The state of one analysis. */
export class Run {
  readonly environment: Environment;
  /** Carries on past what cannot be resolved, typed or translated. Its SQL is never used. */
  readonly tolerant: boolean;
  readonly scans: Scan[] = [];
  /** Columns made by expanding `*`, which need no look-up and cannot be ambiguous. */
  readonly expanded = new Map<Column, Field>();
  /** How each column that was resolved reads in a generated name. */
  readonly spellings = new Map<Column, string>();
  private work = 0;

  constructor(environment: Environment, tolerant: boolean) {
    this.environment = environment;
    this.tolerant = tolerant;
  }

  get root(): Scope {
    return { run: this, fields: [], ctes: new Map() };
  }

  /** A new DuckDB name. Counting them also bounds what views and functions can expand to. */
  name(): string {
    if (++this.work > maxWork) throw tooLarge();
    return `_c${this.work}`;
  }

  slot({ type, origin, reads }: Omit<Value, "sql">): Slot {
    return { sql: this.name(), type, origin, reads, live: false };
  }
}

export const tooLarge = (): Error =>
  sqlError("LIMIT_EXCEEDED", "The query is too large once its views, functions and aliases are expanded. Split it.");

export function markLive(slots: readonly Slot[]): void {
  const pending = [...slots];
  for (let slot = pending.pop(); slot; slot = pending.pop()) {
    if (slot.live) continue;
    slot.live = true;
    for (const read of slot.reads) pending.push(read);
  }
}

/** The SQL of a value that is needed whichever columns are. */
export function needed(value: Value): string {
  markLive(value.reads);
  return value.sql;
}

export const readSlot = (slot: Slot): Value => ({ sql: slot.sql, type: slot.type, origin: slot.origin, reads: [slot] });

export const isQualifiedBy = (field: Field, qualifier: readonly string[]): boolean =>
  qualifier.length <= field.qualifier.length &&
  qualifier.every((part, index) => sameName(part, field.qualifier.at(index - qualifier.length) as string));

export const ambiguous = (path: readonly string[]): Error =>
  sqlError(
    "AMBIGUOUS_REFERENCE",
    `The name ${path.join(".")} could mean more than one column. Put its table before it.`,
  );

const indexes = new WeakMap<readonly Field[], Map<string, Field[]>>();

function fieldsNamed(fields: readonly Field[], name: string): readonly Field[] {
  let index = indexes.get(fields);
  if (!index) {
    index = new Map();
    for (const field of fields) {
      const alike = index.get(field.name.toLowerCase());
      if (alike) alike.push(field);
      else index.set(field.name.toLowerCase(), [field]);
    }
    indexes.set(fields, index);
  }
  return index.get(name.toLowerCase()) ?? [];
}

/** The column that a dotted name starts with, trying the longest qualifier first, and the struct fields after it. */
export function findField(
  fields: readonly Field[],
  path: readonly string[],
): { field: Field; rest: string[] } | undefined {
  for (let length = Math.min(path.length - 1, 3); length >= 0; length--) {
    const [field, ...others] = fieldsNamed(fields, path[length] as string).filter((candidate) =>
      length === 0 ? !candidate.hidden : isQualifiedBy(candidate, path.slice(0, length)),
    );
    if (others.some((other) => other.slot !== field?.slot)) throw ambiguous(path);
    if (field) return { field, rest: path.slice(length + 1) };
  }
  return undefined;
}

export function findColumn({ run, fields }: Scope, node: Column): { field: Field; rest: string[] } | undefined {
  const field = run.expanded.get(node);
  return field ? { field, rest: [] } : findField(fields, node.path);
}
