// Primary and foreign keys, as information_schema shows them.
import { afterAll, beforeAll, expect, test } from "vitest";
import { sql } from "../../support/sql.ts";
import { ANA, BEN, startWorld, type World } from "../../support/world.ts";

let world: World;
const view = (client: World["admin"], columns: string, name: string, where = "TRUE") =>
  sql(client, `SELECT ${columns} FROM prod.information_schema.${name} WHERE ${where} ORDER BY ${columns}`);
const USED = "constraint_name, table_schema, table_name, column_name";
const POSITIONS = "constraint_name, column_name, ordinal_position, position_in_unique_constraint";

beforeAll(async () => {
  world = await startWorld();
  await sql(
    world.admin,
    `USE CATALOG prod;
    CREATE SCHEMA crm;
    CREATE TABLE crm.people (region INT NOT NULL, id INT NOT NULL, CONSTRAINT people_pk PRIMARY KEY (region, id));
    CREATE TABLE sales.visits (who INT, place INT,
      CONSTRAINT visits_fk FOREIGN KEY (who, place) REFERENCES crm.people (id, region));
    GRANT USE CATALOG, USE SCHEMA ON CATALOG prod TO \`${ANA}\`;
    GRANT SELECT ON sales.visits TO \`${ANA}\``,
  );
});
afterAll(() => world.close());

test("a foreign key uses the table that it refers to, and a primary key its own", async () => {
  const [names, people] = ["constraint_schema, constraint_name", "table_schema = 'crm' AND table_name = 'people'"];
  expect(await view(world.admin, names, "constraint_table_usage", people)).toEqual([
    ["crm", "people_pk"],
    ["sales", "visits_fk"],
  ]);
  expect(await view(world.admin, USED, "constraint_column_usage")).toEqual([
    ["people_pk", "crm", "people", "id"],
    ["people_pk", "crm", "people", "region"],
    ["visits_fk", "crm", "people", "id"],
    ["visits_fk", "crm", "people", "region"],
  ]);
  expect(await view(world.admin, POSITIONS, "key_column_usage")).toEqual([
    ["people_pk", "id", "2", null],
    ["people_pk", "region", "1", null],
    ["visits_fk", "place", "2", "1"],
    ["visits_fk", "who", "1", "2"],
  ]);
  expect(await view(world.admin, "check_clause", "check_constraints")).toEqual([]);
});

test("nothing shows of a parent that the caller may not see", async () => {
  const ana = world.as(ANA);
  for (const name of ["constraint_table_usage", "constraint_column_usage", "referential_constraints"]) {
    expect(await view(ana, "constraint_name", name), name).toEqual([]);
  }
  expect(await view(ana, POSITIONS, "key_column_usage")).toEqual([
    ["visits_fk", "place", "2", null],
    ["visits_fk", "who", "1", null],
  ]);
});

test("nor of a key on a table that the caller may not see", async () => {
  await sql(world.admin, `GRANT USE CATALOG, USE SCHEMA ON CATALOG prod TO \`${BEN}\``);
  await sql(world.admin, `GRANT SELECT ON prod.crm.people TO \`${BEN}\``);
  expect(await view(world.as(BEN), "constraint_name", "constraint_table_usage")).toEqual([["people_pk"]]);
});
