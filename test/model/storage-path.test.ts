import fc from "fast-check";
import { expect, test } from "vitest";
import {
  azurePlaceOf,
  childPath,
  covers,
  parseStoragePath,
  relativePath,
  segmentsOf,
} from "../../lib/model/storage-path.ts";

const ROOT = "abfss://lake@acme.dfs.core.windows.net";

test.each([
  `${ROOT}/Sales/new orders`,
  `${ROOT}/Sales/new%20orders/`,
  "ABFS://LAKE@ACME.DFS.CORE.WINDOWS.NET/Sales/new orders",
  "wasbs://lake@acme.blob.core.windows.net/Sales/new orders",
  "https://acme.dfs.core.windows.net/lake/Sales/new%20orders",
  "https://acme.blob.core.windows.net/lake/%53ales/new%20orders/",
])("%s is one place", (text) => {
  expect(parseStoragePath(text)).toBe(`${ROOT}/Sales/new orders`);
  expect(azurePlaceOf(parseStoragePath(text))).toEqual({
    account: "acme",
    suffix: "core.windows.net",
    container: "lake",
    path: "Sales/new orders",
  });
});

test("other clouds have one spelling and no Azure place", () => {
  expect(parseStoragePath("s3a://bucket/a/")).toBe("s3://bucket/a");
  expect(parseStoragePath("gs://bucket")).toBe("gs://bucket");
  expect(azurePlaceOf(parseStoragePath("s3://bucket/a"))).toBeUndefined();
});

test.each([
  [`${ROOT}/a/../b`, "'..'"],
  [`${ROOT}/a/%2e%2e/b`, "'..'"],
  [`${ROOT}/a./b`, "end in a dot"],
  [`${ROOT}/a/%252e%252e/b`, "may not hold '%'"],
  [`${ROOT}/a%2Fb`, "slash"],
  [`${ROOT}/a\\b`, "backslash"],
  [`${ROOT}/a%00`, "control"],
  [`${ROOT}/a%20`, "white space"],
  [`${ROOT}/a//b`, "empty segment"],
  [`${ROOT}//`, "empty segment"],
  [`${ROOT}/100%`, "percent-encoded"],
  [`${ROOT}/a#b`, "fragment"],
  [`${ROOT}/${"a/".repeat(62)}`, "61 folders"],
  [`${ROOT}/${"a".repeat(1025)}`, "1024"],
  [`${ROOT}:8443/a`, "host"],
  [`${ROOT}.example.com/a`, "host"],
  [`${ROOT}@example.com/a`, "host"],
  ["abfss://x@acme.dfs.core.windows.net/a", "container name"],
  ["https://acme.dfs.core.windows.net", "container name"],
  ["s3://_/a", "bucket"],
  ["ftp://lake/a", "scheme"],
  ["/mnt/lake", "write it as"],
])("%s is refused", (text, cause) => expect(() => parseStoragePath(text)).toThrow(cause));

test("a refusal repeats neither a SAS nor a password", () => {
  expect(() => parseStoragePath(`${ROOT}/a?sig=SECRET`)).toThrow(/^(?!.*SECRET).*query/);
  expect(() => parseStoragePath("https://me:SECRET@example.com/a")).toThrow(/^(?!.*SECRET).*host/);
});

test("covering goes by whole segments", () => {
  const path = fc.array(fc.constantFrom("a", "ab", "b", "a b", "A"), { maxLength: 4 });
  fc.assert(
    fc.property(path, path, (outer, inner) => {
      const [a, b] = [outer, inner].map((parts) => childPath(parseStoragePath(ROOT), parts.join("/")));
      const expected = outer.every((part, index) => inner[index] === part);
      expect(segmentsOf(a)).toEqual(outer);
      expect(covers(a, b)).toBe(expected);
      expect(relativePath(a, b)).toBe(expected ? inner.slice(outer.length).join("/") : undefined);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each(["..", "a/../..", "/a", "a//b", "a\\..\\b"])("the child %s is refused", (relative) =>
  expect(() => childPath(parseStoragePath(`${ROOT}/t`), relative)).toThrow("is not valid"),
);

test.each([
  [` ${ROOT}/a`, "write it as abfss://container@account"],
  ...["xs3", "s3x", "xabfss", "abfssx"].map((scheme) => [`${scheme}://lake@acme.dfs.core.windows.net`, "scheme must"]),
  ["abfss://lake@evil.acme.dfs.core.windows.net", "host"],
  ...["_lake", "lake_", "la--ke", "a".repeat(64)].map((name) => [ROOT.replace("lake", name), "container name"]),
  ...["_bucket", "bucket_"].map((name) => [`s3://${name}`, "bucket name"]),
  [`${ROOT}/${"a".repeat(512)}/${"a".repeat(512)}`, "1024"],
  [`ftp://${"a".repeat(5000)}`, "1024"],
])("a near miss is refused: %#", (text, cause) => expect(() => parseStoragePath(text)).toThrow(cause));

test("a path may reach each limit", () => {
  for (const path of [`${ROOT}/${"a".repeat(1024)}`, ROOT + "/a".repeat(61), ROOT.replace("lake", "data-lake")])
    expect(parseStoragePath(path)).toBe(path);
  expect(azurePlaceOf(parseStoragePath("wasb://lake@acme.blob.core.windows.net"))).toMatchObject({
    suffix: "core.windows.net",
    path: "",
  });
});

test("a refusal quotes the start of the path", () => {
  expect(() => parseStoragePath("https://me:SECRET@example.com/a?sig=x")).toThrow("'https://me@example.com/a'");
  expect(() => parseStoragePath("x".repeat(300))).toThrow(`'${"x".repeat(200)}'`);
  expect(() => childPath(parseStoragePath(ROOT), "x".repeat(2000))).toThrow(`'${"x".repeat(200)}'`);
});
