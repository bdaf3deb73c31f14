// The principals that the metastore knows, and their pinned names.
import type { Reader } from "../metastore/reader.ts";
import { keys } from "../metastore/records.ts";
import type { Transaction } from "../metastore/transaction.ts";
import { andThen, type Eventually } from "../model/eventually.ts";
import { builtInGroups, type DirectoryEntry, type Principal, THE_SERVICE } from "../model/principal.ts";

export function principalById(reader: Reader, id: string): Eventually<Principal | undefined> {
  return andThen(reader.get(keys.principal(id)), (stored) => stored ?? builtInGroups.find((group) => group.id === id));
}

export function pinnedPrincipal(reader: Reader, name: string): Eventually<Principal | undefined> {
  const lowerCase = name.toLowerCase();
  const id = builtInGroups.find((group) => group.name === lowerCase)?.id ?? reader.get(keys.pin(name));
  return andThen(id, (pinned) => principalById(reader, pinned ?? lowerCase));
}

export function nameOfPrincipal(reader: Reader, id: string): Eventually<string> {
  return id === THE_SERVICE.id ? THE_SERVICE.name : andThen(principalById(reader, id), (found) => found?.name ?? id);
}

/** Pins `name` unless someone else holds it, and says whether the principal holds it now. */
export async function pinName(transaction: Transaction, name: string, id: string): Promise<boolean> {
  const holder = await pinnedPrincipal(transaction, name);
  if (!holder && name.toLowerCase() !== id) transaction.put(keys.pin(name), id);
  return !holder || holder.id === id;
}

/** Makes someone in the directory known here. If another holds their name, they go by their object id. */
export async function ensurePrincipal(transaction: Transaction, entry: DirectoryEntry): Promise<Principal> {
  const known = await principalById(transaction, entry.id);
  if (known) return known;
  const { id, kind, displayName } = entry;
  const name = (await pinName(transaction, entry.name, id)) ? entry.name : id;
  const principal = { id, kind, name, displayName, active: true };
  transaction.put(keys.principal(id), principal);
  return principal;
}
