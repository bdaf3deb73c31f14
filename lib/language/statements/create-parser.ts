import { invalid } from "../../model/errors.ts";
import { tableFormats } from "../../model/specs.ts";
import type { Rule } from "../parser/base-parser.ts";
import { K, T } from "../parser/tokens.ts";
import { unsupported } from "../sql-errors.ts";
import { absentTypes, type Choices } from "./clause-parser.ts";
import { ColumnParser, ON_SPARK } from "./column-parser.ts";
import type { Clauses, ColumnDefinition, ConstraintDefinition, Creation, Statement } from "./statement.ts";

/** `OPTIONS (path '...')` is Spark's older way to say LOCATION. */
function withPathAsLocation(clauses: Clauses): Clauses {
  const options = Object.entries(clauses.options ?? {});
  const path = options.find(([key]) => key.toLowerCase() === "path");
  if (!path) return clauses;
  if (clauses.location !== undefined) throw invalid("LOCATION and the option path say the same thing. Give only one.");
  return { ...clauses, location: path[1], options: Object.fromEntries(options.filter((option) => option !== path)) };
}

/** CREATE, for every kind of object. */
export abstract class CreateParser extends ColumnParser {
  protected readonly create: Rule<Statement> = this.RULE("create", () => {
    if (this.saw("OR REPLACE")) return this.choose(this.replaceable(true));
    this.refuseAny("Lakewarden has no such objects.", ...absentTypes, "FOREIGN CATALOG");
    this.refuseAny("Create one through the REST API, which keeps its secret out of SQL.", "STORAGE CREDENTIAL");
    return this.choose<Statement>({
      CATALOG: () => this.container("createCatalog"),
      SCHEMA: () => this.container("createSchema"),
      DATABASE: () => this.container("createSchema"),
      ...this.replaceable(false),
      VOLUME: () => this.volume(false),
      "EXTERNAL VOLUME": () => this.volume(true),
      "EXTERNAL LOCATION": () => this.sub(this.location),
      "GOVERNED TAG": () => ({
        kind: "createGovernedTag",
        ifNotExists: this.saw("IF NOT EXISTS"),
        key: this.sub(this.label),
        description: this.following("DESCRIPTION", () => this.sub(this.string)),
        values: this.following("VALUES", () => this.strings()) ?? [],
      }),
      SHARE: () => ({
        kind: "createShare",
        ifNotExists: this.saw("IF NOT EXISTS"),
        name: this.sub(this.label),
        comment: this.comment(),
      }),
      RECIPIENT: () => {
        const head = { ifNotExists: this.saw("IF NOT EXISTS"), name: this.sub(this.label) };
        this.refuseAny("Leave it out: a recipient here gets a token.", "USING ID");
        return { kind: "createRecipient", ...head, ...this.clauses("COMMENT", "PROPERTIES") };
      },
    });
  });

  private replaceable(orReplace: boolean): Choices<Statement> {
    this.refuseAny("There are no sessions to hold one. Use WITH, or leave the word out.", "TEMPORARY", "TEMP");
    return {
      TABLE: () => this.createTable(orReplace, false),
      "EXTERNAL TABLE": () => this.createTable(orReplace, true),
      VIEW: () => this.createView(orReplace),
      FUNCTION: () => this.createFunction(orReplace),
      POLICY: () => ({ ...this.sub(this.policy), orReplace }),
    };
  }

  protected strings(): string[] {
    return this.listOrNone(() => this.sub(this.string));
  }

  private creation(orReplace = false): Creation {
    const ifNotExists = !orReplace && this.saw("IF NOT EXISTS");
    if (this.atWords("IF NOT")) throw this.errorAt(this.LA(1), "OR REPLACE and IF NOT EXISTS exclude each other");
    return { orReplace, ifNotExists, name: this.sub(this.name) };
  }

  protected storageUrl(): string {
    const url = this.sub(this.string);
    this.ignoreCredential();
    return url;
  }

  /** A path is opened with its external location's credential, whichever is named. */
  private ignoreCredential(): void {
    if (this.at(K.WITH, T.Open) && this.saw("WITH")) this.credential();
  }

  protected credential(): string {
    return this.parenthesized(() => {
      this.saw("STORAGE");
      return this.words("CREDENTIAL") && this.sub(this.label);
    });
  }

  private clauses(...offered: string[]): Clauses {
    const properties = (): Clauses => ({ properties: this.sub(this.properties) });
    const all: Choices<Clauses> = {
      COMMENT: () => ({ comment: this.sub(this.string) }),
      LOCATION: () => ({ location: this.storageUrl() }),
      "MANAGED LOCATION": () => ({ location: this.sub(this.string) }),
      "RETAIN DROPPED FOR": () => ({ retainHours: this.sub(this.hours) }),
      "WITH DBPROPERTIES": properties,
      "WITH PROPERTIES": properties,
      PROPERTIES: properties,
      TBLPROPERTIES: properties,
      OPTIONS: () => ({ options: this.sub(this.properties) }),
      USING: () => ({ format: this.sub(this.format) }),
      "PARTITIONED BY": () => ({
        partitionedBy: this.parenthesized(() =>
          this.list(() => ({
            name: this.sub(this.identifier),
            type: this.at(T.Name) ? this.sub(this.dataType) : undefined,
          })),
        ),
      }),
      "WITH SCHEMA BINDING": () => ({}),
      "WITH SCHEMA COMPENSATION": () => ({}),
      "WITH ROW FILTER": () => ({ rowFilter: this.rowFilter() }),
    };
    return this.inAnyOrder(Object.fromEntries(Object.entries(all).filter(([phrase]) => offered.includes(phrase))));
  }

  private readonly format: Rule<Clauses["format"]> = this.RULE("format", () => {
    const word = this.take(T.Name).image.toUpperCase();
    return this.ACTION(() => {
      const format = tableFormats.find((known) => known === word);
      if (!format) throw unsupported(`The format ${word}`, `Use one of ${tableFormats.join(", ")}.`);
      return format;
    });
  });

  private container(kind: "createCatalog" | "createSchema"): Statement {
    const head = this.creation();
    this.refuseAny("Lakewarden provides shares, and does not mount them.", "USING SHARE");
    const clauses = ["COMMENT", "MANAGED LOCATION", "RETAIN DROPPED FOR", "WITH DBPROPERTIES", "WITH PROPERTIES"];
    return { kind, ...head, ...this.clauses(...clauses) };
  }

  private volume(isExternal: boolean): Statement {
    const volume = { ...this.creation(), ...this.clauses("COMMENT", ...(isExternal ? ["LOCATION"] : [])) };
    if (this.atWords("LOCATION")) throw this.errorAt(this.LA(1), "only CREATE EXTERNAL VOLUME takes a LOCATION");
    this.requireLocation(isExternal, volume);
    return { kind: "createVolume", ...volume };
  }

  private requireLocation(isExternal: boolean, { location }: Clauses): void {
    if (isExternal && location === undefined && !this.RECORDING_PHASE) throw this.expected("LOCATION");
  }

  private readonly location: Rule<Statement> = this.RULE("location", (): Statement => {
    const head = { ...this.creation(), url: this.words("URL") && this.sub(this.string) };
    return {
      kind: "createLocation",
      ...head,
      credential: this.words("WITH") && this.credential(),
      comment: this.comment(),
    };
  });

  protected createTable(orReplace: boolean, isExternal: boolean): Statement {
    const head = this.creation(orReplace);
    const columns: ColumnDefinition[] = [];
    const constraints: ConstraintDefinition[] = [];
    const element = () =>
      this.atConstraint()
        ? constraints.push(this.sub(this.constraint))
        : columns.push(this.columnDefinition(constraints));
    if (this.at(T.Open) && !this.at(T.OpenQuery)) this.parenthesized(() => this.list(element));
    const offered = ["USING", "PARTITIONED BY", "LOCATION", "COMMENT", "TBLPROPERTIES", "OPTIONS", "WITH ROW FILTER"];
    const clauses = withPathAsLocation(this.clauses(...offered));
    this.refuseAny(ON_SPARK, "CLUSTER BY", "LIKE");
    this.requireLocation(isExternal, clauses);
    const query = this.saw("AS") || this.atWords("SELECT") ? this.sub(this.query) : undefined;
    if (query && columns.length > 0)
      throw invalid("CREATE TABLE AS takes its columns from the query. Leave out the list.");
    return { kind: "createTable", ...head, ...clauses, columns, constraints, query };
  }

  private createView(orReplace: boolean): Statement {
    const head = this.creation(orReplace);
    const column = () => ({ name: this.sub(this.identifier), comment: this.comment() });
    const columns = this.at(T.Open) ? this.parenthesized(() => this.list(column)) : undefined;
    const clauses = this.clauses("COMMENT", "TBLPROPERTIES", "WITH SCHEMA BINDING", "WITH SCHEMA COMPENSATION");
    this.refuseAny(
      "A view keeps the columns that it was created with.",
      "WITH SCHEMA EVOLUTION",
      "WITH SCHEMA TYPE EVOLUTION",
    );
    return {
      kind: "createView",
      ...head,
      ...clauses,
      columns,
      definition: this.words("AS") && this.textOf(this.query),
    };
  }

  private createFunction(orReplace: boolean): Statement {
    const head = this.creation(orReplace);
    const parameters = this.listOrNone(() => {
      const parameter = { name: this.sub(this.identifier), type: this.sub(this.dataType) };
      const fallback = this.following("DEFAULT", () => this.textOf(this.expression));
      this.comment();
      return { ...parameter, default: fallback };
    });
    const onlyScalar = "Only scalar SQL functions run here. Others can be registered through the REST API.";
    this.refuseAny(onlyScalar, "RETURNS TABLE");
    const returnType = this.following("RETURNS", () => this.sub(this.dataType));
    const unchanged = () => ({});
    const { comment } = this.inAnyOrder<Clauses>({
      COMMENT: () => ({ comment: this.sub(this.string) }),
      "LANGUAGE SQL": unchanged,
      DETERMINISTIC: unchanged,
      "NOT DETERMINISTIC": unchanged,
      "CONTAINS SQL": unchanged,
      "READS SQL DATA": unchanged,
    });
    if (this.atWords("LANGUAGE")) throw unsupported(`LANGUAGE ${this.LA(2).image}`, onlyScalar);
    this.words("RETURN");
    const definition = this.textOf(this.at(K.SELECT) || this.at(K.WITH) ? this.query : this.expression);
    return { kind: "createFunction", ...head, comment, parameters, returnType, definition };
  }

  protected policyHolder() {
    return this.words("ON") && this.object(["catalog", "schema", "table"]);
  }

  private readonly policy: Rule<Statement<"createPolicy">> = this.RULE("policy", (): Statement<"createPolicy"> => {
    const head = { name: this.sub(this.label), on: this.policyHolder(), comment: this.comment() };
    const what = this.choose<{ type: "deny" } | { type: "row_filter" | "column_mask"; function: string[] }>({
      "ROW FILTER": () => ({ type: "row_filter", function: this.sub(this.name) }),
      "COLUMN MASK": () => ({ type: "column_mask", function: this.sub(this.name) }),
      DENY: () => ({ type: "deny" }),
    });
    const principals = () => this.list(() => this.sub(this.label));
    const who = { to: this.words("TO") && principals(), except: this.following("EXCEPT", principals) ?? [] };
    const forKind = this.choose<"table" | "volume">({
      "FOR TABLES": () => "table",
      ...(what.type === "deny" && { "FOR VOLUMES": () => "volume" }),
    });
    const when = this.following("WHEN", () => this.textOf(this.expression));
    const match = () => {
      const condition = this.textOf(this.expression);
      const isNamed = this.saw("AS") || (this.at(T.Name) && !this.at(K.ON) && !this.at(K.USING));
      return { condition, alias: isNamed ? this.sub(this.identifier) : undefined };
    };
    const matchColumns = this.following("MATCH COLUMNS", () => this.list(match)) ?? [];
    const policy = { kind: "createPolicy", orReplace: false, ...head, ...who, forKind, when, matchColumns } as const;
    if (what.type === "deny") return { ...policy, effect: what };
    const target =
      what.type === "column_mask"
        ? { type: what.type, onColumn: this.words("ON COLUMN") && this.sub(this.identifier) }
        : { type: what.type };
    return { ...policy, effect: { ...target, function: what.function, using: this.usingColumns() } };
  });
}
