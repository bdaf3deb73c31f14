import fc from "fast-check";
import { expect, test } from "vitest";
import {
  type BuiltSegment,
  blocksWith,
  eachPosting,
  type RowBlock,
  SegmentBuilder,
  type TermBlock,
  withDeadRows,
} from "../../lib/discovery/segment.ts";

function partsOf({ blocks }: BuiltSegment) {
  const all = [...blocks.values()];
  const rows = all.filter((block): block is RowBlock => "ids" in block);
  return {
    rows,
    ids: rows.flatMap(({ ids }) => ids),
    terms: all.filter((block): block is TermBlock => "terms" in block),
  };
}

test("a prefix finds exactly the live rows that hold it, across blocks and after a merge", () => {
  const word = fc.stringMatching(/^[a-f]{1,9}$/);
  const vocabulary = [...new Set(fc.sample(word, { seed: 3, numRuns: 12_000 }))];
  const termsOf = (row: number) => [
    ...new Set([1, 7, 31, 211].map((step) => vocabulary[(row * step) % vocabulary.length])),
  ];
  const rows = Array.from({ length: 2500 }, (_, row) => row);
  const first = new SegmentBuilder();
  for (const row of rows) {
    const name = vocabulary[row];
    const post = first.add({ id: `${row}`, name, kind: "table", parentId: `${row % 9}` });
    for (const term of termsOf(row)) post(term, 1 + (row % 127));
  }
  const built = first.build();
  const before = partsOf(built);
  const dead = before.ids.flatMap((id, position) => (Number(id) % 5 === 0 ? position : []));
  const second = new SegmentBuilder();
  second.absorb(withDeadRows(built.segment, dead), before.rows, before.terms);
  const merged = second.build();
  const { ids, terms } = partsOf(merged);
  expect(terms.length).toBeGreaterThan(1);

  const edges = terms.flatMap((block) => [block.terms[0], block.terms.at(-1) ?? ""]);
  for (const prefix of [..."abcdefg", ...edges, ...edges.map((term) => term.slice(0, 2))]) {
    const found = new Set<string>();
    for (const block of blocksWith(merged.segment, prefix).map((index) => terms[index])) {
      for (const [index, term] of block.terms.entries()) {
        if (term.startsWith(prefix))
          eachPosting(block.postings[index], (row, fields) => found.add(`${ids[row]} ${fields}`));
      }
    }
    const expected = rows.filter((row) => row % 5 !== 0 && termsOf(row).some((term) => term.startsWith(prefix)));
    expect([...found].sort()).toEqual(expected.map((row) => `${row} ${1 + (row % 127)}`).sort());
  }
});
