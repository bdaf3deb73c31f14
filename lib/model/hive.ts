// The objects of a Hive metastore have no records here, only grants. Their ids say all that a decision needs.
import { NO_COLUMNS } from "./packed-columns.ts";
import { THE_SERVICE } from "./principal.ts";
import { METASTORE_ID, type Resolved, type Securable } from "./securable.ts";

export const HIVE_CATALOG = "hive_metastore";

/** `hive`, `hive-<schema>`, or `hive-<schema>-<table>-<what tells it from other tables of that name>`. */
export const HIVE_ID = "hive";

const ID = /^hive(?:-([a-z0-9_]{1,255})(?:-([a-z0-9_]{1,255})-[0-9a-f]{16})?)?$/;

/** Hive's own rule for names. */
export const isHiveName = (name: string): boolean => /^[a-z0-9_]{1,255}$/.test(name);

export const hiveId = (...parts: string[]): string => [HIVE_ID, ...parts].join("-");

export const isHiveId = (id: string): boolean => id.startsWith(HIVE_ID);

/** A blank object counts as its container does, so that a refusal does not tell whether a name exists. */
export const isInHive = ({ object: { id }, parent }: Resolved): boolean =>
  id === "" ? parent !== undefined && isInHive(parent) : isHiveId(id);

/** The object as far as its id describes it. Nobody owns it, so only metastore admins see it until it is granted. */
export function hiveOutline(id: string): Securable | undefined {
  const [matched, schema, table] = ID.exec(id) ?? [];
  if (!matched) return undefined;
  const { id: ownerId, name: by } = THE_SERVICE;
  const common = { id, ownerId, createdAt: 0, createdBy: by, updatedAt: 0, updatedBy: by };
  if (!schema) return { ...common, kind: "catalog", parentId: METASTORE_ID, name: HIVE_CATALOG, spec: {} };
  if (!table) return { ...common, kind: "schema", parentId: HIVE_ID, name: schema, spec: {} };
  const spec = { tableType: "EXTERNAL", columns: NO_COLUMNS } as const;
  return { ...common, kind: "table", parentId: hiveId(schema), name: table, spec };
}
