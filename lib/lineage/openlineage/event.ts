// The parts of an OpenLineage event that lineage is made from. Any other facet, or a malformed one, is ignored.
import { z } from "zod";

export const MAX_NAME_LENGTH = 2000;
const MAX_DATASETS = 1000;

/** Names are often URLs or connection strings. Their credentials and parameters are never stored. */
export const withoutSecrets = (text: string): string =>
  text
    .replace(/(\/\/[^/:@]*):(?!\d+[/;?]).*@/s, "$1@")
    .replace(/(\b(?:thin|oci):[^/:@]*)\/.*@/s, "$1@")
    .replace(
      /[?;&][^?;&=/]*=.*|(?:\bsig|password|pwd|secret|token|(?:account|access|api)[._-]?key)=.*|\beyJ[\w-]{10,}\..*/is,
      "",
    );

const name = z.string().min(1).max(MAX_NAME_LENGTH).transform(withoutSecrets);
const columnName = z.string().min(1).max(MAX_NAME_LENGTH);
const identified = { namespace: name, name };

const facet = <T>(schema: z.ZodType<T>) => schema.optional().catch(undefined);

export interface SchemaField {
  readonly name: string;
  readonly type?: string;
  readonly fields?: readonly SchemaField[];
}

const schemaField: z.ZodType<SchemaField> = z.object({
  name: columnName,
  type: z.string().optional(),
  get fields() {
    return z.array(schemaField).optional();
  },
});

const inputField = z.object({
  ...identified,
  field: columnName,
  transformations: z.array(z.object({ subtype: z.string().optional() })).optional(),
});

const dataset = z.object({
  ...identified,
  facets: facet(
    z.object({
      schema: facet(z.object({ fields: z.array(schemaField) })),
      symlinks: facet(z.object({ identifiers: z.array(z.object({ name: z.string() })).max(10) })),
      columnLineage: facet(
        z.object({
          fields: z.record(columnName, z.object({ inputFields: z.array(inputField) })),
          /** What affects the output as a whole, such as a filter's columns. */
          dataset: z.array(z.object(identified)).default([]),
        }),
      ),
    }),
  ),
});

const datasets = z.array(dataset).max(MAX_DATASETS).default([]);

/** A run event, a job event (no run) or a dataset event (no job, and no lineage). */
export const lineageEvent = z
  .object({
    eventTime: z.string(),
    eventType: z.enum(["START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER"]).optional(),
    run: z.object({ runId: z.guid() }).optional(),
    job: z
      .object({
        ...identified,
        facets: facet(
          z.object({
            sql: facet(z.object({ query: z.string(), dialect: z.string().default("spark") })),
            jobType: facet(z.object({ jobType: z.string() })),
          }),
        ),
      })
      .optional(),
    dataset: z.object(identified).optional(),
    inputs: datasets,
    outputs: datasets,
  })
  .refine(({ job, dataset }) => job || dataset, "an event needs a 'job' or a 'dataset'");

export type LineageEvent = z.infer<typeof lineageEvent>;
export type Dataset = z.infer<typeof dataset>;
