import { EOF } from "chevrotain";
import type { Rule } from "../parser/base-parser.ts";
import { T } from "../parser/tokens.ts";
import { AlterParser } from "./alter-parser.ts";
import { ON_SPARK } from "./column-parser.ts";
import type { Name, ObjectName, Statement, Undroppable } from "./statement.ts";

/** SHOW and DESCRIBE. */
export abstract class ShowParser extends AlterParser {
  protected readonly show: Rule<Statement> = this.RULE("show", () => {
    this.refuseAny("Lakewarden provides shares, and does not mount them.", "PROVIDERS");
    this.refuseAny(ON_SPARK, "PARTITIONS", "TABLE EXTENDED");
    const columnsOf = (): Statement => {
      const table = this.sub(this.name);
      const schema = this.within();
      return { kind: "showColumns", table: this.ACTION(() => [...(schema ?? []), ...table]) };
    };
    const member = () => this.sub(this.label);
    return this.choose<Statement>({
      GRANTS: () => this.sub(this.grantsShown),
      GRANT: () => this.sub(this.grantsShown),
      CATALOGS: () => this.contents("catalog"),
      SCHEMAS: () => this.contents("schema"),
      DATABASES: () => this.contents("schema"),
      TABLES: () => this.contents("table"),
      VOLUMES: () => this.contents("volume"),
      VIEWS: () => ({ ...this.listing("table"), onlyViews: true }),
      FUNCTIONS: () => this.listing("function"),
      "USER FUNCTIONS": () => this.listing("function"),
      "EXTERNAL LOCATIONS": () => this.listing("external_location"),
      "STORAGE CREDENTIALS": () => this.listing("storage_credential"),
      CREDENTIALS: () => this.listing("storage_credential"),
      "COLUMNS IN": columnsOf,
      "COLUMNS FROM": columnsOf,
      "CREATE TABLE": () => ({ kind: "showCreateTable", table: this.sub(this.name) }),
      TBLPROPERTIES: () => ({
        kind: "showProperties",
        table: this.sub(this.name),
        key: this.at(T.Open) ? this.parenthesized(() => this.sub(this.propertyKey)) : undefined,
      }),
      USERS: () => ({ kind: "showPrincipals", type: "user", pattern: this.pattern() }),
      GROUPS: () => ({
        kind: "showPrincipals",
        type: "group",
        of: this.maybe({ "WITH USER": member, "WITH GROUP": member }),
        pattern: this.pattern(),
      }),
      "GOVERNED TAGS": () => ({ kind: "showGovernedTags", pattern: this.pattern() }),
      POLICIES: () => ({ kind: "showPolicies", on: this.policyHolder(), effective: false }),
      "EFFECTIVE POLICIES": () => ({ kind: "showPolicies", on: this.policyHolder(), effective: true }),
      SHARES: () => ({ kind: "showShares", pattern: this.pattern() }),
      RECIPIENTS: () => ({ kind: "showRecipients", pattern: this.pattern() }),
      "ALL IN SHARE": () => ({ kind: "showAllInShare", share: this.sub(this.label) }),
    });
  });

  private within(): Name | undefined {
    return this.maybe({ IN: () => this.sub(this.name), FROM: () => this.sub(this.name) });
  }

  private pattern(): string | undefined {
    return this.saw("LIKE") || this.at(T.String) ? this.sub(this.string) : undefined;
  }

  private listing(type: Statement<"show">["type"]): Statement<"show"> {
    return { kind: "show", type, within: this.withinFor(type), pattern: this.pattern() };
  }

  private withinFor(type: Statement<"show">["type"]): Name | undefined {
    return ["schema", "table", "volume", "function"].includes(type) ? this.within() : undefined;
  }

  private contents(type: Undroppable): Statement {
    if (!this.saw("DROPPED")) return this.listing(type);
    return { kind: "showDropped", type, within: this.withinFor(type), limit: this.limit() };
  }

  /** What takes grants. A bare CATALOG is the current one. */
  protected securable(): ObjectName {
    if (!this.at(T.Name, T.Dot) && this.saw("METASTORE")) return { type: "metastore", name: [] };
    const isBare = this.atWords("CATALOG", EOF) || this.atWords("CATALOG TO") || this.atWords("CATALOG FROM");
    return isBare && this.words("CATALOG") ? { type: "catalog", name: [] } : this.objectOrTable();
  }

  private readonly grantsShown: Rule<Statement> = this.RULE("grantsShown", (): Statement => {
    if (this.saw("TO RECIPIENT")) return { kind: "showRecipientGrants", recipient: this.sub(this.label) };
    const principal = this.atWords("ON") ? undefined : this.sub(this.label);
    const on = this.words("ON") && this.securable();
    return on.type === "share"
      ? { kind: "showShareGrants", share: on.name.join(".") }
      : { kind: "showGrants", on, principal };
  });

  protected readonly describe: Rule<Statement> = this.RULE("describe", (): Statement => {
    const isKeyword = (): boolean => !this.at(T.Name, T.Dot) && !this.at(T.Name, EOF);
    const isExtended = (): boolean => isKeyword() && (this.saw("EXTENDED") || this.saw("FORMATTED"));
    if (isKeyword()) this.refuseAny(ON_SPARK, "DETAIL", "QUERY");
    if (isKeyword() && this.saw("HISTORY"))
      return { kind: "describeHistory", table: this.sub(this.name), limit: this.limit() };
    if (isKeyword() && this.saw("POLICY"))
      return { kind: "describePolicy", name: this.sub(this.label), on: this.policyHolder() };
    const head = isKeyword() && this.atObjectType() ? this.objectType() : { type: "table" as const };
    const extended = isExtended();
    const name = this.nameOfType(head.type);
    if (head.type === "share") return { kind: "describeShare", share: name.join(".") };
    if (head.type === "recipient") return { kind: "describeRecipient", recipient: name.join(".") };
    if (head.type === "governed_tag") return { kind: "describeGovernedTag", key: name.join(".") };
    return { kind: "describe", on: { ...head, name }, extended, asJson: head.type === "table" && this.saw("AS JSON") };
  });
}
