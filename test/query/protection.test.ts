import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { readSnapshot } from "../../lib/lake/delta/snapshot.ts";
import type { Client } from "../support/client.ts";
import { ANA, lakeUrl, type World } from "../support/world.ts";
import { ENGINE, HANA, refusalOf, run, scenario, startSales, submit } from "./support.ts";

let world: World;
let admin: Client;
let ana: Client;

const asEngine = (client: Client, engine = ENGINE) =>
  client.withHeaders({ "x-lakewarden-engine-token": world.tokenOf(engine) });
const plan = (client: Client, body: object) =>
  client.post("@/query-plans", { catalog: "prod", schema: "sales", ...body });

async function dataFilesFetched(work: () => Promise<unknown>) {
  world.lakeRequests.length = 0;
  await work();
  const paths = world.lakeRequests.map((request) => decodeURIComponent(request.path));
  return paths.flatMap((path) => /\/(\w+=[^/]+)\/part-/.exec(path)?.[1] ?? []).sort();
}

beforeAll(async () => {
  world = await startSales();
  [admin, ana] = [world.admin, world.as(ANA)];
  await run(admin, ...scenario.setup);
  await admin.put(`@/trusted-engines/${ENGINE}`);
});
afterAll(() => world.close());

describe("the scenarios that Spark also runs", () => {
  for (const query of scenario.queries) {
    test(query.name, async () => {
      const running = run(world.as(query.as ?? ANA), query.sql);
      if (query.rows) return expect(await running).toEqual(query.rows);
      const message = await refusalOf(running);
      expect(message).toMatch(new RegExp(query.refused, "i"));
      expect(message).not.toContain("secret");
    });
  }
});

describe("a bound user", () => {
  test("gets hidden data by no route, and every try is audited", async () => {
    const url = lakeUrl("guarded");
    await admin.grant("external_location/lake", ANA, "READ FILES", "WRITE FILES", "CREATE EXTERNAL TABLE");
    await run(
      admin,
      `CREATE TABLE guarded LOCATION '${url}' AS SELECT * FROM VALUES ('Asia'), ('Europe') AS t(country)`,
      "ALTER TABLE guarded SET ROW FILTER region_filter ON (country)",
      "GRANT SELECT, MODIFY ON guarded TO `account users`",
      "GRANT CREATE TABLE ON SCHEMA sales TO analysts",
    );
    const table = await admin.get("~/tables/prod.sales.guarded");
    const others = await submit(world.as(HANA), "SELECT * FROM guarded");
    expect(others.result.data_array).toContainEqual(["Europe"]);
    const path = (target: string, operation = "PATH_READ") =>
      ana.post("~/temporary-path-credentials", { url: target, operation });
    const register = () => ana.createTable("prod.sales.again", { storage_location: url });

    const routes: Record<string, () => Promise<unknown>> = {
      "a table credential": () => ana.vend(table),
      "a write credential": () => ana.vend(table, "READ_WRITE"),
      "a credential for its path": () => path(url),
      "a credential for a path inside": () => path(`${url}/_delta_log`),
      "a credential for the path above": () => path(lakeUrl("")),
      "a credential to create a table there": () => path(url, "PATH_CREATE_TABLE"),
      "the Delta API": () =>
        ana.get("~/delta/v1/catalogs/prod/schemas/sales/tables/guarded/credentials?operation=READ"),
      "the Files API": () => ana.get("/api/2.0/fs/directories/Volumes/prod/sales/guarded"),
      "a plan": () => plan(ana, { tables: ["guarded"] }),
      "a plan through a view": () => plan(ana, { sql: "SELECT * FROM totals" }),
      "a plan for an engine that is not trusted": () => plan(asEngine(ana, "etl"), { tables: ["guarded"] }),
      "a plan with her own token as the engine's": () => plan(asEngine(ana, ANA), { tables: ["guarded"] }),
      "time travel": () => run(ana, "SELECT * FROM guarded VERSION AS OF 0"),
      "a write": () => run(ana, "INSERT INTO guarded VALUES ('Asia')"),
      "a function that reads files": () => run(ana, `SELECT * FROM read_files('${url}')`),
      "another user's result": () => ana.get(`/api/2.0/sql/statements/${others.statement_id}`),
      "a second table on the path": register,
      "the path of the dropped table": () => run(admin, "DROP TABLE guarded").then(() => path(url)),
      "registering the dropped table again": register,
    };
    const refusals = async () => {
      await world.services.audit.flush();
      const { events } = await admin.get(`@/audit-events?principal=${ANA}&max_results=1000`);
      return events.filter(({ outcome }) => outcome !== "allowed").length;
    };
    for (const [route, attempt] of Object.entries(routes)) {
      const before = await refusals();
      expect(await refusalOf(attempt()), route).not.toMatch(/Europe|sig=|no route|INTERNAL/);
      expect(await refusals(), route).toBe(before + 1);
    }
  });

  test("copies and views only what she may see, and her view cannot probe what is hidden", async () => {
    const rows = await run(
      ana,
      "CREATE VIEW probe AS SELECT id, ssn FROM orders JOIN people USING (id) WHERE CAST(note AS INT) > 0",
      "CREATE TABLE copied AS SELECT * FROM probe",
      "SELECT * FROM copied ORDER BY id",
    );
    expect(rows).toEqual([
      ["2", "XXX-XX-XXXX"],
      ["3", "XXX-XX-XXXX"],
    ]);
  });

  test("loses a stored result when the policy behind it changes", async () => {
    await run(admin, "CREATE FUNCTION anything(id INT) RETURN id > 0", "GRANT SELECT ON copied TO analysts");
    const { statement_id } = await submit(ana, "SELECT * FROM copied");
    const read = () => ana.get(`/api/2.0/sql/statements/${statement_id}`);
    expect((await read()).result.data_array).toHaveLength(2);
    await run(admin, "GRANT EXECUTE ON FUNCTION anything TO analysts");
    await run(ana, "ALTER TABLE copied SET ROW FILTER anything ON (id)");
    expect(await refusalOf(read())).toMatch(/PERMISSION_DENIED.*has changed/);
  });
});

describe("a group that is named in the data", () => {
  test("is looked up alone, for each caller, and a stored result rests on the answer", async () => {
    const { id } = await admin.post("/api/2.0/preview/scim/v2/Groups", { displayName: "night shift" });
    await run(
      admin,
      `CREATE TABLE rota AS SELECT * FROM VALUES ('HR'), ('analysts'), ('night shift'), (NULL) AS t(team);
      CREATE FUNCTION others(team STRING) RETURN NOT is_member(team);
      ALTER TABLE rota SET ROW FILTER others ON (team); GRANT SELECT ON rota TO \`account users\``,
    );
    const scans = vi.spyOn(world.store, "scan");
    const query = "SELECT team FROM rota ORDER BY 1";
    const { result, statement_id } = await submit((await world.newInstance()).as(ANA), query);
    expect(scans.mock.calls.filter(([, range]) => JSON.stringify(range).includes('"u:'))).toEqual([]);
    scans.mockRestore();
    expect(result.data_array).toEqual([["HR"], ["night shift"]]);
    expect(await run(world.as(HANA), query)).toEqual([["analysts"], ["night shift"]]);

    await ana.get(`/api/2.0/sql/statements/${statement_id}`);
    const members = [{ value: (await ana.get("/api/2.0/preview/scim/v2/Me")).id }];
    await admin.put(`/api/2.0/preview/scim/v2/Groups/${id}`, { displayName: "night shift", members });
    await expect(ana.get(`/api/2.0/sql/statements/${statement_id}`)).rejects.toThrow("has changed");
  });
});

describe("pruning", () => {
  test("never fetches a partition that the filter or the query excludes", async () => {
    const fetched = (sql: string) => dataFilesFetched(() => run(ana, sql));
    expect(await fetched("SELECT sum(amount) FROM orders")).toEqual(["country=Asia", "country=United States"]);
    expect(await fetched("SELECT id FROM orders WHERE country IN ('Asia', 'Europe')")).toEqual(["country=Asia"]);
    expect(await fetched("SELECT id FROM shops")).toEqual(["region=north"]);
  });

  test("is not done by the user's condition on a masked column", async () => {
    await run(
      admin,
      "CREATE TABLE badges PARTITIONED BY (ssn) AS SELECT * FROM VALUES (1, 'a'), (2, 'b') AS t(id, ssn)",
      "ALTER TABLE badges ALTER COLUMN ssn SET MASK hide_ssn",
      "GRANT SELECT ON badges TO analysts",
    );
    const sql = "SELECT count(*) FROM badges WHERE ssn = 'XXX-XX-XXXX'";
    expect(await run(ana, sql)).toEqual([["2"]]);
    expect((await plan(asEngine(ana), { sql })).relations[0].partition_filter).toBeUndefined();
  });
});

describe("a plan", () => {
  test("gives a trusted engine the files, the folded policies and the partitions worth reading", async () => {
    const sql = "SELECT * FROM orders JOIN people USING (id) WHERE country < 'F'";
    const { relations, plan_id } = await plan(asEngine(ana), { sql, read_logs: true, list_partitions: true });
    expect(relations).toMatchObject([
      {
        full_name: "prod.sales.orders",
        sas_token: expect.stringMatching(new RegExp(`sp=rl&.*scid=${plan_id}`)),
        version: 1,
        row_filter: "(`country` != 'Europe')",
        partition_filter: "((`country` != 'Europe') AND (`country` < 'F'))",
        partitions: [{ country: "Asia" }],
      },
      { masks: [{ column: "ssn", expression: "CAST('XXX-XX-XXXX' AS string)" }, { column: "pay" }] },
    ]);
    const { events } = await admin.get("@/audit-events?action=createQueryPlan&max_results=1");
    expect(events).toMatchObject([{ id: plan_id, principal_name: ANA, params: { sql, trusted_engine: "true" } }]);
  });

  test("describes each table that has no policy as itself, whichever was planned before", async () => {
    const tables = [await admin.createTable("prod.sales.first"), await admin.createTable("prod.sales.second")];
    for (const client of [admin, asEngine(admin)]) {
      for (const { name, full_name, table_id, storage_location: url } of tables) {
        const { relations } = await plan(client, { tables: [name] });
        expect(relations).toMatchObject([{ full_name, table_id, url }]);
      }
    }
  });

  test("shares one listing of a log that stands still, and names each new version at once", async () => {
    await run(admin, "CREATE TABLE followed (n INT)");
    const versionOf = async () => (await plan(admin, { tables: ["followed"], read_logs: true })).relations[0].version;
    await versionOf();
    world.lakeRequests.length = 0;
    expect(await Promise.all([versionOf(), versionOf(), versionOf()])).toEqual([0, 0, 0]);
    expect(world.lakeRequests).toHaveLength(1);
    await run(admin, "ALTER TABLE followed ADD COLUMN m INT");
    expect(await versionOf()).toBe(1);
  });

  test("never lets a column stand in for current_date", async () => {
    await run(
      admin,
      `CREATE TABLE dated (d DATE);
      CREATE FUNCTION any_due() RETURN EXISTS (SELECT 1 FROM dated WHERE d <= current_date);
      CREATE VIEW so_far AS SELECT d, any_due() AS a FROM dated WHERE d <= current_timestamp;
      CREATE TABLE odd (d DATE, \`current_date\` DATE)`,
    );
    const given = JSON.stringify(await plan(admin, { sql: "SELECT * FROM so_far" }));
    expect(given.match(/current_\w+\(?/g)).toEqual(["current_date(", "current_timestamp("]);
    await expect(plan(admin, { sql: "SELECT current_date FROM odd" })).rejects.toThrow("both a column and a function");
  });

  test("gives anyone else what they could get alone, under the EXTERNAL USE setting too", async () => {
    const hana = world.as(HANA);
    expect((await plan(hana, { tables: ["totals"] })).relations.map(({ kind }) => kind)).toEqual(["TABLE", "VIEW"]);
    expect(await refusalOf(plan(ana, { tables: ["my_access"] }))).toMatch(/only to a trusted engine/);
    const { metastore_id } = await admin.get("~/metastore_summary");
    await admin.patch(`~/metastores/${metastore_id}`, { external_use_required: true });
    expect(await refusalOf(plan(hana, { tables: ["orders"] }))).toMatch(/EXTERNAL USE SCHEMA/);
    expect((await plan(asEngine(hana), { tables: ["orders"] })).relations).toHaveLength(1);
    await admin.patch(`~/metastores/${metastore_id}`, { external_use_required: false });
  });

  test("trusts only service principals that an account admin has marked, for as long as they are", async () => {
    const ask = () => plan(asEngine(ana, "etl"), { tables: ["orders"] });
    expect(await refusalOf(ana.put("@/trusted-engines/etl"))).toMatch(/^403/);
    expect(await refusalOf(admin.put(`@/trusted-engines/${ANA}`))).toMatch(/Only a service principal/);
    await admin.put("@/trusted-engines/etl");
    expect((await ask()).trusted_engine).toBe(true);
    await admin.delete("@/trusted-engines/etl");
    expect(await refusalOf(ask())).toMatch(/only to a trusted engine/);
    expect((await admin.get("@/trusted-engines")).engines).toMatchObject([{ name: ENGINE }]);
    const forged = ana.withHeaders({ "x-lakewarden-engine-token": "forged" });
    expect(await refusalOf(plan(forged, { tables: ["orders"] }))).toMatch(/^401.*engine's token/);
  });
});

describe("what a view or policy reads", () => {
  const attempt = (table: string) => refusalOf(plan(asEngine(ana), { tables: [table] }));

  test("is checked against its owner, and a refusal does not name it", async () => {
    await run(admin, "GRANT SELECT ON access TO hr", "GRANT CREATE TABLE ON SCHEMA sales TO hr");
    await run(world.as(HANA), "CREATE VIEW lent AS SELECT person FROM access", "GRANT SELECT ON lent TO analysts");
    expect((await plan(asEngine(ana), { tables: ["lent"] })).relations[0]).toMatchObject({ borrowed: true });
    await run(admin, "REVOKE SELECT ON access FROM hr");
    expect(await attempt("lent")).toMatch(/^403.*uses a table, which its owner may no longer use/);
  });

  test("is closed by a deny policy on the caller", async () => {
    const policy = { name: "closed", on_securable_type: "TABLE", on_securable_fullname: "prod.sales.access" };
    await admin.post("~/policies", {
      ...policy,
      for_securable_type: "TABLE",
      policy_type: "POLICY_TYPE_DENY",
      to_principals: [ANA],
    });
    expect(await attempt("my_access")).toMatch(/^403.*uses a table, which a deny policy closes/);
    expect(await attempt("shops")).toMatch(/deny policy/);
    await admin.delete("~/policies/TABLE/prod.sales.access/closed");
  });

  test("may not be protected itself, when a policy reads it", async () => {
    const on = { on_securable_type: "SCHEMA", on_securable_fullname: "prod.sales", for_securable_type: "TABLE" };
    await run(
      admin,
      "CREATE FUNCTION nobody() RETURN FALSE",
      "CREATE GOVERNED TAG lookup",
      "ALTER TABLE access SET TAGS ('lookup')",
    );
    await admin.post("~/policies", {
      ...on,
      name: "wide",
      policy_type: "POLICY_TYPE_ROW_FILTER",
      to_principals: [ANA],
      when_condition: "has_tag('lookup')",
      row_filter: { function_name: "prod.sales.nobody" },
    });
    expect(await attempt("shops")).toMatch(/^403.*a filter or mask of its own/);
    await admin.delete("~/policies/SCHEMA/prod.sales/wide");
  });
});

describe("a Delta log that has drifted from the catalog", () => {
  let version = 1;
  /** Commits a schema for `people`, with column mapping: each column is its name, then its name in the files. */
  async function commitSchema(columns: Record<string, string>, types: Record<string, string> = {}) {
    const folder = world.folder((await admin.get("~/tables/prod.sales.people")).storage_location);
    const { metadata, schema } = await readSnapshot(folder, { version: 0 });
    const fields = Object.entries(columns).map(([name, physical], index) => ({
      name,
      type: types[name] ?? schema.fields.find((field) => field.name === physical)?.type ?? "string",
      nullable: true,
      metadata: { "delta.columnMapping.physicalName": physical, "delta.columnMapping.id": index + 1 },
    }));
    const schemaString = JSON.stringify({ type: "struct", fields });
    const actions = [
      { protocol: { minReaderVersion: 2, minWriterVersion: 5 } },
      { metaData: { ...metadata, schemaString, configuration: { "delta.columnMapping.mode": "name" } } },
    ];
    const path = `_delta_log/${`${++version}`.padStart(20, "0")}.json`;
    await folder.write(path, Buffer.from(actions.map((action) => JSON.stringify(action)).join("\n")));
  }

  test.each([
    ["renamed", { id: "id", name: "name", open: "ssn", pay: "pay" }, {}],
    ["swapped with another", { id: "id", ssn: "name", name: "ssn", pay: "pay" }, {}],
    ["swapped in place", { id: "id", name: "ssn", ssn: "name", pay: "pay" }, {}],
    ["given another type", { id: "id", name: "name", ssn: "ssn", pay: "pay" }, { pay: "long" }],
  ])("is refused when a policy's column is %s", async (_, columns, types) => {
    await commitSchema(columns, types);
    expect(await refusalOf(run(ana, "SELECT * FROM people"))).toMatch(
      /PERMISSION_DENIED.*not the same in the Delta log/,
    );
    expect(await refusalOf(plan(asEngine(ana), { tables: ["people"] }))).toMatch(/not the same/);
  });

  test("cannot give a lookup table a column that takes over a policy's parameter", async () => {
    const folder = world.folder((await admin.get("~/tables/prod.sales.access")).storage_location);
    const { metadata, schema } = await readSnapshot(folder);
    const schemaString = JSON.stringify({ ...schema, fields: [...schema.fields, { ...schema.fields[1], name: "r" }] });
    await folder.write(
      `_delta_log/${"2".padStart(20, "0")}.json`,
      Buffer.from(JSON.stringify({ metaData: { ...metadata, schemaString } })),
    );
    expect(await run(ana, "SELECT * FROM shops")).toEqual([["1", "north"]]);
  });

  test("shows a bound user no column that the catalog does not know", async () => {
    await commitSchema({ id: "id", name: "name", ssn: "col-new", pay: "pay", open: "ssn" });
    expect(await run(ana, "SELECT * FROM people WHERE id = 2")).toEqual([["2", "Ada", "XXX-XX-XXXX", "100"]]);
  });
});
