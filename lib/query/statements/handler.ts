import type { Call } from "../../call/call.ts";
import type { Name, ObjectName, ObjectType, Statement, StatementKind } from "../../language/statements/statement.ts";
import { matchesWildcards } from "../../language/wildcards.ts";
import { hasCode, invalid } from "../../model/errors.ts";
import { kinds, levelsOf } from "../../model/kinds.ts";
import { partsOf, shown } from "../../model/names.ts";
import type { Result } from "../result.ts";

/** What a statement has besides its call. */
export interface Session {
  /** The current catalog and schema, as far as they are set. USE changes them. */
  defaults: readonly string[];
  /** The service's URL, as the caller reaches it. */
  readonly origin: string;
  readonly signal: AbortSignal;
  readonly rowLimit?: number;
}

export interface Handler<Kind extends StatementKind> {
  /** The audit action: that of the REST route which does the same. */
  readonly action: string | ((statement: Statement<Kind>) => string);
  /** It only reads metadata, so the reply does not wait for the audit event. */
  readonly metadataRead?: boolean;
  /** Its rows hold a token or an activation link, so they are sent once and never stored. */
  readonly revealsSecret?: boolean;
  /** Whatever is not a result, such as the object that an operation returns, is ignored. */
  run(call: Call, statement: Statement<Kind>, session: Session): Promise<unknown>;
}

export type Handlers = { readonly [Kind in StatementKind]?: Handler<Kind> };

export const isResult = (value: unknown): value is Result =>
  typeof value === "object" && value !== null && "columns" in value && "rows" in value;

/** A name as written, completed from the current catalog and schema. */
export function fullNameOf({ defaults }: Pick<Session, "defaults">, { type, name }: ObjectName): string[] {
  const missing = levelsOf(type).length - name.length;
  if (missing <= defaults.length) return [...defaults.slice(0, Math.max(missing, 0)), ...name];
  const level = defaults.length === 0 ? "catalog" : "schema";
  const what = name.length > 0 ? `The ${kinds[type].label} name ${shown(name.join("."))}` : "The statement";
  throw invalid(`${what} needs a ${level}. Name one, or run USE ${level.toUpperCase()} first.`);
}

export const tableNamed = (session: Session, name: Name): string[] => fullNameOf(session, { type: "table", name });

/** Splits a new object's full name into its container's and its own. */
export function placeOf(session: Session, type: ObjectType, written: Name): { parent: string[]; name: string } {
  const parts = partsOf(type, fullNameOf(session, { type, name: written }));
  return { parent: parts.slice(0, -1), name: parts.at(-1) ?? "" };
}

/** In audit actions: "ExternalLocation". */
export const nounOf = (type: ObjectType): string => type.replace(/(?:^|_)(.)/g, (_, first) => first.toUpperCase());

/** In the patterns of SHOW, `*` stands for any text and `|` separates alternatives. */
export const matchesPattern = (name: string, pattern = "*"): boolean =>
  pattern.split("|").some((alternative) => matchesWildcards(name.toLowerCase(), alternative.trim().toLowerCase(), "*"));

/** For `IF EXISTS` and `IF NOT EXISTS`: when `isAllowed`, an error with this code is a success that did nothing. */
export async function tolerating(
  call: Call,
  code: "NOT_FOUND" | "ALREADY_EXISTS",
  isAllowed: boolean,
  operation: () => Promise<unknown>,
): Promise<unknown> {
  try {
    return await operation();
  } catch (error) {
    // Without a subject it is not the object that exists already, but a part of it such as a key's name.
    if (!isAllowed || !hasCode(error, code) || (code === "ALREADY_EXISTS" && !error.details.subject)) throw error;
    call.require("get", call.metastore);
    call.trail.note({ skipped: error.message });
    return undefined;
  }
}
