import { LRUCache } from "lru-cache";
import type { Clock } from "../model/clock.ts";
import { hasCode, ServiceError } from "../model/errors.ts";
import { andThen } from "../model/eventually.ts";
import type { AccessToken } from "./access-token.ts";
import type { Authenticator, SignIn } from "./directory.ts";
import { membershipKey } from "./groups.ts";
import type { SharedCache } from "./shared-cache.ts";
import { singleFlight } from "./single-flight.ts";

const MAX_BYTES = 32_000_000;
const BYTES_PER_GROUP = 100;

type Groups = ReadonlySet<string>;

interface Verified extends AccessToken {
  readonly token: string;
  readonly membershipKey: string;
  /** Weak, so that a token does not keep alive a large group set that the membership cache has dropped. */
  readonly signIns: WeakMap<Groups, SignIn>;
}

interface AuthenticatorParts {
  readonly clientId: string;
  readonly verify: (token: string) => Promise<AccessToken>;
  readonly memberships: SharedCache<Groups>;
  readonly claimTrust: SharedCache<boolean>;
  readonly clock: Clock;
}

/** Hashing a whole token costs far more than comparing it, so the end of its signature finds the one to compare. */
const cacheKey = (token: string): string => token.slice(-24);

export function createAuthenticator(parts: AuthenticatorParts): Authenticator {
  const { clientId, memberships, claimTrust, clock } = parts;
  const cache = new LRUCache<string, Verified>({
    maxSize: MAX_BYTES,
    sizeCalculation: ({ token, claimedGroups }) => 1000 + token.length + (claimedGroups?.size ?? 0) * BYTES_PER_GROUP,
  });

  const verify = singleFlight(async (token) => {
    const access = await parts.verify(token);
    const verified: Verified = {
      ...access,
      token,
      membershipKey: membershipKey(access.subject),
      signIns: new WeakMap(),
    };
    cache.set(cacheKey(token), verified);
    return verified;
  });

  function groupsAtHand({ claimedGroups, membershipKey }: Verified): Groups | undefined {
    const trusted = claimedGroups ? claimTrust.current(clientId) : false;
    if (trusted === undefined) return undefined;
    return trusted ? claimedGroups : memberships.current(membershipKey);
  }

  async function lookUpGroups({ claimedGroups, membershipKey }: Verified): Promise<Groups> {
    if (claimedGroups && (await claimTrust.get(clientId).catch(() => false))) return claimedGroups;
    return memberships.get(membershipKey).catch((error: unknown) => {
      if (!hasCode(error, "NOT_FOUND")) throw error;
      throw new ServiceError("UNAUTHENTICATED", "The bearer token's user or application is not in the directory.");
    });
  }

  function signInOf({ signIns, subject }: Verified, groups: Groups): SignIn {
    const known = signIns.get(groups);
    if (known) return known;
    const signIn = { ...subject, groups };
    signIns.set(groups, signIn);
    return signIn;
  }

  return {
    authenticate(token) {
      const cached = cache.get(cacheKey(token));
      return andThen(cached?.token === token && clock() < cached.expiresAt ? cached : verify(token), (verified) =>
        andThen(groupsAtHand(verified) ?? lookUpGroups(verified), (groups) => signInOf(verified, groups)),
      );
    },
  };
}
