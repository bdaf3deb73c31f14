import type { Eventually } from "../model/eventually.ts";
import type { DirectoryEntry } from "../model/principal.ts";

/** Who a valid bearer token speaks for. */
export interface SignIn {
  /** The object id, in lower case. */
  readonly id: string;
  readonly kind: "user" | "service_principal";
  /** A user's sign-in name or a service principal's application id. For display: it can change and be reused. */
  readonly name: string;
  readonly clientId: string;
  /** Object ids of every security group, nested ones included. The same set object while it stays cached. */
  readonly groups: ReadonlySet<string>;
}

export interface Authenticator {
  /** Throws UNAUTHENTICATED for a bad token, and 429 or 503 errors when keys or groups cannot be had. */
  authenticate(bearerToken: string): Eventually<SignIn>;
}

/** Entra ID through Microsoft Graph. Only security-enabled groups are ever returned. */
export interface Directory {
  /** Everyone whom `name` could mean: by principal name, e-mail address, application id, display name or object id. */
  find(name: string): Promise<DirectoryEntry[]>;
  /** Ids that no longer exist are left out. */
  getByIds(ids: readonly string[]): Promise<DirectoryEntry[]>;
  /** Names that start with `prefix`, for pickers. */
  suggest(prefix: string, limit: number): Promise<DirectoryEntry[]>;
  /** Transitive, through the same cache as sign-in. */
  groupsOf(principal: Pick<DirectoryEntry, "id" | "kind">): Promise<ReadonlySet<string>>;
  /** Transitive: users, service principals and nested groups. */
  membersOf(groupId: string): Promise<DirectoryEntry[]>;
}
