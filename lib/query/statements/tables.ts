// Statements that define tables and views, and those that the engine runs.

import type { Call, Change } from "../../call/call.ts";
import { alterColumns, setTableLocation } from "../../catalog/alter-table.ts";
import { addConstraintWithin, dropConstraint, type NewConstraint } from "../../catalog/constraints.ts";
import { replaceTable } from "../../catalog/replace-table.ts";
import { type NewPolicyCall, setMaskWithin, setRowFilterWithin } from "../../catalog/table-policies.ts";
import { createTable, type Finish, type NewTable } from "../../catalog/tables.ts";
import { createView, redefineView } from "../../catalog/views.ts";
import { unsupported } from "../../language/sql-errors.ts";
import type { ConstraintDefinition, PolicyCall, Statement } from "../../language/statements/statement.ts";
import { findChild } from "../../metastore/lookup.ts";
import { columnsOf } from "../../model/column.ts";
import { invalid } from "../../model/errors.ts";
import { sameName } from "../../model/names.ts";
import type { Resolved } from "../../model/securable.ts";
import type { QueryOptions } from "../options.ts";
import { systemTable } from "../system/system-tables.ts";
import { fullNameOf, type Handlers, placeOf, type Session, tableNamed, tolerating } from "./handler.ts";
import { defaultsFor } from "./objects.ts";
import { warnOfLiveCredentials } from "./still-open.ts";

const optionsOf = ({ defaults, signal, rowLimit }: Session): QueryOptions => ({
  defaults,
  signal,
  rowLimit,
  systemTable,
});

const callOf = (session: Session, call: PolicyCall | undefined): NewPolicyCall | undefined =>
  call && { function: fullNameOf(session, { type: "function", name: call.function }), using: call.using };

async function addKey(change: Change, session: Session, table: Resolved<"table">, key: ConstraintDefinition) {
  const { references, columns, rely } = key;
  const stem = references ? `${table.object.name}_${columns.join("_")}_fk` : `${table.object.name}_pk`;
  const constraint: NewConstraint = {
    name: key.name ?? stem,
    type: references ? "foreign_key" : "primary_key",
    columns,
    parent: references && { table: tableNamed(session, references.table), columns: references.columns },
    echoed: rely ? { rely } : undefined,
  };
  return addConstraintWithin(change, table, constraint);
}

/** Adds the keys, masks and row filter that the statement declares. */
const finishing =
  (
    session: Session,
    { columns, constraints, rowFilter }: Pick<Statement<"createTable">, "columns" | "constraints" | "rowFilter">,
  ): Finish =>
  async (change, created) => {
    let table = created;
    for (const key of constraints) table = await addKey(change, session, table, key);
    for (const { name, mask } of columns)
      if (mask) table = await setMaskWithin(change, table, name, callOf(session, mask));
    return rowFilter ? setRowFilterWithin(change, table, callOf(session, rowFilter)) : table;
  };

function definitionOf(statement: Statement<"createTable">, name: string): NewTable & { partitionColumns: string[] } {
  const { comment, format, location, partitionedBy = [], options = {}, columns, constraints, query } = statement;
  const keys = constraints.flatMap((key) => (key.references ? [] : key.columns));
  const typedPartitions = partitionedBy.flatMap(({ name, type }) => (type ? [{ name, type, nullable: true }] : []));
  const fields = [...columns, ...typedPartitions].map((column) => ({
    name: column.name,
    type: column.type,
    nullable: column.nullable && !keys.some((key) => sameName(key, column.name)),
    metadata: "comment" in column && column.comment ? { comment: column.comment } : {},
  }));
  if (fields.length === 0 && !query && (location === undefined || (format ?? "DELTA") !== "DELTA")) {
    throw invalid("The table needs a list of columns. Only a Delta table at a LOCATION brings its own.");
  }
  const partitionColumns = partitionedBy.map((column) => column.name);
  const prefixed = Object.entries(options).map(([key, value]) => [`option.${key}`, value]);
  return {
    ...{ name, comment, format, location, partitionColumns },
    properties: { ...Object.fromEntries(prefixed), ...statement.properties },
    columns: fields.length > 0 ? columnsOf({ type: "struct", fields }, partitionColumns) : [],
    startsLog: true,
  };
}

async function defineTable(call: Call, statement: Statement<"createTable">, session: Session): Promise<unknown> {
  const { query, ifNotExists, orReplace } = statement;
  const { parent, name } = placeOf(session, "table", statement.name);
  const [definition, finish] = [definitionOf(statement, name), finishing(session, statement)];
  if (query) {
    if ((definition.format ?? "DELTA") !== "DELTA")
      throw unsupported(`CREATE TABLE AS in the format ${definition.format}`);
    const { runCreateTableAs } = await import("../write.ts");
    const tree = { kind: "createTableAs", target: { name: [...parent, name] }, query } as const;
    return runCreateTableAs(call, tree, optionsOf(session), { ...definition, ifNotExists, orReplace, finish });
  }
  const { target: schema } = await call.permit("createTable", "schema", parent);
  const existing = await findChild(call.reader, schema, "table", name);
  if (existing && orReplace) return replaceTable(call, [...parent, name], definition, finish);
  if (existing && ifNotExists) return undefined;
  return tolerating(call, "ALREADY_EXISTS", ifNotExists, () => createTable(call, parent, definition, finish));
}

async function setPolicy(
  call: Call,
  statement: Statement<"setRowFilter" | "setMask">,
  session: Session,
  set: typeof setRowFilterWithin,
) {
  const [name, policy] = [tableNamed(session, statement.table), callOf(session, statement.call)];
  const table = await call.change(async (change) => set(change, await change.find("table", name), policy));
  return policy && warnOfLiveCredentials(call, table);
}

export const tableHandlers: Handlers = {
  query: {
    action: "executeQuery",
    run: async (call, query, session) => (await import("../run-query.ts")).runQuery(call, query, optionsOf(session)),
  },
  insert: {
    action: "insertIntoTable",
    run: async (call, insert, session) => (await import("../write.ts")).runInsert(call, insert, optionsOf(session)),
  },
  createTable: { action: "createTable", run: defineTable },
  createView: {
    action: "createTable",
    run: (call, { name: written, comment, properties, definition, columns, orReplace, ifNotExists }, session) => {
      const { parent, name } = placeOf(session, "table", written);
      const view = { name, comment, properties, definition, orReplace, defaults: defaultsFor(session) };
      return tolerating(call, "ALREADY_EXISTS", ifNotExists, () =>
        createView(call, parent, { ...view, columns: [], columnNames: columns, mustRunHere: true }),
      );
    },
  },
  redefineView: {
    action: "updateTables",
    run: (call, { name, definition }, session) =>
      redefineView(call, tableNamed(session, name), definition, defaultsFor(session)),
  },
  alterColumns: {
    action: "updateTables",
    run: (call, { table, alteration }, session) => {
      const columns = alteration.change === "add" ? alteration.columns : [];
      return alterColumns(
        call,
        tableNamed(session, table),
        alteration,
        finishing(session, { columns, constraints: [] }),
      );
    },
  },
  setLocation: {
    action: "updateTables",
    run: (call, { table, location }, session) => setTableLocation(call, tableNamed(session, table), location),
  },
  addConstraint: {
    action: "createTableConstraint",
    run: (call, { table, constraint }, session) =>
      call.change(async (change) =>
        addKey(change, session, await change.find("table", tableNamed(session, table)), constraint),
      ),
  },
  dropConstraint: {
    action: "deleteTableConstraint",
    run: async (call, { table, name, ifExists, cascade }, session) => {
      const { target } = await call.permit("replace", "table", tableNamed(session, table));
      return tolerating(call, "NOT_FOUND", ifExists, () => dropConstraint(call, target.fullName, name, cascade));
    },
  },
  setRowFilter: {
    action: "updateTables",
    run: (call, statement, session) => setPolicy(call, statement, session, setRowFilterWithin),
  },
  setMask: {
    action: "updateTables",
    run: (call, statement, session) =>
      setPolicy(call, statement, session, (change, table, mask) =>
        setMaskWithin(change, table, statement.column, mask),
      ),
  },
};
