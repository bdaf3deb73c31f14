// The requests that race, each with what the model says of it. Few names and paths, so that they collide.
import type { AuditEvent } from "../../lib/model/audit-event.ts";
import { DAY } from "../../lib/model/clock.ts";
import { add, commitOf } from "../api/delta/support.ts";
import type { Json } from "../support/client.ts";
import { directory, HOST, type Request } from "./instance.ts";
import {
  anaMayRead,
  byId,
  childNamed,
  childrenOf,
  edited,
  isLive,
  type Kind,
  type Model,
  named,
  nameOf,
  occupantsOf,
  type Thing,
} from "./model.ts";
import { chance, pick } from "./virtual-time.ts";

export const OK = "ok";
export const RETENTION = 7 * DAY;
export const SCIM = "/api/2.0/preview/scim/v2";
export const LAKE = `abfss://lake@${HOST}`;

export interface Moment {
  readonly model: Model;
  readonly time: number;
  readonly isAnalyst: boolean;
}

export interface Action extends Request {
  /** The right answers at one moment: error codes, or what `summary` makes of a reply. */
  answers(moment: Moment): string[];
  summary?(reply: Json): string;
  /** The model once the event is committed. */
  apply?(model: Model, event: Pick<AuditEvent, "time" | "changes">): Model;
  readonly isCredential?: boolean;
  readonly commit?: { readonly version: number; readonly "file-name": string };
}

/** What a client knows when it makes its next request. */
export interface Knowledge {
  readonly model: Model;
  readonly readersId: string;
  readonly deltaTableId: string;
  readonly deltaVersion: number;
}

const ownName = (kind: Kind): string => pick(kind === "schema" ? ["s", "t"] : ["a", "b", "c"]);
const anyName = (kind: Kind): string => (kind === "schema" ? ownName(kind) : `${ownName("schema")}.${ownName(kind)}`);
const anyKind = (): Kind => pick(["schema", "table", "table", "table", "volume"]);

/** Mostly the name of something that exists. */
function likelyName(model: Model, kind: Kind): string {
  const thing = pick(model.things.filter((one) => one.kind === kind && isLive(model, one)));
  return thing && chance(0.8) ? nameOf(model, thing) : anyName(kind);
}

const refusals = (conditions: Record<string, unknown>): string[] => {
  const codes = Object.keys(conditions).filter((code) => conditions[code]);
  return codes.length > 0 ? codes : [OK];
};

const objectsIn = ({ changes = [] }: Pick<AuditEvent, "changes">): Json[] =>
  changes.filter(({ key }) => key.startsWith("o:")).map((change) => ({ ...change, id: change.key.slice(2) }));

export function create(kind: Kind, fullName: string, folder?: string): Action {
  const [schema = "", name = schema] = fullName.split(".");
  const path = kind === "table" ? `${LAKE}/${folder}` : undefined;
  const table = { table_type: "EXTERNAL", data_source_format: "DELTA", storage_location: path };
  const fields = {
    schema: {},
    volume: { volume_type: "MANAGED" },
    table: { ...table, columns: [{ name: "id", type_text: "int" }] },
  };
  const schemaIn = (model: Model) => (kind === "schema" ? undefined : named(model, "schema", schema));
  return {
    who: "root",
    method: "POST",
    path: `~/${kind}s`,
    body: { catalog_name: "c", schema_name: schema, name, ...fields[kind] },
    answers: ({ model }) =>
      kind !== "schema" && !schemaIn(model)
        ? ["NOT_FOUND"]
        : refusals({
            ALREADY_EXISTS: named(model, kind, fullName),
            INVALID_PARAMETER_VALUE: occupantsOf(model, path).length,
          }),
    apply(model, event) {
      const [{ id, after }] = objectsIn(event);
      const managed = kind === "volume";
      const thing = { id, kind, name, schemaId: schemaIn(model)?.id, path: managed ? after.path : path, managed };
      return { ...model, things: [...model.things, { ...thing, grants: [] }] };
    },
  };
}

/** A change to whatever has the name when it is decided. */
function changeOf(
  kind: Kind,
  name: string,
  request: Omit<Request, "who">,
  edit: (thing: Thing, time: number) => Partial<Thing>,
  conflicts = (_model: Model, _thing: Thing): Record<string, unknown> => ({}),
): Action {
  return {
    ...request,
    who: "root",
    answers({ model }) {
      const thing = named(model, kind, name);
      return thing ? refusals(conflicts(model, thing)) : ["NOT_FOUND"];
    },
    apply(model, { time }) {
      const thing = named(model, kind, name) as Thing;
      return edited(model, thing.id, edit(thing, time));
    },
  };
}

const deltaPath = (name: string): string => `~/delta/v1/catalogs/c/schemas/${name.replace(".", "/tables/")}`;

function rename({ model }: Knowledge): Action {
  const kind = anyKind();
  const name = likelyName(model, kind);
  const newName = pick((kind === "schema" ? ["s", "t", "u"] : ["a", "b", "c"]).filter((one) => !name.endsWith(one)));
  const request =
    kind === "table"
      ? { method: "POST", path: `${deltaPath(name)}/rename`, body: { "new-name": newName } }
      : { method: "PATCH", path: `~/${kind}s/c.${name}`, body: { new_name: newName } };
  return changeOf(
    kind,
    name,
    request,
    () => ({ name: newName }),
    (now, { schemaId }) => ({ ALREADY_EXISTS: childNamed(now, kind, schemaId, newName) }),
  );
}

function drop({ model }: Knowledge): Action {
  const kind = anyKind();
  const name = likelyName(model, kind);
  const request = { method: "DELETE", path: `~/${kind}s/c.${name}`, query: { force: "true" } };
  return changeOf(kind, name, request, (_, time) => ({ purgeAt: time + RETENTION }));
}

export function permit(kind: Kind, name: string, principal: string, privilege: string, gives: boolean): Action {
  const body = { changes: [{ principal, [gives ? "add" : "remove"]: [privilege] }] };
  const grant = `${principal} ${privilege}`;
  return changeOf(kind, name, { method: "PATCH", path: `~/permissions/${kind}/c.${name}`, body }, ({ grants }) => ({
    grants: [...grants.filter((held) => held !== grant), ...(gives ? [grant] : [])].sort(),
  }));
}

function grantOrRevoke({ model }: Knowledge): Action {
  const kind = pick<Kind>(["schema", "table"]);
  const name = likelyName(model, kind);
  const [principal = "", privilege = ""] = pick(named(model, kind, name)?.grants ?? [])?.split(" ") ?? [];
  if (principal && chance(0.5)) return permit(kind, name, principal, privilege, false);
  const wanted = kind === "schema" && chance(0.7) ? "USE_SCHEMA" : "SELECT";
  return permit(kind, name, pick(["ana", "readers", "analysts"]), wanted, true);
}

function undrop(knowledge: Knowledge): Action {
  const wanted = pick(knowledge.model.things.filter(({ purgeAt }) => purgeAt));
  if (!wanted) return drop(knowledge);
  return {
    who: "root",
    method: "POST",
    path: "@/undrop",
    body: { securable_type: wanted.kind, id: wanted.id },
    answers({ model, time }) {
      const thing = byId(model, wanted.id);
      if (!thing?.purgeAt || thing.purging || time >= thing.purgeAt || byId(model, thing.schemaId)?.purgeAt) {
        return ["NOT_FOUND"];
      }
      return refusals({
        ALREADY_EXISTS: childNamed(model, thing.kind, thing.schemaId, thing.name),
        INVALID_PARAMETER_VALUE: occupantsOf(model, thing.path).length,
      });
    },
    // Earlier events of the request drop the tables whose paths were taken.
    apply: (model, event) =>
      objectsIn(event).reduce(
        (next, { id }) => edited(next, id, { purgeAt: id === wanted.id ? undefined : event.time + RETENTION }),
        model,
      ),
  };
}

function joinReaders(readersId: string, isReader: boolean): Action {
  const operation = { op: isReader ? "add" : "remove", path: "members", value: [{ value: directory.ana.id }] };
  return {
    who: "root",
    method: "PATCH",
    path: `${SCIM}/Groups/${readersId}`,
    body: { Operations: [operation] },
    answers: () => [OK],
    apply: (model) => ({ ...model, isReader }),
  };
}

function commit({ model, deltaTableId: uuid, deltaVersion }: Knowledge): Action {
  const table = byId(model, uuid);
  const name = table ? nameOf(model, table) : anyName("table");
  const staged = commitOf(deltaVersion + 1);
  const metadata = chance(0.3) ? [{ action: "set-properties", updates: { writer: staged["file-name"] } }] : [];
  return {
    who: "root",
    method: "POST",
    path: deltaPath(name),
    body: { requirements: [{ type: "assert-table-uuid", uuid }], updates: [add(staged), ...metadata] },
    commit: staged,
    // The checker follows the ledger, and judges a conflict by it.
    answers({ model: now }) {
      const found = named(now, "table", name);
      return found ? [...(found.id === uuid ? [OK] : []), "ABORTED"] : ["NOT_FOUND"];
    },
    apply: (now) => now,
  };
}

const HIDDEN = ["NOT_FOUND", "PERMISSION_DENIED"];

function vend(knowledge: Knowledge): Action {
  const wanted = pick(knowledge.model.things.filter(({ kind }) => kind === "table"));
  if (!wanted) return getTable(knowledge);
  return {
    who: "ana",
    method: "POST",
    path: "~/temporary-table-credentials",
    body: { table_id: wanted.id, operation: "READ" },
    isCredential: true,
    summary: ({ url }) => url,
    answers({ model, isAnalyst }) {
      const table = byId(model, wanted.id);
      if (!table || !isLive(model, table)) return ["NOT_FOUND"];
      return [anaMayRead(model, table, isAnalyst) ? `${table.path}` : "PERMISSION_DENIED"];
    },
  };
}

function getTable({ model: known }: Knowledge): Action {
  const [who, name] = [pick(["ana", "root"] as const), likelyName(known, "table")];
  return {
    who,
    method: "GET",
    path: `~/tables/c.${name}`,
    summary: (table) => `${table.table_id} ${table.full_name}`,
    answers({ model, isAnalyst }) {
      const table = named(model, "table", name);
      if (table && (who === "root" || anaMayRead(model, table, isAnalyst))) return [`${table.id} c.${name}`];
      return who === "root" ? ["NOT_FOUND"] : HIDDEN;
    },
  };
}

function list({ model: known }: Knowledge): Action {
  const [kind, schemaName] = [anyKind(), likelyName(known, "schema")];
  const listed = (lines: string[]): string => `[${lines.sort().join(", ")}]`;
  return {
    who: "root",
    method: "GET",
    path: `~/${kind}s`,
    query: { catalog_name: "c", schema_name: schemaName },
    summary: (reply) => listed(reply[`${kind}s`].map((one: Json) => `${one.full_name} ${one[`${kind}_id`]}`)),
    answers({ model }) {
      const schema = kind === "schema" ? undefined : named(model, "schema", schemaName);
      if (kind !== "schema" && !schema) return ["NOT_FOUND"];
      return [listed(childrenOf(model, kind, schema?.id).map((one) => `c.${nameOf(model, one)} ${one.id}`))];
    },
  };
}

function createAny({ model }: Knowledge): Action {
  const kind = anyKind();
  const name = kind === "schema" ? ownName(kind) : `${likelyName(model, "schema")}.${ownName(kind)}`;
  return create(kind, name, pick(["p", "p/inner", "q", "r", "r/inner", "v"]));
}

const regroup = ({ model, readersId }: Knowledge): Action => joinReaders(readersId, !model.isReader);

const changes = [
  createAny,
  createAny,
  rename,
  rename,
  drop,
  undrop,
  undrop,
  grantOrRevoke,
  grantOrRevoke,
  regroup,
  commit,
];
const reads = [vend, getTable, list];

export function nextAction(knowledge: Knowledge, shareOfReads: number): Action {
  const { model } = knowledge;
  const isBare = !model.things.some((thing) => thing.kind === "table" && isLive(model, thing));
  return pick(isBare ? [createAny, undrop] : chance(shareOfReads) ? reads : changes)(knowledge);
}
