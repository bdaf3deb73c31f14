import type { BinaryOperator, Case, Expression, Like, Query } from "../ast.ts";
import { booleanLiteral, call, cast, not } from "../nodes.ts";
import type { Rule } from "./base-parser.ts";
import { CallParser } from "./call-parser.ts";
import { K, T } from "./tokens.ts";

// biome-ignore format: a table
const precedence: Record<string, number> = {
  "*": 5, "/": 5, "%": 5, div: 5, "+": 4, "-": 4, "||": 4, "&": 3, "^": 2, "|": 1,
};
const bareFunctions = /^(current_(date|timestamp|user)|session_user)$/i;

const binary = (operator: BinaryOperator, left: Expression, right: Expression): Expression => ({
  kind: "binary",
  operator,
  left,
  right,
});

const logical = (operator: "and" | "or", operands: Expression[]): Expression =>
  operands.length === 1 ? (operands[0] as Expression) : { kind: "logical", operator, operands };

/** `NOT LIKE ANY` asks whether any pattern fails to match. */
function negationOf(test: Expression): Expression {
  if (test.kind !== "like" || !test.quantifier) return not(test);
  return not({ ...test, quantifier: test.quantifier === "any" ? "all" : "any" });
}

export abstract class ExpressionParser extends CallParser {
  abstract readonly query: Rule<Query>;

  protected subquery(): Query {
    return this.closed(this.take(T.OpenQuery) && this.sub(this.query));
  }

  readonly expression: Rule<Expression> = this.RULE("expression", () =>
    this.nested(() => {
      const conjunction = (): Expression =>
        logical(
          "and",
          this.list(() => this.sub(this.negation), K.AND),
        );
      return logical("or", this.list(conjunction, K.OR));
    }),
  );

  private readonly negation: Rule<Expression> = this.RULE("negation", () => {
    if (this.accept(K.NOT) || this.accept(T.Bang)) return not(this.nested(() => this.sub(this.negation)));
    let result = this.sub(this.value);
    this.MANY(() => {
      const { image } = this.take(T.Comparison);
      const operator = image === "==" ? "=" : image === "<>" ? "!=" : (image as BinaryOperator);
      result = binary(operator, result, this.sub(this.value));
    });
    return this.predicateOn(result);
  });

  private predicateOn(operand: Expression): Expression {
    const test = this.after([K.IS], () => this.testOf(operand));
    const tests = [K.BETWEEN, K.IN, K.LIKE, K.ILIKE, K.RLIKE, K.REGEXP];
    const predicate = this.OPTION({
      GATE: () => !test && (!this.at(K.NOT) || tests.includes(this.LA(2).tokenType)),
      DEF: () => {
        const negated = this.accept(K.NOT);
        const plain = this.OR<Expression>([
          {
            ALT: () => {
              const low = this.take(K.BETWEEN) && this.sub(this.value);
              return { kind: "between", operand, low, high: this.take(K.AND) && this.sub(this.value) };
            },
          },
          {
            ALT: () => {
              this.take(K.IN);
              if (this.at(T.OpenQuery)) return { kind: "inQuery", operand, query: this.subquery() };
              return { kind: "in", operand, list: this.parenthesized(() => this.expressions()) };
            },
          },
          { ALT: () => ({ kind: "like", operand, ...this.sub(this.likeTail) }) },
        ]);
        return negated ? negationOf(plain) : plain;
      },
    });
    return test ?? predicate ?? operand;
  }

  private testOf(operand: Expression): Expression {
    const negated = this.accept(K.NOT);
    const same = (other: Expression, wanted: boolean): Expression =>
      wanted ? binary("<=>", operand, other) : not(binary("<=>", operand, other));
    return this.OR1<Expression>([
      { ALT: () => this.take(K.NULL) && { kind: "isNull", operand, negated } },
      { ALT: () => this.take(K.UNKNOWN) && { kind: "isNull", operand, negated } },
      { ALT: () => this.take(K.TRUE) && same(booleanLiteral(true), !negated) },
      { ALT: () => this.take(K.FALSE) && same(booleanLiteral(false), !negated) },
      { ALT: () => this.take(K.DISTINCT, K.FROM) && same(this.sub(this.value), negated) },
    ]);
  }

  private readonly likeTail: Rule<Omit<Like, "kind" | "operand">> = this.RULE("likeTail", () => {
    const operator = this.OR<Like["operator"]>([
      { ALT: () => this.take(K.LIKE) && "like" },
      { ALT: () => this.take(K.ILIKE) && "ilike" },
      { ALT: () => this.take(K.RLIKE) && "rlike" },
      { ALT: () => this.take(K.REGEXP) && "rlike" },
    ]);
    const any = this.accept(K.ANY, T.Open) || this.accept(K.SOME, T.Open);
    if (any || this.accept(K.ALL, T.Open)) {
      return { operator, quantifier: any ? "any" : "all", patterns: this.closed(this.expressions()) } as const;
    }
    return { operator, patterns: [this.sub(this.value)], escape: this.after([K.ESCAPE], () => this.sub(this.string)) };
  });

  readonly value: Rule<Expression> = this.RULE("value", () => {
    const operands = [this.sub(this.unary)];
    const operators: BinaryOperator[] = [];
    const reduceFrom = (level: number): void => {
      while ((precedence[operators.at(-1) ?? ""] ?? -1) >= level) {
        const [left, right] = operands.splice(-2) as [Expression, Expression];
        operands.push(binary(operators.pop() as BinaryOperator, left, right));
      }
    };
    this.MANY(() => {
      const token = this.OR([{ ALT: () => this.take(T.Arithmetic) }, { ALT: () => this.take(K.DIV) }]);
      this.ACTION(() => {
        const operator = token.image.toLowerCase() as BinaryOperator;
        reduceFrom(precedence[operator] ?? 0);
        operators.push(operator);
      });
      operands.push(this.sub(this.unary));
    });
    reduceFrom(0);
    return operands[0] as Expression;
  });

  private readonly unary: Rule<Expression> = this.RULE("unary", (): Expression => {
    const operator = this.LA(1).image as "-" | "+" | "~";
    if (this.accept(T.Plus) || this.accept(T.Tilde) || (!this.at(T.Minus, T.Number) && this.accept(T.Minus))) {
      return { kind: "unary", operator, operand: this.nested(() => this.sub(this.unary)) };
    }
    this.countTerm();
    let operand = this.sub(this.primary);
    this.MANY(() => {
      operand = this.OR<Expression>([
        { ALT: () => ({ kind: "field", operand, name: this.take(T.Dot) && this.sub(this.identifier) }) },
        { ALT: () => cast(operand, this.take(T.DoubleColon) && this.sub(this.dataType)) },
        { ALT: () => ({ kind: "jsonPath", operand, steps: this.sub(this.jsonSteps) }) },
        {
          ALT: () => {
            const index = this.take(T.OpenBracket) && this.sub(this.expression);
            return this.take(T.CloseBracket) && { kind: "subscript", operand, index };
          },
        },
      ]);
    });
    return operand;
  });

  private readonly jsonSteps: Rule<(string | number)[]> = this.RULE("jsonSteps", () => {
    this.take(T.Colon);
    const steps: (string | number)[] = this.at(T.OpenBracket) ? [] : [this.sub(this.identifier)];
    this.MANY(() =>
      this.OR([
        { ALT: () => steps.push(this.take(T.Dot) && this.sub(this.identifier)) },
        {
          ALT: () => {
            this.take(T.OpenBracket);
            steps.push(this.at(T.String) ? this.sub(this.string) : Number(this.take(T.Number).image));
            return this.take(T.CloseBracket);
          },
        },
      ]),
    );
    return steps;
  });

  private readonly caseExpression: Rule<Case> = this.RULE("caseExpression", (): Case => {
    this.take(K.CASE);
    const operand = this.at(K.WHEN) ? undefined : this.sub(this.expression);
    const branches: Case["branches"][number][] = [];
    this.AT_LEAST_ONE(() => {
      const when = this.take(K.WHEN) && this.sub(this.expression);
      branches.push({ when, result: this.take(K.THEN) && this.sub(this.expression) });
    });
    const otherwise = this.after([K.ELSE], () => this.sub(this.expression));
    return this.take(K.END) && { kind: "case", operand, branches, otherwise };
  });

  private starAfter(qualifier: string[]): Expression {
    const excepts = this.at(K.EXCEPT, T.Open) && !this.at(K.EXCEPT, T.OpenQuery) && this.accept(K.EXCEPT);
    const except = excepts ? this.parenthesized(() => this.list(() => this.sub(this.qualifiedName))) : [];
    return { kind: "star", qualifier, except };
  }

  private readonly named: Rule<Expression> = this.RULE("named", (): Expression => {
    const first = this.LA(1);
    const path = this.sub(this.qualifiedName);
    if (this.at(T.Open)) return this.callOf(path);
    if (this.accept(T.Dot, T.Star)) return this.starAfter(path);
    if (path.length === 1 && this.accept(T.Arrow)) {
      return { kind: "lambda", parameters: path, body: this.sub(this.expression) };
    }
    if (path.length === 1 && bareFunctions.test(first.image)) return { ...call(first.image), bare: true };
    return { kind: "column", path };
  });

  /** Whether the next word can only be a name, because what follows it could not follow a keyword. */
  protected atLoneName(): boolean {
    const next = this.LA(2);
    return /^([,.)=<>/%[]|<=|>=|<>|!=|\|\||from|as|is|)$/i.test(next.image);
  }

  private readonly primary: Rule<Expression> = this.RULE("primary", () =>
    this.OR<Expression>({
      ERR_MSG: "an expression",
      IGNORE_AMBIGUITIES: true,
      DEF: [
        { GATE: () => this.atConstant(), ALT: () => this.sub(this.constant) },
        { GATE: () => !this.atLoneName(), ALT: () => this.sub(this.caseExpression) },
        { GATE: () => this.at(T.Name, T.Open), ALT: () => this.sub(this.specialCall) },
        {
          GATE: () => this.at(K.EXISTS, T.OpenQuery),
          ALT: () => ({ kind: "exists", query: this.take(K.EXISTS) && this.subquery() }),
        },
        {
          GATE: () => !/^(from|select|where|when|then)$/i.test(this.LA(1).image) || this.atLoneName(),
          ALT: () => this.sub(this.named),
        },
        { ALT: () => this.take(T.Star) && this.starAfter([]) },
        { ALT: () => ({ kind: "subquery", query: this.subquery() }) },
        {
          GATE: () => this.at(T.OpenLambda),
          ALT: () => {
            const parameters = this.sub(this.identifierList);
            return { kind: "lambda", parameters, body: this.take(T.Arrow) && this.sub(this.expression) };
          },
        },
        {
          ALT: () => {
            const args = this.parenthesized(() => this.list(() => this.sub(this.argument)));
            return args.length === 1 ? (args[0] as Expression) : { kind: "call", name: ["struct"], args };
          },
        },
      ],
    }),
  );
}
