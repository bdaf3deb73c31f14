import { ServiceError } from "../model/errors.ts";

/** Refuses, by name, a construct for which we could not promise Spark's answer. */
export const unsupported = (
  construct: string,
  remedy = "Rewrite the query without it, or run it on Spark.",
): ServiceError =>
  new ServiceError("UNSUPPORTED", `${construct} is not supported. ${remedy}`, { reason: "UNSUPPORTED_FEATURE" });

/** A mistake in a query. `reason` is Spark's name for the error. */
export const sqlError = (reason: string, message: string): ServiceError =>
  new ServiceError("INVALID_PARAMETER_VALUE", message, { reason });

export const bothColumnAndFunction = (name: string): ServiceError =>
  sqlError("AMBIGUOUS_REFERENCE", `${name} is both a column and a function. Write \`${name}\` or ${name}().`);
