// Columns as they are stored: a line each. A plain one is its name, a tab and its type, which is a tenth of its JSON.
// Any other is its JSON, which never holds a raw tab or line break.
import { type Column, plainColumn } from "./column.ts";

export type PackedColumns = string & { readonly brand: "PackedColumns" };

export const NO_COLUMNS = "" as PackedColumns;

const SIMPLE_TYPE = /^[a-z_]{1,20}(?:\(\d{1,9}(?:,\d{1,2})?\))?$/;

const MAX_TEMPLATES = 200;
const READY_ENDINGS = 64;

/** A plain column's JSON, around the two places for its name and the one for its position. */
interface Template {
  readonly parts: readonly string[];
  /** For the first positions: all that follows the second name. */
  readonly endings: readonly string[];
}

const templates = new Map<string, Template>();

function templateOf(type: string): Template {
  if (templates.size === MAX_TEMPLATES) templates.clear();
  const parts = JSON.stringify(plainColumn("@", type, -1)).split(/@|-1/);
  const endings = Array.from({ length: READY_ENDINGS }, (_, position) => [parts[2], position, parts[3]].join(""));
  templates.set(type, { parts, endings });
  return { parts, endings };
}

function addPlain(pieces: string[], name: string, type: string, position: number): void {
  const { parts, endings } = templates.get(type) ?? templateOf(type);
  const [, afterName = "", beforePosition, end] = parts;
  const ending = endings[position] ?? `${beforePosition}${position}${end}`;
  pieces.push(position === 0 ? '{"name":"' : ',{"name":"', name, afterName, name, ending);
}

function lineOf(column: Column, position: number): string {
  const { name, type_text: type } = column;
  const json = JSON.stringify(column);
  const pieces: string[] = [];
  if (SIMPLE_TYPE.test(type)) addPlain(pieces, name, type, position);
  return pieces.join("") === (position === 0 ? json : `,${json}`) ? `${name}\t${type}\n` : `${json}\n`;
}

export const packColumns = (columns: readonly Column[]): PackedColumns => columns.map(lineOf).join("") as PackedColumns;

/** Joined, the columns as a JSON array. Most pieces are shared by all tables, so they take little memory. */
export function columnPieces(packed: PackedColumns): string[] {
  const pieces = ["["];
  for (const [position, line] of packed.split("\n").slice(0, -1).entries()) {
    const tab = line.indexOf("\t");
    if (tab < 0) pieces.push(position === 0 ? "" : ",", line);
    else addPlain(pieces, line.slice(0, tab), line.slice(tab + 1), position);
  }
  pieces.push("]");
  return pieces;
}
