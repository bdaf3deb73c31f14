// The same data and the same requests for every server.
import { localPath } from "../../lib/local/stand-ins.ts";
import { columnsInput, structOf } from "../../lib/model/column.ts";
import { inParallel, type Load, type LoadRequest, range } from "./load.ts";
import { clientAt, READERS, sendInBulk, type Target, USERS, userName } from "./target.ts";

const UC = "/api/2.1/unity-catalog";
const types = ["bigint", "string", "date", "decimal(12,2)"];
const columns = columnsInput.parse(
  range(12).map((index) => ({ name: index < 8 ? `own_${index}` : `column_${index}`, type_text: types[index % 4] })),
);

/** Every table has four of the names, and the others are this table's alone. */
const columnsOf = (table: string) => JSON.parse(JSON.stringify(columns).replaceAll("own_", `${table}_`));

const newTable = (schema_name: string, name: string) => ({
  catalog_name: "bench",
  schema_name,
  name,
  table_type: "EXTERNAL",
  data_source_format: "DELTA",
  storage_location: localPath("lake", `${schema_name}/${name}`),
  columns: columnsOf(name),
});

/** Creates the tables, each granted to one user, and returns their ids. */
export async function fill(target: Target, tables: number, width: number): Promise<string[]> {
  const admin = clientAt(target.url, target.adminToken);
  const grant = (on: string, principal: string, ...add: string[]) =>
    sendInBulk(target, "PATCH", `${UC}/permissions/${on}`, { changes: [{ principal, add, remove: [] }] });
  await admin.post("~/catalogs", { name: "bench" });
  for (const name of ["sales", "created"]) await admin.post("~/schemas", { catalog_name: "bench", name });
  for (const principal of [...range(USERS).map(target.granteeFor), ...READERS]) {
    await grant("catalog/bench", principal, "USE CATALOG");
    await grant("schema/bench.sales", principal, "USE SCHEMA", ...(READERS.includes(principal) ? ["SELECT"] : []));
  }
  return inParallel(range(tables), width, async (index) => {
    const { table_id } = JSON.parse(await sendInBulk(target, "POST", `${UC}/tables`, newTable("sales", `t${index}`)));
    await grant(`table/bench.sales.t${index}`, target.granteeFor(index), "SELECT");
    return table_id;
  });
}

const LISTED_PAGES = 20;

/** The first pages of the schema, each for every reader. */
async function listRequests(target: Target): Promise<LoadRequest[]> {
  const requests = [];
  for (let page = 0, next = ""; page < LISTED_PAGES && next !== undefined; page++) {
    const path = `${UC}/tables?catalog_name=bench&schema_name=sales&max_results=50${next && `&page_token=${encodeURIComponent(next)}`}`;
    const { tables, next_page_token } = await clientAt(target.url, target.tokenOf(READERS[0])).get(path);
    if (tables.length === 50) requests.push({ method: "GET", path });
    next = next_page_token || undefined;
  }
  return READERS.flatMap((reader) => requests.map((request) => ({ ...request, token: target.tokenOf(reader) })));
}

export interface Workload {
  name: string;
  isWrite?: boolean;
  /** Every run of a write starts from its own `run`, so that it changes something each time. */
  load(run: number): Load | Promise<Load>;
}

export function workloadsFor(target: Target, ids: readonly string[]): Workload[] {
  // At most 10,000 tables are in use at once, spread evenly over the metastore.
  const step = ids.length <= 10_000 ? 1 : Math.ceil(ids.length / 10_000) | 1;
  const used = range(Math.floor(ids.length / step)).map((index) => index * step);
  const as = (index: number) => target.tokenOf(userName(index));
  const token = target.adminToken;
  const get = (index: number) => ({ method: "GET", path: `${UC}/tables/bench.sales.t${index}`, token: as(index) });
  const vend = (shift: number) =>
    used.map((index) => ({
      method: "POST",
      path: `${UC}/temporary-table-credentials`,
      token: as(index + shift),
      body: JSON.stringify({ table_id: ids[index], operation: "READ" }),
    }));
  const change = (run: number, add: string[], remove: string[]) =>
    used.map((index) => ({
      method: "PATCH",
      path: `${UC}/permissions/table/bench.sales.t${index}`,
      token,
      body: JSON.stringify({ changes: [{ principal: target.granteeFor(index + 2 + run), add, remove }] }),
    }));
  const create = { method: "POST", path: `${UC}/tables`, token, body: JSON.stringify(newTable("created", "t{n}")) };
  const expecting = (text: string, requests: LoadRequest[], status = 200) => ({ requests, status, text });
  let pages: Promise<LoadRequest[]> | undefined;
  return [
    { name: "Get table", load: () => expecting('"name":"column_11"', used.map(get)) },
    { name: "Table credential", load: () => expecting('"sas_token":"', vend(0)) },
    {
      name: "List 50 tables",
      async load() {
        pages ??= listRequests(target);
        return expecting('"name":"column_11"', await pages);
      },
    },
    { name: "Denied credential", load: () => expecting("PERMISSION_DENIED", vend(1), 403) },
    {
      name: "Grant or revoke",
      isWrite: true,
      load: (run) =>
        expecting('"privilege_assignments":[', [...change(run, ["MODIFY"], []), ...change(run, [], ["MODIFY"])]),
    },
    {
      name: "Create table",
      isWrite: true,
      load: (run) => ({ ...expecting('"table_id":"', [create]), first: run * 10_000_000 }),
    },
    { name: "Delta commit", isWrite: true, load: (run) => commitLoad(target, run) },
  ];
}

const COMMITTING_TABLES = 300;
const features = ["catalogManaged", "v2Checkpoint", "vacuumProtocolCheck", "deletionVectors"];

/** Writers of new catalog-managed tables, each commit also reporting that the one before it is backfilled. */
async function commitLoad(target: Target, run: number): Promise<Load> {
  const admin = clientAt(target.url, target.adminToken);
  const schema = `${UC}/delta/v1/catalogs/bench/schemas/created`;
  const requests = await inParallel(range(COMMITTING_TABLES), 4, async (index) => {
    const name = `m${run}_${index}`;
    const staged = await admin.post(`${schema}/staging-tables`, { name });
    const required = Object.entries(staged["required-properties"]).map(([key, value]) => [key, value ?? "0"]);
    await admin.post(`${schema}/tables`, {
      name,
      location: staged.location,
      "table-type": "MANAGED",
      columns: structOf(columns),
      protocol: {
        "min-reader-version": 3,
        "min-writer-version": 7,
        "reader-features": features,
        "writer-features": [...features, "inCommitTimestamp"],
      },
      properties: Object.fromEntries(required),
      "last-commit-timestamp-ms": 1,
    });
    target.publishCommits?.(staged.location);
    const uuid = staged["table-id"];
    const commit = {
      version: "#lap",
      timestamp: "#lap",
      "file-name": `{padded}.${uuid}.json`,
      "file-size": 1000,
      "file-modification-timestamp": "#lap",
    };
    const updates = [
      { action: "set-latest-backfilled-version", "latest-published-version": "#last" },
      { action: "add-commit", commit },
    ];
    const body = JSON.stringify({ requirements: [{ type: "assert-table-uuid", uuid }], updates }).replace(
      /"#(\w+)"/g,
      "{$1}",
    );
    return { method: "POST", path: `${schema}/tables/${name}`, token: target.adminToken, body };
  });
  return { requests, status: 200, text: '"latest-table-version":' };
}

/** One object of each other kind, read over and over. */
export async function otherKindLoads(target: Target): Promise<Record<string, Load>> {
  const admin = clientAt(target.url, target.adminToken);
  const place = { catalog_name: "bench", schema_name: "created", name: "one" };
  const { volume_id } = await admin.post("~/volumes", { ...place, volume_type: "MANAGED" });
  await admin.post("~/models", { ...place, name: "model" });
  await admin.post("~/functions", { function_info: { ...place, full_data_type: "int", routine_definition: "1" } });
  await admin.post("~/tables", {
    ...place,
    table_type: "VIEW",
    view_definition: "SELECT column_8 FROM bench.sales.t0",
    columns: [{ ...columns[8], position: 0 }],
  });
  const token = target.adminToken;
  const get = (path: string): Load => ({
    requests: [{ method: "GET", path: `${UC}/${path}`, token }],
    status: 200,
    text: '"full_name":',
  });
  const body = JSON.stringify({ volume_id, operation: "READ_VOLUME" });
  return {
    "Get catalog": get("catalogs/bench"),
    "Get schema": get("schemas/bench.sales"),
    "Get view": get("tables/bench.created.one"),
    "Get volume": get("volumes/bench.created.one"),
    "Get function": get("functions/bench.created.one"),
    "Get model": get("models/bench.created.model"),
    "Get external location": get("external-locations/lake"),
    "Get storage credential": get("storage-credentials/lake"),
    "Volume credential": {
      requests: [{ method: "POST", path: `${UC}/temporary-volume-credentials`, token, body }],
      status: 200,
      text: '"sas_token":"',
    },
  };
}
