// What storage credentials and external locations share.
import { z } from "zod";
import type { Edits } from "../../catalog/update.ts";
import type { Resolved } from "../../model/securable.ts";
import { editable, editsOf } from "./objects.ts";

export const summary = ({ object }: Resolved<"storage_credential" | "external_location">) => ({
  id: object.id,
  isolation_mode: object.isolated ? "ISOLATION_MODE_ISOLATED" : "ISOLATION_MODE_OPEN",
});

export const boolean = z.boolean().optional();

export const storageEdits = {
  ...editable,
  read_only: boolean,
  force: boolean,
  isolation_mode: z.enum(["ISOLATION_MODE_OPEN", "ISOLATION_MODE_ISOLATED"]).optional(),
};

export const storageEditsOf = (
  body: z.infer<z.ZodObject<typeof storageEdits>>,
): Edits & { readOnly?: boolean; force?: boolean } => ({
  ...editsOf(body),
  isolated: body.isolation_mode && body.isolation_mode === "ISOLATION_MODE_ISOLATED",
  readOnly: body.read_only,
  force: body.force,
});
