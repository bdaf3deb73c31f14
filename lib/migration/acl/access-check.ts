// ADLS's access check, as Microsoft publishes it.
import type { AccessControl, AclEntry } from "../../lake/lake.ts";

export interface Subject {
  /** Empty for someone whom no entry names. */
  readonly id: string;
  readonly groups: ReadonlySet<string>;
}

/** Stands for an ACL that could not be read. It allows nothing. */
export const UNKNOWN_ACL: AccessControl = { owner: "?", group: "?", permissions: "", acl: [] };

export const accessEntries = ({ acl }: AccessControl): AclEntry[] => acl.filter(({ isDefault }) => !isDefault);

/** What a new child of the directory starts with. Its owner is whoever creates it. */
export const inheritedFrom = ({ acl, group }: AccessControl): AccessControl => ({
  ...UNKNOWN_ACL,
  group,
  acl: acl.filter(({ isDefault }) => isDefault).map((entry) => ({ ...entry, isDefault: false })),
});

const isSticky = ({ permissions }: AccessControl): boolean => /t/i.test(permissions);

export const idsIn = ({ owner, group, acl }: AccessControl): string[] => [owner, group, ...acl.map(({ id }) => id)];

/** The letters of `wanted` that an entry gives, once the mask has had its say. */
export function lettersGiven(entries: readonly AclEntry[], entry: AclEntry, wanted: string): string {
  const isOwners = entry.type === "user" && entry.id === "";
  const mask = isOwners ? wanted : (entries.find(({ type }) => type === "mask")?.permissions ?? wanted);
  return [...wanted].filter((letter) => entry.permissions.includes(letter) && mask.includes(letter)).join("");
}

/**
 * `wanted` is such as "rx". The owner's entry, or else a named user's, decides alone. Anyone else needs one entry that
 * gives all of it: that of a group of theirs, or other.
 */
function permits(control: AccessControl, { id, groups }: Subject, wanted: string): boolean {
  const entries = accessEntries(control);
  const gives = (entry: AclEntry): boolean => lettersGiven(entries, entry, wanted) === wanted;
  const ownId = id === control.owner ? "" : id;
  const own = id === "" ? undefined : entries.find((entry) => entry.type === "user" && entry.id === ownId);
  if (own) return gives(own);
  const applies = (entry: AclEntry): boolean =>
    entry.type === "other" || (entry.type === "group" && groups.has(entry.id || control.group));
  return entries.some((entry) => applies(entry) && gives(entry));
}

/** A directory as far as access goes. */
export interface Place {
  /** Of every parent, up to the container's root. */
  readonly above: readonly AccessControl[];
  readonly own: AccessControl;
  /** Of the files directly in it. */
  readonly files: readonly AccessControl[];
}

export type Access = "read" | "write";

const reaches = ({ above }: Place, subject: Subject): boolean => above.every((parent) => permits(parent, subject, "x"));

/** Listing it, or creating and deleting in it. */
export const canUse = (place: Place, subject: Subject, access: Access): boolean =>
  reaches(place, subject) && permits(place.own, subject, access === "read" ? "rx" : "wx");

/** All that a grant would allow there. A grant to write also reads, and deletes other people's files. */
export function canDoAll(place: Place, subject: Subject, access: Access): boolean {
  const toFiles = (wanted: string): boolean => place.files.every((file) => permits(file, subject, wanted));
  if (!canUse(place, subject, "read") || !permits(place.own, subject, "x") || !toFiles("r")) return false;
  const deletesAny = !isSticky(place.own) || place.own.owner === subject.id;
  return access === "read" || (canUse(place, subject, "write") && toFiles("w") && deletesAny);
}

export const canDoSome = (place: Place, subject: Subject, access: Access): boolean =>
  canUse(place, subject, access) ||
  (reaches(place, subject) &&
    permits(place.own, subject, "x") &&
    place.files.some((file) => permits(file, subject, access === "read" ? "r" : "w")));
