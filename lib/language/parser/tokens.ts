import { createToken, type IToken, Lexer, type TokenType } from "chevrotain";
import { invalid, ServiceError } from "../../model/errors.ts";

export const maxSqlLength = 1 << 20;

const token = (name: string, pattern: RegExp | string, label: string, ...categories: TokenType[]): TokenType =>
  createToken({ name, pattern, label, categories });
const symbol = (name: string, text: string, ...categories: TokenType[]): TokenType =>
  token(name, text, `'${text}'`, ...categories);

/** Any name: a plain word, a keyword or text in backticks. */
const Name = token("Name", Lexer.NA, "a name");
const Comparison = token("Comparison", Lexer.NA, "a comparison");
const Arithmetic = token("Arithmetic", Lexer.NA, "an operator");
const Open = symbol("Open", "(");

/** Block comments nest, which no regular expression can follow. */
function matchBlockComment(text: string, start: number): [string] | null {
  if (!text.startsWith("/*", start)) return null;
  const marks = /\/\*|\*\//g;
  marks.lastIndex = start;
  let depth = 0;
  for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
    depth += mark[0] === "/*" ? 1 : -1;
    if (depth === 0) return [text.slice(start, marks.lastIndex)];
  }
  throw syntaxError(text, start, "this comment is never closed");
}

const space = /\s+|--(?:\\\n|[^\r\n])*/;
const quoted = /[rR]'[^']*'|[rR]"[^"]*"|'[^'\\]*(?:(?:\\[\s\S]|'')[^'\\]*)*'|"[^"\\]*(?:(?:\\[\s\S]|"")[^"\\]*)*"/;
const backticked = /`[^`]*(?:``[^`]*)*`/;

export const T = {
  Space: createToken({ name: "Space", pattern: space, group: Lexer.SKIPPED }),
  Comment: createToken({
    name: "Comment",
    pattern: matchBlockComment,
    start_chars_hint: ["/"],
    line_breaks: true,
    group: Lexer.SKIPPED,
  }),
  String: token("String", quoted, "a quoted string"),
  Number: token("Number", /(?:\d+[LSY]|(?:\d+(?:\.\d*)?|\.\d+)(?:E[+-]?\d+)?(?:BD|[DF])?)(?!\w)/i, "a number"),
  Word: token("Word", /\w+/, "a name", Name),
  QuotedName: token("QuotedName", backticked, "a name", Name),
  Arrow: symbol("Arrow", "->"),
  FatArrow: symbol("FatArrow", "=>"),
  OtherComparison: token("OtherComparison", /<=>|<=|>=|<>|!=|==/, "a comparison", Comparison),
  Equals: symbol("Equals", "=", Comparison),
  Less: symbol("Less", "<", Comparison),
  Greater: symbol("Greater", ">", Comparison),
  Plus: symbol("Plus", "+", Arithmetic),
  Minus: symbol("Minus", "-", Arithmetic),
  Star: symbol("Star", "*", Arithmetic),
  OtherArithmetic: token("OtherArithmetic", /\|\||[/%&|^]/, "an operator", Arithmetic),
  Tilde: symbol("Tilde", "~"),
  Bang: symbol("Bang", "!"),
  DoubleColon: symbol("DoubleColon", "::"),
  Colon: symbol("Colon", ":"),
  Question: symbol("Question", "?"),
  At: symbol("At", "@"),
  Comma: symbol("Comma", ","),
  Dot: symbol("Dot", "."),
  Semicolon: symbol("Semicolon", ";"),
  Open,
  Close: symbol("Close", ")"),
  OpenBracket: symbol("OpenBracket", "["),
  CloseBracket: symbol("CloseBracket", "]"),
  /** Parentheses told apart by what they hold, so that the parser never has to back up. */
  OpenQuery: token("OpenQuery", Lexer.NA, "a query in parentheses", Open),
  OpenLambda: token("OpenLambda", Lexer.NA, "'('", Open),
  Name,
  Comparison,
  Arithmetic,
} as const;

const keywordTokens = new Map<string, TokenType>();

/** Token types for keywords. Each is also a `T.Name`, so none is reserved. One word always gives the same type. */
export function keywords<const Word extends string>(...words: Word[]): Record<Word, TokenType> {
  const entries = words.map((word) => {
    const type = keywordTokens.get(word) ?? token(word, Lexer.NA, word, Name);
    keywordTokens.set(word, type);
    return [word, type];
  });
  return Object.fromEntries(entries);
}

// biome-ignore format: a word list
export const K = keywords(
  "ALL", "AND", "ANTI", "ANY", "ARRAY", "AS", "ASC", "BETWEEN", "BOTH", "BY", "CASE", "CAST", "CREATE", "CROSS", "CUBE",
  "CURRENT", "DELETE", "DESC", "DISTINCT", "DIV", "ELSE", "END", "ESCAPE", "EXCEPT", "EXISTS", "EXTRACT", "FALSE",
  "FILTER", "FIRST", "FOLLOWING", "FOR", "FROM", "FULL", "GROUP", "GROUPING", "HAVING", "IDENTIFIER", "IF", "IGNORE",
  "ILIKE", "IN", "INNER", "INSERT", "INTERSECT", "INTERVAL", "INTO", "IS", "JOIN", "LAST", "LATERAL", "LEADING", "LEFT",
  "LIKE", "LIMIT", "MAP", "MATCHED", "MERGE", "MINUS", "NAME", "NATURAL", "NOT", "NULL", "NULLS", "OF", "OFFSET", "ON",
  "OR", "ORDER", "OUTER", "OVER", "OVERWRITE", "PARTITION", "POSITION", "PRECEDING", "QUALIFY", "RANGE", "RECURSIVE",
  "REGEXP", "REPLACE", "RESPECT", "RIGHT", "RLIKE", "ROLLUP", "ROW", "ROWS", "SELECT", "SEMI", "SET", "SETS", "SOME",
  "SOURCE", "STRUCT", "TABLE", "TARGET", "THEN", "TIMESTAMP", "TO", "TRAILING", "TRIM", "TRUE", "TRY_CAST", "UNBOUNDED",
  "UNION", "UNKNOWN", "UPDATE", "USING", "VALUES", "VERSION", "VIEW", "WHEN", "WHERE", "WINDOW", "WITH", "WITHIN",
  "COMMENT", "SCHEMA", "EVOLUTION", "EXTERNAL", "SYSTEM_VERSION", "SYSTEM_TIME",
);

export function syntaxError(text: string, offset: number, problem: string): ServiceError {
  const lines = text.slice(0, offset).split(/\r\n|\r|\n/);
  const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
  return new ServiceError("INVALID_PARAMETER_VALUE", `Syntax error at ${place}: ${problem}.`, {
    reason: "PARSE_SYNTAX_ERROR",
  });
}

let lexer: Lexer | undefined;

/** Enough for the widest table. A script may have more, but its tokens are all held at once at a hundred bytes each. */
const maxTokens = { statement: 200_000, script: 1_000_000 };

/** Counts roughly, and far faster than lexing. */
function checkTokenCount(text: string): void {
  if (text.length <= maxTokens.statement) return;
  const counted = { statement: 0, script: 0 };
  const next = new RegExp(`(${space.source}|/\\*)|${quoted.source}|${backticked.source}|\\w+|[^'"\`]`, "y");
  // It stops at a quote that is never closed, as the lexer will.
  for (let found = next.exec(text); found; found = next.exec(text)) {
    if (found[1] === "/*") next.lastIndex = found.index + (matchBlockComment(text, found.index)?.[0].length ?? 2);
    if (found[1]) continue;
    counted.statement = found[0] === ";" ? 0 : counted.statement + 1;
    counted.script++;
    const whole = counted.script > maxTokens.script ? "script" : "statement";
    if (counted[whole] > maxTokens[whole]) {
      throw invalid(`The ${whole} has more than ${maxTokens[whole]} words and symbols. Send it in parts.`);
    }
  }
}

/** The tokens of a text, with offsets and without comments. Every unquoted word is a `T.Word`. */
export function tokenize(text: string): IToken[] {
  checkTokenCount(text);
  // The engine would put U+FFFD in its place, and a name would no longer match itself.
  const broken = text.search(/\p{Cs}/u);
  if (broken >= 0) throw syntaxError(text, broken, "this is half of a surrogate pair, and no character");
  lexer ??= new Lexer(Object.values(T), { positionTracking: "onlyOffset", recoveryEnabled: false });
  const { tokens, errors } = lexer.tokenize(text);
  const offset = errors[0]?.offset;
  if (offset === undefined) return tokens;
  const [character = ""] = text.slice(offset, offset + 2);
  const problem = /['"`]/.test(character)
    ? `this ${character} is never closed`
    : `'${character}' is allowed only inside quotes or backticks`;
  throw syntaxError(text, offset, problem);
}

function retype(target: IToken, type: TokenType): void {
  target.tokenType = type;
  target.tokenTypeIdx = type.tokenTypeIdx as number;
}

const queryContinuations = [T.Close, K.UNION, K.INTERSECT, K.EXCEPT, K.MINUS, K.ORDER, K.LIMIT, K.OFFSET];

/** Marks a grammar's keywords, and the parentheses that open a query or a lambda's parameters. */
export function classify(tokens: readonly IToken[], keywordsByWord: ReadonlyMap<string, TokenType>): void {
  const typeAt = (index: number): TokenType => tokens[index]?.tokenType ?? T.Semicolon;
  const closes: number[] = [];
  let lastClosed = 0;
  for (let index = tokens.length - 1; index >= 0; index--) {
    const current = tokens[index] as IToken;
    if (current.tokenType === T.Word) retype(current, keywordsByWord.get(current.image.toUpperCase()) ?? T.Word);
    else if (current.tokenType === T.Close) closes.push(index);
    else if (current.tokenType === T.Open) {
      const [first, second] = [typeAt(index + 1), typeAt(index + 2)];
      const isKeywordUse = ![T.Close, T.Comma, T.Dot, T.Equals, K.AS].includes(second);
      const opensQuery =
        ([K.SELECT, K.WITH, K.VALUES, K.TABLE].includes(first) && isKeywordUse) ||
        (first === T.OpenQuery && queryContinuations.includes(typeAt(lastClosed + 1)));
      lastClosed = closes.pop() ?? tokens.length;
      if (opensQuery) retype(current, T.OpenQuery);
      else if (typeAt(lastClosed + 1) === T.Arrow) retype(current, T.OpenLambda);
    }
  }
}
