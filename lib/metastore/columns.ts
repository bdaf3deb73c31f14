import { hash } from "node:crypto";
import type { Column } from "../model/column.ts";
import { ServiceError } from "../model/errors.ts";
import { columnPieces, type PackedColumns, packColumns } from "../model/packed-columns.ts";
import type { Securable } from "../model/securable.ts";
import type { StoredColumns } from "../model/specs.ts";
import type { Reader } from "./reader.ts";
import { keys } from "./records.ts";
import type { Transaction } from "./transaction.ts";

const INLINE_LENGTH = 32_000;
// Short enough to fit a record even if every character takes three bytes.
const CHUNK_LENGTH = 400_000;

export function storeColumns(transaction: Transaction, tableId: string, columns: readonly Column[]): StoredColumns {
  const packed = packColumns(columns);
  if (packed.length <= INLINE_LENGTH) return packed;
  // The u flag keeps a surrogate pair in one chunk.
  return (packed.match(new RegExp(`.{1,${CHUNK_LENGTH}}`, "gsu")) ?? []).map((chunk) => {
    const key = keys.columnChunks(tableId) + hash("sha256", chunk, "base64url");
    transaction.attachments.set(key, chunk);
    return key;
  });
}

async function packedColumnsOf(reader: Reader, table: Securable<"table">): Promise<PackedColumns> {
  const { columns } = table.spec;
  if (typeof columns === "string") return columns;
  const chunks = await Promise.all(columns.map((key) => reader.get<string>(key)));
  if (chunks.includes(undefined)) throw new ServiceError("INTERNAL", `The columns of table ${table.id} are missing.`);
  return chunks.join("") as PackedColumns;
}

export async function loadColumnPieces(reader: Reader, table: Securable<"table">): Promise<string[]> {
  return columnPieces(await packedColumnsOf(reader, table));
}

export async function loadColumns(reader: Reader, table: Securable<"table">): Promise<Column[]> {
  return JSON.parse((await loadColumnPieces(reader, table)).join(""));
}
