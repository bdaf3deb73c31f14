import {
  EmbeddedActionsParser,
  EOF,
  type IParserErrorMessageProvider,
  type IToken,
  type ParserMethod,
  type TokenType,
  tokenLabel,
  tokenMatcher,
} from "chevrotain";
import { ServiceError } from "../../model/errors.ts";
import { classify, K, maxSqlLength, syntaxError, T, tokenize } from "./tokens.ts";

export type Rule<Result> = ParserMethod<[], Result>;

/** A parameter as the statements API sends it. `type` is SQL, such as `DECIMAL(10,2)`, and STRING when absent. */
export interface Parameter {
  /** Absent for a `?`, which takes the parameters without names in order. */
  readonly name?: string;
  readonly value: string | null;
  readonly type?: string;
}

const maxNesting = 100;
const maxTerms = 50_000;
/** Bounds every recursive pass over a tree. A long chain of operators, joins or unions is deep without nesting. */
const maxTreeDepth = 600;

const describe = (found: IToken | undefined): string =>
  !found || found.tokenType === EOF ? "the end of the statement" : `'${found.image.slice(0, 40)}'`;

/** "a, b or c", each once. */
export function oneOf(wanted: readonly string[]): string {
  const labels = [...new Set(wanted)];
  return labels.length > 1 ? `${labels.slice(0, -1).join(", ")} or ${labels.at(-1)}` : labels.join();
}

const firstOf = (paths: TokenType[][]): string => oneOf(paths.flatMap((path) => path.slice(0, 1).map(tokenLabel)));

const errorMessageProvider: IParserErrorMessageProvider = {
  buildMismatchTokenMessage: ({ expected, actual }) => `expected ${tokenLabel(expected)} but found ${describe(actual)}`,
  buildNotAllInputParsedMessage: ({ firstRedundant }) =>
    `expected the end of the statement but found ${describe(firstRedundant)}`,
  buildNoViableAltMessage: ({ expectedPathsPerAlt, actual, customUserDescription }) =>
    `expected ${customUserDescription ?? firstOf(expectedPathsPerAlt.flat())} but found ${describe(actual[0])}`,
  buildEarlyExitMessage: ({ expectedIterationPaths, actual, customUserDescription }) =>
    `expected ${customUserDescription ?? firstOf(expectedIterationPaths)} but found ${describe(actual[0])}`,
};

const tooComplex = (what: string): ServiceError =>
  new ServiceError("INVALID_PARAMETER_VALUE", `The statement ${what}. Split it into simpler ones.`);

function checkDepth(value: unknown, depth: number): void {
  if (typeof value !== "object" || value === null) return;
  if (depth > maxTreeDepth) throw tooComplex(`chains more than ${maxTreeDepth} operators, joins or unions`);
  for (const child of Object.values(value)) checkDepth(child, "kind" in value ? depth + 1 : depth);
}

/**
 * What the grammars share. They look one token ahead, and further only through `at`, so parsing is linear. The last
 * class in the chain calls `performSelfAnalysis()` in its constructor.
 */
export abstract class BaseParser extends EmbeddedActionsParser {
  private readonly keywordsByWord: ReadonlyMap<string, TokenType>;
  private nesting = 0;
  private terms = 0;
  private recorded = 0;
  protected text = "";
  protected namedParameters = new Map<string, Parameter>();
  protected positionalParameters: Parameter[] = [];

  constructor(moreKeywords: Record<string, TokenType> = {}) {
    const allKeywords = { ...K, ...moreKeywords };
    super([...Object.values(T), ...Object.values(allKeywords)], { maxLookahead: 1, errorMessageProvider });
    this.keywordsByWord = new Map(Object.entries(allKeywords));
  }

  /** Parses the whole of a text, less any closing semicolons, by one rule. */
  parse<Result>(text: string, rule: (parser: this) => Result, parameters: readonly Parameter[] = []): Result {
    if (text.length > maxSqlLength) throw tooComplex(`is longer than ${maxSqlLength} characters`);
    const tokens = tokenize(text);
    while (tokens.at(-1)?.tokenType === T.Semicolon) tokens.pop();
    classify(tokens, this.keywordsByWord);
    this.input = tokens;
    this.text = text;
    this.nesting = 0;
    this.terms = 0;
    this.namedParameters = new Map(parameters.flatMap((each) => (each.name ? [[each.name, each]] : [])));
    this.positionalParameters = parameters.filter((each) => !each.name).reverse();
    const result = rule(this);
    const [error] = this.errors;
    if (error) throw this.errorAt(error.token, error.message);
    checkDepth(result, 0);
    return result;
  }

  protected errorAt(found: IToken, problem: string): ServiceError {
    return syntaxError(this.text, found.tokenType === EOF ? this.text.trimEnd().length : found.startOffset, problem);
  }

  protected expected(what: string): ServiceError {
    return this.errorAt(this.LA(1), `expected ${what} but found ${describe(this.LA(1))}`);
  }

  /** Chevrotain wants each use of a token or rule numbered, but needs the number only while recording the grammar. */
  private occurrence(): number {
    return this.RECORDING_PHASE ? 50 + (this.recorded++ % 200) : 0;
  }

  /** Consumes these tokens in order, and returns the last. */
  protected take(first: TokenType, ...rest: TokenType[]): IToken {
    let last = this.consume(this.occurrence(), first);
    for (const type of rest) last = this.consume(this.occurrence(), type);
    return last;
  }

  protected sub<Result>(rule: Rule<Result>): Result {
    return this.subrule(this.occurrence(), rule);
  }

  /** Whether these tokens come next. */
  protected at(...types: TokenType[]): boolean {
    return !this.RECORDING_PHASE && types.every((type, index) => tokenMatcher(this.LA(index + 1), type));
  }

  /** If all of these tokens come next, consumes them and parses what follows. */
  protected after<Result>(types: [TokenType, ...TokenType[]], rest: () => Result): Result | undefined {
    if (!this.RECORDING_PHASE && !this.at(...types)) return undefined;
    const whole = (): Result => {
      this.take(...types);
      return rest();
    };
    return this.RECORDING_PHASE ? this.option(this.occurrence(), whole) : whole();
  }

  /** Consumes these tokens if all of them come next. */
  protected accept(...types: [TokenType, ...TokenType[]]): boolean {
    return this.after(types, () => true) === true;
  }

  /** One item or more, with a separator between them. */
  protected list<Item>(item: () => Item, separator: TokenType = T.Comma): Item[] {
    const items = [item()];
    while (this.accept(separator)) items.push(item());
    return items;
  }

  protected parenthesized<Result>(inside: () => Result): Result {
    this.take(T.Open);
    const result = inside();
    this.take(T.Close);
    return result;
  }

  /** Every later pass costs by the term, so too many are refused before the rest are parsed. */
  protected countTerm(): void {
    if (++this.terms > maxTerms) throw tooComplex(`has more than ${maxTerms} values and column names`);
  }

  /** Wraps each rule that can contain itself. */
  protected nested<Result>(inside: () => Result): Result {
    if (++this.nesting > maxNesting) throw tooComplex(`is nested more than ${maxNesting} levels deep`);
    const result = inside();
    this.nesting--;
    return result;
  }
}
