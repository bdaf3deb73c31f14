// Search over 100,000 tables in 500 schemas, for callers who see all, a few thousand and ten of them.
import { randomUUID } from "node:crypto";
import { changeAsService } from "../../../lib/call/call.ts";
import { findById } from "../../../lib/metastore/lookup.ts";
import { writeObject } from "../../../lib/metastore/write-object.ts";
import { type Resolved, resolved } from "../../../lib/model/securable.ts";
import { ask, columnsNamed } from "../../discovery/support.ts";
import { ANA, BEN, CY, ROOT, startWorld } from "../../support/world.ts";
import { inParallel, range } from "../load.ts";

const TABLES_PER_SCHEMA = 200;
const TABLES_PER_CHANGE = 20;
const subjects = "orders customers payments events clicks stock invoices devices claims routes staff".split(" ");
const layers = ["bronze", "silver", "gold"];
const rareWord = (index: number) => `x${(index * 7919).toString(36)}q`;

export default async function search(scale: number) {
  const world = await startWorld();
  const { admin, services } = world;
  const schemas = Math.max(5, Math.round(500 * scale));
  const tables = schemas * TABLES_PER_SCHEMA;
  // Both are granted table by table, in every schema, which is the most work.
  const granteesOf = (index: number) => [
    ...(index % (tables / 10) === 0 ? [ANA] : []),
    ...(index % 25 === 0 ? [BEN] : []),
  ];

  try {
    for (const user of [ANA, BEN]) await admin.grant("catalog/prod", user, "USE CATALOG", "USE SCHEMA");
    await admin.grant("catalog/prod", CY, "BROWSE");
    const columns = columnsNamed(
      "id",
      "created_at",
      "updated_at",
      "amount",
      "country",
      "customer_id",
      "status",
      "RARE",
    );
    const { table_id } = await admin.createTable("prod.sales.pattern", { columns });
    const pattern = (await findById(services.metastore.latest(), table_id, "table")) as Resolved<"table">;
    await admin.delete("~/tables/prod.sales.pattern");

    function tableIn(schema: Resolved | undefined, index: number) {
      const subject = subjects[index % subjects.length];
      const spec = {
        ...pattern.object.spec,
        columns: `${pattern.object.spec.columns}`.replaceAll("RARE", rareWord(index)),
      };
      const stamp = { updatedAt: 0, updatedBy: ROOT };
      return resolved(
        schema,
        {
          ...pattern.object,
          id: randomUUID(),
          parentId: schema?.object.id,
          name: `${subject}_${layers[index % 3]}_${index}`,
          comment: `Daily ${subject} from source ${index % 97}`,
          path: undefined,
          tags: index % 10 === 0 ? [{ key: "pii", value: "", column: "country", ...stamp }] : undefined,
          spec,
        },
        granteesOf(index).map((user) => ({
          privilege: "SELECT",
          principalId: world.directory.idOf(user),
          grantedAs: user,
          grantedBy: ROOT,
          grantedAt: 0,
        })),
      );
    }

    let indexingMicroseconds = 0;
    async function index(work: () => Promise<unknown>) {
      const before = process.cpuUsage();
      await work();
      const { user, system } = process.cpuUsage(before);
      indexingMicroseconds += user + system;
      world.store.calls.length = 0;
    }
    const schemaIds = await inParallel(range(schemas), 10, async (number) => {
      const { schema_id } = await admin.post("~/schemas", { catalog_name: "prod", name: `area${number}` });
      return schema_id as string;
    });
    // Neighbours go to different schemas, as they do in a lake that has grown over time.
    for (const round of range(schemas)) {
      await inParallel(range(TABLES_PER_SCHEMA / TABLES_PER_CHANGE), 10, (part) =>
        changeAsService(services, "createTable", (transaction) =>
          inParallel(range(TABLES_PER_CHANGE), TABLES_PER_CHANGE, async (at) => {
            const number = round * TABLES_PER_SCHEMA + part * TABLES_PER_CHANGE + at;
            const schema = await findById(transaction, schemaIds[(number + Math.floor(number / schemas)) % schemas]);
            await writeObject(transaction, undefined, tableIn(schema, number));
          }),
        ),
      );
      await index(() => services.outbox.drain("search"));
    }
    await index(() => ask(admin, { q: "orders" }));

    const common = ["id", "order", "customer", "s", "daily gold", "created_at status", "area1 silver"];
    async function p95(who: string, user: string, seen: number) {
      const client = world.as(user);
      const times: number[] = [];
      for (const run of range(130)) {
        const rare = (run * 7) % (tables / 25);
        const query = [
          { q: common[run % 7] },
          { q: common[(run + 3) % 7] },
          { q: rareWord(rare * 25) },
          { tag: "pii" },
        ][run % 4];
        const started = performance.now();
        await ask(client, query as Record<string, string>);
        if (run >= 30) times.push(performance.now() - started);
      }
      const { total } = await ask(client, { q: "daily" });
      if (total !== Math.min(seen, 100)) throw new Error(`${who} counted ${total} of ${seen} tables`);
      const { results } = await ask(client, { q: rareWord(0.9 * tables) });
      if (results.length !== (user === CY ? 0 : 1))
        throw new Error(`${who} found a rare column ${results.length} times`);
      const value = times.sort((a, b) => a - b)[94];
      return { name: `search of ${tables} tables at p95, ${who}`, value, unit: "ms", target: "< 50" };
    }
    const figures = [
      await p95("seeing all", ROOT, tables),
      await p95("browsing all", CY, tables),
      await p95(`seeing ${tables / 25}`, BEN, tables / 25),
      await p95("seeing ten", ANA, 10),
    ];
    const cold = (await world.newInstance()).as(ROOT);
    await cold.get("~/catalogs");
    const started = performance.now();
    await ask(cold, { q: "order" });
    return [
      ...figures,
      { name: "first search of a new instance", value: performance.now() - started, unit: "ms" },
      { name: "indexing a new table", value: indexingMicroseconds / tables, unit: "µs of CPU" },
    ];
  } finally {
    await world.close();
  }
}
