import type { Rule } from "../parser/base-parser.ts";
import { T } from "../parser/tokens.ts";
import { ClauseParser } from "./clause-parser.ts";
import type { ColumnDefinition, ConstraintDefinition } from "./statement.ts";

export const ON_SPARK = "Run it on Spark.";

/** No key is enforced, so these change nothing. */
const idleKeyOptions = [
  "NOT ENFORCED",
  "DEFERRABLE",
  "INITIALLY DEFERRED",
  "ENABLE NOVALIDATE",
  "MATCH FULL",
  "ON UPDATE NO ACTION",
  "ON DELETE NO ACTION",
];

type ColumnClauses = Partial<ColumnDefinition> & {
  primaryKey?: ConstraintDefinition;
  foreignKey?: ConstraintDefinition;
};

/** A table's columns and keys, in CREATE and ALTER. */
export abstract class ColumnParser extends ClauseParser {
  private keyOptions(): boolean {
    const options = this.inAnyOrder<{ rely?: boolean }>({
      ...Object.fromEntries(idleKeyOptions.map((phrase) => [phrase, () => ({})])),
      RELY: () => ({ rely: true }),
      NORELY: () => ({ rely: false }),
    });
    return options.rely ?? false;
  }

  private references(): ConstraintDefinition["references"] {
    return { table: this.sub(this.name), columns: this.at(T.Open) ? this.sub(this.identifierList) : undefined };
  }

  protected atConstraint(): boolean {
    return ["CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY"].some((phrase) => this.atWords(phrase));
  }

  protected readonly constraint: Rule<ConstraintDefinition> = this.RULE("constraint", () => {
    const name = this.following("CONSTRAINT", () => this.sub(this.identifier));
    this.refuseAny(ON_SPARK, "CHECK");
    const key = this.choose<Omit<ConstraintDefinition, "rely">>({
      "PRIMARY KEY": () => ({ columns: this.sub(this.identifierList) }),
      "FOREIGN KEY": () => ({
        columns: this.sub(this.identifierList),
        references: this.words("REFERENCES") && this.references(),
      }),
    });
    return { name, ...key, rely: this.keyOptions() };
  });

  /** Keys that are declared beside the column go into `keys`. */
  protected columnDefinition(keys?: ConstraintDefinition[]): ColumnDefinition {
    const head = { name: this.sub(this.identifier), type: this.sub(this.dataType) };
    const columns = [head.name];
    const foreignKey = () => ({ foreignKey: { columns, references: this.references(), rely: this.keyOptions() } });
    const {
      primaryKey,
      foreignKey: foreign,
      ...rest
    } = this.inAnyOrder<ColumnClauses>({
      "NOT NULL": () => ({ nullable: false }),
      COMMENT: () => ({ comment: this.sub(this.string) }),
      MASK: () => ({ mask: this.mask() }),
      ...(keys && {
        "PRIMARY KEY": () => ({ primaryKey: { columns, rely: this.keyOptions() } }),
        "FOREIGN KEY REFERENCES": foreignKey,
        REFERENCES: foreignKey,
      }),
    });
    this.refuseAny(ON_SPARK, "GENERATED", "DEFAULT", "CHECK");
    keys?.push(...[primaryKey, foreign].filter((key) => key !== undefined));
    return { ...head, nullable: !primaryKey, ...rest };
  }
}
