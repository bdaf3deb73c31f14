// CREATE OR REPLACE TABLE.

import { isDeepStrictEqual } from "node:util";
import type { Permit } from "../access/decide.ts";
import type { Call, Change } from "../call/call.ts";
import type { Scope } from "../call/scope.ts";
import type { NewFile } from "../lake/delta/new-files.ts";
import type { TableState } from "../lake/delta/table-state.ts";
import type { Folder } from "../lake/lake.ts";
import { storeColumns } from "../metastore/columns.ts";
import { failedPrecondition } from "../model/errors.ts";
import { type FullName, sameName } from "../model/names.ts";
import type { Resolved } from "../model/securable.ts";
import { changeAfterLog, commented, openLogOf, shapeOf, tableLog } from "./log-first.ts";
import { parseExternalPath } from "./paths.ts";
import { save } from "./save.ts";
import { checkOwnPolicies } from "./table-policies.ts";
import type { Finish, NewTable } from "./tables.ts";
import { holdersOver, holdersRelyingOn } from "./weakening.ts";

type Table = Resolved<"table">;

/** Replacing a table needs the right to change every policy over it, and every one that looks things up in it. */
async function requireReplaceable(scope: Scope, table: Table): Promise<Permit<"replace", "table">> {
  const permit = scope.require("replace", table);
  for (const holder of [...holdersOver(table), ...(await holdersRelyingOn(scope.reader, table))])
    scope.require("setPolicy", holder);
  return permit;
}

const protectorsOf = ({ object: { spec, tags = [] } }: Table): unknown => [spec.rowFilter, spec.masks ?? [], tags];

/**
 * Empties a table and defines it anew. Its grants, tags and row filter stay, as do the masks and tags of columns whose
 * names do. `write` gives its new files, and the result is the number of rows in them.
 */
export async function replaceTable(
  call: Call,
  name: FullName,
  input: NewTable,
  finish?: Finish,
  write?: (folder: Folder, state: TableState) => Promise<readonly NewFile[]>,
): Promise<number> {
  const { target } = await call.permit("replace", "table", name);
  const { path, managed, spec: old } = target.object;
  const staysPut = input.location === undefined || (!managed && parseExternalPath(input.location) === path);
  if (
    !path ||
    !staysPut ||
    (input.format ?? "DELTA") !== "DELTA" ||
    old.format !== "DELTA" ||
    input.columns.length === 0
  ) {
    throw failedPrecondition(
      `Only a Delta table can be replaced, where it is and with a list of columns. Drop ${target.fullName} first.`,
    );
  }
  const snapshot = await openLogOf(call, target);
  if (!snapshot && write) throw failedPrecondition(`${target.fullName} has no Delta log to replace. Drop it first.`);
  const { redefined, commitDefinition, appendFiles } = await tableLog();
  const stale = Object.keys(snapshot?.metadata.configuration ?? {}).filter((key) => !key.startsWith("delta."));
  const next = snapshot && redefined(snapshot, { ...shapeOf(input.columns), set: input.properties, unset: stale });
  const columns = next ? commented(next, input.columns) : input.columns;
  const survives = ({ column }: { column?: string }): boolean =>
    column === undefined || columns.some((one) => sameName(one.name, column));

  let changesPolicies = false;
  const decide = async (change: Change, table: Table) => {
    const { id, spec, tags } = table.object;
    const permit = await requireReplaceable(change, table);
    const masks = spec.masks?.filter(survives);
    const saved = await save(change, permit, {
      spec: {
        ...spec,
        columns: storeColumns(change.transaction, id, columns),
        masks: masks?.length ? masks : undefined,
        constraints: undefined,
      },
      tags: tags?.filter(survives),
      comment: input.comment,
      properties: input.properties,
    });
    const finished = (await finish?.(change, saved)) ?? saved;
    await checkOwnPolicies(change, finished);
    changesPolicies = !isDeepStrictEqual(protectorsOf(finished), protectorsOf(table));
  };
  let holdsBack = false;
  let files: readonly NewFile[] = [];
  const rows = await changeAfterLog(call, target, decide, async () => {
    if (!snapshot || !next) return 0;
    files = (await write?.(snapshot.log.folder, next)) ?? [];
    holdsBack = changesPolicies;
    return commitDefinition(call, snapshot, next, "CREATE OR REPLACE TABLE", holdsBack ? [] : files);
  });
  // New rows wait until the catalog holds the policies declared for them, or a crash would leave them open.
  if (!snapshot || !next || !holdsBack || files.length === 0) return rows;
  return appendFiles(call, snapshot.log.folder, next.version, files);
}
