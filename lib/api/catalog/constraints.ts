import { z } from "zod";
import { addConstraint, dropConstraint, type NewConstraint } from "../../catalog/constraints.ts";
import { invalid } from "../../model/errors.ts";
import { given } from "../../model/json.ts";
import { flag } from "../input.ts";
import { type Route, route, UC } from "../route.ts";
import { presentConstraint } from "./present-table.ts";

const keyFields = {
  name: z.string().min(1).max(255),
  child_columns: z.array(z.string()).min(1).max(100),
  rely: z.boolean().optional(),
};

const constraintInput = z.object({
  primary_key_constraint: z.object({ ...keyFields, timeseries_columns: z.array(z.string()).optional() }).optional(),
  foreign_key_constraint: z
    .object({ ...keyFields, parent_table: z.string(), parent_columns: z.array(z.string()) })
    .optional(),
  named_table_constraint: z.object({ name: keyFields.name }).optional(),
});

function constraintOf(input: z.infer<typeof constraintInput>): NewConstraint {
  const { primary_key_constraint: primary, foreign_key_constraint: foreign, named_table_constraint: named } = input;
  if ([primary, foreign, named].filter(Boolean).length !== 1)
    throw invalid("Invalid field 'constraint': give exactly one.");
  if (foreign) {
    const parent = { table: foreign.parent_table, columns: foreign.parent_columns };
    return {
      type: "foreign_key",
      name: foreign.name,
      columns: foreign.child_columns,
      parent,
      echoed: given({ rely: foreign.rely }),
    };
  }
  if (!primary) return { type: "named", name: named?.name ?? "", columns: [] };
  const { name, child_columns: columns, ...echoed } = primary;
  return { type: "primary_key", name, columns, echoed };
}

export const constraintRoutes: Route[] = [
  route({
    method: "POST",
    path: `${UC}/constraints`,
    action: "createTableConstraint",
    body: z.object({ full_name_arg: z.string(), constraint: constraintInput }),
    handle: async (call, { body }) => {
      const added = (
        await addConstraint(call, body.full_name_arg, constraintOf(body.constraint))
      ).object.spec.constraints?.at(-1);
      return added && presentConstraint(call, added);
    },
  }),
  route({
    method: "DELETE",
    path: `${UC}/constraints/:name`,
    action: "deleteTableConstraint",
    query: z.object({ constraint_name: z.string(), cascade: flag }),
    handle: (call, { params, query }) =>
      dropConstraint(call, params.name, query.constraint_name, query.cascade ?? false).then(() => undefined),
  }),
];
