// The columns of a statement's sources, and the environment in which its SQL is compiled.
import type { Call } from "../call/call.ts";
import type { Node, Query, QueryBody } from "../language/ast.ts";
import { type CompiledQuery, compileQuery, type Environment, type NamedType } from "../language/compile.ts";
import { booleanLiteral, column, selectFrom } from "../language/nodes.ts";
import { failedPrecondition, hasCode } from "../model/errors.ts";
import { sameName } from "../model/names.ts";
import { refusePaddedComparisons } from "./padding.ts";
import { concealed } from "./resolve/concealed.ts";
import { areVisible, type Source, sourceNameOf, type TableSource, type ViewSource } from "./resolve/sources.ts";

/** The compiler's messages name columns, so they are kept only where the caller may see all that was read. */
export function compiledOver<T>(sources: readonly Source[], compile: () => T): T {
  try {
    return compile();
  } catch (error) {
    throw hasCode(error, "UNSUPPORTED") || areVisible(sources) ? error : concealed(error);
  }
}

export function selectsStar(body: QueryBody): boolean {
  if (body.kind === "select") return body.items.some(({ kind }) => kind === "star");
  return body.kind !== "values" && selectsStar(body.kind === "query" ? body.body : body.left);
}

/** Where each of a view's columns is in its query's. A `*` may have come to mean more columns, or another order. */
function positionsOf(view: ViewSource, outputs: readonly NamedType[]): { name: string; position: number }[] {
  const names = (view.fields.length > 0 ? view.fields : outputs).map(({ name }) => name);
  const byName = names.map((name) => ({ name, position: outputs.findIndex((each) => sameName(each.name, name)) }));
  if (selectsStar(view.query) && byName.every(({ position }) => position >= 0)) return byName;
  if (names.length === outputs.length) return names.map((name, position) => ({ name, position }));
  throw failedPrecondition(
    `The query of the view ${view.table.fullName} no longer gives its columns. Create it again.`,
  );
}

interface ViewSchema {
  readonly columns: readonly NamedType[];
  /** The view's query, for these of its columns. */
  compile(names: readonly string[]): CompiledQuery;
}

export class Schemas {
  readonly #call: Call;
  readonly #defaults: readonly string[];
  readonly #fieldsOf: (source: TableSource) => Promise<readonly NamedType[]>;
  readonly #views = new Map<ViewSource, Promise<ViewSchema>>();

  constructor(
    call: Call,
    defaults: readonly string[],
    fieldsOf: (source: TableSource) => Promise<readonly NamedType[]>,
  ) {
    this.#call = call;
    this.#defaults = defaults;
    this.#fieldsOf = fieldsOf;
  }

  /** For compiling `trees`, which may also see the columns in `row`. Each source is a DuckDB table of its own name. */
  async environmentOf(
    trees: readonly Node[],
    inputs: readonly Source[],
    row: readonly NamedType[] = [],
  ): Promise<Environment> {
    const tables = new Map<string | undefined, { id: string; relation: string; columns: readonly NamedType[] }>();
    for (const source of inputs) {
      tables.set(source.name, { id: source.name, relation: source.name, columns: await this.#columnsOf(source) });
    }
    refusePaddedComparisons(trees, [...row, ...[...tables.values()].flatMap(({ columns }) => columns)]);
    const { now, caller } = this.#call;
    const [catalog, schema] = this.#defaults;
    return {
      table: (reference) => tables.get(sourceNameOf(reference)),
      session: { now, user: caller.name, catalog, schema },
    };
  }

  async #columnsOf(source: Source): Promise<readonly NamedType[]> {
    if (source.kind === "system") return source.fields;
    return source.kind === "view" ? (await this.view(source)).columns : this.#fieldsOf(source);
  }

  view(view: ViewSource): Promise<ViewSchema> {
    const schema = this.#views.get(view) ?? this.#viewSchema(view);
    this.#views.set(view, schema);
    return schema;
  }

  async #viewSchema(view: ViewSource): Promise<ViewSchema> {
    const environment = await this.environmentOf([view.query], view.inputs);
    const compile = (query: Query): CompiledQuery => compiledOver([view], () => compileQuery(query, environment));
    const outputs = compile(view.query).columns;
    const positions = compiledOver([view], () => positionsOf(view, outputs));
    const alias = { name: "view", columns: outputs.map((_, position) => `c${position}`) };
    return {
      columns: positions.map(({ name, position }) => ({ name, type: outputs[position]?.type ?? "void" })),
      compile(names) {
        const items = positions
          .filter(({ name }) => names.includes(name))
          .map(({ name, position }) => ({ kind: "alias" as const, operand: column(`c${position}`), names: [name] }));
        const from = { kind: "derived" as const, query: view.query, lateral: false, alias };
        return compile(selectFrom(items.length > 0 ? items : [booleanLiteral(true)], from));
      },
    };
  }
}
