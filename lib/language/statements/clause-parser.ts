import type { TokenType } from "chevrotain";
import type { PolicyArgument } from "../../model/policy.ts";
import type { Properties } from "../../model/securable.ts";
import type { Expression } from "../ast.ts";
import { unquoteString } from "../literals.ts";
import { oneOf, type Rule } from "../parser/base-parser.ts";
import { SqlParser } from "../parser/sql-parser.ts";
import { K, keywords, T } from "../parser/tokens.ts";
import { printExpression, printQuery } from "../print.ts";
import { unsupported } from "../sql-errors.ts";
import type { ObjectName, ObjectType, PolicyCall } from "./statement.ts";

const statementKeywords = keywords(
  ...`ACTION ADD AFTER ALTER BINDING CASCADE CATALOG CATALOGS CHANGE CHECK CLUSTER COLUMN COLUMNS COMPENSATION
  CONNECTION CONSTRAINT CONTAINS CREDENTIAL CREDENTIALS CURRENT_RECIPIENT DATA DATABASE DATABASES DAY DAYS
  DBPROPERTIES DEFAULT DEFERRABLE DEFERRED DENY DESCRIBE DESCRIPTION DETAIL DETERMINISTIC DROP DROPPED DRY
  EFFECTIVE ENABLE ENFORCED EXTENDED FORCE FOREIGN FORMATTED FUNCTION FUNCTIONS GENERATED GOVERNED GRANT GRANTS
  GROUPS HISTORY HOUR HOURS ID INITIALLY JSON KEY LANGUAGE LIST LOCATION LOCATIONS MANAGED MASK MATCH
  MATERIALIZED METADATA METASTORE NO NORELY NOVALIDATE OPTIMIZE OPTIONS OWNER PARTITIONED PARTITIONS POLICIES
  POLICY PRIMARY PROPERTIES PROVIDER PROVIDERS QUERY READS RECIPIENT RECIPIENTS REFERENCES REFRESH RELY REMOVE
  RENAME RESTORE RESTRICT RETAIN RETURN RETURNS REVOKE RUN SCHEMAS SERVICE SHARE SHARES SHOW SQL STORAGE SYNC
  TABLES TAG TAGS TBLPROPERTIES TEMP TEMPORARY TRUNCATE TYPE UNDROP UNSET UNTIL URL USE USER USERS VACUUM VIEWS
  VOLUME VOLUMES WITHOUT`.split(/\s+/),
);

type Tokens = [TokenType, ...TokenType[]];

const vocabulary: Readonly<Record<string, TokenType>> = { ...K, ...statementKeywords };
const phrases = new Map<string, Tokens>();

function tokensOf(phrase: string): Tokens {
  if (!phrases.has(phrase)) phrases.set(phrase, phrase.split(" ").map((word) => vocabulary[word]) as Tokens);
  return phrases.get(phrase) as Tokens;
}

/** By the keywords that open each. A phrase comes before any shorter one that it starts with. */
export type Choices<Result> = Readonly<Record<string, () => Result>>;

const objectTypes: Readonly<Record<string, ObjectType>> = {
  CATALOG: "catalog",
  SCHEMA: "schema",
  DATABASE: "schema",
  TABLE: "table",
  VIEW: "table",
  VOLUME: "volume",
  FUNCTION: "function",
  "EXTERNAL LOCATION": "external_location",
  "EXTERNAL METADATA": "external_metadata",
  "STORAGE CREDENTIAL": "storage_credential",
  CREDENTIAL: "storage_credential",
  "GOVERNED TAG": "governed_tag",
  SHARE: "share",
  RECIPIENT: "recipient",
};

const everyType = [...new Set(Object.values(objectTypes))];

/** Unity Catalog has these, and Lakewarden does not. */
export const absentTypes = ["MATERIALIZED VIEW", "SERVICE CREDENTIAL", "CONNECTION", "PROVIDER"];

const typePhrases = [...Object.keys(objectTypes), ...absentTypes];

/** The pieces that several statements share. */
export abstract class ClauseParser extends SqlParser {
  constructor() {
    super(statementKeywords);
  }

  protected atWords(phrase: string, ...then: TokenType[]): boolean {
    return this.at(...tokensOf(phrase), ...then);
  }

  protected words(phrase: string): true {
    this.take(...tokensOf(phrase));
    return true;
  }

  protected saw(phrase: string): boolean {
    return this.accept(...tokensOf(phrase));
  }

  protected following<Result>(phrase: string, rest: () => Result): Result | undefined {
    return this.after(tokensOf(phrase), rest);
  }

  /** The first of the choices that comes next, if any does. Its keywords decide, so it needs no lookahead recorded. */
  protected maybe<Result>(choices: Choices<Result>): Result | undefined {
    const found = Object.entries(choices).find(([phrase]) => this.atWords(phrase));
    return found && this.following(...found);
  }

  /** One of the choices. The error is placed where the closest of them stops matching. */
  protected choose<Result>(choices: Choices<Result>): Result {
    if (this.RECORDING_PHASE) return {} as Result;
    const result = this.maybe(choices);
    if (result !== undefined) return result;
    let candidates = Object.keys(choices).map((phrase) => phrase.split(" "));
    for (;;) {
      const closer = candidates.filter(([word = ""]) => this.atWords(word));
      if (closer.length === 0) break;
      candidates = closer.map((words) => words.slice(1));
      this.SKIP_TOKEN();
    }
    throw this.expected(oneOf(candidates.map((words) => words.join(" "))));
  }

  /** Any of the choices, in any order, each at most once. */
  protected inAnyOrder<Fields extends object>(choices: Choices<Fields>): Fields {
    const all = {} as Fields;
    for (;;) {
      const first = this.LA(1);
      const fields = this.maybe(choices);
      if (!fields) return all;
      if (Object.keys(fields).some((key) => key in all)) throw this.errorAt(first, "this clause was already given");
      Object.assign(all, fields);
    }
  }

  /** Refuses by name what Databricks SQL has and Lakewarden does not. */
  protected refuseAny(remedy: string, ...constructs: string[]): void {
    const construct = constructs.find((phrase) => this.atWords(phrase));
    if (construct) throw unsupported(construct, remedy);
  }

  /** The text of an expression or query. It is printed again if it may hold parameters, so that they stay values. */
  protected textOf(rule: Rule<Expression> | typeof this.query): string {
    const first = this.LA(1);
    const tree = this.sub<ReturnType<typeof rule>>(rule);
    const last = this.LA(0);
    return this.ACTION(() => {
      if (!this.hasParameters) return this.text.slice(first.startOffset, last.startOffset + last.image.length);
      return tree.kind === "query" ? printQuery(tree) : printExpression(tree);
    });
  }

  protected hasParameters = false;

  protected readonly wholeNumber: Rule<number> = this.RULE("wholeNumber", () => {
    const first = this.LA(1);
    const value = this.sub(this.constant);
    return this.ACTION(() => {
      if (value.kind === "literal" && /^\d{1,9}$/.test(String(value.value))) return Number(value.value);
      throw this.errorAt(first, "expected a whole number");
    });
  });

  protected readonly hours: Rule<number> = this.RULE("hours", () => {
    const count = this.sub(this.wholeNumber);
    const unit = this.choose({ DAYS: () => 24, DAY: () => 24, HOURS: () => 1, HOUR: () => 1 });
    return this.ACTION(() => count * unit);
  });

  /** A principal, a tag or any other name of one part: bare, in backticks, in quotes or as a parameter. */
  protected readonly label: Rule<string> = this.RULE("label", () => {
    const computed = this.after([K.IDENTIFIER, T.Open], () => {
      const text = this.sub(this.string);
      this.take(T.Close);
      return this.ACTION(() => /^`(.*)`$/s.exec(text)?.[1]?.replaceAll("``", "`") ?? text);
    });
    if (computed !== undefined && !this.RECORDING_PHASE) return computed;
    const text = this.OR({
      ERR_MSG: "a name",
      DEF: [{ ALT: () => this.sub(this.identifier) }, { ALT: () => this.sub(this.string) }],
    });
    this.refuseBareName();
    return text;
  });

  private refuseBareName(): void {
    if (this.at(T.Minus) || this.at(T.At)) throw this.errorAt(this.LA(1), "put a name with - or @ in it in backticks");
  }

  protected readonly name: Rule<string[]> = this.RULE("name", () => {
    const parts = this.sub(this.qualifiedName);
    this.refuseBareName();
    return parts;
  });

  protected readonly propertyKey: Rule<string> = this.RULE("propertyKey", () =>
    this.OR([
      { ALT: () => this.sub(this.string) },
      { ALT: () => this.list(() => this.sub(this.identifier), T.Dot).join(".") },
    ]),
  );

  /** A string, number or boolean as its text. */
  protected readonly plainValue: Rule<string | null> = this.RULE("plainValue", () => {
    const first = this.LA(1);
    const value = this.sub(this.constant);
    return this.ACTION(() => {
      if (value.kind === "literal") return value.value === null ? null : String(value.value);
      throw this.errorAt(first, "expected a string, a number, TRUE or FALSE");
    });
  });

  /** `(key [=] value, ...)` */
  protected readonly properties: Rule<Properties> = this.RULE("properties", () => {
    const entry = (): [string, string] => {
      const key = this.at(T.String) ? this.singleString() : this.sub(this.propertyKey);
      const hasValue = this.accept(T.Equals) || !(this.at(T.Comma) || this.at(T.Close));
      return [key, (hasValue && this.sub(this.plainValue)) || ""];
    };
    return Object.fromEntries(this.listOrNone(entry));
  });

  /** Strings side by side are one string elsewhere, but here they are a key and its value. */
  private singleString(): string {
    return unquoteString(this.take(T.String).image);
  }

  protected listOrNone<Item>(item: () => Item): Item[] {
    return this.parenthesized(() => (this.at(T.Close) ? [] : this.list(item)));
  }

  protected readonly policyArguments: Rule<PolicyArgument[]> = this.RULE("policyArguments", () =>
    this.listOrNone((): PolicyArgument => {
      if (this.at(T.Name) && !this.atConstant()) return { column: this.sub(this.identifier) };
      const value = this.sub(this.constant);
      return { constant: this.ACTION(() => printExpression(value)) };
    }),
  );

  protected rowFilter(): PolicyCall {
    return { function: this.sub(this.name), using: this.words("ON") && this.sub(this.policyArguments) };
  }

  protected usingColumns(): PolicyArgument[] {
    return this.following("USING COLUMNS", () => this.sub(this.policyArguments)) ?? [];
  }

  protected mask(): PolicyCall {
    return { function: this.sub(this.name), using: this.usingColumns() };
  }

  protected comment(): string | undefined {
    return this.following("COMMENT", () => this.sub(this.string));
  }

  protected limit(): number | undefined {
    return this.following("LIMIT", () => this.sub(this.wholeNumber));
  }

  /** A keyword such as SCHEMA. The caller takes the name, which may come after other words. */
  protected objectType<Type extends ObjectType>(types = everyType as Type[]): Omit<ObjectName<Type>, "name"> {
    this.refuseAny("Lakewarden has no such objects.", ...absentTypes);
    const offered = Object.entries(objectTypes).filter(([, type]) => types.includes(type as Type));
    const choiceOf = (phrase: string, type: Type) => () => (phrase === "VIEW" ? { type, isView: true } : { type });
    return this.choose(Object.fromEntries(offered.map(([phrase, type]) => [phrase, choiceOf(phrase, type as Type)])));
  }

  protected nameOfType(type: ObjectType): string[] {
    return type === "governed_tag" ? [this.sub(this.label)] : this.sub(this.name);
  }

  protected object<Type extends ObjectType>(types?: Type[]): ObjectName<Type> {
    const head = this.objectType(types);
    return { ...head, name: this.nameOfType(head.type) };
  }

  protected atObjectType(): boolean {
    return !this.at(T.Name, T.Dot) && typePhrases.some((phrase) => this.atWords(phrase));
  }

  /** An object whose keyword may be left out if it is a table. */
  protected objectOrTable(): ObjectName {
    return this.atObjectType() ? this.object() : { type: "table", name: this.sub(this.name) };
  }

  /** `[catalog.][schema.]table.column` */
  protected columnName(): { table: string[]; column: string } {
    const first = this.LA(1);
    const parts = this.sub(this.name);
    return this.ACTION(() => {
      if (parts.length < 2) throw this.errorAt(first, "expected a column after its table, as in orders.id");
      return { table: parts.slice(0, -1), column: parts.at(-1) ?? "" };
    });
  }
}
