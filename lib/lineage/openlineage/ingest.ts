// From OpenLineage events to edges.
import type { Call } from "../../call/call.ts";
import { hasCode, ServiceError } from "../../model/errors.ts";
import { shown } from "../../model/names.ts";
import { type Edge, type End, ownEnd, type Process, pairsByTable, stampOf } from "../edge.ts";
import { saveEdges } from "../edge-store.ts";
import { type Place, requireWritable } from "../places.ts";
import { traceOutput } from "./columns.ts";
import { Datasets, urlOf } from "./datasets.ts";
import type { Dataset, LineageEvent } from "./event.ts";
import { withEarlierDatasets } from "./runs.ts";

const MAX_EDGES = 10_000;

const processTypes = new Map<string | undefined, Process["type"]>([
  ["NOTEBOOK", "notebook"],
  ["DASHBOARD", "dashboard"],
  ["REPORT", "dashboard"],
]);

export interface Outcome {
  readonly edges: Edge[];
  /** Why each dataset that was left out was left out. */
  readonly ignored: string[];
  /** Set when the event is malformed, or the sender may write none of the outputs. */
  refusal?: ServiceError;
}

class Reading {
  readonly #call: Call;
  readonly #datasets: Datasets;
  #edges = 0;

  constructor(call: Call) {
    this.#call = call;
    this.#datasets = new Datasets(call);
  }

  async outcomeOf(sent: LineageEvent): Promise<Outcome> {
    const [call, datasets] = [this.#call, this.#datasets];
    const outcome: Outcome = { edges: [], ignored: [] };
    const { job, eventType, run } = sent;
    if (!job || eventType === "FAIL" || eventType === "ABORT") return outcome;
    const event = await withEarlierDatasets(call, sent);
    const type = processTypes.get(job.facets?.jobType?.jobType.toUpperCase()) ?? "job";
    // Spark puts a target's path in its job's name, and seeing a job gives no right to that path.
    const name = `${job.namespace}/${job.name.replace(/(?:abfss?|wasbs?|s3[an]?|gs):\/\/.*\//is, "")}`;
    const process = { type, name, runId: run?.runId };
    const add = (source: End, target: End, details?: Pick<Edge, "columns" | "complete">): void => {
      if (++this.#edges > MAX_EDGES) {
        const remedy = "Send fewer events at a time, or one event for each output.";
        throw new ServiceError("REQUEST_TOO_LARGE", `The request makes more than ${MAX_EDGES} edges. ${remedy}`);
      }
      outcome.edges.push({ source, target, origin: "run", columns: [], via: [process], ...details, ...stampOf(call) });
    };

    const [inputs, outputs] = [await this.#known(event.inputs, outcome), await this.#known(event.outputs, outcome)];
    // In another engine's SQL, a name of three parts means a table of that engine.
    const sql = /spark|databricks|hive/i.test(job.facets?.sql?.dialect ?? "") && job.facets?.sql?.query;
    const written = sql ? await (await import("./from-sql.ts")).writtenBy(call, datasets, event, sql) : undefined;
    // The listener names no output for an UPDATE.
    if (written?.target && event.outputs.length === 0) outputs.set(written.target.end.id, { place: written.target });

    // A job is a node of its own where it only reads or only writes, which is known once it has ended.
    const jobEnd = (!run || eventType === "COMPLETE") && ownEnd(type, process.name, call.caller.id);
    if (jobEnd && event.outputs.length === 0 && !written)
      for (const { place } of inputs.values()) add(place.end, jobEnd);

    const refusals: ServiceError[] = [];
    for (const { place: target, dataset } of outputs.values()) {
      const refusal = await this.#refusalOf(target);
      if (refusal) {
        refusals.push(refusal);
        continue;
      }
      const statement = written?.target?.end.id === target.end.id ? written : undefined;
      const { columns, complete, places } = await traceOutput(datasets, dataset, statement?.analysis);
      const pairs = pairsByTable(columns);
      const read = [...[...inputs.values()].map(({ place }) => place), ...places, ...(statement?.sources ?? [])];
      if (pairs.has(target.end.id)) read.push(target);
      if (jobEnd && read.length === 0) add(jobEnd, target.end);
      const sources = new Map(read.map(({ end }) => [end.id, end]));
      for (const [id, end] of sources) add(end, target.end, { columns: pairs.get(id) ?? [], complete });
    }
    outcome.ignored.push(...refusals.map(({ message }) => message));
    if (refusals.length === outputs.size) outcome.refusal = refusals[0];
    return outcome;
  }

  async #known(listed: readonly Dataset[], { ignored }: Outcome) {
    const known = new Map<string, { place: Place; dataset?: Dataset }>();
    const places = await Promise.all(listed.map((dataset) => this.#datasets.placeOf(dataset)));
    for (const [index, dataset] of listed.entries()) {
      const place = places[index];
      if (!place) ignored.push(`${shown(urlOf(dataset))} is not a valid path, or an object that you may see.`);
      else if (!known.get(place.end.id)?.dataset?.facets?.columnLineage) known.set(place.end.id, { place, dataset });
    }
    return known;
  }

  #refusalOf(target: Place): Promise<ServiceError | undefined> {
    return requireWritable(this.#call, target).then(
      () => undefined,
      (error: unknown) => (hasCode(error, "PERMISSION_DENIED") ? error : Promise.reject(error)),
    );
  }
}

/** One outcome for each event, or for the fault that kept it from being read. Their edges are durable once it resolves. */
export async function ingestEvents(call: Call, events: readonly (LineageEvent | ServiceError)[]): Promise<Outcome[]> {
  call.require("browse", call.metastore);
  const reading = new Reading(call);
  const outcomes: Outcome[] = [];
  for (const event of events) {
    outcomes.push(
      event instanceof ServiceError ? { edges: [], ignored: [], refusal: event } : await reading.outcomeOf(event),
    );
  }
  const edges = outcomes.flatMap((outcome) => outcome.edges);
  const refused = outcomes.filter(({ refusal }) => refusal).length;
  call.trail.note({ events: events.length, edges: edges.length, refused: refused || undefined });
  await saveEdges(call.services.store, edges);
  return outcomes;
}
