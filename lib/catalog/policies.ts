// Policies that filter, mask or close whatever carries certain governed tags.
import { randomUUID } from "node:crypto";
import { isMet } from "../access/policy-matching.ts";
import type { Call, Change } from "../call/call.ts";
import { pinPrincipals } from "../call/principal-names.ts";
import type { Scope } from "../call/scope.ts";
import { findChild } from "../metastore/lookup.ts";
import { invalid, ServiceError } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import { type FullName, shown } from "../model/names.ts";
import type { NamedPrincipal, Policy, PolicyArgument, PolicyEffect } from "../model/policy.ts";
import { chainOf, type Resolved, titleOf } from "../model/securable.ts";
import { save } from "./save.ts";
import { checkFit, policyUseIn, refuseProtectedLookups } from "./table-policies.ts";
import { parseCondition, testsIn } from "./tag-conditions.ts";

const MAX_MATCH_COLUMNS = 3;

export interface PolicyPlace {
  readonly kind: "catalog" | "schema" | "table";
  readonly name: FullName;
}

/** In `using`, a column is an alias from `matchColumns`. */
export type EffectInput =
  | { readonly type: "deny" }
  | { readonly type: "row_filter"; readonly functionName: FullName; readonly using: readonly PolicyArgument[] }
  | {
      readonly type: "column_mask";
      readonly functionName: FullName;
      readonly using: readonly PolicyArgument[];
      readonly onColumn: string;
    };

export interface PolicyInput {
  readonly name: string;
  readonly comment?: string;
  readonly forKind: Policy["forKind"];
  readonly to: readonly string[];
  readonly except?: readonly string[];
  readonly when?: string;
  readonly matchColumns?: readonly { readonly condition: string; readonly alias?: string }[];
  readonly effect: EffectInput;
}

export interface PlacedPolicy {
  readonly policy: Policy;
  readonly on: Resolved;
}

const named = (holder: Resolved, name: string): Policy | undefined =>
  holder.object.policies?.find((policy) => policy.name.toLowerCase() === name.toLowerCase());

function existing(holder: Resolved, name: string): Policy {
  const policy = named(holder, name);
  if (policy) return policy;
  throw new ServiceError("NOT_FOUND", `There is no policy ${shown(name)} on ${titleOf(holder)}.`);
}

async function effectOf(scope: Scope, input: EffectInput): Promise<PolicyEffect> {
  if (input.type === "deny") return input;
  const { target } = await scope.permit("execute", "function", input.functionName);
  await checkFit(scope, target, policyUseIn(input));
  await refuseProtectedLookups(scope, target);
  const using = input.using.map((argument) =>
    "column" in argument ? { column: argument.column.toLowerCase() } : argument,
  );
  const call = { functionId: target.object.id, using };
  if (input.type === "column_mask") return { type: input.type, ...call, column: input.onColumn.toLowerCase() };
  return { type: input.type, ...call };
}

function checkShape({ name, forKind, to, except, matchColumns, effect }: Omit<Policy, "tagIds">): void {
  if (!/^[^\p{Cc}/]{1,255}$/u.test(name)) throw invalid("A policy's name has 1 to 255 characters, and no slash.");
  if (to.length === 0 || to.length + except.length > limits.principalsPerPolicy) {
    throw invalid(`A policy is aimed at someone, and names at most ${limits.principalsPerPolicy} principals.`);
  }
  if (forKind === "volume" && (effect.type !== "deny" || matchColumns.length > 0)) {
    throw invalid("A volume has no rows or columns, so a policy for volumes can only deny.");
  }
  if (matchColumns.length > MAX_MATCH_COLUMNS)
    throw invalid(`A policy has at most ${MAX_MATCH_COLUMNS} MATCH COLUMNS conditions.`);
  const vague = matchColumns.find(({ condition }) => isMet(condition, new Map()));
  if (vague)
    throw invalid(`The column condition ${shown(vague.text)} holds for a column with no tags. Make it ask for a tag.`);

  const aliases = matchColumns.flatMap(({ alias }) => alias ?? []);
  if (new Set(aliases).size < aliases.length) throw invalid("Each MATCH COLUMNS condition needs an alias of its own.");
  const used =
    effect.type === "deny" ? [] : [...effect.using, effect].flatMap((one) => ("column" in one ? one.column : []));
  const unknown = used.find((alias) => !aliases.includes(alias));
  if (unknown !== undefined) throw invalid(`The alias ${shown(unknown)} is not given in MATCH COLUMNS.`);
}

/** Anyone who may tag can change an ordinary tag, so a policy matches only governed ones. */
async function governedTagIds(
  { reader, metastore }: Scope,
  { when, matchColumns }: Pick<Policy, "when" | "matchColumns">,
): Promise<string[]> {
  const tests = [...(when ? [when] : []), ...matchColumns].flatMap(({ condition }) => testsIn(condition));
  return Promise.all(
    [...new Set(tests.map(({ key }) => key))].map(async (key) => {
      const tag = await findChild(reader, metastore, "governed_tag", key);
      if (!tag)
        throw invalid(
          `${shown(key)} is not a governed tag. Create it with CREATE GOVERNED TAG; keys are case-sensitive.`,
        );
      // A misspelt value would match nothing, and so protect nothing.
      const { values } = tag.object.spec;
      const stray = tests.find((test) => test.key === key && test.value !== undefined && !values.includes(test.value));
      if (stray && values.length > 0) {
        throw invalid(
          `The governed tag ${key} does not allow ${shown(stray.value ?? "")}. Use one of: ${values.join(", ")}.`,
        );
      }
      return tag.object.id;
    }),
  );
}

type Audience = Partial<Record<"to" | "except", readonly NamedPrincipal[]>>;

/** What is absent from `input` stays as it is in `old`. */
async function policyFrom(
  change: Change,
  input: Partial<PolicyInput>,
  audience: Audience,
  old: Partial<Policy>,
): Promise<Policy> {
  const { name = old.name, forKind = old.forKind, comment = old.comment } = input;
  const effect = input.effect ? await effectOf(change, input.effect) : old.effect;
  if (!name || !forKind || !effect) throw invalid("A policy needs a name, a securable type and a policy type.");
  const matchColumns = input.matchColumns?.map(async ({ condition, alias }) => ({
    ...(await parseCondition(condition)),
    alias: alias?.toLowerCase(),
  }));
  const policy = {
    id: old.id ?? randomUUID(),
    name,
    comment: comment || undefined,
    forKind,
    to: audience.to ?? old.to ?? [],
    except: audience.except ?? old.except ?? [],
    when: input.when ? await parseCondition(input.when) : input.when === undefined ? old.when : undefined,
    matchColumns: matchColumns ? await Promise.all(matchColumns) : (old.matchColumns ?? []),
    effect,
    createdAt: old.createdAt ?? change.now,
    createdBy: old.createdBy ?? change.caller.name,
    updatedAt: change.now,
    updatedBy: change.caller.name,
  };
  checkShape(policy);
  return { ...policy, tagIds: await governedTagIds(change, policy) };
}

/** `choose` gives the policy that is replaced, if any, and how much of it is kept. */
async function writePolicy(
  call: Call,
  place: PolicyPlace,
  input: Partial<PolicyInput>,
  choose: (holder: Resolved) => { replaced?: Policy; kept: Partial<Policy> },
): Promise<PlacedPolicy> {
  await call.permit("setPolicy", place.kind, place.name);
  const pinned = (names?: readonly string[]) =>
    names && pinPrincipals(call, names.slice(0, limits.principalsPerPolicy + 1));
  const audience = { to: await pinned(input.to), except: await pinned(input.except) };

  return call.change(async (change) => {
    const permit = await change.permit("setPolicy", place.kind, place.name);
    const { replaced, kept } = choose(permit.target);
    const policy = await policyFrom(change, input, audience, kept);
    if ((named(permit.target, policy.name) ?? replaced) !== replaced) {
      throw new ServiceError(
        "ALREADY_EXISTS",
        `The policy ${shown(policy.name)} exists on ${titleOf(permit.target)}. Replace it, or choose another name.`,
      );
    }
    const policies = [...(permit.target.object.policies ?? []).filter((other) => other !== replaced), policy];
    if (policies.length > limits.policiesPerObject) {
      throw new ServiceError("QUOTA_EXCEEDED", `An object takes ${limits.policiesPerObject} policies. Drop some.`);
    }
    return { policy, on: await save(change, permit, { policies }) };
  });
}

export const createPolicy = (
  call: Call,
  place: PolicyPlace,
  input: PolicyInput,
  orReplace = false,
): Promise<PlacedPolicy> =>
  writePolicy(call, place, input, (holder) => ({
    replaced: orReplace ? named(holder, input.name) : undefined,
    kept: {},
  }));

export const updatePolicy = (
  call: Call,
  place: PolicyPlace,
  name: string,
  edits: Partial<PolicyInput>,
): Promise<PlacedPolicy> =>
  writePolicy(call, place, edits, (holder) => ({ replaced: existing(holder, name), kept: existing(holder, name) }));

export function dropPolicy(call: Call, place: PolicyPlace, name: string): Promise<void> {
  return call.change(async (change) => {
    const permit = await change.permit("setPolicy", place.kind, place.name);
    const dropped = existing(permit.target, name);
    await save(change, permit, { policies: permit.target.object.policies?.filter((policy) => policy !== dropped) });
  });
}

export async function getPolicy(scope: Scope, place: PolicyPlace, name: string): Promise<PlacedPolicy> {
  const { target } = await scope.permit("readGrants", place.kind, place.name);
  return { policy: existing(target, name), on: target };
}

/** Whoever administers an object also sees the policies that reach it from above. */
export async function listPolicies(
  scope: Scope,
  place: PolicyPlace,
  includeInherited = false,
): Promise<PlacedPolicy[]> {
  const { target } = await scope.permit("readGrants", place.kind, place.name);
  return (includeInherited ? chainOf(target) : [target]).flatMap((on) =>
    (on.object.policies ?? []).map((policy) => ({ policy, on })),
  );
}
