import { type Privilege, privilegeNamed } from "../../model/privileges.ts";
import type { Parameter, Rule } from "../parser/base-parser.ts";
import { K, T } from "../parser/tokens.ts";
import { unsupported } from "../sql-errors.ts";
import { ShowParser } from "./show-parser.ts";
import type { Statement, Undroppable } from "./statement.ts";

const USE_SPARK = "The built-in engine runs SELECT, INSERT and CREATE TABLE AS. Run it on Spark.";

const dataOpenings = [K.WITH, K.SELECT, K.VALUES, K.TABLE, K.FROM, K.INSERT, K.MERGE, K.UPDATE, K.DELETE, T.Open];

export class StatementParser extends ShowParser {
  constructor() {
    super();
    this.performSelfAnalysis();
  }

  parseStatement(text: string, parameters: readonly Parameter[]): Statement {
    this.hasParameters = parameters.length > 0;
    return this.parse(text, () => this.statement(), parameters);
  }

  private readonly statement: Rule<Statement> = this.RULE("statement", () => {
    this.refuseAny(USE_SPARK, "TRUNCATE", "OPTIMIZE", "VACUUM", "RESTORE", "REFRESH");
    this.refuseAny("Grants only add. Use CREATE POLICY ... DENY.", "DENY");
    if (dataOpenings.some((type) => this.at(type))) return this.data();
    const use = (type: "catalog" | "schema") => (): Statement => ({
      kind: "use",
      on: { type, name: this.at(T.Name) ? this.sub(this.name) : [this.sub(this.string)] },
    });
    const isName = this.at(T.Name, T.Name, T.Dot);
    return this.choose<Statement>({
      SELECT: () => this.data(),
      INSERT: () => this.data(),
      GRANT: () => this.grant(false),
      REVOKE: () => this.grant(true),
      CREATE: () => this.sub(this.create),
      "REPLACE TABLE": () => this.createTable(true, false),
      ALTER: () => this.sub(this.alter),
      DROP: () => this.sub(this.drop),
      UNDROP: () => this.sub(this.undrop),
      SHOW: () => this.sub(this.show),
      DESCRIBE: () => this.sub(this.describe),
      DESC: () => this.sub(this.describe),
      ...(!isName && { "USE CATALOG": use("catalog"), "USE SCHEMA": use("schema"), "USE DATABASE": use("schema") }),
      USE: use("schema"),
      "SET CATALOG": use("catalog"),
      "COMMENT ON": () => this.sub(this.commentOn),
      "SET TAG ON": () => {
        const target = this.tagged();
        const tag = { key: this.sub(this.label), value: this.accept(T.Equals) ? this.sub(this.label) : "" };
        return { kind: "setTags", ...target, tags: [tag] };
      },
      "UNSET TAG ON": () => ({ kind: "unsetTags", ...this.tagged(), keys: [this.sub(this.label)] }),
      LIST: () => ({ kind: "list", url: this.storageUrl(), limit: this.limit() }),
      "SYNC SCHEMA": () => this.sync("schema"),
      "SYNC TABLE": () => this.sync("table"),
    });
  });

  private data(): Statement {
    const tree = this.sub(this.dataStatement);
    if (tree.kind === "query" || tree.kind === "insert") return tree;
    throw unsupported(tree.kind.toUpperCase(), USE_SPARK);
  }

  private privilege(): Privilege {
    const first = this.LA(1);
    const words: string[] = [];
    while (this.at(T.Name) && !["ON", "TO", "FROM"].some((word) => this.atWords(word)))
      words.push(this.sub(this.identifier));
    if (words.length === 0) throw this.expected("a privilege");
    const written = words.join(" ");
    const privilege = privilegeNamed(/^all$/i.test(written) ? "ALL PRIVILEGES" : written);
    if (privilege) return privilege;
    const problem = `expected a privilege, such as SELECT or USE SCHEMA, and then ON but found '${written.slice(0, 80)}'`;
    throw this.errorAt(first, problem);
  }

  private grant(revoke: boolean): Statement {
    const first = this.LA(1);
    const privileges = this.list(() => this.privilege());
    const on = this.words("ON") && this.securable();
    this.words(revoke ? "FROM" : "TO");
    if (on.type === "share") {
      if (privileges.join() !== "SELECT") throw this.errorAt(first, "expected SELECT, a share's only privilege");
      const recipient = this.words("RECIPIENT") && this.sub(this.label);
      return { kind: "grantShare", revoke, share: on.name.join("."), recipient };
    }
    const principal = this.sub(this.label);
    const timestamp = (): string => {
      this.saw("TIMESTAMP");
      return this.sub(this.string);
    };
    return {
      kind: "grant",
      revoke,
      privileges,
      on,
      principal,
      until: revoke ? undefined : this.following("UNTIL", timestamp),
    };
  }

  private readonly drop: Rule<Statement> = this.RULE("drop", (): Statement => {
    if (this.saw("POLICY")) {
      return {
        kind: "dropPolicy",
        ifExists: this.saw("IF EXISTS"),
        name: this.sub(this.label),
        on: this.policyHolder(),
      };
    }
    const head = this.objectType();
    const ifExists = this.saw("IF EXISTS");
    return { kind: "drop", on: { ...head, name: this.nameOfType(head.type) }, ifExists, force: this.cascades() };
  });

  private readonly undrop: Rule<Statement> = this.RULE("undrop", (): Statement => {
    const head = this.objectType<Undroppable>(["catalog", "schema", "table", "volume"]);
    const which = this.saw("WITH ID") ? { id: this.sub(this.string) } : { name: this.sub(this.name) };
    return { kind: "undrop", type: head.type, which };
  });

  private readonly commentOn: Rule<Statement> = this.RULE("commentOn", (): Statement => {
    const comment = (): string => (this.words("IS") && this.saw("NULL") ? "" : this.sub(this.string));
    if (!this.saw("COLUMN")) return { kind: "comment", on: this.object(), comment: comment() };
    const { table, column } = this.columnName();
    return { kind: "alterColumns", table, alteration: { change: "comment", column, comment: comment() } };
  });

  private tagged(): Pick<Statement<"setTags">, "on" | "column"> {
    if (!this.saw("COLUMN")) return { on: this.object(["catalog", "schema", "table", "volume"]) };
    const { table, column } = this.columnName();
    return { on: { type: "table", name: table }, column };
  }

  private sync(type: "schema" | "table"): Statement {
    return {
      kind: "sync",
      type,
      target: this.sub(this.name),
      asExternal: this.saw("AS EXTERNAL"),
      source: this.words("FROM") && this.sub(this.name),
      owner: this.following("SET OWNER", () => this.sub(this.label)),
      dryRun: this.saw("DRY RUN"),
    };
  }
}
