import { createHmac, createPublicKey, generateKeyPair, hash, type KeyObject, sign, timingSafeEqual } from "node:crypto";
import { promisify } from "node:util";
import type { JWTPayload } from "jose";
import { jwtVerify } from "jose/jwt/verify";
import { API_ROLE, API_SCOPE, issuersOf } from "../../identity/access-token.ts";
import { type Clock, DAY, SECOND } from "../../model/clock.ts";
import { PUBLIC_AUTHORITY } from "../../model/settings.ts";
import { stableId, type TenantObject } from "./tenant.ts";

export const TENANT_ID = stableId("tenant", "local");
export const API_CLIENT_ID = stableId("api", "lakewarden");
export const DAY_IN_SECONDS = DAY / SECOND;
export const issuers = issuersOf(PUBLIC_AUTHORITY, TENANT_ID);

const COMMAND_LINE_CLIENT_ID = stableId("client", "command line");
const MAX_GROUPS_IN_TOKEN = 200;

export interface TokenOptions {
  readonly version?: 1 | 2;
  /** A day by default. */
  readonly lifetimeSeconds?: number;
  /** The id of the application that a user signed in to. */
  readonly clientId?: string;
  /** Laid over the usual claims. An undefined value removes one. */
  readonly claims?: JWTPayload;
}

export async function generateSigningKey(): Promise<KeyObject> {
  return (await promisify(generateKeyPair)("rsa", { modulusLength: 2048 })).privateKey;
}

export const sameSecret = (given: string | undefined, expected: string): boolean =>
  timingSafeEqual(hash("sha256", given ?? "", "buffer"), hash("sha256", expected, "buffer"));

function keyPair(privateKey: KeyObject) {
  const publicKey = createPublicKey(privateKey);
  const jwk = publicKey.export({ format: "jwk" });
  const kid = hash("sha256", jwk.n ?? "", "base64url").slice(0, 27);
  return { privateKey, publicKey, jwk: { ...jwk, kid, use: "sig" } };
}
type KeyPair = ReturnType<typeof keyPair>;

const encode = (json: object): string => Buffer.from(JSON.stringify(json)).toString("base64url");

function signToken({ privateKey, jwk }: KeyPair, now: number, lifetimeSeconds: number, claims: JWTPayload): string {
  const iat = Math.floor(now / SECOND);
  const payload = { iat, nbf: iat, exp: iat + lifetimeSeconds, tid: TENANT_ID, ...claims };
  const signed = `${encode({ typ: "JWT", alg: "RS256", kid: jwk.kid })}.${encode(payload)}`;
  return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
}

function groupClaims({ id }: TenantObject, groups: readonly TenantObject[]): JWTPayload {
  const ids = groups.filter((group) => group.securityEnabled).map((group) => group.id);
  if (ids.length <= MAX_GROUPS_IN_TOKEN) return ids.length > 0 ? { groups: ids } : {};
  const endpoint = `https://graph.windows.net/${TENANT_ID}/users/${id}/getMemberObjects`;
  return { _claim_names: { groups: "src1" }, _claim_sources: { src1: { endpoint } } };
}

/** Signs tokens shaped like Entra ID's, and derives the local secrets, all from one private key. */
export class Issuer {
  readonly #root: KeyPair;
  readonly #clock: Clock;
  /** The key that signs for the API comes first. */
  #keys: [KeyPair, ...KeyPair[]];

  constructor(privateKey: KeyObject, clock: Clock) {
    this.#root = keyPair(privateKey);
    this.#keys = [this.#root];
    this.#clock = clock;
  }

  get keySet(): { keys: object[] } {
    return { keys: this.#keys.map((key) => key.jwk) };
  }

  get proof(): string {
    return this.derive("proof").toString("hex");
  }

  derive(purpose: string): Buffer {
    return createHmac("sha256", this.#root.privateKey.export({ type: "pkcs8", format: "der" }))
      .update(purpose)
      .digest();
  }

  clientSecretOf(application: TenantObject): string {
    return this.derive(`client secret ${application.id}`).toString("hex");
  }

  rollKey(privateKey: KeyObject, keepOld: boolean): void {
    this.#keys = [keyPair(privateKey), ...(keepOld ? this.#keys : [])];
  }

  apiToken(subject: TenantObject, groups: readonly TenantObject[], options: TokenOptions = {}): string {
    const { version = 2, lifetimeSeconds = DAY_IN_SECONDS } = options;
    const { id, appId, displayName: name } = subject;
    const client = appId ?? options.clientId ?? COMMAND_LINE_CLIENT_ID;
    // `upn` and `idtyp` are the optional claims that the deployment's app registration asks for.
    const userNames = { upn: name, ...(version === 1 ? { unique_name: name } : { preferred_username: name }) };
    return signToken(this.#keys[0], this.#clock(), lifetimeSeconds, {
      ver: `${version}.0`,
      iss: issuers[version],
      oid: id,
      ...(version === 1 ? { aud: `api://${API_CLIENT_ID}`, appid: client } : { aud: API_CLIENT_ID, azp: client }),
      ...(appId
        ? { sub: id, idtyp: "app", roles: [API_ROLE] }
        : { sub: stableId("subject", id), scp: API_SCOPE, name, ...userNames }),
      ...groupClaims(subject, groups),
      ...options.claims,
    });
  }

  /** For Graph, Key Vault or storage. The Azure SDKs renew these by the system's time, so they are dated by it. */
  resourceToken(objectId: string, resource: string): string {
    const claims = { iss: issuers[1], aud: resource.replace(/\/+$/, ""), oid: objectId, sub: objectId, idtyp: "app" };
    return signToken(this.#root, Date.now(), DAY_IN_SECONDS, claims);
  }

  /** Takes the token with or without its "Bearer" prefix. */
  async verifyResourceToken(bearer: string, audience: string): Promise<{ oid: string; tid: string } | undefined> {
    const rules = { audience, algorithms: ["RS256"] };
    return jwtVerify<{ oid: string; tid: string }>(bearer.replace(/^Bearer /i, ""), this.#root.publicKey, rules).then(
      ({ payload }) => ({ oid: payload.oid, tid: payload.tid }),
      () => undefined,
    );
  }
}
