// How clients spell securable types, privileges and changes of grants.
import { z } from "zod";
import type { GrantChange } from "../../catalog/grants.ts";
import { invalid } from "../../model/errors.ts";
import { kinds, type SecurableKind } from "../../model/kinds.ts";
import { shown } from "../../model/names.ts";
import { privilegeNamed } from "../../model/privileges.ts";
import { instant } from "../input.ts";

const aliases: Readonly<Record<string, SecurableKind>> = {
  registered_model: "model",
  credential: "storage_credential",
  view: "table",
  tag_policy: "governed_tag",
};

/** A securable type as any client spells it. */
export function kindNamed(type: string): SecurableKind {
  const name = type.toLowerCase().replace(/[ -]/g, "_");
  const kind = Object.hasOwn(aliases, name) ? aliases[name] : Object.keys(kinds).find((known) => known === name);
  if (kind) return kind as SecurableKind;
  throw invalid(`${shown(type)} is not a securable type. Use one of: ${Object.keys(kinds).join(", ")}.`);
}

export const privilege = z.string().transform((text, context) => {
  const named = privilegeNamed(text);
  if (!named) context.addIssue(`${shown(text)} is not a privilege`);
  return named ?? z.NEVER;
});

export const grantChange = z
  .object({
    principal: z.string(),
    add: z.array(privilege).default([]),
    remove: z.array(privilege).default([]),
    expires_at: instant.optional(),
  })
  .transform(
    ({ principal, add, remove, expires_at }): GrantChange => ({ principal, add, remove, expiresAt: expires_at }),
  );
