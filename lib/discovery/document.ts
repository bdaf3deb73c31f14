// What is searchable in an object, and how much each part counts.
import { loadColumns } from "../metastore/columns.ts";
import type { Reader } from "../metastore/reader.ts";
import type { Tag } from "../model/policy.ts";
import type { Securable } from "../model/securable.ts";
import { fold, wordsOf } from "./words.ts";

export const searchableKinds = ["catalog", "schema", "table", "volume", "function", "model"] as const;
export type SearchableKind = (typeof searchableKinds)[number];

/** Bits, from the part that counts most. `leading` is the first word of the name. */
export const fields = { leading: 1, name: 2, tag: 4, column: 8, comment: 16, owner: 32, column_comment: 64 } as const;
export const FIELD_BITS = 7;
export const ALL_FIELDS = 2 ** FIELD_BITS - 1;
export const NAME_FIELDS = fields.leading | fields.name;
/** BROWSE does not show columns. */
export const BROWSE_FIELDS = ALL_FIELDS & ~(fields.column | fields.column_comment);

/** For each field, the points for a whole word and for the start of one. */
const POINTS = [
  [40, 30],
  [34, 24],
  [20, 12],
  [14, 8],
  [10, 6],
  [7, 4],
  [5, 3],
] as const;
/** For a word that is only in the name of the catalog or schema. */
export const CONTAINER_POINTS = 2;

/** It depends on the object alone, never on how rare a word is, so a rank tells nothing about hidden objects. */
export const pointsFor = (found: number, isWhole: boolean): number =>
  found === 0 ? 0 : (POINTS[31 - Math.clz32(found & -found)]?.[isWhole ? 0 : 1] ?? 0);

/** How many characters of one table's columns are searched. */
const COLUMN_NAME_BUDGET = 1_000_000;
const COLUMN_COMMENT_BUDGET = 100_000;

export const isSearchable = (object: Securable | undefined): object is Securable<SearchableKind> =>
  object !== undefined && !object.dropped && (searchableKinds as readonly string[]).includes(object.kind);

/** Equal for two versions of an object that the index cannot tell apart. */
export function signatureOf(object: Securable | undefined): string | undefined {
  if (!isSearchable(object)) return undefined;
  const { kind, parentId, name, ownerId, comment, tags = [], spec } = object;
  const labels = tags.map(({ key, value, column }) => [key, value, column]);
  return JSON.stringify([kind, parentId, name, ownerId, comment, labels, "columns" in spec && spec.columns]);
}

/** Without a value, the start of every term of that key. No word starts with # or @. */
export const tagTerm = (key: string, value?: string): string =>
  value === undefined ? `#${fold(key)}=` : `#${fold(key)}=${fold(value)}=`;
export const ownerTerm = (id: string): string => `@${id}`;

export const wordsOfTag = ({ key, value }: Tag): string[] => wordsOf(`${key} ${value}`);

export interface ColumnText {
  readonly name: string;
  readonly comment: string;
}

export async function columnTextOf(reader: Reader, object: Securable): Promise<ColumnText[]> {
  if (object.kind !== "table") return [];
  const searched: ColumnText[] = [];
  let [namesLeft, commentsLeft] = [COLUMN_NAME_BUDGET, COLUMN_COMMENT_BUDGET];
  for (const { name, comment = "" } of await loadColumns(reader, object as Securable<"table">)) {
    namesLeft -= name.length;
    if (namesLeft < 0) break;
    searched.push({ name, comment: comment.slice(0, Math.max(commentsLeft, 0)) });
    commentsLeft -= comment.length;
  }
  return searched;
}

/** Calls `add` with each term of the object and a field that holds it. A term may come more than once. */
export function eachTerm(
  object: Securable,
  ownerName: string,
  columns: readonly ColumnText[],
  add: (term: string, field: number) => void,
): void {
  const addWords = (text: string, field: number): void => {
    for (const word of wordsOf(text)) add(word, field);
  };
  for (const [index, word] of wordsOf(object.name).entries()) add(word, index === 0 ? NAME_FIELDS : fields.name);
  if (object.comment) addWords(object.comment, fields.comment);
  add(ownerTerm(object.ownerId), fields.owner);
  // The domain of an address would match everyone's objects.
  addWords(ownerName.replace(/@.*/, ""), fields.owner);
  for (const tag of object.tags ?? []) {
    const field = tag.column === undefined ? fields.tag : fields.column;
    for (const term of [tagTerm(tag.key, tag.value), ...wordsOfTag(tag)]) add(term, field);
  }
  addWords(columns.map((column) => column.name).join(" "), fields.column);
  for (const { comment } of columns) if (comment) addWords(comment, fields.column_comment);
}
