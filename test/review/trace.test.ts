import { afterAll, beforeAll, expect, test } from "vitest";
import { toCsv } from "../../lib/model/csv.ts";
import { limits } from "../../lib/model/limits.ts";
import type { Json } from "../support/client.ts";
import { ANA, BEN, startWorld, type World } from "../support/world.ts";

const FILE = "https://devstoreaccount1.dfs.core.windows.net:443/lake/prod/sales/orders/part-0.parquet";

let world: World;
let requests: { uri: string; type: string; objectId?: string; status: number }[];

const expected = [
  ["catalog", ANA],
  ["bypass", BEN],
  ["bypass", undefined],
  ["bypass", "etl"],
  ["refused", undefined],
];
const traced = async (log: string): Promise<Json[]> => (await world.admin.post("@/traces", log)).requests;
const outline = async (log: string) => (await traced(log)).map((one) => [one.route, one.principal]);

beforeAll(async () => {
  world = await startWorld();
  const table = await world.admin.createTable("prod.sales.orders");
  await world.admin.admit(ANA, "prod.sales", "SELECT");
  const sas = (await world.as(ANA).vend(table)).azure_user_delegation_sas.sas_token;
  const borrowed = `scid=${new URLSearchParams(sas).get("scid")}&se=2099-01-01T00:00:00Z&skoid=${world.directory.idOf("etl")}`;
  requests = [
    { uri: `${FILE}?${sas}`, type: "DelegationSAS", status: 206 },
    { uri: FILE, type: "OAuth", objectId: world.directory.idOf(BEN), status: 200 },
    { uri: FILE, type: "AccountKey", status: 200 },
    { uri: `${FILE}?${borrowed}&sig=XXXXX`, type: "DelegationSAS", status: 200 },
    { uri: FILE, type: "Anonymous", status: 403 },
  ];
  world.advance(3 * 24 * 3600_000);
});
afterAll(() => world.close());

const jsonLines = () =>
  requests.map(({ uri, type, objectId, status }) =>
    JSON.stringify({
      time: "2027-01-02T10:00:00.1234567Z",
      category: "StorageRead",
      operationName: "ReadFile",
      statusCode: status,
      identity: { type, requester: objectId && { objectId } },
      uri,
    }),
  );

const csv = () =>
  toCsv([
    ["TimeGenerated [UTC]", "OperationName", "AuthenticationType", "StatusCode", "Uri", "RequesterObjectId"],
    ...requests.map((one) => [
      "1/2/2027, 10:00:00.123 AM",
      "ReadFile",
      one.type,
      `${one.status}`,
      one.uri,
      one.objectId ?? "",
    ]),
  ]);

test("a SAS of ours names its holder, and anything else bypassed the catalog", async () => {
  const log = jsonLines().join("\n");
  expect(await outline(log)).toEqual(expected);
  const [first] = await traced(log);
  expect(first).toMatchObject({ objects: ["prod.sales.orders"], url: FILE.replace(":443", ""), operation: "ReadFile" });
  await expect(world.as(ANA).post("@/traces", log)).rejects.toThrow(/403/);
});

test("every form of export gives the same", async () => {
  for (const log of [
    `\ufeff${jsonLines().join("\r\n\r\n")}\r\n`,
    `{"records": [\n${jsonLines().join(",\n")}]}`,
    csv(),
    `\ufeffStorage logs\r\n\r\n${csv().replaceAll("\n", "\r\n")},,,,,\r\n`,
    csv().replaceAll(/,(?! )/g, ";"),
  ]) {
    expect(await outline(log)).toEqual(expected);
  }
});

test("a damaged log is refused, saying where, and without repeating a signature", async () => {
  await expect(traced(`${jsonLines()[1]}\n${jsonLines()[0]?.slice(0, -5)}`)).rejects.toThrow(
    /Line 2 is not valid JSON/,
  );
  await expect(traced("")).rejects.toThrow(/empty/);
  await expect(traced("TimeGenerated,OperationName\n1,2")).rejects.toThrow(/column named Uri/);
  await expect(traced(`Uri\n${FILE}?sig=secret"x"`)).rejects.toThrow(/^(?!.*secret).*Line 2 is not valid CSV/);
});

test("a log of more lines than one request takes is refused, and one of just that many is read", async () => {
  const [line] = jsonLines();
  const padded = (lines: number) => line + "\n".repeat(lines - 1);
  expect(await traced(padded(200_000))).toHaveLength(1);
  await expect(traced(padded(200_001))).rejects.toThrow(/413.*200000 lines.*lakewarden trace/);
  await expect(traced(`[${"{},".repeat(limits.jsonValues)}{}]`)).rejects.toThrow(/413.*JSON values/);
});
