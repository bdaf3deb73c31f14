import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { ApiClient } from "../../lib/cli/client.ts";

test("a read outlives a dropped connection, and a change is not sent twice", async () => {
  const seen: (string | undefined)[] = [];
  const server = createServer((request, response) => {
    if (seen.push(request.method) === 2) response.end("{}");
    else request.socket.destroy();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const client = new ApiClient(`http://127.0.0.1:${(server.address() as AddressInfo).port}`, "token");

  expect(await client.get("/jobs")).toEqual({});
  await expect(client.send("POST", "/jobs")).rejects.toThrow("cannot be reached");
  expect(seen).toEqual(["GET", "GET", "POST"]);
});
