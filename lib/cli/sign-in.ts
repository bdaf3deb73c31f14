// The sign-in that `lakewarden login` keeps, and from which the other commands get their token.
import { readFile, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { INetworkModule, PublicClientApplication } from "@azure/msal-node";
import { z } from "zod";
import { OURS } from "../api/route.ts";
import { replaceFile } from "../local/directory/private-files.ts";
import { failedPrecondition, invalid, ServiceError } from "../model/errors.ts";
import { describeError } from "../model/logger.ts";
import { PUBLIC_AUTHORITY } from "../model/settings.ts";

const registration = z.object({ url: z.string(), tenantId: z.guid(), clientId: z.guid() });
const savedSignIn = registration.extend({ cache: z.string() });

export type Registration = z.infer<typeof registration>;

export interface SignInPlace {
  readonly file: string;
  readonly networkClient?: INetworkModule;
}

const usualPlace = (): SignInPlace => ({
  file: join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "lakewarden", "sign-in.json"),
});

const published = z.object({ tenant_id: z.guid(), client_id: z.guid(), local: z.boolean() });

function originOf(url: string): string {
  if (URL.canParse(url) && /^(https:\/\/|http:\/\/127\.0\.0\.1[:/])/i.test(url)) return new URL(url).origin;
  throw invalid(`"${url}" is not a service's address. Give one that starts with https://.`);
}

export async function registrationAt(address: string): Promise<Registration> {
  const url = originOf(address);
  const answer = await fetch(`${url}${OURS}/sign-in`, { redirect: "error" })
    .then((response) => response.json())
    .catch(() => undefined);
  const { data } = published.safeParse(answer);
  if (!data) throw failedPrecondition(`No Lakewarden answers at ${url}. Check the address, and your network.`);
  if (data.local)
    throw failedPrecondition(`${url} uses the local directory. Get a token with \`lakewarden token NAME\`.`);
  return { url, tenantId: data.tenant_id, clientId: data.client_id };
}

// The command signs in as the API's own application, so it names the resource by that id, as the explorer does.
const scopesOf = ({ clientId }: Registration): string[] => [`${clientId}/user_impersonation`];

async function clientFor({ tenantId, clientId }: Registration, { networkClient }: SignInPlace) {
  const { PublicClientApplication } = await import("@azure/msal-node");
  return new PublicClientApplication({
    auth: { clientId, authority: `${PUBLIC_AUTHORITY}/${tenantId}` },
    system: networkClient && { networkClient },
  });
}

/** The file holds a refresh token, so only its owner may read it. */
const save = ({ file }: SignInPlace, service: Registration, client: PublicClientApplication): Promise<void> =>
  replaceFile(file, JSON.stringify({ ...service, cache: client.getTokenCache().serialize() }));

async function load({ file }: SignInPlace): Promise<z.infer<typeof savedSignIn> | undefined> {
  try {
    return savedSignIn.parse(JSON.parse(await readFile(file, "utf8")));
  } catch (error) {
    if (Object(error).code === "ENOENT") return undefined;
    throw new ServiceError("UNAUTHENTICATED", `The sign-in in ${file} cannot be read. Run \`lakewarden login\` again.`);
  }
}

/** Resolves to the user's name. `tell` shows what the user must do. */
export async function signIn(
  service: Registration,
  flow: "browser" | "deviceCode",
  tell: (instruction: string) => void,
  place: SignInPlace = usualPlace(),
): Promise<string> {
  const client = await clientFor(service, place);
  const scopes = scopesOf(service);
  const result = await (flow === "deviceCode"
    ? client.acquireTokenByDeviceCode({ scopes, deviceCodeCallback: ({ message }) => tell(message) })
    : client.acquireTokenInteractive({ scopes, openBrowser: async (url) => tell(`To sign in, open ${url}`) })
  ).catch((error: unknown) => {
    const remedy = "If the cause is AADSTS50105, ask an admin to assign you the role Lakewarden.Access.";
    throw new ServiceError("UNAUTHENTICATED", `Entra ID did not sign you in: ${describeError(error)}\n${remedy}`);
  });
  if (!result?.account) throw new ServiceError("UNAUTHENTICATED", "Entra ID did not sign you in. Try again.");
  await save(place, service, client);
  return result.account.username;
}

/** The saved sign-in with a fresh token. With a `url`, only if it is for that service: a token goes to no other. */
export async function savedConnection(
  url?: string,
  place: SignInPlace = usualPlace(),
): Promise<{ url: string; token: string } | undefined> {
  const saved = await load(place);
  if (!saved || (url !== undefined && URL.parse(url)?.origin !== saved.url)) return undefined;
  const client = await clientFor(saved, place);
  client.getTokenCache().deserialize(saved.cache);
  try {
    const [account] = await client.getAllAccounts();
    if (!account) throw new Error("it names no account");
    const { accessToken, fromCache } = await client.acquireTokenSilent({ account, scopes: scopesOf(saved) });
    if (!fromCache) await save(place, saved, client);
    return { url: saved.url, token: accessToken };
  } catch (error) {
    const remedy = `Run \`lakewarden login ${saved.url}\`.`;
    throw new ServiceError("UNAUTHENTICATED", `The sign-in could not be renewed (${describeError(error)}). ${remedy}`);
  }
}

export const signOut = ({ file }: SignInPlace = usualPlace()): Promise<void> => rm(file, { force: true });
