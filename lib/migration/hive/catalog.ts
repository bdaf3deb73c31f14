// The schemas and tables of `hive_metastore`, read from Hive whenever they are asked for.

import { LRUCache } from "lru-cache";
import { Change } from "../../call/call.ts";
import type { HiveCatalog } from "../../call/hive-catalog.ts";
import { blankChild, type Scope } from "../../call/scope.ts";
import { loadChildren } from "../../metastore/lookup.ts";
import { SECOND } from "../../model/clock.ts";
import type { Column } from "../../model/column.ts";
import { hasCode } from "../../model/errors.ts";
import { hiveId, isHiveName } from "../../model/hive.ts";
import { packColumns } from "../../model/packed-columns.ts";
import { isKind, type Resolved, type Securable } from "../../model/securable.ts";
import type { Settings } from "../../model/settings.ts";
import type { StoragePath } from "../../model/storage-path.ts";
import { databaseNames, getDatabase, getTables, TABLES_PER_CALL, tableNames } from "./client.ts";
import type { ThriftTable } from "./idl.ts";
import { columnsInHive, formatOf, idOf, locationOf, optionsOf, typeOf } from "./table.ts";

/** What Hive adds to an object's outline. */
type Details = Pick<Securable, "id"> & Partial<Securable>;

/** One table with an unknown type must not fail the listing of its schema. SYNC reports the cause. */
function readableColumnsOf(table: ThriftTable): Column[] {
  try {
    return columnsInHive(table);
  } catch (error) {
    if (hasCode(error, "INVALID_PARAMETER_VALUE")) return [];
    throw error;
  }
}

function detailsOf({ hiveMounts }: Settings, schema: string, name: string, table: ThriftTable): Details {
  const [tableType, createdAt] = [typeOf(table), (table.createTime ?? 0) * SECOND];
  const isView = tableType === "VIEW";
  const options = optionsOf(table);
  return {
    id: idOf(schema, name, table),
    createdAt,
    updatedAt: Number(table.parameters?.transient_lastDdlTime) * SECOND || createdAt,
    comment: table.parameters?.comment,
    properties: Object.keys(options).length > 0 ? options : undefined,
    // It may be anywhere, such as on HDFS. It is only shown: no action that signs a path is allowed on this table.
    path: isView ? undefined : (locationOf(table, hiveMounts) as StoragePath | undefined),
    spec: {
      tableType,
      format: isView ? undefined : formatOf(table),
      columns: packColumns(readableColumnsOf(table)),
      viewDefinition: isView ? table.viewOriginalText : undefined,
    },
  };
}

async function withGrants({ reader }: Scope, parent: Resolved, all: readonly Details[]): Promise<Resolved[]> {
  const ids = all.map(({ id }) => id);
  const outlines = await loadChildren(reader, parent, ids);
  return outlines.map((outline, index) => ({ ...outline, object: { ...outline.object, ...all[index] } }));
}

export function createHiveCatalog(settings: Settings): HiveCatalog {
  async function tablesNamed(schema: string, names: readonly string[]): Promise<Details[]> {
    const tables = await getTables(settings, schema, names);
    return names.flatMap((name) => {
      const table = tables.get(name);
      return table ? detailsOf(settings, schema, name, table) : [];
    });
  }

  async function fetchDetails(parent: Resolved, name: string): Promise<Details | undefined> {
    if (isKind(parent, "schema")) return (await tablesNamed(parent.object.name, [name]))[0];
    const database = await getDatabase(settings, name);
    return database && { id: hiveId(name), comment: database.description || undefined };
  }

  // Changes wait in one queue, so none may call Hive. A grant uses what its request found just before.
  const lastFound = new LRUCache<string, string>({ max: 10_000 });

  return {
    async find(scope, parent, name) {
      if (!isHiveName(name)) return undefined;
      const fullName = `${parent.fullName}.${name}`;
      if (scope instanceof Change) {
        const id = isKind(parent, "schema") ? lastFound.get(fullName) : hiveId(name);
        return id === undefined ? blankChild(parent, "table", name) : (await withGrants(scope, parent, [{ id }]))[0];
      }
      const details = await fetchDetails(parent, name);
      lastFound.set(fullName, details?.id);
      return details && (await withGrants(scope, parent, [details]))[0];
    },

    async *children(scope, parent, after) {
      const schema = isKind(parent, "schema") ? parent.object.name : undefined;
      const listed = await (schema ? tableNames(settings, schema, after) : databaseNames(settings, after));
      const names = listed.filter(isHiveName);
      while (names.length > 0) {
        const some = names.splice(0, TABLES_PER_CALL);
        const details = schema ? await tablesNamed(schema, some) : some.map((name) => ({ id: hiveId(name) }));
        yield* await withGrants(scope, parent, details);
      }
    },
  };
}
