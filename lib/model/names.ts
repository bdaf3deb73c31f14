import { invalid } from "./errors.ts";
import { kinds, levelsOf, type SecurableKind } from "./kinds.ts";
import { limits } from "./limits.ts";

const ALREADY_CANONICAL = /^[a-z0-9_-]{1,255}$/;

/** A name as it is stored and compared: in lower case, but for a tag's key. */
export function canonicalName(kind: SecurableKind, text: string): string {
  if (kind === "governed_tag") return tagKey(text);
  if (ALREADY_CANONICAL.test(text)) return text;
  const name = text.toLowerCase().normalize("NFC");
  if (name.length === 0 || name.length > limits.nameLength || /[./\s\p{Cc}\p{Cs}\p{Cf}]/u.test(name)) {
    throw invalid(
      `The ${kinds[kind].label} name ${shown(text)} is not valid: a name has 1 to ${limits.nameLength} characters, ` +
        "with no period, slash, white space or control character.",
    );
  }
  return name;
}

export function tagKey(text: string): string {
  if (text.length === 0 || text.length > limits.nameLength || /^\s|\s$|[.,\-=/:\p{Cc}\p{Cs}]/u.test(text)) {
    throw invalid(
      `The tag key ${shown(text)} is not valid: a key has 1 to ${limits.nameLength} characters, ` +
        "no white space at either end, and none of . , - = / :",
    );
  }
  return text;
}

/** `a.b.c`, or its parts. */
export type FullName = string | readonly string[];

export function partsOf(kind: SecurableKind, name: FullName): string[] {
  const levels = levelsOf(kind);
  const parts = typeof name === "string" ? name.split(".") : name;
  if (parts.length !== levels.length) {
    const form = levels.map((level) => `<${kinds[level].label}>`).join(".");
    throw invalid(`${shown(parts.join("."))} is not a full ${kinds[kind].label} name: write it as ${form}.`);
  }
  return levels.map((level, index) => canonicalName(level, parts[index] ?? ""));
}

export const backticked = (text: string): string => `\`${text.replaceAll("`", "``")}\``;

/** A dotted name as SQL needs it. */
export const sqlName = (fullName: string): string =>
  fullName
    .split(".")
    .map((part) => (/^[a-z_][a-z0-9_]*$/.test(part) ? part : backticked(part)))
    .join(".");

/** Users' text in a message: quoted, and cut short. */
export const shown = (text: string): string => `'${text.length > 300 ? `${text.slice(0, 300)}...` : text}'`;

/** Names of columns, fields and aliases keep their case and match without it. */
export const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
