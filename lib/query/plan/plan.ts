// The query plan: everything that an outside engine needs to answer one query for one user.

import { requireFiles } from "../../broker/credentials.ts";
import { signDirectory, signForTrustedEngine } from "../../broker/sign.ts";
import type { Call } from "../../call/call.ts";
import { qualified } from "../../catalog/bind-sql.ts";
import type { Sas } from "../../lake/lake.ts";
import { analyze } from "../../language/analyze.ts";
import type { Expression, Node, Query } from "../../language/ast.ts";
import type { NamedType } from "../../language/compile.ts";
import { cast } from "../../language/nodes.ts";
import { printExpression, printQuery } from "../../language/print.ts";
import { valueType } from "../../language/values/types.ts";
import { ServiceError } from "../../model/errors.ts";
import { sameName } from "../../model/names.ts";
import { captureLineage } from "../capture.ts";
import { concealed } from "../resolve/concealed.ts";
import { withMembershipsSpelledOut } from "../resolve/membership.ts";
import { Resolver } from "../resolve/resolve.ts";
import {
  isBound,
  type Source,
  sourceNameOf,
  type TableSource,
  type ViewSource,
  withInputs,
} from "../resolve/sources.ts";
import { combined, conditionOf, type Need, needOf, partitionFilterOf } from "../scan/pruning.ts";
import { selectsStar } from "../schemas.ts";
import { forEngine, refuseAmbiguousCalls } from "./engine-sql.ts";

export interface PlanRequest {
  /** A query, or the names of tables and views. */
  readonly subject: Query | readonly string[];
  readonly defaults: readonly string[];
  readonly isTrusted: boolean;
  /** Unless it is given, only the logs that a policy depends on are read. */
  readonly readLogs?: boolean;
  readonly listPartitions?: boolean;
}

const TABLES_AT_ONCE = 16;
const WHOLE: Need["readings"] = [[]];

/** How to read text files. Any other property could point an engine at other files. */
const readerOption =
  /^(?:option\.)?(header|sep|delimiter|quote|escape|nullValue|multiLine|(?:date|timestamp)Format|encoding|comment)$/i;

const needsTrust = (what: string): ServiceError =>
  new ServiceError(
    "PERMISSION_DENIED",
    `${what}, so the plan goes only to a trusted engine. Use the SQL statements API, or send a trusted engine's token too.`,
  );

/** Without a trusted engine, a plan holds only what the caller could ask for table by table. */
async function signAlone(call: Call, source: TableSource): Promise<Sas> {
  const { table } = source;

  if (isBound(source)) throw needsTrust(`${table.fullName} has a row filter or column mask for ${call.caller.name}`);
  const permit = await requireFiles(call, "read", table);
  call.require("externalUse", table);
  return signDirectory(call, permit);
}

/** A protection belongs to one table, one caller and one version of the metastore. */
const descriptions = new WeakMap<TableSource["protection"], { defaults: string; inLog?: InLog; text: string }>();

let storedTables: Promise<typeof import("../scan/stored-table.ts")> | undefined;

interface InLog extends Pick<TableSource, "fields" | "partitionColumns"> {
  readonly version?: number;
}

/** While a log stands still, its fields are the same objects. */
const isSameLayout = (a: InLog | undefined, b: InLog | undefined): boolean =>
  a?.partitionColumns === b?.partitionColumns &&
  a?.fields.length === b?.fields.length &&
  (a?.fields ?? []).every((field, index) => field === b?.fields[index]);

class Planner {
  readonly #call: Call;
  readonly #request: PlanRequest;
  readonly #prefix: string;
  readonly #defaults: string;

  constructor(call: Call, request: PlanRequest) {
    this.#call = call;
    this.#request = request;
    this.#defaults = JSON.stringify(request.defaults);
    this.#prefix = `plan_${call.trail.id.replaceAll("-", "")}_`;
  }

  nameOf = ({ name }: Source): string => this.#prefix + name;

  async #forEngine<T extends Node>(tree: T): Promise<T> {
    return forEngine(await withMembershipsSpelledOut(this.#call, tree), this.#prefix, this.#request.defaults);
  }

  querySql = async (query: Query): Promise<string> => printQuery(await this.#forEngine(query));

  async #sql(expression: Expression): Promise<string> {
    return printExpression(await this.#forEngine(expression));
  }

  #heading(source: TableSource | ViewSource) {
    return {
      kind: source.kind.toUpperCase(),
      full_name: source.table.fullName,
      inputs: source.inputs.map(this.nameOf),
    };
  }

  async view(view: ViewSource) {
    const { query, fields } = view;
    return {
      name: this.nameOf(view),
      borrowed: view.isBorrowed,
      ...this.#heading(view),
      sql: await this.querySql(query),
      column_names: fields.map(({ name }) => name),
      match_by_name: selectsStar(query),
    };
  }

  async #inLog(source: TableSource, sas: Sas): Promise<InLog | undefined> {
    const readsLog = this.#request.readLogs ?? (isBound(source) || source.isLookup);
    if (!readsLog || source.asOf || source.table.object.spec.format !== "DELTA") return undefined;
    storedTables ??= import("../scan/stored-table.ts");
    return (await storedTables).checkedAgainstLog(this.#call, source, sas);
  }

  async #partitions(source: TableSource, readings: Need["readings"]) {
    const [{ Execution }, { withSandbox }] = await Promise.all([
      import("../execution.ts"),
      import("../sandbox/sandbox.ts"),
    ]);
    return withSandbox(this.#call, undefined, (sandbox) =>
      new Execution(this.#call, this.#request, sandbox).partitionsOf(source, readings),
    );
  }

  async #policies(
    { rowFilter, masks }: TableSource,
    fields: readonly NamedType[],
    partitionColumns: readonly string[],
    readings: Need["readings"],
  ) {
    const partitions = fields.filter(({ name }) => partitionColumns.includes(name));
    const stored = new Set(fields.flatMap((field) => (partitions.includes(field) ? [] : field.name.toLowerCase())));
    const conditions = [rowFilter && partitionFilterOf(rowFilter, stored), conditionOf(readings, partitions)];
    const partitionFilter = combined(
      "and",
      conditions.filter((condition) => condition !== undefined),
    );
    return {
      columns: fields.map(({ name, type }) => ({ name, type })),
      partition_columns: partitionColumns,
      row_filter: rowFilter && (await this.#sql(rowFilter)),
      masks: await Promise.all(
        masks.map(async ({ column, expression }) => {
          const type = fields.find(({ name }) => sameName(name, column))?.type ?? "void";
          return { column, expression: await this.#sql(cast(expression, valueType(type))) };
        }),
      ),
      partition_filter: partitionFilter && (await this.#sql(partitionFilter)),
    };
  }

  /** The fields of a table that hold no credential, as the inside of a JSON object. */
  async #description(source: TableSource, readings: Need["readings"], inLog?: InLog): Promise<string> {
    const { asOf } = source;
    const { id, spec, properties = {} } = source.table.object;
    const { fields, partitionColumns } = inLog ?? source;
    const options = Object.entries(properties).flatMap(([key, value]) => {
      const option = readerOption.exec(key)?.[1];
      return option ? [[option, value]] : [];
    });
    return JSON.stringify({
      ...this.#heading(source),
      url: source.table.object.path,
      table_id: id,
      data_source_format: spec.format,
      catalog_managed: spec.catalogManaged,
      options: Object.fromEntries(options),
      as_of: asOf && { by: asOf.by, expression: await this.#sql(asOf.value) },
      // An earlier version may have been partitioned otherwise.
      ...(await this.#policies(source, fields, partitionColumns, asOf ? WHOLE : readings)),
      partitions: this.#request.listPartitions ? await this.#partitions(source, readings) : undefined,
    }).slice(1, -1);
  }

  /** As JSON text, most of which is the same for the caller's next plan. */
  async table(source: TableSource, readings: Need["readings"]): Promise<string> {
    const { isTrusted, listPartitions } = this.#request;
    const defaults = this.#defaults;
    const sas = await (isTrusted ? signForTrustedEngine(this.#call, source.permit) : signAlone(this.#call, source));
    const inLog = await this.#inLog(source, sas);
    const isUsual =
      !listPartitions && !source.asOf && source.inputs.length === 0 && readings.some(({ length }) => length === 0);
    const known = isUsual ? descriptions.get(source.protection) : undefined;
    const isKnown = known?.defaults === defaults && isSameLayout(known.inLog, inLog);
    const text = isKnown ? known.text : await this.#description(source, readings, inLog);
    if (isUsual && !isKnown) descriptions.set(source.protection, { defaults, inLog, text });
    const credential = `"sas_token":"${sas.token}","expiration_time":${sas.expiresAt}`;
    const version = inLog?.version === undefined ? "" : `"version":${inLog.version},`;
    return `{"name":"${this.nameOf(source)}","borrowed":${source.isBorrowed},${credential},${version}${text}}`;
  }
}

async function resolved(call: Call, resolver: Resolver, { subject, defaults }: PlanRequest) {
  if ("kind" in subject) return resolver.statement(subject);
  const inputs: Source[] = [];
  for (const name of subject)
    inputs.push(
      await resolver.table(await call.find("table", defaults.length > 0 ? qualified(name.split("."), defaults) : name)),
    );
  return { inputs, tree: undefined };
}

/** The plan as JSON text. Each relation comes after those that it reads. */
export async function planQuery(call: Call, request: PlanRequest): Promise<string> {
  const resolver = new Resolver(call, request);
  const { tree, inputs } = await resolved(call, resolver, request);
  if (resolver.hasBorrowed && !request.isTrusted) {
    throw needsTrust(
      `A view, function or policy in the query uses something that ${call.caller.name} may not use directly`,
    );
  }
  if ("kind" in request.subject) refuseAmbiguousCalls(request.subject, inputs);
  const analysis =
    tree &&
    analyze(tree, {
      table(reference) {
        const source = inputs.find(({ name }) => name === sourceNameOf(reference));
        return source?.fields.length ? { id: source.name, columns: source.fields } : undefined;
      },
    });
  const planner = new Planner(call, request);
  const relationOf = async (source: Source): Promise<string | undefined> => {
    if (source.kind !== "table") return source.kind === "view" ? JSON.stringify(await planner.view(source)) : undefined;
    const readings = analysis ? needOf(source, analysis.scans).readings : [];
    return planner
      .table(source, readings.length > 0 ? readings : WHOLE)
      .catch((error) => Promise.reject(source.isVisible ? error : concealed(error)));
  };
  const relations: string[] = [];
  // Listing partitions takes one of the few places for a query.
  for (const pending = withInputs(inputs); pending.length > 0; ) {
    const some = pending.splice(0, request.listPartitions ? 1 : TABLES_AT_ONCE);
    // All end before any failure is thrown, so that none adds to the trail after its event.
    for (const outcome of await Promise.allSettled(some.map(relationOf))) {
      if (outcome.status === "rejected") throw outcome.reason;
      if (outcome.value) relations.push(outcome.value);
    }
  }
  await captureLineage(call, { inputs, columns: analysis?.columns ?? [] });
  const head = JSON.stringify({
    plan_id: call.trail.id,
    user: call.caller.name,
    trusted_engine: request.isTrusted,
    sql: tree && (await planner.querySql(tree)),
    inputs: inputs.map(planner.nameOf),
  });
  return `${head.slice(0, -1)},"relations":[${relations}]}`;
}
