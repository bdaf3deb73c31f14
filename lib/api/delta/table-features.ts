// A table's protocol, domains and UniForm metadata, as the Delta API sends them.
import { z } from "zod";
import { FEATURE_PREFIX } from "../../catalog/commits/metadata.ts";
import { invalid } from "../../model/errors.ts";
import type { Properties } from "../../model/securable.ts";
import { covers, parseStoragePath } from "../../model/storage-path.ts";
import { ROW_ID_PROPERTY } from "./wire.ts";

const features = z.array(z.string().min(1).max(200)).max(200).default([]);

export const protocolInput = z.object({
  "min-reader-version": z.int().positive(),
  "min-writer-version": z.int().positive(),
  "reader-features": features,
  "writer-features": features,
});

type Protocol = z.infer<typeof protocolInput>;

/** What Delta itself asks of a catalog-managed table, and no more, so that as many readers as possible can read it. */
export const requiredProtocol: Protocol = {
  "min-reader-version": 3,
  "min-writer-version": 7,
  "reader-features": ["catalogManaged", "vacuumProtocolCheck"],
  "writer-features": ["catalogManaged", "vacuumProtocolCheck", "inCommitTimestamp"],
};

export function checkManagedProtocol(protocol: Protocol): void {
  for (const side of ["reader", "writer"] as const) {
    const [least, needed] = [requiredProtocol[`min-${side}-version`], requiredProtocol[`${side}-features`]];
    const listed = protocol[`${side}-features`];
    if (protocol[`min-${side}-version`] >= least && needed.every((feature) => listed.includes(feature))) continue;
    throw invalid(`A catalog-managed table needs ${side} version ${least} with the features ${needed.join(", ")}.`);
  }
}

export const protocolProperties = (protocol: Protocol): Properties => ({
  "delta.minReaderVersion": String(protocol["min-reader-version"]),
  "delta.minWriterVersion": String(protocol["min-writer-version"]),
  ...Object.fromEntries(
    [...protocol["reader-features"], ...protocol["writer-features"]].map((name) => [
      FEATURE_PREFIX + name,
      "supported",
    ]),
  ),
});

export const domainsInput = z.object({
  "delta.clustering": z.object({ clusteringColumns: z.array(z.array(z.string())) }).optional(),
  "delta.rowTracking": z.object({ rowIdHighWaterMark: z.int() }).optional(),
});

export const domainProperty = { "delta.clustering": "delta.clusteringColumns", "delta.rowTracking": ROW_ID_PROPERTY };

export function domainProperties(domains: z.infer<typeof domainsInput> = {}): Properties {
  const { "delta.clustering": clustering, "delta.rowTracking": rows } = domains;
  return {
    ...(clustering && { [domainProperty["delta.clustering"]]: JSON.stringify(clustering.clusteringColumns) }),
    ...(rows && { [ROW_ID_PROPERTY]: String(rows.rowIdHighWaterMark) }),
  };
}

export const count = z.int().nonnegative();

export const uniformInput = z.object({
  iceberg: z.object({
    "metadata-location": z.string().max(2000).optional(),
    "converted-delta-version": count.optional(),
    "converted-delta-timestamp": count.optional(),
    "base-converted-delta-version": count.optional(),
  }),
});

/** Iceberg readers follow the conversion, so it must come with every commit of a UniForm table, and stay in its folder. */
export function checkUniform(
  uniform: z.infer<typeof uniformInput> | undefined,
  properties: Properties | undefined,
  location: string,
): void {
  const isEnabled = /\biceberg\b/.test(properties?.["delta.universalFormat.enabledFormats"] ?? "");
  if (isEnabled !== (uniform !== undefined)) {
    throw invalid("Send 'uniform' if, and only if, the property delta.universalFormat.enabledFormats names iceberg.");
  }
  const file = uniform?.iceberg["metadata-location"];
  if (uniform && !(file && covers(parseStoragePath(location), parseStoragePath(file)))) {
    throw invalid(`The Iceberg metadata-location must lie inside ${location}.`);
  }
}
