import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm, stat, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UnsecuredJWT } from "jose";
import { expect, onTestFinished, test } from "vitest";
import { registrationAt, savedConnection, signIn, signOut } from "../../lib/cli/sign-in.ts";

const service = { url: "https://lw.example.com", tenantId: randomUUID(), clientId: randomUUID() };

/** Answers in place of Entra ID, so that the real MSAL sends nothing. */
async function entra(lifeSeconds: number) {
  const folder = await mkdtemp(join(tmpdir(), "lakewarden-sign-in-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const [oid, tid] = [randomUUID(), service.tenantId];
  const seen = { grants: [], refuse: false, nonce: undefined };
  const networkClient = {
    sendGetRequestAsync: (url) => Promise.reject(new Error(`Unexpected GET ${url}`)),
    async sendPostRequestAsync(url, { body }) {
      expect(url).toContain(`https://login.microsoftonline.com/${tid}/`);
      const form = new URLSearchParams(body);
      expect(form.get("scope")).toContain(`${service.clientId}/user_impersonation`);
      if (url.includes("/devicecode")) {
        return {
          status: 200,
          headers: {},
          body: { device_code: "d", expires_in: 60, interval: 0, message: "Enter ABC" },
        };
      }
      if (seen.refuse) return { status: 400, headers: {}, body: { error: "invalid_grant" } };
      const token = {
        token_type: "Bearer",
        scope: form.get("scope"),
        access_token: `access-${seen.grants.push(form.get("grant_type"))}`,
        refresh_token: "refresh",
        expires_in: lifeSeconds,
        id_token: new UnsecuredJWT({ oid, tid, nonce: seen.nonce, preferred_username: "ana@example.com" }).encode(),
        client_info: Buffer.from(JSON.stringify({ uid: oid, utid: tid })).toString("base64url"),
      };
      return { status: 200, headers: {}, body: token };
    },
  };
  return { seen, place: { file: join(folder, "config", "sign-in.json"), networkClient } };
}

test("a device code sign-in is kept privately, used for that service alone, and removed by signing out", async () => {
  const { place, seen } = await entra(3600);
  const told = [];
  expect(await savedConnection(undefined, place)).toBeUndefined();
  expect(await signIn(service, "deviceCode", (text) => told.push(text), place)).toBe("ana@example.com");

  expect(told).toEqual(["Enter ABC"]);
  expect((await stat(place.file)).mode & 0o777).toBe(0o600);
  expect(await savedConnection(undefined, place)).toEqual({ url: service.url, token: "access-1" });
  expect(await savedConnection("https://LW.example.com/", place)).toMatchObject({ token: "access-1" });
  expect(await savedConnection("https://lw.example.com.example.org", place)).toBeUndefined();
  expect(seen.grants).toHaveLength(1);

  await signOut(place);
  expect(await savedConnection(undefined, place)).toBeUndefined();
});

test("a browser sign-in is renewed when its token runs out, and says what to do when it cannot be", async () => {
  const { place, seen } = await entra(1);
  const browser = (instruction) => {
    const query = new URL(instruction.split(" ").at(-1)).searchParams;
    seen.nonce = query.get("nonce") ?? undefined;
    const back = query.get("redirect_uri").replace("localhost", "127.0.0.1");
    void fetch(`${back}/?code=c`, { redirect: "follow" }).catch(() => {});
  };
  await signIn(service, "browser", browser, place);
  expect(await savedConnection(undefined, place)).toMatchObject({ token: "access-2" });
  expect(seen.grants).toEqual(["authorization_code", "refresh_token"]);

  seen.refuse = true;
  await expect(savedConnection(undefined, place)).rejects.toThrow("lakewarden login https://lw.example.com");
  await writeFile(place.file, "{");
  await expect(savedConnection(undefined, place)).rejects.toThrow("lakewarden login");
});

test("the registration comes from the service, and an address that cannot be signed in to says why", async () => {
  let answer: object = { tenant_id: service.tenantId, client_id: service.clientId, local: false };
  const server = createServer((_, response) => response.end(JSON.stringify(answer))).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;

  expect(await registrationAt(`${url}/ui/`)).toEqual({ ...service, url });
  answer = { ...answer, local: true };
  await expect(registrationAt(url)).rejects.toThrow("lakewarden token");
  answer = {};
  await expect(registrationAt(url)).rejects.toThrow("No Lakewarden answers");
  await expect(registrationAt(url.replace("http://", ""))).rejects.toThrow("starts with https://");
});
