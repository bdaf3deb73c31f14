import { z } from "zod";
import { coversFor, coversOf } from "../../access/policy-matching.ts";
import type { Call } from "../../call/call.ts";
import type { Scope } from "../../call/scope.ts";
import {
  createPolicy,
  dropPolicy,
  type EffectInput,
  getPolicy,
  listPolicies,
  type PlacedPolicy,
  type PolicyInput,
  type PolicyPlace,
  updatePolicy,
} from "../../catalog/policies.ts";
import { printExpression, quoteString } from "../../language/print.ts";
import { findById } from "../../metastore/lookup.ts";
import { hasCode, invalid } from "../../model/errors.ts";
import type { PolicyArgument } from "../../model/policy.ts";
import { stillLiveUnder } from "../../query/statements/still-open.ts";
import { privilege } from "../catalog/grant-input.ts";
import { flag, masks, updateMask, upperCased, validated } from "../input.ts";
import { presentLive } from "../review/present-records.ts";
import { OURS, type Route, route, UC } from "../route.ts";

const placeType = z
  .string()
  .toLowerCase()
  .pipe(z.enum(["catalog", "schema", "table"]));

const placeOf = ({ type, on }: { type: string; on: string }): PolicyPlace => ({
  kind: validated(z.object({ type: placeType }), { type }, "parameter").type,
  name: on,
});

const using = z
  .array(z.union([z.object({ alias: z.string() }), z.object({ constant: z.string().max(1000) })]))
  .max(20)
  .default([]);

const policyFields = z.object({
  name: z.string(),
  comment: z.string().max(2000).optional(),
  for_securable_type: upperCased(["TABLE", "VOLUME"]),
  to_principals: z.array(z.string()),
  except_principals: z.array(z.string()).optional(),
  when_condition: z.string().optional(),
  match_columns: z
    .array(z.object({ condition: z.string(), alias: z.string().max(255).optional() }))
    .max(10)
    .optional(),
  policy_type: z.enum(["POLICY_TYPE_ROW_FILTER", "POLICY_TYPE_COLUMN_MASK", "POLICY_TYPE_DENY"]),
  row_filter: z.object({ function_name: z.string(), using }).optional(),
  column_mask: z.object({ function_name: z.string(), on_column: z.string(), using }).optional(),
  deny: z
    .object({ privileges: z.array(privilege).default([]) })
    .refine(
      ({ privileges }) =>
        privileges.length === 0 || privileges.some((one) => ["SELECT", "READ_VOLUME", "ALL_PRIVILEGES"].includes(one)),
      "a deny policy closes the data for reading and writing alike, so name SELECT or READ_VOLUME",
    )
    .optional(),
});

type Fields = Partial<z.infer<typeof policyFields>>;

/** A constant is a SQL literal. Any other text is a string. */
async function argumentsOf(given: z.infer<typeof using>): Promise<PolicyArgument[]> {
  const { parseExpression } = await import("../../language/parse.ts");
  const literalOf = (text: string): string => {
    try {
      const parsed = parseExpression(text);
      if (parsed.kind === "literal") return printExpression(parsed);
    } catch (error) {
      if (!hasCode(error, "INVALID_PARAMETER_VALUE", "UNSUPPORTED")) throw error;
    }
    return quoteString(text);
  };
  return given.map((argument) =>
    "alias" in argument ? { column: argument.alias } : { constant: literalOf(argument.constant) },
  );
}

async function effectIn({
  policy_type: type,
  row_filter: filter,
  column_mask: mask,
  deny,
}: Fields): Promise<EffectInput> {
  const is = (wanted: Fields["policy_type"]): boolean => (type ?? wanted) === wanted;
  if (filter && is("POLICY_TYPE_ROW_FILTER"))
    return { type: "row_filter", functionName: filter.function_name, using: await argumentsOf(filter.using) };
  if (mask && is("POLICY_TYPE_COLUMN_MASK")) {
    return {
      type: "column_mask",
      functionName: mask.function_name,
      onColumn: mask.on_column,
      using: await argumentsOf(mask.using),
    };
  }
  if (type === "POLICY_TYPE_DENY" || (deny && !type)) return { type: "deny" };
  throw invalid("A row filter policy needs the field 'row_filter', and a column mask policy 'column_mask'.");
}

const forKindOf = (type: Fields["for_securable_type"]): PolicyInput["forKind"] =>
  type === "VOLUME" ? "volume" : "table";

async function editsIn(body: Fields, mask: string | undefined): Promise<Partial<PolicyInput>> {
  const take = <T>(field: keyof Fields, value: T): T | undefined => (masks(mask, body, field) ? value : undefined);
  const changesEffect = (["row_filter", "column_mask", "deny"] as const).some((field) => take(field, body[field]));
  return {
    name: take("name", body.name),
    comment: take("comment", body.comment ?? ""),
    forKind: take("for_securable_type", body.for_securable_type && forKindOf(body.for_securable_type)),
    to: take("to_principals", body.to_principals ?? []),
    except: take("except_principals", body.except_principals ?? []),
    when: take("when_condition", body.when_condition ?? ""),
    matchColumns: take("match_columns", body.match_columns ?? []),
    effect: changesEffect || take("policy_type", body.policy_type) ? await effectIn(body) : undefined,
  };
}

const functionName = async ({ reader }: Scope, id: string): Promise<string> =>
  (await findById(reader, id))?.fullName ?? id;

async function presentPolicy(scope: Scope, { policy, on }: PlacedPolicy) {
  const { effect } = policy;
  const options =
    effect.type === "deny"
      ? { privileges: [policy.forKind === "volume" ? "READ_VOLUME" : "SELECT"] }
      : {
          function_name: await functionName(scope, effect.functionId),
          on_column: effect.type === "column_mask" ? effect.column : undefined,
          using: effect.using.map((argument) => ("column" in argument ? { alias: argument.column } : argument)),
        };
  return {
    id: policy.id,
    name: policy.name,
    comment: policy.comment,
    on_securable_type: on.object.kind.toUpperCase(),
    on_securable_fullname: on.fullName,
    for_securable_type: policy.forKind.toUpperCase(),
    policy_type: `POLICY_TYPE_${effect.type.toUpperCase()}`,
    to_principals: policy.to.map(({ name }) => name),
    except_principals: policy.except.map(({ name }) => name),
    when_condition: policy.when?.text,
    match_columns: policy.matchColumns.map(({ text, alias }) => ({ condition: text, alias })),
    [effect.type]: options,
    created_at: policy.createdAt,
    created_by: policy.createdBy,
    updated_at: policy.updatedAt,
    updated_by: policy.updatedBy,
  };
}

async function presentChanged(call: Call, placed: PlacedPolicy) {
  const live = await stillLiveUnder(call, placed.on);
  return { ...(await presentPolicy(call, placed)), live_credentials: live && presentLive(live) };
}

const POLICIES = `${UC}/policies/:type/:on` as const;

export const policyRoutes: Route[] = [
  route({
    method: "POST",
    path: `${UC}/policies`,
    action: "createPolicy",
    body: policyFields.extend({ on_securable_type: placeType, on_securable_fullname: z.string() }),
    handle: async (call, { body }) => {
      const required = {
        name: body.name,
        forKind: forKindOf(body.for_securable_type),
        to: body.to_principals,
        effect: await effectIn(body),
      };
      const place = { kind: body.on_securable_type, name: body.on_securable_fullname };
      return presentChanged(
        call,
        await createPolicy(call, place, { ...(await editsIn(body, undefined)), ...required }),
      );
    },
  }),
  route({
    method: "GET",
    path: POLICIES,
    action: "listPolicies",
    metadataRead: true,
    query: z.object({ include_inherited: flag }),
    handle: async (call, { params, query }) => ({
      policies: await Promise.all(
        (await listPolicies(call, placeOf(params), query.include_inherited)).map((one) => presentPolicy(call, one)),
      ),
    }),
  }),
  route({
    method: "GET",
    path: `${POLICIES}/:name`,
    action: "getPolicy",
    metadataRead: true,
    handle: async (call, { params }) => presentPolicy(call, await getPolicy(call, placeOf(params), params.name)),
  }),
  route({
    method: "PATCH",
    path: `${POLICIES}/:name`,
    action: "updatePolicy",
    query: updateMask,
    body: policyFields.partial(),
    handle: async (call, { params, query, body }) =>
      presentChanged(
        call,
        await updatePolicy(call, placeOf(params), params.name, await editsIn(body, query.update_mask)),
      ),
  }),
  route({
    method: "DELETE",
    path: `${POLICIES}/:name`,
    action: "deletePolicy",
    handle: (call, { params }) => dropPolicy(call, placeOf(params), params.name).then(() => undefined),
  }),
  route({
    method: "GET",
    path: `${OURS}/tables/:name/protection`,
    action: "getTableProtection",
    metadataRead: true,
    handle: async (call, { params }) => {
      const { target } = await call.permit("get", "table", params.name);
      const aimedAtCaller = coversFor(call.caller, target);
      const covers = (call.allows("readGrants", target) ? coversOf(target) : aimedAtCaller).map(async (cover) => ({
        policy: cover.policy?.name,
        aimed_at_caller: aimedAtCaller.includes(cover),
        denies: cover.policy?.effect.type === "deny",
        row_filter: cover.rowFilter && (await functionName(call, cover.rowFilter.functionId)),
        masks: await Promise.all(
          cover.masks.map(async ({ column, functionId }) => ({
            column,
            function_name: await functionName(call, functionId),
          })),
        ),
        fault: cover.fault,
      }));
      return { protections: await Promise.all(covers) };
    },
  }),
];
