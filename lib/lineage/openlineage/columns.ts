// An output's column lineage, from its facet and from the statement's text.
import type { Analysis } from "../../language/analyze.ts";
import type { ColumnLineage } from "../../language/compile.ts";
import type { Place } from "../places.ts";
import type { Datasets } from "./datasets.ts";
import type { Dataset } from "./event.ts";

/** These choose or order rows, and give a column none of its value. */
const ROW_ROLES = new Set(["JOIN", "FILTER", "GROUP_BY", "SORT"]);

export interface Traced {
  readonly columns: readonly ColumnLineage[];
  readonly complete?: boolean;
  /** Those that the facet names, which need not be among the event's inputs. */
  readonly places: readonly Place[];
}

async function reportedColumns(datasets: Datasets, output: Dataset | undefined): Promise<Traced> {
  const columns: ColumnLineage[] = [];
  const places = new Set<Place>();
  const { fields = {}, dataset: ofWhole = [] } = output?.facets?.columnLineage ?? {};
  for (const dataset of ofWhole) {
    const place = await datasets.placeOf(dataset);
    if (place) places.add(place);
  }
  for (const [name, { inputFields }] of Object.entries(fields)) {
    const sources = [];
    let unresolved = false;
    for (const { transformations = [], field, ...dataset } of inputFields) {
      const place = await datasets.placeOf(dataset);
      if (place) places.add(place);
      if (transformations.length > 0 && transformations.every(({ subtype = "" }) => ROW_ROLES.has(subtype))) continue;
      if (place) sources.push({ table: place.end.id, column: field, fields: [] });
      else unresolved = true;
    }
    columns.push({ name, sources, unresolved });
  }
  return { columns, places: [...places] };
}

const sourcesOf = ({ sources }: ColumnLineage): string[] =>
  sources.map(({ table, column }) => `${table} ${column.toLowerCase()}`);

/**
 * The engine's word stands, and the text adds what it left out. Where the engine names a source that the text does
 * not, a name in the text meant something else, such as a temporary view.
 */
function better(reported: ColumnLineage | undefined, analyzed: ColumnLineage): ColumnLineage {
  if (!reported) return analyzed;
  const known = new Set(sourcesOf(analyzed));
  return !analyzed.unresolved && sourcesOf(reported).every((source) => known.has(source)) ? analyzed : reported;
}

export async function traceOutput(datasets: Datasets, output?: Dataset, analysis?: Analysis): Promise<Traced> {
  const { columns: reported, places } = await reportedColumns(datasets, output);
  const columns = new Map(reported.map((column) => [column.name.toLowerCase(), column]));
  for (const column of analysis?.columns ?? []) {
    columns.set(column.name.toLowerCase(), better(columns.get(column.name.toLowerCase()), column));
  }
  const all = [...columns.values()];
  if (all.every(({ sources }) => sources.length === 0) && !analysis?.complete) return { columns: [], places };
  const schema = output?.facets?.schema?.fields ?? [];
  const isCovered = analysis?.complete || schema.every(({ name }) => columns.has(name.toLowerCase()));
  return { columns: all, places, complete: isCovered && !all.some(({ unresolved }) => unresolved) };
}
