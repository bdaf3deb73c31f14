// The Delta API's requirements and updates, as one update of a table.

import { z } from "zod";
import { requirementFailed, type TableUpdate } from "../../catalog/commits/delta-tables.ts";
import { FEATURE_PREFIX, type MetadataEdit, metadataCommitProperties } from "../../catalog/commits/metadata.ts";
import { columnsOf, partitionColumnsOf, structOf } from "../../model/column.ts";
import { invalid } from "../../model/errors.ts";
import { shown } from "../../model/names.ts";
import type { Properties } from "../../model/securable.ts";
import { properties } from "../input.ts";
import {
  checkManagedProtocol,
  checkUniform,
  count,
  domainProperties,
  domainProperty,
  domainsInput,
  protocolInput,
  protocolProperties,
  uniformInput,
} from "./table-features.ts";
import { structInput } from "./wire.ts";

const commitInput = z
  .object({
    version: count,
    timestamp: count,
    "file-name": z.string(),
    "file-size": count,
    "file-modification-timestamp": count,
  })
  .transform((commit) => ({
    version: commit.version,
    timestamp: commit.timestamp,
    fileName: commit["file-name"],
    fileSize: commit["file-size"],
    fileModifiedAt: commit["file-modification-timestamp"],
  }));

const action = <const Name extends string, Shape extends z.ZodRawShape>(name: Name, shape: Shape) =>
  z.object({ action: z.literal(name), ...shape });

const update = z.discriminatedUnion("action", [
  action("add-commit", { commit: commitInput, uniform: uniformInput.optional() }),
  action("set-latest-backfilled-version", { "latest-published-version": count }),
  action("set-properties", { updates: properties }),
  action("remove-properties", { removals: z.array(z.string()) }),
  action("set-columns", { columns: structInput }),
  action("set-partition-columns", { "partition-columns": z.array(z.string()) }),
  action("set-table-comment", { comment: z.string().default("") }),
  action("set-protocol", { protocol: protocolInput }),
  action("set-domain-metadata", { updates: domainsInput }),
  action("remove-domain-metadata", { domains: z.array(z.enum(["delta.clustering", "delta.rowTracking"])) }),
  action("update-metadata-snapshot-version", { "last-commit-version": count, "last-commit-timestamp-ms": count }),
]);
type Update = z.infer<typeof update>;
type Updates = { readonly [One in Update as One["action"]]?: One };

const requirement = z.discriminatedUnion("type", [
  z.object({ type: z.literal("assert-table-uuid"), uuid: z.string() }),
  z.object({ type: z.literal("assert-etag"), etag: z.string() }),
]);
type Requirement = z.infer<typeof requirement>;
type Requirements = { readonly [One in Requirement as One["type"]]?: One };

export const updateInput = z.object({ requirements: z.array(requirement), updates: z.array(update).min(1) });

function byName<T>(items: readonly T[], nameOf: (item: T) => string): Record<string, T> {
  const named: Record<string, T> = {};
  for (const item of items) {
    if (named[nameOf(item)]) throw invalid(`A request may hold ${nameOf(item)} only once.`);
    named[nameOf(item)] = item;
  }
  return named;
}

function propertiesEdit(updates: Updates): MetadataEdit["properties"] {
  const protocol = updates["set-protocol"]?.protocol;
  const snapshot = updates["update-metadata-snapshot-version"];
  const set: Properties = {
    ...updates["set-properties"]?.updates,
    ...(protocol && protocolProperties(protocol)),
    ...domainProperties(updates["set-domain-metadata"]?.updates),
    ...(snapshot &&
      metadataCommitProperties({
        version: snapshot["last-commit-version"],
        timestamp: snapshot["last-commit-timestamp-ms"],
      })),
  };
  const removed = new Set([
    ...(updates["remove-properties"]?.removals ?? []),
    ...(updates["remove-domain-metadata"]?.domains ?? []).map((domain) => domainProperty[domain]),
  ]);
  const both = Object.keys(set).find((name) => removed.has(name));
  if (both !== undefined) throw invalid(`The request both sets and removes ${shown(both)}.`);
  const stays = ([name]: [string, string]): boolean =>
    !removed.has(name) && !(protocol && name.startsWith(FEATURE_PREFIX));
  return (current) => ({ ...Object.fromEntries(Object.entries(current).filter(stays)), ...set });
}

function metadataEdit(updates: Updates): MetadataEdit {
  const struct = updates["set-columns"]?.columns;
  const partitionColumns = updates["set-partition-columns"]?.["partition-columns"];
  return {
    properties: propertiesEdit(updates),
    comment: updates["set-table-comment"]?.comment,
    columns:
      (struct || partitionColumns) &&
      ((current) => columnsOf(struct ?? structOf(current), partitionColumns ?? partitionColumnsOf(current))),
  };
}

/** A writer that tracks rows reports its high water mark with every commit. */
const leavesMetadata = (one: Update, hasCommit: boolean): boolean =>
  one.action === "add-commit" ||
  one.action === "set-latest-backfilled-version" ||
  (one.action === "set-domain-metadata" && hasCommit && !one.updates["delta.clustering"]);

export function tableUpdateOf(body: z.infer<typeof updateInput>): TableUpdate {
  const requirements: Requirements = byName(body.requirements, ({ type }) => type);
  const updates: Updates = byName(body.updates, ({ action }) => action);
  const id = requirements["assert-table-uuid"]?.uuid.toLowerCase();
  if (id === undefined) throw invalid("Invalid field 'requirements': assert-table-uuid is required.");
  const added = updates["add-commit"];
  const metadata = body.updates.every((one) => leavesMetadata(one, !!added)) ? undefined : metadataEdit(updates);
  return {
    commit: added?.commit,
    uniform: added?.uniform,
    publishedVersion: updates["set-latest-backfilled-version"]?.["latest-published-version"],
    rowIdHighWaterMark: updates["set-domain-metadata"]?.updates["delta.rowTracking"]?.rowIdHighWaterMark,
    etag: requirements["assert-etag"]?.etag,
    metadata,
    checkTable: ({ object }) => {
      if (object.id !== id) throw requirementFailed(`The table's id is ${object.id}, not ${shown(id)}.`);
      if (!object.spec.catalogManaged) return;
      const { properties = {}, path = "" } = object;
      if (added) checkUniform(added.uniform, metadata?.properties?.(properties) ?? properties, path);
      if (updates["set-protocol"]) checkManagedProtocol(updates["set-protocol"].protocol);
      if (updates["update-metadata-snapshot-version"]) {
        throw invalid("A catalog-managed table's version moves by add-commit, not update-metadata-snapshot-version.");
      }
    },
  };
}
