import { expect, test } from "vitest";
import { inUse } from "../../lib/catalog/reliance.ts";
import { keys } from "../../lib/metastore/records.ts";
import { Transaction } from "../../lib/metastore/transaction.ts";

test("an object stays in use when the batch deletes the dependent on which a page of the index ends", async () => {
  const rows = ["a", "b"].map((id) => ({ key: keys.dependentsOf("f") + id, value: id }));
  const inPagesOfOne = {
    get: () => undefined,
    async page({ after }) {
      const row = rows.find(({ key }) => key > after);
      return row ? { rows: [row], end: row.key } : { rows: [] };
    },
  };
  const batch = new Transaction(inPagesOfOne);
  batch.put(rows[0].key, undefined);
  expect(await inUse(batch, ["e", "f", "g"])).toEqual(["f"]);
});
