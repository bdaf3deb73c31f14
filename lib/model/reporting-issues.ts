import { z } from "zod";
import { hasCode } from "./errors.ts";

/** Lets a function that throws ServiceError serve as a zod transform. */
export const reportingIssues =
  <Input, Output>(convert: (input: Input) => Output) =>
  (input: Input, context: z.RefinementCtx): Output => {
    try {
      return convert(input);
    } catch (error) {
      if (!hasCode(error, "INVALID_PARAMETER_VALUE")) throw error;
      context.addIssue(error.message);
      return z.NEVER;
    }
  };
