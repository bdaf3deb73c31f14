// Authorizes everything that a statement reads, on the call's one snapshot. Both engines start from here.
import type { Permit } from "../../access/decide.ts";
import type { Protection, Routine } from "../../access/protection.ts";
import { isFilteredFor, protectionOf } from "../../broker/protection.ts";
import {
  applyBindings,
  type BoundTable,
  bindingName,
  MAX_SQL_DEPTH,
  routineOf,
  withIdentity,
  withRoutines,
} from "../../broker/saved-sql.ts";
import type { Call } from "../../call/call.ts";
import { principalNamed } from "../../call/principal-names.ts";
import { qualified } from "../../catalog/bind-sql.ts";
import type { Expression, Call as FunctionCall, Node, TableReference } from "../../language/ast.ts";
import { isBuiltinCall } from "../../language/compile.ts";
import { bindCaller, groupNamesOf, isMembershipCall, isUserCall } from "../../language/fold.ts";
import { unsupported } from "../../language/sql-errors.ts";
import { mapTables, rewrite, walk } from "../../language/walk.ts";
import { loadColumns } from "../../metastore/columns.ts";
import type { Reader } from "../../metastore/reader.ts";
import { fieldOf, partitionColumnsOf } from "../../model/column.ts";
import { ignoring, invalid, ServiceError } from "../../model/errors.ts";
import type { NamedPrincipal } from "../../model/policy.ts";
import type { Resolved, Securable } from "../../model/securable.ts";
import type { Naming } from "../options.ts";
import { concealed } from "./concealed.ts";
import { fullNameOf, keepingNames, refuseSubquery } from "./names.ts";
import { Owners } from "./owners.ts";
import {
  isBound,
  type Source,
  type SourceReference,
  type Statement,
  type TableSource,
  type ViewSource,
} from "./sources.ts";

const MAX_SOURCES = 500;

/** Where in the statement a name was met. */
interface Place {
  readonly depth: number;
  readonly inPolicy: boolean;
}

const TOP: Place = { depth: 0, inPolicy: false };

/** The inputs of one query, or of one table's policies, by what they read. */
type Inputs = Map<string, Source>;

const refused = (message: string): ServiceError => new ServiceError("PERMISSION_DENIED", message);

/** Those that read no table, and so are the same in every statement. */
const selfContained = new WeakSet<Protection>();

const layouts = new WeakMap<Securable, Pick<TableSource, "fields" | "partitionColumns">>();

async function loadLayout(reader: Reader, table: Securable<"table">) {
  const columns = await loadColumns(reader, table);
  const layout = { fields: columns.map(fieldOf), partitionColumns: partitionColumnsOf(columns) };
  layouts.set(table, layout);
  return layout;
}

export class Resolver {
  readonly #call: Call;
  readonly #naming: Naming;
  readonly #owners: Owners;
  readonly #named = new Map<string, Resolved<"table" | "function">>();
  #count = 0;

  constructor(call: Call, naming: Naming) {
    this.#call = call;
    this.#naming = naming;
    this.#owners = new Owners(call);
  }

  get hasBorrowed(): boolean {
    return this.#owners.hasLent;
  }

  /** SQL that the caller wrote. */
  async statement<T extends Node>(written: T): Promise<Statement<T>> {
    const call = this.#call;
    call.require("get", call.metastore);
    const calls = new Map<string, FunctionCall>();
    walk(
      written,
      (node) => node.kind !== "call" || node.bare || isBuiltinCall(node) || calls.set(bindingName(node.name), node),
    );
    const routines = new Map<string, Routine>();
    for (const [key, { name }] of calls) {
      const found = await this.#functionNamed(name);
      if (found) routines.set(key, await this.#routine(found));
    }
    const groups: NamedPrincipal[] = [];
    for (const name of groupNamesOf(written).names) {
      const { id, kind } = await principalNamed(call, name);
      if (kind === "group") groups.push({ name, id });
    }
    const isWrittenOut = (node: Node): boolean =>
      isUserCall(node) || isMembershipCall(node) || (node.kind === "call" && routines.has(bindingName(node.name)));
    const named = mapTables(keepingNames(written, isWrittenOut), (table) => ({
      ...table,
      name: fullNameOf(table, this.#naming.defaults),
    }));
    const inputs: Inputs = new Map();
    const tree = await this.#attach(await this.#forCaller(withRoutines(named, routines), groups), inputs, TOP);
    return { tree, inputs: [...inputs.values()], named: [...this.#named.values()] };
  }

  /** A table or view that the caller named. */
  table(table: Resolved<"table">, asOf?: TableReference["asOf"]): Promise<TableSource | ViewSource> {
    const permit = this.#call.require("select", table);
    this.#named.set(table.object.id, table);
    return this.#source(permit, asOf, TOP);
  }

  /** A function that the caller named, as it stands for them. */
  async function(found: Resolved<"function">): Promise<{ routine: Routine; inputs: Source[] }> {
    const routine = await this.#routine(found);
    const inputs: Inputs = new Map();
    const body = await this.#attach(
      await withIdentity(this.#call.reader, this.#call.caller, (identity) => bindCaller(routine.body, identity)),
      inputs,
      TOP,
    );
    return { routine: { ...routine, body }, inputs: [...inputs.values()] };
  }

  /** A single name that the schema lacks may be a function that only Spark has. */
  async #functionNamed(name: readonly string[]): Promise<Resolved<"function"> | undefined> {
    const finding = this.#call.find("function", qualified(name, this.#naming.defaults));
    if (name.length > 1) return finding;
    const found = await finding.catch(ignoring("NOT_FOUND", "INVALID_PARAMETER_VALUE"));
    return found && this.#call.allows("browse", found) ? found : undefined;
  }

  async #routine(found: Resolved<"function">): Promise<Routine> {
    this.#call.require("execute", found);
    this.#named.set(found.object.id, found);
    await this.#owners.checkFunctions(found.object);
    return routineOf(this.#call.reader, found);
  }

  #forCaller<T extends Node>(tree: T, groups?: readonly NamedPrincipal[]): Promise<T> {
    return withIdentity(this.#call.reader, this.#call.caller, (identity) => bindCaller(tree, identity), groups);
  }

  /** Ties each table in the tree to a source in `inputs`. By now only a CTE has a short name and no binding. */
  async #attach<T extends Node>(tree: T, inputs: Inputs, place: Place): Promise<T> {
    const references: (TableReference | BoundTable)[] = [];
    walk(tree, (node) => {
      if (node.kind !== "table" || !("bound" in node || node.name.length === 3)) return true;
      references.push(node);
      if (node.asOf) walk(node.asOf.value, refuseSubquery);
      return false;
    });
    const attached = new Map<string, Source>();
    const keyOf = (node: TableReference | BoundTable): string =>
      JSON.stringify(["bound" in node ? node.bound : node.name, node.asOf]);
    for (const reference of references) {
      const key = keyOf(reference);
      const source = inputs.get(key) ?? (await this.#sourceOf(reference, place));
      inputs.set(key, source);
      attached.set(key, source);
    }
    if (references.length === 0) return tree;
    return rewrite(tree, (node) => {
      const source = node.kind === "table" && attached.get(keyOf(node));
      if (!source) return node;
      // With three parts, no CTE around a function's call can stand in for its lookup table.
      const name = source.kind === "system" ? node.name : qualified(node.name, source.table.fullName.split("."));
      return { kind: "table", name, alias: node.alias, source: source.name } satisfies SourceReference;
    });
  }

  async #attachPolicies(protection: Protection, inputs: Inputs, depth: number) {
    const attach = (expression: Expression): Promise<Expression> =>
      this.#attach(expression, inputs, { depth, inPolicy: true });
    const rowFilter = protection.rowFilter && (await attach(protection.rowFilter));
    const masks = [];
    for (const { column, expression } of protection.masks) masks.push({ column, expression: await attach(expression) });
    const isSame = masks.every(({ expression }, index) => expression === protection.masks[index]?.expression);
    if (isSame && rowFilter === protection.rowFilter) selfContained.add(protection);
    return { rowFilter, masks };
  }

  #newName(): string {
    if (++this.#count <= MAX_SOURCES) return `source_${this.#count}`;
    throw invalid(`The query reads more than ${MAX_SOURCES} tables and views once its views are expanded. Split it.`);
  }

  async #sourceOf(reference: TableReference | BoundTable, place: Place): Promise<Source> {
    const { name, asOf } = reference;
    if ("bound" in reference) {
      return this.#source(
        await this.#owners.permitTable(reference.bound.ownerId, reference.bound.tableId),
        asOf,
        place,
      );
    }
    const system = this.#naming.systemTable?.(this.#call, name, []);
    if (!system) return this.table(await this.#call.find("table", name), asOf);
    if (asOf) throw unsupported("Time travel on a system table", "Leave out AS OF.");
    return { kind: "system", name: this.#newName(), fullName: name, fields: system.columns };
  }

  async #source(
    permit: Permit<"select", "table">,
    asOf: TableReference["asOf"],
    place: Place,
  ): Promise<TableSource | ViewSource> {
    const call = this.#call;
    const table = permit.target;
    const { object } = table;
    if (place.depth > MAX_SQL_DEPTH) throw invalid(`Views may be nested at most ${MAX_SQL_DEPTH} deep.`);
    const { fields, partitionColumns } = layouts.get(object) ?? (await loadLayout(call.reader, object));
    const isBorrowed = permit.caller !== call.caller && !call.allows("select", table);
    const isVisible = !isBorrowed || call.allows("get", table);
    const name = this.#newName();
    const conceal = (error: unknown): never => {
      throw isVisible ? error : concealed(error);
    };
    const inputs: Inputs = new Map();
    const depth = place.depth + 1;

    const { viewDefinition, bindings } = object.spec;
    if (!object.path) {
      if (asOf) throw unsupported("Time travel on a view", "Put AS OF on a table.");
      if (viewDefinition === undefined || !bindings)
        return conceal(unsupported(`The query of the view ${table.fullName}`, "Create it again."));
      await this.#owners.checkFunctions(object);
      const { parseQuery } = await import("../../language/parse.ts");
      const saved = await applyBindings(call.reader, parseQuery(viewDefinition), bindings, object.ownerId)
        .then((tree) => this.#forCaller(tree))
        .catch(conceal);
      const query = await this.#attach(saved, inputs, { ...place, depth });
      return {
        kind: "view",
        name,
        table,
        fields,
        partitionColumns,
        isVisible,
        isBorrowed,
        query,
        inputs: [...inputs.values()],
      };
    }

    const { format = "DELTA" } = object.spec;
    if (asOf && format !== "DELTA")
      return conceal(unsupported(`Time travel on a ${format} table`, "Only Delta tables keep their versions."));
    if (place.inPolicy && isFilteredFor(call.caller, table)) {
      throw refused(
        "A row filter or mask in the query reads a table that has a filter or mask of its own, so access is refused. Its owner can give it an unprotected lookup table.",
      );
    }
    const protection = await protectionOf(call, table).catch(conceal);
    const { rowFilter, masks } = selfContained.has(protection)
      ? protection
      : await this.#attachPolicies(protection, inputs, depth);
    const source: TableSource = {
      kind: "table",
      name,
      table,
      fields,
      partitionColumns,
      isVisible,
      isBorrowed,
      permit,
      isLookup: place.inPolicy,
      asOf,
      protection,
      rowFilter,
      masks,
      inputs: [...inputs.values()],
    };
    if (!asOf || !isBound(source)) return source;
    return conceal(
      refused(
        `${table.fullName} has a row filter or column mask for ${call.caller.name}, so its earlier versions cannot be read. Leave out AS OF.`,
      ),
    );
  }
}
