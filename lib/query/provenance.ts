// A stored result may be read only by someone who would still be given the same rows.

import { hash } from "node:crypto";
import type { Call } from "../call/call.ts";
import type { Node } from "../language/ast.ts";
import { findById } from "../metastore/lookup.ts";
import { ServiceError } from "../model/errors.ts";
import { membershipOf, membershipsTested } from "./resolve/membership.ts";
import { Resolver } from "./resolve/resolve.ts";
import type { Source, Statement } from "./resolve/sources.ts";
import type { Provenance } from "./result.ts";

const outdated = (): ServiceError =>
  new ServiceError(
    "PERMISSION_DENIED",
    "A table, view, function, policy or group behind this result has changed since it was made. Run the statement again.",
  );

function shapeOf(source: Source): unknown {
  if (source.kind === "system") return source.fullName;
  const rule = source.kind === "view" ? source.query : [source.rowFilter, source.masks];
  return [source.table.object.id, rule, source.inputs.map(shapeOf)];
}

async function fingerprintOf(
  call: Call,
  { tableIds, functionIds }: Pick<Provenance, "tableIds" | "functionIds">,
): Promise<string> {
  const found = async <K extends "table" | "function">(id: string, kind: K) =>
    (await findById(call.reader, id, kind)) ?? Promise.reject(outdated());
  const resolver = new Resolver(call, { defaults: [] });
  const shapes: unknown[] = [];
  for (const id of tableIds) shapes.push(shapeOf(await resolver.table(await found(id, "table"))));
  for (const id of functionIds) {
    const { routine, inputs } = await resolver.function(await found(id, "function"));
    shapes.push([routine.body, inputs.map(shapeOf)]);
  }
  return hash("sha256", JSON.stringify(shapes), "base64url");
}

export async function provenanceOf(call: Call, { named }: Statement<Node>): Promise<Provenance> {
  const idsOf = (kind: string): string[] => named.flatMap(({ object }) => (object.kind === kind ? object.id : []));
  const ids = { tableIds: idsOf("table"), functionIds: idsOf("function") };
  return { ...ids, fingerprint: await fingerprintOf(call, ids), memberships: membershipsTested(call) };
}

export async function reauthorize(call: Call, provenance: Provenance): Promise<void> {
  call.require("get", call.metastore);
  if ((await fingerprintOf(call, provenance)) !== provenance.fingerprint) throw outdated();
  const holding = provenance.memberships.map(async ([name, was]) => (await membershipOf(call, name)) === was);
  if ((await Promise.all(holding)).includes(false)) throw outdated();
}
