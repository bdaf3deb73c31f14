import { expect, test } from "vitest";
import { createCredentials } from "../../lib/identity/credentials.ts";
import { directoryOf } from "./fixture.ts";

const storage = "https://storage.azure.com/.default";

test("each managed identity gets its own storage token, given the proof", async () => {
  const d = await directoryOf();
  const as = (resourceId) => d.credentialFor({ type: "managed_identity", resourceId });
  const holder = async (credential, scope) => d.verifyStorageToken((await credential.getToken(scope)).token);
  expect(as("/a")).toBe(as("/A"));
  const first = await holder(as("/a"), storage);
  expect(first.tid).toBe(d.tenantId);
  expect((await holder(as("/b"), storage)).oid).not.toBe(first.oid);
  expect(await holder(as("/a"), "https://vault.azure.net/.default")).toBeUndefined();
  expect(() => as("")).toThrow("needs its id");
  const stranger = createCredentials({ localDirectory: { url: d.url, proof: "wrong" } });
  await expect(stranger.credentialFor({ type: "service" }).getToken(storage)).rejects.toThrow("401");
});

test("a service principal signs in with its secret from the vault, as last set by any instance", async () => {
  const d = await directoryOf();
  const credential = d.credentialFor({
    type: "service_principal",
    tenantId: d.tenantId,
    clientId: d.applicationIdOf("etl"),
    secretName: "etl",
  });
  await d.secrets.put("etl", "outdated");
  await expect(credential.getToken(storage)).rejects.toThrow("7000215");
  await d.newInstance().secrets.put("etl", d.clientSecretOf("etl"));
  expect((await d.verifyStorageToken((await credential.getToken(storage)).token)).oid).toBe(d.idOf("etl"));
  await d.secrets.delete("etl");
  await d.secrets.delete("etl");
  await expect(credential.getToken(storage)).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("a deleted secret's name cannot be used again, in any case", async () => {
  const d = await directoryOf();
  await d.secrets.delete("once");
  await d.secrets.put("once", "first");
  await d.secrets.delete("once");
  await expect(d.secrets.put("ONCE", "second")).rejects.toThrow("still holds a deleted secret");
});

test("bad settings and names are refused before anything is sent", async () => {
  const d = await directoryOf();
  await expect(d.secrets.put("../keys", "x")).rejects.toThrow("letters, digits and hyphens");
  expect(d.calls()).toBe(0);
  for (const url of ["http://example.com:80", "http://127.0.0.1:80@example.com"]) {
    expect(() => createCredentials({ localDirectory: { url, proof: "p" } })).toThrow("loopback");
  }
});
