import { randomUUID } from "node:crypto";
import { truncate } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { runCall } from "../../lib/call/run-call.ts";
import { listUrl } from "../../lib/files/list-url.ts";
import { ANA, BEN, CY, lakeUrl, startWorld, type World } from "../support/world.ts";
import { bytes, createVolume, readFeed } from "./volumes.ts";

const APP = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Web/sites/app";
const DOCS = "/Volumes/prod/sales/docs";
const encoded = (path) => path.split("/").map(encodeURIComponent).join("/");
const file = (path, volume = DOCS) => `/api/2.0/fs/files${volume}/${encoded(path)}`;
const directory = (path, volume = DOCS) => `/api/2.0/fs/directories${volume}/${encoded(path)}`;

let world: World;
let docs: Awaited<ReturnType<typeof createVolume>>;

beforeAll(async () => {
  world = await startWorld({ environment: { LAKEWARDEN_FUNCTION_APP_ID: APP } });
  docs = await createVolume(world, "docs");
  await world.admin.admit(ANA, "prod.sales", "READ VOLUME");
  await world.admin.admit(BEN, "prod.sales", "READ VOLUME", "WRITE VOLUME");
});
afterAll(() => world.close());

const statusOf = async (client, method, path, body?) => (await client.send(method, path, body)).status;
const namesIn = async (path) => (await world.admin.get(directory(path))).contents.map(({ name }) => name);

describe("files", () => {
  test("a change shows in the next listing and in the feed, with no event and no index", async () => {
    await docs.folder.write("new/outside.txt", bytes("x"));
    await world.as(BEN).put(file("new/a.txt"), "one");
    expect(await world.as(ANA).get(directory("new"))).toMatchObject({
      contents: [
        { path: `${DOCS}/new/a.txt`, name: "a.txt", is_directory: false, file_size: 3 },
        { name: "outside.txt" },
      ],
    });
    await world.as(BEN).put(file("new/a.txt"), "second");
    await world.as(BEN).delete(file("new/a.txt"));
    expect(await namesIn("new")).toEqual(["outside.txt"]);
    expect((await readFeed(world.admin, docs.route)).lines).toEqual([
      "created new/a.txt",
      "updated new/a.txt",
      "deleted new/a.txt",
    ]);
  });

  test.each(["a b.txt", "100%.txt", "%2e%2e", "%2F", "#1?x=y", "a+b&c", "日本語 🙂.csv", `"it's";.html`])(
    "the name %s is literal",
    async (name) => {
      await world.admin.put(file(`names/${name}`), name);
      expect((await docs.folder.read(`names/${name}`)).toString()).toBe(name);
      expect(await namesIn("names")).toContain(name);
      const { body, headers } = await world.admin.send("GET", file(`names/${name}`));
      expect(body).toBe(name);
      const [, sent] =
        /^attachment; filename\*=UTF-8''([\w%.!~-]+)$/.exec(headers.get("content-disposition") ?? "") ?? [];
      expect(decodeURIComponent(sent ?? "")).toBe(name);
      expect(headers.get("x-content-type-options")).toBe("nosniff");
      expect(headers.get("content-security-policy")).toContain("sandbox");
    },
  );

  test.each(["..%2Fsecret", "a%2F..%2F..%2Fsecret", "..%5Csecret", "a//b", "a%00", "100%"])(
    "the path %s is refused",
    async (path) => {
      const before = world.lakeRequests.length;
      expect(await statusOf(world.admin, "PUT", `/api/2.0/fs/files${DOCS}/${path}`, "x")).toBe(400);
      expect(world.lakeRequests.length).toBe(before);
    },
  );

  test.each([
    ["bytes=2-4", 206, "234"],
    ["bytes=7-", 206, "789"],
    ["bytes=-2", 206, "89"],
    ["bytes=8-99", 206, "89"],
    ["bytes=0-1,4-5", 200, "0123456789"],
    ["bytes=10-", 416, expect.objectContaining({ error_code: "OUT_OF_RANGE" })],
  ])("the range %s answers %i", async (range, status, body) => {
    await docs.folder.write("digits", bytes("0123456789"), { overwrite: true });
    expect(await world.admin.withHeaders({ range }).send("GET", file("digits"))).toMatchObject({ status, body });
  });

  test("a resumed download notices that the file changed", async () => {
    await world.admin.put(file("resumed"), "old");
    const { headers } = await world.admin.send("HEAD", file("resumed"));
    const resuming = world.admin.withHeaders({ "if-unmodified-since": headers.get("last-modified") ?? "" });
    expect(await resuming.get(file("resumed"))).toBe("old");
    const started = await world.admin.fetch(file("resumed"));
    world.advance(2000);
    await world.admin.put(file("resumed"), "new");
    expect(await statusOf(resuming, "GET", file("resumed"))).toBe(412);
    await expect(started.text()).rejects.toThrow("another writer changed it");
  });

  test("a body that ends early, or is too large, leaves the old file", async () => {
    await world.admin.put(file("kept"), "old");
    for (const [length, status] of [
      [10, 400],
      [2 ** 21, 400],
      [6 * 2 ** 30, 413],
    ]) {
      expect(
        await statusOf(world.admin.withHeaders({ "content-length": `${length}` }), "PUT", file("kept"), "new"),
      ).toBe(status);
    }
    expect(await world.admin.send("PUT", `${file("kept")}?overwrite=false`, "new")).toMatchObject({
      status: 409,
      body: { error_code: "ALREADY_EXISTS" },
    });
    expect(await world.admin.get(file("kept"))).toBe("old");
  });

  test("in Azure a large download is sent on to storage, and a range of it is not", async () => {
    await docs.folder.write("large", bytes(""));
    await truncate(join(world.data, "lake/lake/docs/large"), 2 ** 27);
    const { status, headers } = await world.admin.send("GET", file("large"));
    expect(status).toBe(307);
    expect((await fetch(headers.get("location") ?? "", { method: "HEAD" })).headers.get("content-length")).toBe(
      `${2 ** 27}`,
    );
    expect(await statusOf(world.admin.withHeaders({ range: "bytes=0-9" }), "GET", file("large"))).toBe(206);
  });
});

describe("directories", () => {
  test("are made, paged and deleted only when empty", async () => {
    for (const name of ["a", "b", "c", "c"]) await world.admin.put(directory(`tree/${name}`));
    const first = await world.admin.get(`${directory("tree")}?page_size=2`);
    const second = await world.admin.get(`${directory("tree")}?page_size=2&page_token=${first.next_page_token}`);
    expect([...first.contents, ...second.contents].map(({ path }) => path)).toEqual(
      ["a", "b", "c"].map((name) => `${DOCS}/tree/${name}/`),
    );
    expect(second.next_page_token).toBeUndefined();
    expect(await world.admin.send("DELETE", directory("tree"))).toMatchObject({
      status: 400,
      body: { details: [{ reason: "FILES_API_DIRECTORY_IS_NOT_EMPTY" }] },
    });
    await world.admin.delete(directory("tree/a"));
    expect(await statusOf(world.admin, "GET", directory("tree/a"))).toBe(404);
  });

  test("are not mistaken for files, nor files for them", async () => {
    await world.admin.put(directory("kinds/empty"));
    await world.admin.put(file("kinds/file"), "x");
    for (const method of ["HEAD", "GET", "DELETE"]) {
      expect(await statusOf(world.admin, method, file("kinds/empty"))).toBe(404);
      expect(await statusOf(world.admin, method, directory("kinds/file"))).toBe(404);
    }
    expect(await statusOf(world.admin, "PUT", file("kinds/empty"), "x")).toBe(400);
    expect(await statusOf(world.admin, "PUT", directory("kinds/file"))).toBe(400);
    expect(await statusOf(world.admin, "DELETE", directory(""))).toBe(400);
    expect(await namesIn("kinds")).toEqual(["empty", "file"]);
  });

  test("a new managed volume is empty, and takes files", async () => {
    await world.admin.post("~/volumes", {
      catalog_name: "prod",
      schema_name: "sales",
      name: "own",
      volume_type: "MANAGED",
    });
    const own = "/Volumes/prod/sales/own";
    expect(await world.admin.get(directory("", own))).toEqual({ contents: [] });
    await world.admin.put(file("empty", own), "");
    expect(await world.admin.get(file("empty", own))).toBe("");
  });
});

describe("direct transfers", () => {
  async function startUpload(path, texts, overwrite = true) {
    const { multipart_upload } = await world.admin.post(`${file(path)}?action=initiate-upload&overwrite=${overwrite}`);
    const { upload_part_urls } = await world.admin.post("/api/2.0/fs/create-upload-part-urls", {
      ...multipart_upload,
      path: `${DOCS}/${path}`,
      start_part_number: 1,
      count: texts.length,
    });
    for (const [at, { url }] of upload_part_urls.entries()) {
      expect(new URL(url).searchParams.get("sp")).toBe("w");
      await fetch(url, { method: "PUT", body: texts[at] });
    }
    return (...numbers) =>
      world.admin.post(`${file(path)}?action=complete-upload&session_token=${multipart_upload.session_token}`, {
        parts: numbers.map((part_number) => ({ part_number, etag: "" })),
      });
  }

  test("parts become a file only when all are there", async () => {
    const complete = await startUpload("parts #1", ["ab", "cd", "e"]);
    await expect(complete(1, 3)).rejects.toThrow("none missing");
    await expect(complete(1, 2, 3, 4)).rejects.toThrow("never sent");
    expect(await statusOf(world.admin, "HEAD", file("parts #1"))).toBe(404);
    await complete(3, 1, 2);
    expect(await world.admin.get(file("parts #1"))).toBe("abcde");
  });

  test("an upload that may not overwrite loses to a file that arrived meanwhile", async () => {
    const complete = await startUpload("raced", ["late"], false);
    await world.admin.put(file("raced"), "first");
    await expect(complete(1)).rejects.toThrow("409 ALREADY_EXISTS");
  });

  test("a download URL reads its one file, until the time asked for", async () => {
    for (const name of ["one", "two"]) await world.admin.put(file(name), name);
    const expiry = new Date(world.clock() + 60_000).toISOString();
    const { url } = await world.as(BEN).post(`/api/2.0/fs/create-download-url?path=${DOCS}/one&expire_time=${expiry}`);
    const response = await fetch(url);
    expect([await response.text(), response.headers.get("content-disposition")]).toEqual(["one", "attachment"]);
    expect(new URL(url).searchParams.get("se")).toBe(expiry.replace(/\.\d+/, ""));
    expect((await fetch(url.replace("/one?", "/two?"))).status).toBe(403);
    expect((await fetch(url, { method: "DELETE" })).status).toBe(403);
  });
});

describe("access", () => {
  const session_token = "00000000-0000-0000-0000-000000000000.new";
  const reads = [
    ["GET", file("one")],
    ["HEAD", file("one")],
    ["GET", directory("")],
    ["HEAD", directory("")],
    ["POST", `/api/2.0/fs/create-download-url?path=${DOCS}/one`],
    ["GET", "@/volumes/prod.sales.docs/changes"],
    ["GET", "@/volumes/prod.sales.docs/files"],
    ["POST", "@/volumes/prod.sales.docs/reconcile"],
  ];
  const writes = [
    ["PUT", file("one"), "x"],
    ["DELETE", file("one")],
    ["PUT", directory("d")],
    ["DELETE", directory("d")],
    ...["initiate", "complete", "abort"].map((step) => [
      "POST",
      `${file("one")}?action=${step}-upload&session_token=${session_token}`,
      { parts: [] },
    ]),
    ["POST", "/api/2.0/fs/create-upload-part-urls", { path: `${DOCS}/one`, session_token, start_part_number: 1 }],
  ];
  const statusesOf = async (name, requests) =>
    new Set(await Promise.all(requests.map(([method, path, body]) => statusOf(world.as(name), method, path, body))));

  test("every route needs its privilege", async () => {
    await world.admin.put(file("one"), "one");
    expect(await statusesOf(ANA, reads)).toEqual(new Set([200]));
    expect(await statusesOf(ANA, writes)).toEqual(new Set([403]));
    expect(await statusesOf(CY, [...reads, ...writes])).toEqual(new Set([403]));
  });

  test("a URL is listed under the rights of whatever governs it", async () => {
    const list = async (name, url) => {
      const who = await world.services.identity.authenticator.authenticate(world.tokenOf(name));
      const rows = await runCall(world.services, { requestId: randomUUID(), action: "list", who }, (call) =>
        listUrl(call, url),
      );
      return rows.map((row) => row.name);
    };
    for (const path of ["raw/a.csv", "__unitystorage/x", "docs/listed/b.csv"])
      await world.folder(lakeUrl("")).write(path, bytes("x"));
    await world.admin.grant("external_location/lake", CY, "READ FILES");
    expect(await list(CY, lakeUrl(""))).toEqual(["raw/"]);
    expect(await list(ANA, lakeUrl("docs/listed"))).toEqual(["b.csv"]);
    expect(await list(ANA, `${DOCS}/listed`)).toEqual(["b.csv"]);
    await expect(list(ANA, lakeUrl("raw"))).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
    await expect(list(CY, lakeUrl("docs/listed"))).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
    await expect(list(CY, lakeUrl("__unitystorage"))).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
  });
});
