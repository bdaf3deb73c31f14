// The rules for row filters and masks, each tried through SQL.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { sql } from "../../support/sql.ts";
import { ANA, BEN, CY, lakeUrl, startWorld, type World } from "../../support/world.ts";

let world: World;
const inSales = { catalog: "prod", schema: "sales" };
const root = (text: string) => sql(world.admin, text, inSales);
const as = (name: string, text: string) => sql(world.as(name), text, inSales);
const vend = async (name: string, table: string, operation = "READ") =>
  world.as(name).vend(await world.admin.get(`~/tables/prod.sales.${table}`), operation);
const DENIED = "PERMISSION_DENIED";

// Ana is an analyst, and Cy one through the group interns. Ben is an engineer, who can create things and write tables.
beforeAll(async () => {
  world = await startWorld();
  await root(`
    GRANT USE CATALOG ON CATALOG prod TO \`account users\`;
    GRANT USE SCHEMA ON SCHEMA sales TO \`account users\`;
    GRANT CREATE FUNCTION, CREATE TABLE ON SCHEMA sales TO engineers;
    CREATE TABLE orders (id INT, country STRING, ssn STRING, tags ARRAY<STRING>);
    INSERT INTO orders VALUES (1, 'Peru', '111', NULL), (2, 'Chad', '222', NULL), (3, NULL, '333', NULL);
    GRANT SELECT, MODIFY ON orders TO \`account users\`;
    CREATE TABLE plain (id INT, country STRING, ssn STRING, tags ARRAY<STRING>);
    CREATE FUNCTION by_country(c STRING) RETURN is_account_group_member('analysts') OR c = 'Peru';
    CREATE FUNCTION hide(s STRING, id INT, shown INT) RETURN IF(is_member('analysts') OR id = shown, s, '***');
    ALTER TABLE orders SET ROW FILTER by_country ON (country);
    ALTER TABLE orders ALTER COLUMN ssn SET MASK hide USING COLUMNS (id, 2)`);
});
afterAll(() => world.close());

describe("evaluation", () => {
  test("a nested member, for whom everything folds away, gets credentials", async () => {
    expect((await vend(CY, "orders", "READ_WRITE")).azure_user_delegation_sas).toBeDefined();
    expect(await as(CY, "SELECT ssn FROM orders ORDER BY 1")).toEqual([["111"], ["222"], ["333"]]);
  });

  test("a new policy warns of credentials that are already out", async () => {
    const [[warning]] = await root("ALTER TABLE orders SET ROW FILTER by_country ON (country)");
    expect(warning).toMatch(/issued earlier are still live. The last expires at 20/);
  });

  test("a bound caller sees filtered, masked rows, and gets no credential, write or history", async () => {
    expect(await as(BEN, "SELECT id, ssn FROM orders")).toEqual([["1", "***"]]);
    await expect(vend(BEN, "orders")).rejects.toThrow("403");
    for (const statement of [
      "INSERT INTO orders (id) VALUES (4)",
      "ALTER TABLE orders ADD COLUMN x INT",
      "ALTER TABLE orders SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')",
      "DESCRIBE HISTORY orders",
    ])
      await expect(as(BEN, statement)).rejects.toThrow("can read it only through SQL");
  });

  test("a mask on a VARCHAR column folds away too", async () => {
    await root(`
      CREATE TABLE short (s VARCHAR(9) MASK hide USING COLUMNS (1, 2)); GRANT SELECT ON short TO \`account users\``);
    expect((await vend(ANA, "short")).azure_user_delegation_sas).toBeDefined();
    await expect(vend(BEN, "short")).rejects.toThrow("403");
  });

  test("a literal group is pinned or saving fails, and an unknown computed one is an error", async () => {
    await expect(root("CREATE FUNCTION f() RETURN NOT is_member('nobody')")).rejects.toThrow("is named 'nobody'");
    await expect(root(`CREATE VIEW v AS SELECT is_member('${ANA}') a`)).rejects.toThrow("is not a group");
    await root(`
      CREATE TABLE computed (a INT); GRANT SELECT ON computed TO engineers;
      CREATE FUNCTION outside(g STRING) RETURN NOT is_member(g);
      ALTER TABLE computed SET ROW FILTER outside ON ('nobody')`);
    await expect(as(BEN, "SELECT * FROM computed")).rejects.toThrow("No group named 'nobody'");
    await expect(vend(BEN, "computed")).rejects.toThrow("403");
  });

  test("a view's tables are checked against its owner, and their policies against the caller", async () => {
    await as(BEN, "CREATE VIEW seen AS SELECT id, current_user() AS who FROM orders; GRANT SELECT ON seen TO analysts");
    expect(await as(ANA, "SELECT count(*), max(who) FROM seen")).toEqual([["3", ANA]]);
    await root("REVOKE SELECT ON orders FROM `account users`; GRANT SELECT ON orders TO analysts");
    await expect(as(ANA, "SELECT * FROM seen")).rejects.toThrow(DENIED);
    await root("GRANT SELECT ON orders TO `account users`");
  });

  test("replacing a view takes its grants away, and altering it does not", async () => {
    await root(
      "CREATE VIEW shown AS SELECT 1 AS a; GRANT SELECT ON shown TO analysts; ALTER VIEW shown AS SELECT 2 AS a",
    );
    expect(await as(ANA, "SELECT * FROM shown")).toEqual([["2"]]);
    await root("CREATE OR REPLACE VIEW shown AS SELECT 3 AS a");
    await expect(as(ANA, "SELECT * FROM shown")).rejects.toThrow(DENIED);
    expect((await as(ANA, "SHOW VIEWS")).join()).not.toContain("shown");
  });

  test("a schema's function cannot stand in for a built-in one", async () => {
    await as(BEN, "CREATE FUNCTION sha1(s STRING) RETURN s; GRANT EXECUTE ON FUNCTION sha1 TO `account users`");
    const [[hashed]] = await root("CREATE FUNCTION hashed(s STRING) RETURN sha1(s); SELECT hashed('a')");
    expect(hashed).toBe("86f7e437faa5a7fce15d1ddcb9eaeaea377667b8");
  });
});

describe("saving", () => {
  test.each([
    ["CREATE FUNCTION f(a INT) RETURN b", "b"],
    ["CREATE FUNCTION f(a INT) RETURN lowr(a)", "lowr"],
    ["CREATE FUNCTION f(a INT) RETURN max(a)", /aggregate/i],
    ["CREATE FUNCTION f(a INT, A INT) RETURN 1", "share a name"],
    ["CREATE FUNCTION f(a ARRAY<INT>) RETURNS INT RETURN a", /cast/i],
    ["CREATE VIEW v AS SELECT nothing FROM plain", "nothing"],
    ["CREATE VIEW v (a, b) AS SELECT 1", "names 2 columns"],
    ["ALTER TABLE plain SET ROW FILTER hashed ON (ssn)", "returns BOOLEAN"],
    ["ALTER TABLE plain SET ROW FILTER by_country ON (nothing)", "no column 'nothing'"],
    ["ALTER TABLE plain SET ROW FILTER by_country ON ()", "takes 1 arguments"],
    ["ALTER TABLE plain ALTER ssn SET MASK hide USING COLUMNS (tags, 1)", "cannot take ARRAY<STRING>"],
    ["ALTER TABLE plain ALTER tags SET MASK hashed", "cannot be cast to the column's ARRAY<STRING>"],
    [
      "CREATE FUNCTION peeks() RETURN EXISTS (SELECT 1 FROM orders); ALTER TABLE plain SET ROW FILTER peeks ON ()",
      "would read prod.sales.orders",
    ],
    ["CREATE POLICY q ON TABLE plain ROW FILTER peeks TO analysts FOR TABLES", "would read prod.sales.orders"],
    ["ALTER TABLE seen SET ROW FILTER by_country ON (who)", "is a view"],
    ["CREATE OR REPLACE FUNCTION by_country(c STRING) RETURN c", "returns BOOLEAN"],
    [
      "CREATE OR REPLACE FUNCTION by_country(c STRING) RETURN EXISTS (SELECT 1 FROM orders)",
      "lookup tables must have none",
    ],
  ])("refuses %s", (statement, cause) => expect(root(statement)).rejects.toThrow(cause));

  test("a policy may not ask for a value that its governed tag does not allow", async () => {
    await root("CREATE GOVERNED TAG grade VALUES ('secret', 'open')");
    const policy = (value: string) =>
      root(`CREATE POLICY graded ON TABLE plain DENY TO interns FOR TABLES WHEN has_tag_value('grade', '${value}')`);
    await expect(policy("Secret")).rejects.toThrow("Use one of: secret, open");
    await policy("secret");
    await root("DROP POLICY graded ON TABLE plain");
  });

  test("a table whose policy is refused is not created", async () => {
    await expect(root("CREATE TABLE half (a INT) WITH ROW FILTER by_country ON (b)")).rejects.toThrow("no column");
    expect(await root("SHOW TABLES LIKE 'half'")).toEqual([]);
  });

  test("REST gets the same checks, but may store what only another engine runs", async () => {
    const create = (name: string, routine_definition: string) =>
      world.admin.post("~/functions", {
        function_info: { catalog_name: "prod", schema_name: "sales", name, routine_definition },
      });
    await expect(create("wrong", "a + 1")).rejects.toThrow("400");
    expect(await create("inferred", "1 + 1")).toMatchObject({ full_data_type: "int" });
    expect(await create("foreign", "only_in_spark(1)")).toMatchObject({ name: "foreign" });
  });

  test("setting needs control of the table and EXECUTE on the function", async () => {
    await as(BEN, "CREATE TABLE mine (c STRING)");
    const set = "ALTER TABLE mine SET ROW FILTER by_country ON (c)";
    await expect(as(BEN, set)).rejects.toThrow("EXECUTE");
    await root("GRANT EXECUTE ON FUNCTION by_country TO engineers");
    await as(BEN, set);
    await expect(as(ANA, "ALTER TABLE orders DROP ROW FILTER")).rejects.toThrow(DENIED);
    await expect(as(ANA, "ALTER TABLE orders ALTER COLUMN ssn DROP MASK")).rejects.toThrow(DENIED);
    await as(BEN, "ALTER TABLE mine DROP ROW FILTER");
    expect((await vend(BEN, "mine")).azure_user_delegation_sas).toBeDefined();
  });
});

describe("weakening needs the right to change the policy", () => {
  test("its function, and all that the function uses", async () => {
    await as(
      BEN,
      `
      CREATE TABLE allowed AS SELECT 'Chad' AS country; CREATE VIEW allowed_view AS SELECT * FROM allowed;
      CREATE FUNCTION listed(c STRING) RETURN c IN (SELECT country FROM allowed_view);
      GRANT EXECUTE ON FUNCTION listed TO \`account users\``,
    );
    await root(`
      CREATE FUNCTION outer_filter(c STRING) RETURN listed(c);
      CREATE TABLE guarded AS SELECT * FROM VALUES ('Chad'), ('Peru') AS t(c); GRANT SELECT ON guarded TO analysts;
      ALTER TABLE guarded SET ROW FILTER outer_filter ON (c)`);
    for (const statement of [
      "CREATE OR REPLACE FUNCTION listed(c STRING) RETURN TRUE",
      "DROP FUNCTION listed",
      "ALTER VIEW allowed_view AS SELECT 'Peru' AS country",
      "CREATE OR REPLACE VIEW allowed_view AS SELECT 'Peru' AS country",
      "DROP TABLE allowed",
      "CREATE OR REPLACE TABLE allowed (country STRING)",
      "ALTER TABLE allowed ADD COLUMN c STRING",
    ])
      await expect(as(BEN, statement), statement).rejects.toThrow(DENIED);
    const protectLookup = "ALTER TABLE allowed SET ROW FILTER by_country ON (country)";
    await expect(root(protectLookup)).rejects.toThrow("as a lookup table");
    expect(await as(ANA, "SELECT * FROM guarded")).toEqual([["Chad"]]);
    // Another's policy cannot stop an owner from protecting their table. That policy then refuses.
    await as(BEN, protectLookup);
    await expect(as(ANA, "SELECT * FROM guarded")).rejects.toThrow(DENIED);
  });

  test("the schema or catalog that holds its function or its lookup table", async () => {
    await root("GRANT CREATE CATALOG ON METASTORE TO engineers");
    await as(
      BEN,
      `CREATE CATALOG kit; CREATE SCHEMA kit.rules; CREATE SCHEMA kit.lists; CREATE SCHEMA kit.spare;
      CREATE TABLE kit.lists.open (n INT); CREATE TABLE kit.spare.t (n INT);
      CREATE FUNCTION kit.rules.is_open(k INT) RETURN k IN (SELECT n FROM kit.lists.open);
      ALTER TABLE kit.spare.t SET ROW FILTER kit.rules.is_open ON (n);
      GRANT USE CATALOG, USE SCHEMA, EXECUTE ON CATALOG kit TO \`account users\``,
    );
    await root("CREATE TABLE reliant (n INT) WITH ROW FILTER kit.rules.is_open ON (n)");
    for (const container of ["SCHEMA kit.rules", "SCHEMA kit.lists", "CATALOG kit"]) {
      await expect(as(BEN, `DROP ${container} CASCADE`), container).rejects.toThrow(DENIED);
    }
    await expect(world.as(BEN).delete("~/catalogs/kit?force=true")).rejects.toThrow("403");
    await root("ALTER TABLE reliant DROP ROW FILTER");
    // A metastore admin may not change the policy inside the catalog, which goes with it.
    await root("DROP CATALOG kit CASCADE");
  });

  test("a column that it reads", async () => {
    await as(ANA, "ALTER TABLE orders SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')");
    for (const change of ["RENAME COLUMN ssn TO open", "DROP COLUMN country", "RENAME COLUMN id TO n"])
      await expect(as(ANA, `ALTER TABLE orders ${change}`)).rejects.toThrow("Drop that first");
    expect(await as(BEN, "SELECT id, ssn FROM orders")).toEqual([["1", "***"]]);
  });

  test("a governed tag that it matches, and moving or replacing the table", async () => {
    await root(`
      CREATE SCHEMA open; GRANT USE SCHEMA, CREATE TABLE ON SCHEMA open TO engineers;
      GRANT CREATE EXTERNAL TABLE ON EXTERNAL LOCATION lake TO engineers;
      CREATE GOVERNED TAG pii; GRANT ASSIGN ON GOVERNED TAG pii TO engineers;
      CREATE POLICY p ON SCHEMA sales COLUMN MASK hashed TO analysts FOR TABLES MATCH COLUMNS has_tag('pii') c ON COLUMN c`);
    await as(
      BEN,
      `CREATE TABLE tagged (a INT, s STRING) LOCATION '${lakeUrl("tagged")}'; SET TAG ON COLUMN tagged.s pii`,
    );
    for (const statement of [
      "UNSET TAG ON COLUMN tagged.s pii",
      "ALTER TABLE tagged RENAME COLUMN s TO t",
      "ALTER TABLE tagged RENAME TO open.tagged",
      `ALTER TABLE tagged SET LOCATION '${lakeUrl("elsewhere")}'`,
      "CREATE OR REPLACE TABLE tagged (a INT)",
      "CREATE OR REPLACE TABLE tagged AS SELECT 1 AS a, 'x' AS s",
      `DROP TABLE tagged; CREATE TABLE again LOCATION '${lakeUrl("tagged")}'`,
    ])
      await expect(as(BEN, statement), statement).rejects.toThrow(DENIED);
    expect(
      await root("UNDROP TABLE tagged; GRANT SELECT ON tagged TO `account users`; DESCRIBE HISTORY tagged"),
    ).toHaveLength(1);
  });

  test("a policy reports the credentials that it does not reach, through REST and through a tag", async () => {
    await root("CREATE TABLE late (s STRING); GRANT SELECT ON late TO analysts");
    await vend(ANA, "late");
    expect((await root("SET TAG ON COLUMN late.s pii"))[0]?.[0]).toContain("still live");
    const { live_credentials } = await world.admin.patch("~/policies/schema/prod.sales/p", { comment: "x" });
    expect(live_credentials.credentials).toContainEqual(
      expect.objectContaining({ principal: ANA, objects: ["prod.sales.late"] }),
    );
  });

  test("replacing a table applies the filter that the statement declares", async () => {
    await root("CREATE TABLE fresh (c STRING); GRANT SELECT ON fresh TO engineers");
    await root("CREATE OR REPLACE TABLE fresh WITH ROW FILTER by_country ON (c) AS SELECT 'Chad' AS c");
    expect(await as(BEN, "SELECT * FROM fresh")).toEqual([]);
  });
});
