import { callerOf } from "../identity/callers.ts";
import type { SignIn } from "../identity/directory.ts";
import type { Reader } from "../metastore/reader.ts";
import { whileRecordsLast } from "../metastore/steady.ts";
import type { AuditEvent } from "../model/audit-event.ts";
import { hasCode, httpStatusOf, ServiceError } from "../model/errors.ts";
import type { Eventually } from "../model/eventually.ts";
import { Call, type Identify, standpointOf, unchecked } from "./call.ts";
import type { Standpoint } from "./scope.ts";
import { perInstance, type Services } from "./services.ts";
import { type Ending, type Origin, SUCCESS, Trail } from "./trail.ts";

export interface CallRequest extends Origin {
  /** An Entra sign-in, or how to find the holder of one of our own tokens. */
  readonly who: SignIn | Identify;
}

/** The same object for as long as nothing about the caller changes, so that what is remembered of it stays useful. */
const steadyCallers = perInstance(({ settings }) =>
  whileRecordsLast((reader, signIn: SignIn) => callerOf(reader, settings.admins, signIn)),
);

const standpoints = new WeakMap<Reader, WeakMap<SignIn, Standpoint>>();

function endingOf(error: unknown): Ending {
  if (!(error instanceof ServiceError)) return { outcome: "failed", status: 500, error: "Internal error" };
  const outcome = error.code === "PERMISSION_DENIED" || error.code === "UNAUTHENTICATED" ? "denied" : "failed";
  return { outcome, status: httpStatusOf[error.code], error: error.message.slice(0, 2000) };
}

/** Audits a request that was turned away before it ran. */
export function noteFailure({ audit, clock }: Services, origin: Origin, who: SignIn, error: ServiceError): void {
  audit.note(new Trail(origin.requestId).toEvent(origin, who, clock(), endingOf(error)));
}

/** A 429 or 503 says that nothing changed, and clients send the request again. After a commit that is untrue. */
function truthfully(call: Call | undefined, error: unknown): unknown {
  if (!call?.hasCommitted || !hasCode(error, "RESOURCE_EXHAUSTED", "TEMPORARILY_UNAVAILABLE")) return error;
  return new ServiceError(
    "OUTCOME_UNKNOWN",
    `The request made a change, and then could not finish. Read the object before sending it again. The cause: ${error.message}`,
    { cause: error },
  );
}

function record({ audit }: Services, call: Call | undefined, event: AuditEvent): Promise<void> {
  const recorded = audit.record(event);
  return call?.hasCommitted ? recorded.catch((error: unknown) => Promise.reject(truthfully(call, error))) : recorded;
}

/** Runs an operation on a fresh snapshot. Nothing but metadata leaves it before its audit event is durable. */
export async function runCall<T>(
  services: Services,
  request: CallRequest,
  operation: (call: Call) => Eventually<T>,
): Promise<T> {
  const { audit, clock, metastore } = services;
  const { who } = request;
  const signIn = typeof who === "object" ? who : undefined;
  const identify: Identify = typeof who === "object" ? (reader) => steadyCallers(services)(reader, who) : who;
  const room = audit.ready();
  if (room) await room;

  let call: Call | undefined;
  let result: T;
  try {
    const snapshot = await metastore.snapshot();
    let standpoint = signIn && standpoints.get(snapshot)?.get(signIn);
    if (!standpoint) {
      standpoint = await standpointOf(snapshot, identify);
      if (signIn) standpoints.set(snapshot, (standpoints.get(snapshot) ?? new WeakMap()).set(signIn, standpoint));
    }
    call = new Call(services, standpoint, request, identify);
    const outcome = operation(call);
    result = outcome instanceof Promise ? await outcome : outcome;
    if (!call.trail.permitted && !call.hasCommitted) throw unchecked(request);
  } catch (thrown) {
    const error = truthfully(call, thrown);
    const principal = call?.caller ?? signIn;
    if (!principal) {
      if (hasCode(error, "UNAUTHENTICATED")) audit.countUnauthenticated();
      throw error;
    }
    const event = (call?.trail ?? new Trail(request.requestId)).toEvent(request, principal, clock(), endingOf(error));
    if (event.outcome === "denied") await record(services, call, event);
    else audit.note(event);
    throw error;
  }

  const { trail } = call;
  if (call.hasCommitted && !trail.permitted && trail.credentialExpiresAt === undefined) return result;
  const event = trail.toEvent(request, call.caller, call.now, SUCCESS);
  if (request.metadataRead && trail.credentialExpiresAt === undefined) audit.note(event);
  else await record(services, call, event);
  return result;
}
