import { expect, onTestFinished, test } from "vitest";
import { changeAsService } from "../../lib/call/call.ts";
import { ANA, startWorld } from "../support/world.ts";
import { paged } from "./support.ts";

test("a page of requests passes over a bounded number of other people's, and paging still finds one's own", async () => {
  const world = await startWorld();
  onTestFinished(() => world.close());
  const ana = world.as(ANA);
  const securable_permissions = [{ securable: { type: "CATALOG", full_name: "prod" }, permissions: ["BROWSE"] }];
  await ana.post("/api/3.0/rfa/requests", { requests: [{ securable_permissions }] });
  const someone = { id: "someone", name: "someone" };
  for (let change = 0; change < 60; change++) {
    await changeAsService(world.services, "requestAccess", async (transaction) => {
      for (let at = 0; at < 90; at++) {
        const id = `${change * 90 + at}`.padStart(20, "0");
        transaction.put(`rq:${id}`, { id, state: "denied", objectId: "", requester: someone, beneficiary: someone });
      }
    });
  }
  const first = await ana.get("@/access-requests?max_results=10");
  expect(first).toEqual({ requests: [], next_page_token: expect.any(String) });
  expect(await paged(ana, "@/access-requests?", "requests", 10)).toMatchObject([{ principal: ANA }]);
});
