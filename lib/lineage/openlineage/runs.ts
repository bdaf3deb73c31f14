// The events of a run add up: each may name only some of its inputs and outputs.
import type { Call } from "../../call/call.ts";
import { DAY, SECOND } from "../../model/clock.ts";
import type { Partition } from "../../store/store.ts";
import { bytesOf, MAX_COLUMN_BYTES } from "../edge-store.ts";
import { type Identifier, urlOf } from "./datasets.ts";
import type { Dataset, LineageEvent } from "./event.ts";

const RUN_SECONDS = (2 * DAY) / SECOND;
/** A stream can name new datasets for ever, so a run is remembered only up to this many pairs of them. */
const MAX_PAIRS = 1000;

type Sides = Readonly<Record<"inputs" | "outputs", readonly Identifier[]>>;

/** Each of `later` as it is, with its facets. */
function union(earlier: readonly Identifier[], later: readonly Dataset[]): Dataset[] {
  const named = new Set(later.map(urlOf));
  return [...later, ...earlier.filter((one) => !named.has(urlOf(one)))];
}

const identifiersOf = (datasets: readonly Dataset[]): Identifier[] => [
  ...new Map(datasets.map(({ namespace, name }) => [urlOf({ namespace, name }), { namespace, name }])).values(),
];

/** The event, with the datasets of the run's earlier events. */
export async function withEarlierDatasets({ services, caller }: Call, event: LineageEvent): Promise<LineageEvent> {
  if (!event.run) return event;
  const partition: Partition = { container: "state", name: `lineage-runs:${caller.id}` };
  const key = event.run.runId.toLowerCase();
  const [record] = await services.store.read<Sides>(partition, [key]);
  const earlier = record?.value ?? { inputs: [], outputs: [] };
  const [inputs, outputs] = [union(earlier.inputs, event.inputs), union(earlier.outputs, event.outputs)];
  const value = { inputs: identifiersOf(inputs), outputs: identifiersOf(outputs) };
  const hasGrown = value.inputs.length + value.outputs.length > earlier.inputs.length + earlier.outputs.length;
  const fits = (value.inputs.length || 1) * (value.outputs.length || 1) <= MAX_PAIRS;
  if (event.eventType !== "COMPLETE" && hasGrown && fits && bytesOf(value) <= MAX_COLUMN_BYTES) {
    await services.store.commit(partition, [{ type: "put", key, value, ttlSeconds: RUN_SECONDS }]);
  }
  return { ...event, inputs, outputs };
}
