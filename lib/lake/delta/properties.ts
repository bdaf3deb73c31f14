// Delta's own table properties that can be set here. None needs a table feature that the writer lacks.
import { invalid } from "../../model/errors.ts";
import { shown } from "../../model/names.ts";
import { unsupported } from "./faults.ts";

type Form = readonly [pattern: RegExp, description: string];

const flag: Form = [/^(?:true|false)$/i, "true or false"];
const duration: Form = [
  /^(?:interval +)?(?:\d{1,9} +(?:week|day|hour|minute|(?:milli|micro)?second)s? *)+$/i,
  "such as 'interval 30 days'",
];

const forms = new Map<string, Form>([
  ["delta.appendOnly", flag],
  ["delta.enableChangeDataFeed", flag],
  ["delta.autoOptimize.optimizeWrite", flag],
  ["delta.autoOptimize.autoCompact", [/^(?:true|false|auto|legacy)$/i, "true, false, auto or legacy"]],
  ["delta.checkpointInterval", [/^[1-9]\d{0,8}$/, "a whole number above zero"]],
  ["delta.logRetentionDuration", duration],
  ["delta.deletedFileRetentionDuration", duration],
  ["delta.dataSkippingNumIndexedCols", [/^(?:-1|\d{1,9})$/, "a whole number, or -1 for all"]],
  ["delta.dataSkippingStringPrefixLength", [/^\d{1,9}$/, "a whole number"]],
  ["delta.dataSkippingStatsColumns", [/\S/, "a list of columns"]],
  ["delta.targetFileSize", [/^\d{1,15}(?:[kmgt]?b|[kmgt])?$/i, "a size such as 100mb"]],
]);

/** Spark can neither read nor write a table with a value that it cannot parse. */
export function checkProperties(properties: Readonly<Record<string, string>>): void {
  for (const [key, value] of Object.entries(properties).filter(([key]) => /^delta\./i.test(key))) {
    const form = forms.get(key);
    if (!form) throw unsupported(`Lakewarden cannot give a Delta table the property ${key}. Use Spark to set it.`);
    if (!form[0].test(value)) throw invalid(`The property ${key} must be ${form[1]}, not ${shown(value)}.`);
  }
}
