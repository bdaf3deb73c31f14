// Whether an object, as it is on the request's snapshot, is a result for this caller. The index has no say here.
import { LRUCache } from "lru-cache";
import { effectiveTags } from "../access/policy-matching.ts";
import type { Scope } from "../call/scope.ts";
import { perInstance } from "../call/services.ts";
import { nameOfPrincipal } from "../identity/principals.ts";
import { findById } from "../metastore/lookup.ts";
import { MINUTE } from "../model/clock.ts";
import { sameName } from "../model/names.ts";
import type { Tag } from "../model/policy.ts";
import { parentOf, type Resolved, type Securable } from "../model/securable.ts";
import type { Ranked } from "./candidates.ts";
import {
  ALL_FIELDS,
  CONTAINER_POINTS,
  columnTextOf,
  eachTerm,
  fields,
  pointsFor,
  type SearchableKind,
  searchableKinds,
  tagTerm,
  wordsOfTag,
} from "./document.ts";
import { type Query, surroundingsOf } from "./query.ts";
import { firstAtOrAfter } from "./segment.ts";
import { visibleFields } from "./sight.ts";
import { fold, wordsOf } from "./words.ts";

const COLUMNS_SHOWN = 20;

export interface Match extends Ranked {
  readonly target: Resolved<SearchableKind>;
  readonly browseOnly: boolean;
  /** The fields that hold a word of the query. */
  readonly found: number;
  /** Whether some word is only in a container's name. */
  readonly inContainer: boolean;
}

interface Text {
  readonly owner: string;
  /** In order. */
  readonly terms: readonly string[];
  readonly fields: Uint8Array;
}

// Stored objects are immutable, so the object itself is the key.
const texts = perInstance(
  () => new LRUCache<Securable, Text>({ maxSize: 8 * 2 ** 20, ttl: 10 * MINUTE, ttlAutopurge: true }),
);

async function textOf({ services, reader }: Scope, object: Securable): Promise<Text> {
  const owner = await nameOfPrincipal(reader, object.ownerId);
  const known = texts(services).get(object);
  if (known?.owner === owner) return known;
  const found = new Map<string, number>();
  eachTerm(object, owner, await columnTextOf(reader, object), (term, field) =>
    found.set(term, (found.get(term) ?? 0) | field),
  );
  const terms = [...found.keys()].sort();
  const text = { owner, terms, fields: Uint8Array.from(terms, (term) => found.get(term) ?? 0) };
  texts(services).set(object, text, { size: JSON.stringify(object).length + 40 * terms.length });
  return text;
}

const isWanted = (start: string, { key, value }: Pick<Tag, "key" | "value">): boolean =>
  tagTerm(key, value).startsWith(start);

const columnTagsOf = ({ object }: Resolved): Tag[] => object.tags?.filter((tag) => tag.column !== undefined) ?? [];

async function matchOf(scope: Scope, query: Query, target: Resolved<SearchableKind>): Promise<Match | undefined> {
  const { id, name, ownerId } = target.object;
  if (query.ownerId && ownerId !== query.ownerId) return undefined;
  const visible = visibleFields(scope, target);
  const surroundings = visible === 0 ? undefined : surroundingsOf(query, parentOf(target));
  if (!surroundings) return undefined;

  const browseOnly = visible !== ALL_FIELDS;
  if (query.tags.length > 0) {
    const ofObject = Array.from(effectiveTags(target), ([key, value]) => ({ key, value }));
    const tags = browseOnly ? ofObject : [...ofObject, ...columnTagsOf(target)];
    if (!query.tags.every((start) => tags.some((tag) => isWanted(start, tag)))) return undefined;
  }

  const match = { id, name, target, browseOnly, points: 0, found: 0, inContainer: false };
  if (query.words.length === 0) return match;
  const text = await textOf(scope, target.object);
  for (const [index, word] of query.words.entries()) {
    let points = 0;
    for (let at = firstAtOrAfter(text.terms, word); text.terms[at]?.startsWith(word); at++) {
      const found = (text.fields[at] ?? 0) & visible & query.fields;
      points = Math.max(points, pointsFor(found, text.terms[at] === word));
      match.found |= found;
    }
    if (points === 0 && !(surroundings.words & (1 << index))) return undefined;
    match.inContainer ||= points === 0;
    match.points += points || CONTAINER_POINTS;
  }
  return match.found === 0 ? undefined : match;
}

export async function matchesAmong(scope: Scope, query: Query, ids: readonly string[]): Promise<Match[]> {
  const { reader } = scope;
  const found = await Promise.all(
    ids.map((id) => findById<SearchableKind>(reader, id, ...(query.kinds ?? searchableKinds))),
  );
  const targets = found.filter((target) => target !== undefined);
  // Owners are read ahead to share a round trip. Columns are not, so that only one wide table is open at a time.
  const ownerIds = new Set(targets.map(({ object }) => object.ownerId));
  await Promise.all(Array.from(ownerIds, (id) => nameOfPrincipal(reader, id)));
  const matches: Match[] = [];
  for (const target of targets) {
    const match = await matchOf(scope, query, target);
    if (match) matches.push(match);
  }
  return matches;
}

export interface MatchedColumn {
  readonly name: string;
  readonly tags: readonly Tag[];
}

/** The columns that hold a word or a tag of the query: first those with such a tag, then those with the most words. */
export async function matchedColumns({ reader }: Scope, query: Query, match: Match): Promise<MatchedColumn[]> {
  if (match.browseOnly) return [];
  const countIn = (words: readonly string[]): number =>
    query.words.filter((start) => words.some((word) => word.startsWith(start))).length;
  const tags = columnTagsOf(match.target);
  const names = tags
    .filter((tag) => query.tags.some((start) => isWanted(start, tag)) || countIn(wordsOfTag(tag)) > 0)
    .map(({ column = "" }) => column);
  if (match.found & (fields.column | fields.column_comment)) {
    const counted = (await columnTextOf(reader, match.target.object)).flatMap(({ name, comment }) => {
      const text = `${name} ${comment}`;
      const folded = fold(text);
      const count = query.words.some((word) => folded.includes(word)) ? countIn(wordsOf(text)) : 0;
      return count > 0 ? { name, count } : [];
    });
    for (const { name } of counted.sort((a, b) => b.count - a.count).slice(0, COLUMNS_SHOWN)) names.push(name);
  }
  return [...new Set(names)]
    .slice(0, COLUMNS_SHOWN)
    .map((name) => ({ name, tags: tags.filter(({ column = "" }) => sameName(column, name)) }));
}
