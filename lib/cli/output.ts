import { Option } from "commander";

export type Format = "table" | "csv" | "json";

export const formatOption = (): Option =>
  new Option("--format <format>", "how to print the result").choices(["table", "csv", "json"]).default("table");

export interface Rows {
  readonly columns: readonly string[];
  readonly rows: readonly (readonly unknown[])[];
}

/** Users' text must not drive the terminal. */
export const printable = (text: string): string =>
  text.replace(
    /[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

const textOf = (value: unknown): string =>
  typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? "");

export async function formatRows({ columns, rows }: Rows, format: Format): Promise<string> {
  if (format === "json") {
    return JSON.stringify(
      rows.map((row) => Object.fromEntries(columns.map((name, index) => [name, row[index] ?? null]))),
      null,
      2,
    );
  }
  const cells = [columns, ...rows].map((row) => row.map(textOf));
  if (format === "csv") return (await import("../model/csv.ts")).toCsv(cells).replace(/\n$/, "");
  const { default: stringWidth } = await import("string-width");
  // The library segments every text into graphemes, which is most of the time that a long table takes.
  const width = (cell: string): number => (/^[ -~]*$/.test(cell) ? cell.length : stringWidth(cell));
  const lines = cells.map((row) => row.map((cell) => printable(cell).replaceAll("\n", "\\n")));
  const widths = columns.map((_, index) => lines.reduce((widest, row) => Math.max(widest, width(row[index] ?? "")), 0));
  lines.splice(
    1,
    0,
    widths.map((length) => "-".repeat(length)),
  );
  const pad = (cell: string, index: number): string => cell + " ".repeat((widths[index] ?? 0) - width(cell));
  return lines.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}

/** JSON gives the records whole. A table or CSV gives one column for each entry of `columns`. */
export async function printRecords<T>(
  records: readonly T[],
  columns: Readonly<Record<string, (record: T) => unknown>>,
  format: Format,
): Promise<void> {
  if (format === "json") return console.log(JSON.stringify(records, null, 2));
  const rows = records.map((record) => Object.values(columns).map((cellOf) => cellOf(record)));
  console.log(await formatRows({ columns: Object.keys(columns), rows }, format));
}
