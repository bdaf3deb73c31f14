import { createHmac, createPublicKey, randomUUID } from "node:crypto";
import { decodeJwt } from "jose";
import { expect, test, vi } from "vitest";
import { generateSigningKey } from "../../lib/local/directory/issuer.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../lib/model/clock.ts";
import { ana, directoryOf } from "./fixture.ts";

const refusal = (text = "") => ({ code: "UNAUTHENTICATED", message: expect.stringContaining(text) });
const unavailable = { code: "TEMPORARILY_UNAVAILABLE", details: { retryAfterSeconds: 5 } };
const encode = (json) => Buffer.from(JSON.stringify(json)).toString("base64url");
const nextKey = generateSigningKey();

test.each([1, 2])("v%i tokens sign in users and service principals", async (version) => {
  const d = await directoryOf();
  expect(d.calls()).toBe(0);
  const clientId = randomUUID();
  expect(await d.signIn(ana, { version, clientId })).toEqual({
    id: d.idOf(ana),
    kind: "user",
    name: ana,
    clientId,
    groups: d.idsOf("analysts", "interns"),
  });
  const appId = d.applicationIdOf("etl");
  expect(await d.signIn("etl", { version })).toEqual({
    id: d.idOf("etl"),
    kind: "service_principal",
    name: appId,
    clientId: appId,
    groups: d.idsOf("analysts"),
  });
});

test.each([1, 2])("v%i tokens carry the registration's optional claims, and sign in without them", async (version) => {
  const d = await directoryOf();
  const [user, application] = [ana, "etl"].map((name) => decodeJwt(d.issueToken(name, { version })));
  expect([user.upn, user.idtyp]).toEqual([ana, undefined]);
  expect([application.upn, application.idtyp]).toEqual([undefined, "app"]);
  const bare = { version, claims: { upn: undefined, idtyp: undefined } };
  expect(await d.signIn(ana, bare)).toMatchObject({ kind: "user", name: ana });
  expect(await d.signIn("etl", bare)).toMatchObject({ kind: "service_principal" });
});

test("a guest goes by their name in this tenant, not by the one they sign in with", async () => {
  const d = await directoryOf();
  const claims = { upn: "ana_home.example#EXT#@example.com", preferred_username: "ana@home.example" };
  expect((await d.signIn(ana, { claims })).name).toBe(claims.upn);
});

test("signed tokens that are not ours are refused, with the cause", async () => {
  const d = await directoryOf();
  const roles = ["Lakewarden.Access"];
  for (const [name, claims, cause] of [
    [ana, { exp: 1 }, "expired"],
    [ana, { exp: undefined }, "not a signed"],
    [ana, { nbf: 4e9 }, "not valid yet"],
    [ana, { tid: randomUUID() }, "not issued by tenant"],
    [ana, { iss: `https://login.microsoftonline.com/${randomUUID()}/v2.0` }, "not issued by tenant"],
    [ana, { aud: "https://storage.azure.com" }, "another audience"],
    [ana, { oid: "../groups" }, "not a signed"],
    [ana, { scp: "not_user_impersonation", roles }, "lacks the scope"],
    [ana, { scp: undefined, azp: undefined, roles }, "not an access token"],
    [ana, { scp: undefined, roles }, "not an access token"],
    ["etl", { roles: undefined }, "lacks the app role"],
    ["etl", { roles: ["Other"], idtyp: "app", scp: "user_impersonation" }, "lacks the app role"],
  ]) {
    await expect(d.signIn(name, { claims }), JSON.stringify(claims)).rejects.toMatchObject(refusal(cause));
  }
  const custom = d.issueToken(ana, { claims: { aud: "api://lake" } });
  expect((await d.newInstance({ audiences: ["api://lake"] }).authenticator.authenticate(custom)).name).toBe(ana);
});

test("a cached token vouches for no other", async () => {
  const d = await directoryOf();
  const token = d.issueToken(ana);
  await d.authenticator.authenticate(token);
  const [header, payload, signature] = token.split(".");
  const [jwk] = d.state.issuer.keySet.keys;
  const symmetric = `${encode({ alg: "HS256", kid: jwk.kid })}.${payload}`;
  const publicKey = createPublicKey({ key: jwk, format: "jwk" }).export({ type: "spki", format: "pem" });
  for (const other of [
    `${header}.${d.issueToken("root@example.com").split(".")[1]}.${signature}`,
    `${encode({ alg: "none" })}.${payload}.`,
    `${symmetric}.${createHmac("sha256", publicKey).update(symmetric).digest("base64url")}`,
    token.slice(0, -1) + String.fromCharCode(token.charCodeAt(token.length - 1) + 1),
    `${token}==`,
    ` ${token}`,
    "",
    "a.b.c",
    "x".repeat(100_000),
  ]) {
    await expect(d.authenticator.authenticate(other)).rejects.toMatchObject(refusal());
  }
});

test("a token gives the same object until the moment it expires", async () => {
  const d = await directoryOf();
  const token = d.issueToken(ana, { lifetimeSeconds: 60 });
  const first = await d.authenticator.authenticate(token);
  d.advance(MINUTE - 1);
  expect(await d.authenticator.authenticate(token)).toBe(first);
  d.advance(1);
  await expect(d.authenticator.authenticate(token)).rejects.toMatchObject(refusal("expired"));
});

test("a new key is fetched at once, and unknown keys at most every five minutes", async () => {
  const d = await directoryOf();
  const underOldKey = d.issueToken("etl");
  await d.signIn(ana);
  d.state.issuer.rollKey(await nextKey, false);
  await d.signIn(ana);
  expect(d.calls("/keys")).toBe(2);
  await expect(d.authenticator.authenticate(underOldKey)).rejects.toMatchObject(refusal("does not publish"));
  expect(d.calls("/keys")).toBe(2);
  d.advance(5 * MINUTE);
  await expect(d.authenticator.authenticate(underOldKey)).rejects.toMatchObject(refusal("does not publish"));
  expect(d.calls("/keys")).toBe(3);
});

test("unreachable keys are 503, and the last good set serves for a day", async () => {
  const d = await directoryOf();
  d.state.faults.keys = { status: 500, times: 1 };
  await expect(d.signIn(ana)).rejects.toMatchObject(unavailable);
  d.advance(5 * SECOND);
  await d.signIn(ana);

  d.state.faults.keys = { status: 500 };
  d.advance(2 * HOUR);
  expect((await d.signIn(ana)).name).toBe(ana);
  await vi.waitFor(() => expect(d.calls("/keys")).toBe(3));
  const late = d.issueToken(ana, { lifetimeSeconds: 1e6 });
  d.state.issuer.rollKey(await nextKey, true);
  await expect(d.signIn(ana)).rejects.toMatchObject(unavailable);
  d.advance(DAY);
  await expect(d.authenticator.authenticate(late)).rejects.toMatchObject(unavailable);
});

test("client credentials are relayed for a token that signs in", async () => {
  const d = await directoryOf();
  const client = { clientId: d.applicationIdOf("etl"), clientSecret: d.clientSecretOf("etl") };
  const { accessToken, expiresIn } = await d.relayClientCredentials(client);
  expect(expiresIn).toBe(3600);
  expect((await d.authenticator.authenticate(accessToken)).id).toBe(d.idOf("etl"));
  await expect(d.relayClientCredentials({ ...client, clientSecret: "x&y=z" })).rejects.toMatchObject(
    refusal("7000215"),
  );
  d.state.faults.token = { status: 503 };
  await expect(d.relayClientCredentials(client)).rejects.toMatchObject(unavailable);
});
