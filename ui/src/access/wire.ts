import type { WireExplanation } from "../../../lib/api/review/present-access.ts";
import { OURS, withParams } from "../api/client.ts";
import { getting } from "../api/hooks.ts";
import { type ObjectRef, objectParams } from "../api/objects.ts";

export type Explanation = WireExplanation;
export type Step = Explanation["steps"][number];
export type Level = Explanation["access"];
/** What an explanation, a holder and a previewed change share. */
export type Access = Pick<
  Explanation,
  "principal" | "principal_type" | "row_filter" | "masked_columns" | "credential" | "expires_at"
>;

export const explanationQuery = (on: ObjectRef, action?: string, principal?: string) =>
  getting<Explanation>(withParams(`${OURS}/access/explanation`, { ...objectParams(on), action, principal }));

export const missingGrantsIn = ({ steps }: Explanation) =>
  steps.flatMap(({ type, privilege, securable_type, full_name }) =>
    type === "missing_grant" && privilege ? { privilege, securable_type, full_name } : [],
  );

const actionLabels: Readonly<Record<string, string>> = {
  get: "see",
  grant: "manage",
};

export const verbOf = (action: string): string => actionLabels[action] ?? action.replaceAll("_", " ");
