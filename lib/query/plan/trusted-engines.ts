// The service principals that may be given what their users could not get alone.
import type { Call } from "../../call/call.ts";
import { pinPrincipals, principalNamed } from "../../call/principal-names.ts";
import { callerOf } from "../../identity/callers.ts";
import { type Key, scanAll } from "../../metastore/reader.ts";
import { hasCode, invalid, ServiceError } from "../../model/errors.ts";
import { shown } from "../../model/names.ts";

export interface TrustedEngine {
  readonly id: string;
  /** As the admin wrote it. */
  readonly name: string;
  readonly createdAt: number;
  readonly createdBy: string;
}

const PREFIX: Key<TrustedEngine> = "te:";
const keyOf = (id: string): Key<TrustedEngine> => PREFIX + id;

export async function listTrustedEngines(call: Call): Promise<TrustedEngine[]> {
  call.require("oversee", call.metastore);
  return (await scanAll(call.reader, PREFIX)).map(({ value }) => value);
}

export async function trustEngine(call: Call, name: string): Promise<TrustedEngine> {
  call.trail.note({ engine: name });
  call.require("administerAccount", call.metastore);
  const { id, kind } = await principalNamed(call, name);
  if (kind !== "service_principal")
    throw invalid(`${shown(name)} is a ${kind}. Only a service principal can be an engine.`);
  await pinPrincipals(call, [name]);
  return call.change(async (change) => {
    change.require("administerAccount", change.metastore);
    const known = await change.reader.get(keyOf(id));
    const engine = known ?? { id, name, createdAt: change.now, createdBy: change.caller.name };
    if (!known) change.transaction.put(keyOf(id), engine);
    return engine;
  });
}

export async function distrustEngine(call: Call, name: string): Promise<void> {
  call.trail.note({ engine: name });
  call.require("administerAccount", call.metastore);
  const { id } = await principalNamed(call, name);
  await call.change(async (change) => {
    change.require("administerAccount", change.metastore);
    if (!(await change.reader.get(keyOf(id))))
      throw new ServiceError("NOT_FOUND", `${shown(name)} is not a trusted engine.`);
    change.transaction.delete(keyOf(id));
  });
}

/** Whether the token is a trusted engine's own. */
export async function isTrustedEngine(call: Call, token: string): Promise<boolean> {
  const { identity, settings } = call.services;
  const signIn = await Promise.resolve(identity.authenticator.authenticate(token)).catch((error: unknown) => {
    if (!hasCode(error, "UNAUTHENTICATED")) throw error;
    throw new ServiceError("UNAUTHENTICATED", `The engine's token is not valid. ${error.message}`);
  });
  const engine = await callerOf(call.reader, settings.admins, signIn);
  const isTrusted = engine.kind === "service_principal" && (await call.reader.get(keyOf(engine.id))) !== undefined;
  call.trail.note({ engine: engine.name, engine_id: engine.id, trusted_engine: isTrusted });
  return isTrusted;
}
