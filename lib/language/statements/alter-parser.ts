import type { PartitionCondition } from "../../model/sharing.ts";
import type { Rule } from "../parser/base-parser.ts";
import { T } from "../parser/tokens.ts";
import type { Choices } from "./clause-parser.ts";
import { ON_SPARK } from "./column-parser.ts";
import { CreateParser } from "./create-parser.ts";
import type { ColumnChange, Name, ObjectName, SharedObject, Statement } from "./statement.ts";

/** ALTER, for every kind of object. */
export abstract class AlterParser extends CreateParser {
  protected readonly alter: Rule<Statement> = this.RULE("alter", () => {
    const on = this.object();
    const setOwner = (): Statement => ({ kind: "setOwner", on, owner: this.sub(this.label) });
    return this.choose<Statement>({
      "OWNER TO": setOwner,
      "SET OWNER TO": setOwner,
      "RENAME TO": () => ({ kind: "rename", on, to: this.sub(this.name) }),
      ...this.changesTo(on),
    });
  });

  private changesTo(on: ObjectName): Choices<Statement> {
    const { type, name } = on;
    switch (type) {
      case "catalog":
      case "schema": {
        const retain = (): Statement => ({ kind: "setRetention", on: { type, name }, hours: this.sub(this.hours) });
        return {
          ...this.tagChanges(on),
          ...this.propertyChanges(on, "DBPROPERTIES"),
          ...this.propertyChanges(on, "PROPERTIES"),
          "RETAIN DROPPED TO": retain,
          "SET RETAIN DROPPED TO": retain,
        };
      }
      case "table":
        return {
          ...this.tagChanges(on),
          ...this.propertyChanges(on, "TBLPROPERTIES"),
          ...(on.isView
            ? { AS: () => ({ kind: "redefineView", name, definition: this.textOf(this.query) }) }
            : this.tableChanges(name)),
          ALTER: () => this.columnChange(on),
          CHANGE: () => this.columnChange(on),
        };
      case "volume":
        return this.tagChanges(on);
      case "external_location":
        return {
          "SET URL": () => ({ kind: "alterLocation", name, url: this.sub(this.string), force: this.saw("FORCE") }),
          "SET STORAGE CREDENTIAL": () => ({
            kind: "alterLocation",
            name,
            credential: this.sub(this.label),
            force: false,
          }),
        };
      case "governed_tag":
        return {
          "SET VALUES": () => ({ kind: "alterGovernedTag", key: name.join("."), values: this.strings() }),
          "SET DESCRIPTION": () => ({
            kind: "alterGovernedTag",
            key: name.join("."),
            description: this.sub(this.string),
          }),
        };
      case "share": {
        const share = name.join(".");
        return {
          ADD: () => ({ kind: "alterShare", share, change: "add", object: this.sub(this.sharedObject) }),
          ALTER: () => ({ kind: "alterShare", share, change: "alter", object: this.sub(this.sharedObject) }),
          REMOVE: () => ({
            kind: "alterShare",
            share,
            change: "remove",
            object: { on: this.object(["table", "schema"]) },
          }),
        };
      }
      case "recipient":
        return this.propertyChanges(on, "PROPERTIES");
      default:
        return {};
    }
  }

  private tagChanges(on: ObjectName, column?: string): Choices<Statement> {
    return {
      "SET TAGS": () => {
        const tags = Object.entries(this.sub(this.properties)).map(([key, value]) => ({ key, value }));
        return { kind: "setTags", on, column, tags };
      },
      "UNSET TAGS": () => ({ kind: "unsetTags", on, column, keys: this.strings() }),
    };
  }

  private propertyChanges(on: ObjectName, word: string): Choices<Statement> {
    const kind = "setProperties";
    return {
      [`SET ${word}`]: () => ({ kind, on, set: this.sub(this.properties), unset: [], ifExists: false }),
      [`UNSET ${word}`]: () => {
        const ifExists = this.saw("IF EXISTS");
        return { kind, on, set: {}, unset: this.listOrNone(() => this.sub(this.propertyKey)), ifExists };
      },
    };
  }

  private listInOptionalParentheses<Item>(item: () => Item): Item[] {
    return this.at(T.Open) ? this.parenthesized(() => this.list(item)) : this.list(item);
  }

  private tableChanges(table: Name): Choices<Statement> {
    this.refuseAny(ON_SPARK, "CLUSTER BY", "ADD PARTITION", "DROP PARTITION");
    this.refuseAny("Use DROP CONSTRAINT with its name, which SHOW CREATE TABLE gives.", "DROP FOREIGN KEY");
    const altered = (alteration: ColumnChange): Statement => ({ kind: "alterColumns", table, alteration });
    const placed = () => ({
      ...this.columnDefinition(),
      first: this.saw("FIRST"),
      after: this.following("AFTER", () => this.sub(this.identifier)),
    });
    const add = () => altered({ change: "add", columns: this.listInOptionalParentheses(placed) });
    const drop = () => {
      const ifExists = this.saw("IF EXISTS");
      return altered({
        change: "drop",
        ifExists,
        columns: this.listInOptionalParentheses(() => this.sub(this.identifier)),
      });
    };
    const dropKey = (isNamed: boolean): Statement => ({
      kind: "dropConstraint",
      table,
      ifExists: this.saw("IF EXISTS"),
      name: isNamed ? this.sub(this.identifier) : undefined,
      cascade: this.cascades(),
    });
    return {
      "ADD COLUMN": add,
      "ADD COLUMNS": add,
      ADD: () => ({ kind: "addConstraint", table, constraint: this.sub(this.constraint) }),
      "DROP COLUMN": drop,
      "DROP COLUMNS": drop,
      "DROP CONSTRAINT": () => dropKey(true),
      "DROP PRIMARY KEY": () => dropKey(false),
      "RENAME COLUMN": () =>
        altered({
          change: "rename",
          column: this.sub(this.identifier),
          to: this.words("TO") && this.sub(this.identifier),
        }),
      "SET LOCATION": () => ({ kind: "setLocation", table, location: this.storageUrl() }),
      "SET ROW FILTER": () => ({ kind: "setRowFilter", table, call: this.rowFilter() }),
      "DROP ROW FILTER": () => ({ kind: "setRowFilter", table }),
    };
  }

  protected cascades(): boolean {
    return this.maybe({ CASCADE: () => true, FORCE: () => true, RESTRICT: () => false }) ?? false;
  }

  private columnChange(on: ObjectName): Statement {
    this.saw("COLUMN");
    const [table, column] = [on.name, this.sub(this.identifier)];
    const altered = (alteration: ColumnChange): Statement => ({ kind: "alterColumns", table, alteration });
    this.refuseAny(ON_SPARK, "TYPE", "SET DEFAULT", "DROP DEFAULT", "FIRST", "AFTER");
    return this.choose<Statement>({
      COMMENT: () => altered({ change: "comment", column, comment: this.sub(this.string) }),
      "SET NOT NULL": () => altered({ change: "nullable", column, nullable: false }),
      "DROP NOT NULL": () => altered({ change: "nullable", column, nullable: true }),
      "SET MASK": () => ({ kind: "setMask", table, column, call: this.mask() }),
      "DROP MASK": () => ({ kind: "setMask", table, column }),
      ...this.tagChanges(on, column),
    });
  }

  private partitionCondition(): PartitionCondition {
    const column = this.sub(this.identifier);
    const operator = this.saw("LIKE") ? "LIKE" : this.take(T.Equals) && "EQUAL";
    const recipientProperty = this.following("CURRENT_RECIPIENT", () => {
      this.take(T.Open);
      if (this.accept(T.Close, T.Dot)) return this.sub(this.propertyKey);
      const key = this.sub(this.string);
      return this.take(T.Close) && key;
    });
    return {
      column,
      operator,
      ...(recipientProperty === undefined ? { value: this.sub(this.plainValue) } : { recipientProperty }),
    };
  }

  private readonly sharedObject: Rule<SharedObject> = this.RULE("sharedObject", () => {
    const first = this.LA(1);
    const { type, ...rest } = this.objectOrTable();
    if (type !== "table" && type !== "schema") throw this.errorAt(first, "expected TABLE, VIEW or SCHEMA");
    const partition = () => this.parenthesized(() => this.list(() => this.partitionCondition()));
    const options = this.inAnyOrder<Omit<SharedObject, "on">>({
      COMMENT: () => ({ comment: this.sub(this.string) }),
      PARTITION: () => ({ partitions: this.list(partition) }),
      AS: () => ({ as: this.sub(this.name) }),
      "WITH HISTORY": () => ({ history: true }),
      "WITHOUT HISTORY": () => ({ history: false }),
    });
    return { on: { type, ...rest }, ...options };
  });
}
