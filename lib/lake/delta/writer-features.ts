import { failedPrecondition } from "../../model/errors.ts";
import { fieldsWithin, isEnabled, readerFeatures, refuseFeatures, type TableState } from "./table-state.ts";

export type WriteMode = "append" | "overwrite";

/** Features that adding and removing whole files honours, or that are refused below only when a table uses them. */
const writerFeatures = new Set([
  ...readerFeatures,
  "allowColumnDefaults",
  "appendOnly",
  "changeDataFeed",
  "checkConstraints",
  "checkpointProtection",
  "domainMetadata",
  "generatedColumns",
  "identityColumns",
  "inCommitTimestamp",
  "invariants",
  "rowTracking",
]);

const featureByColumnKey = [
  ["delta.invariants", "invariants"],
  ["delta.generationExpression", "generatedColumns"],
  ["delta.identity.", "identityColumns"],
  ["CURRENT_DEFAULT", "allowColumnDefaults"],
] as const;

/** Refuses a write that would break one of the table's rules. Call it before writing data files, to fail early. */
export function checkWritable(state: TableState, mode: WriteMode): void {
  const { protocol, metadata, schema } = state;
  if (protocol.minWriterVersion > 7) refuseFeatures("write", [`writer version ${protocol.minWriterVersion}`]);
  const columnKeys = fieldsWithin(schema).flatMap((field) => Object.keys(field.metadata));
  const hasConstraint = Object.keys(metadata.configuration).some((key) => /^delta\.constraints\./i.test(key));
  refuseFeatures("write", [
    ...(protocol.writerFeatures?.filter((feature) => !writerFeatures.has(feature)) ?? []),
    ...featureByColumnKey
      .filter(([start]) => columnKeys.some((key) => key.startsWith(start)))
      .map(([, feature]) => feature),
    ...(hasConstraint ? ["checkConstraints"] : []),
  ]);
  const reserved = schema.fields.find(({ name }) => /^_(?:change_type|commit_version|commit_timestamp)$/i.test(name));
  if (reserved && isEnabled(state, "delta.enableChangeDataFeed")) {
    throw failedPrecondition(`The change data feed has a column ${reserved.name} of its own. Rename the table's.`);
  }
  if (mode === "overwrite" && isEnabled(state, "delta.appendOnly")) {
    throw failedPrecondition(
      "The table is append-only. To overwrite it, first set its property delta.appendOnly to false.",
    );
  }
}
