/** Importing this file loads chevrotain. */
import { invalid } from "../../model/errors.ts";
import type { Parameter } from "../parser/base-parser.ts";
import { T, tokenize } from "../parser/tokens.ts";
import type { Statement } from "./statement.ts";
import { StatementParser } from "./statement-parser.ts";

export interface ScriptStatement {
  readonly statement: Statement;
  /** Without the comments around it, or its semicolon. */
  readonly text: string;
  readonly line: number;
}

let parser: StatementParser | undefined;

/** Where each statement starts and ends. */
function spansOf(script: string): [start: number, end: number][] {
  const spans: [number, number][] = [];
  let open: [number, number] | undefined;
  for (const { tokenType, startOffset, image } of tokenize(script)) {
    const end = startOffset + image.length;
    if (tokenType === T.Semicolon) open = undefined;
    else if (open) open[1] = end;
    else {
      open = [startOffset, end];
      spans.push(open);
    }
  }
  return spans;
}

/** Whether the text stops after a semicolon, outside any quotes or comment. */
export function endsStatement(text: string): boolean {
  try {
    return (tokenize(text).at(-1)?.tokenType ?? T.Semicolon) === T.Semicolon;
  } catch (error) {
    return !/is never closed/.test(String(error));
  }
}

/** The same SQL without its comments, which would swallow whatever came after them. */
export function onOneLine(text: string): string {
  let end = 0;
  const pieces = tokenize(text).map(({ image, startOffset }) => {
    const gap = startOffset > end ? " " : "";
    end = startOffset + image.length;
    return gap + image.replaceAll("\n", "\\n");
  });
  return pieces.join("").trim();
}

/** Every statement of a script, so that a mistake in the last is found before the first runs. */
export function parseScript(script: string, parameters: readonly Parameter[] = [], most = Infinity): ScriptStatement[] {
  const spans = spansOf(script);
  if (spans.length > most)
    throw invalid(`One request holds 1 to ${most} statements, and this one has ${spans.length}.`);
  if (spans.length > 1 && parameters.some(({ name }) => !name)) {
    throw invalid("Several statements in one text take only named parameters, such as :country.");
  }
  let [line, counted] = [1, 0];
  return spans.map(([start, end]) => {
    parser ??= new StatementParser();
    line += script.slice(counted, start).match(/\r\n|\r|\n/g)?.length ?? 0;
    counted = start;
    const text = script.slice(start, end);
    try {
      return { statement: parser.parseStatement(text, parameters), text, line };
    } catch (error) {
      if (Object(error).details?.reason !== "PARSE_SYNTAX_ERROR") throw error;
      // Parsed again where it stands, so that the error's line and column are the script's.
      const indent =
        script
          .slice(0, start)
          .split(/[\r\n]/)
          .at(-1)?.length ?? 0;
      parser.parseStatement("\n".repeat(line - 1) + " ".repeat(indent) + text, parameters);
      throw error;
    }
  });
}
