import { hash } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type Context, Hono } from "hono";
import { z } from "zod";
import { LOCAL_VAULT_URL } from "../../identity/credentials.ts";
import { PUBLIC_AUTHORITY } from "../../model/settings.ts";
import { azureError } from "./graph-routes.ts";
import { TENANT_ID } from "./issuer.ts";
import { readIfPresent, replaceFile } from "./private-files.ts";
import type { DirectoryState } from "./state.ts";
import { stableId } from "./tenant.ts";

const RESOURCE = "https://vault.azure.net";
const SECRET = "/:name{[A-Za-z0-9-]+}";

/** Key Vault's set, get and delete, with one version of each secret, kept in a private file. A deleted name stays taken. */
export function vaultRoutes({ issuer, secretsFolder }: DirectoryState): Hono {
  const nameOf = (c: Context): string => (c.req.param("name") ?? "").toLowerCase();
  const fileOf = (c: Context): string => join(secretsFolder, hash("sha256", nameOf(c), "hex"));
  const deletionOf = (c: Context): string => `${fileOf(c)}.deleted`;

  async function show(c: Context): Promise<Response> {
    const value = (await readIfPresent(fileOf(c)))?.toString();
    if (value === undefined) return c.json(azureError("SecretNotFound", "No such secret."), 404);
    return c.json({ id: `${LOCAL_VAULT_URL}/secrets/${nameOf(c)}/1`, value, attributes: { enabled: true } });
  }

  return new Hono()
    .use(async (c, next) => {
      const caller = await issuer.verifyResourceToken(c.req.header("authorization") ?? "", RESOURCE);
      if (caller?.oid === stableId("managed identity", "service")) return next();
      if (caller) return c.json(azureError("Forbidden", "Only the service's identity may use this vault."), 403);
      c.header("www-authenticate", `Bearer authorization="${PUBLIC_AUTHORITY}/${TENANT_ID}", resource="${RESOURCE}"`);
      return c.json(azureError("Unauthorized", "Send a bearer token for Key Vault."), 401);
    })
    .get(SECRET, show)
    .put(SECRET, async (c) => {
      if (await readIfPresent(deletionOf(c))) {
        return c.json(azureError("Conflict", "A deleted secret has this name."), 409);
      }
      await replaceFile(fileOf(c), z.object({ value: z.string().max(25_600) }).parse(await c.req.json()).value);
      return show(c);
    })
    .delete(SECRET, async (c) => {
      const answer = await show(c);
      if (answer.ok) await replaceFile(deletionOf(c), "");
      await rm(fileOf(c), { force: true });
      return answer;
    });
}
