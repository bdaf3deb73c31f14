// The life of a statement. Only a query outlives its request, and a poll runs it again if its instance goes silent.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Call } from "../../call/call.ts";
import { parseScript, type ScriptStatement } from "../../language/statements/script.ts";
import { SECOND } from "../../model/clock.ts";
import { hasCode, httpStatusOf, invalid, ServiceError } from "../../model/errors.ts";
import { describeError } from "../../model/logger.ts";
import { chunked } from "./chunks.ts";
import { checkAgain } from "./evidence.ts";
import { grantsFrom, grantTogether } from "./grant-groups.ts";
import { type Answer, noRows, QuotingFailure, statementRunner } from "./run.ts";
import { holdsSecret, withoutSecretShapes, withoutSecrets } from "./secrets.ts";
import {
  type Delivery,
  type StatementRequest,
  StatementStore,
  type StoredStatement,
  unknownStatement,
} from "./stored.ts";

const MAX_STATEMENTS = 2000;
const HEARTBEAT = SECOND;
const LEASE = 15 * SECOND;

export interface Waiting {
  readonly milliseconds: number;
  readonly thenCancel: boolean;
}

/** How a statement ended, with its rows still in memory. */
interface Ending extends StoredStatement {
  readonly revealsSecret?: boolean;
}

function failureOf({ services }: Call, id: string, thrown: unknown, place = ""): StoredStatement["error"] {
  if (thrown instanceof QuotingFailure) {
    const { code, details, words } = thrown.raised;
    const evidence = JSON.stringify(thrown.evidence);
    return { code, reason: details.reason, message: place + withoutSecretShapes(words), evidence };
  }
  if (!(thrown instanceof ServiceError) || httpStatusOf[thrown.code] >= 500) {
    const error = describeError(thrown instanceof Error ? thrown.stack : thrown);
    services.logger.error({ statement: id, error }, "Statement failed");
  }
  if (!(thrown instanceof ServiceError))
    return { code: "INTERNAL", message: `Statement ${id} failed. The log has the cause.` };
  return { code: thrown.code, reason: thrown.details.reason, message: place + withoutSecretShapes(thrown.message) };
}

/** Stops at the first statement that fails. The result is the last statement's. */
async function runAll(
  call: Call,
  begun: StoredStatement,
  request: StatementRequest,
  script: readonly ScriptStatement[],
  signal: AbortSignal,
): Promise<Ending> {
  const session = { defaults: request.defaults, origin: request.origin, rowLimit: request.rowLimit, signal };
  const run = statementRunner(call, begun.id, session);
  let [completed, answer]: [number, Answer] = [0, noRows];
  const ended = (rest: Partial<Ending>): Ending => ({
    ...begun,
    work: undefined,
    completed,
    defaults: session.defaults,
    ...rest,
  });
  try {
    while (completed < script.length) {
      signal.throwIfAborted();
      const grants = grantsFrom(script, completed);
      if (grants.length > 1 && (await grantTogether(call, begun.id, session, grants))) {
        [completed, answer] = [completed + grants.length, noRows];
        continue;
      }
      for (const statement of script.slice(completed, completed + Math.max(grants.length, 1))) {
        answer = await run(statement);
        completed++;
      }
    }
  } catch (error) {
    if (signal.aborted && !hasCode(error, "OUTCOME_UNKNOWN")) return ended({ state: "CANCELED" });
    const place = script.length > 1 ? `Statement ${completed + 1}, at line ${script[completed]?.line}: ` : "";
    return ended({ state: "FAILED", error: failureOf(call, begun.id, error, place) });
  }
  const { result, evidence, revealsSecret } = answer;
  const stored = { columns: result.columns, ...chunked(result, request), evidence: JSON.stringify(evidence) };
  return ended({ state: "SUCCEEDED", result: stored, revealsSecret });
}

/** False if the statement was canceled or taken over meanwhile. */
async function record(
  store: StatementStore,
  { revealsSecret, result, ...ending }: Ending,
  guard?: string,
): Promise<boolean> {
  if (revealsSecret) return !!(await store.write({ ...ending, state: "CLOSED" }, guard));
  if (!result) {
    const { error } = ending;
    const kept = error?.evidence ? { ...error, evidence: await store.keep(error.evidence as string) } : error;
    return !!(await store.write({ ...ending, error: kept }, guard));
  }
  const chunks = [];
  for (const chunk of result.chunks) chunks.push({ ...chunk, rows: await store.keep(chunk.rows as string) });
  const evidence = await store.keep(result.evidence as string);
  return !!(await store.write({ ...ending, result: { ...result, chunks, evidence } }, guard));
}

/** The ending, unless it takes longer than this. */
async function within(milliseconds: number, ending: Promise<Ending>): Promise<Ending | undefined> {
  const timer = new AbortController();
  const late = sleep(milliseconds, undefined, { signal: timer.signal }).catch(() => undefined);
  return Promise.race([ending, late]).finally(() => timer.abort());
}

const leased = ({ services }: Call, begun: StoredStatement, request: StatementRequest): StoredStatement => ({
  ...begun,
  work: { request, leaseUntil: services.clock() + LEASE },
});

/** Renews the lease until the query ends. Losing the record, to a cancel or to another instance, stops the query. */
async function seeThrough(
  call: Call,
  running: StoredStatement,
  request: StatementRequest,
  firstGuard: string | undefined,
  { ending, stop }: { ending: Promise<Ending>; stop: AbortController },
): Promise<void> {
  const store = new StatementStore(call.services.store, running.id);
  try {
    for (let guard = firstGuard; guard; guard = await store.write(leased(call, running, request), guard)) {
      const ended = await within(HEARTBEAT, ending);
      if (ended) return void (await record(store, ended, guard));
    }
  } finally {
    stop.abort();
  }
}

function start(call: Call, begun: StoredStatement, request: StatementRequest, script: readonly ScriptStatement[]) {
  const stop = new AbortController();
  return { stop, ending: runAll(call, begun, request, script, stop.signal) };
}

function parsed({ text, parameters }: StatementRequest): ScriptStatement[] {
  const script = parseScript(text, parameters, MAX_STATEMENTS);
  if (script.length === 0) throw invalid(`One request holds 1 to ${MAX_STATEMENTS} statements, and this one has none.`);
  return script;
}

/** Running it twice is harmless, and its text may be stored. */
const canRunAgain = ({ text, parameters }: StatementRequest, script: readonly ScriptStatement[]): boolean =>
  script.every(({ statement }) => statement.kind === "query" || statement.kind === "use") &&
  withoutSecrets(text) === text &&
  parameters.every(({ name, value }) => !holdsSecret(name, value));

export async function executeStatement(
  call: Call,
  request: StatementRequest,
  delivery: Delivery,
  waiting: Waiting,
): Promise<StoredStatement> {
  const { logger } = call.services;
  const id = randomUUID();
  call.require("get", call.metastore);
  call.trail.note({ statement_id: id });
  const store = new StatementStore(call.services.store, id);
  const begun = {
    id,
    ownerId: call.caller.id,
    ...delivery,
    state: "RUNNING",
    completed: 0,
    defaults: request.defaults,
  } as const;
  const warn = (error: unknown): void =>
    logger.warn({ statement: id, error: describeError(error) }, "Statement not stored");
  const reply = async (ending: Ending): Promise<StoredStatement> => {
    const { state, error } = ending;
    call.trail.note({ state, error: error?.evidence ? error.reason : error?.message });
    // What has been done must not be reported as a failure, or it would be done again.
    const isWhole = delivery.disposition === "INLINE" && (ending.result?.chunks.length ?? 0) <= 1;
    await record(store, ending).catch((error: unknown) =>
      isWhole || !ending.result?.chunks.length ? warn(error) : Promise.reject(error),
    );
    // A link would have to find the rows in the store.
    return ending.revealsSecret ? { ...ending, format: "JSON_ARRAY", disposition: "INLINE" } : ending;
  };

  let script: ScriptStatement[];
  try {
    script = parsed(request);
  } catch (error) {
    return reply({ ...begun, state: "FAILED", error: failureOf(call, id, error) });
  }
  const work = start(call, begun, request, script);
  const early = await within(waiting.milliseconds, work.ending);
  if (early) return reply(early);
  if (waiting.thenCancel) work.stop.abort();
  if (waiting.thenCancel || !canRunAgain(request, script)) return reply(await work.ending);

  const guard = await store.write(leased(call, begun, request)).catch((error: unknown) => {
    work.stop.abort();
    throw error;
  });
  seeThrough(call, begun, request, guard, work).catch(warn);
  return begun;
}

/** Another's statement is refused, and audited as such. */
async function ownStatement(call: Call, store: StatementStore, id: string) {
  call.require("get", call.metastore);
  call.trail.note({ statement_id: id });
  const found = await store.read();
  if (!found) throw unknownStatement();
  if (found.value.ownerId === call.caller.id) return found;
  throw new ServiceError("PERMISSION_DENIED", "Only whoever ran a statement can read or cancel it. Run it yourself.");
}

/** The statement as it stands, if the caller would still be given its result. */
export async function getStatement(call: Call, id: string): Promise<StoredStatement> {
  const store = new StatementStore(call.services.store, id);
  let { value: statement, guard } = await ownStatement(call, store, id);
  if (statement.work && statement.work.leaseUntil < call.now) {
    const { request } = statement.work;
    const claim = await store.write(leased(call, statement, request), guard);
    if (claim) await seeThrough(call, statement, request, claim, start(call, statement, request, parsed(request)));
    statement = (await ownStatement(call, store, id)).value;
  }
  const evidence = (statement.result ?? statement.error)?.evidence;
  if (evidence) await checkAgain(call, JSON.parse(await store.load(evidence)));
  return statement;
}

/** A statement that has ended stays as it is. */
export async function cancelStatement(call: Call, id: string): Promise<void> {
  const store = new StatementStore(call.services.store, id);
  for (;;) {
    const { value, guard } = await ownStatement(call, store, id);
    if (!value.work || (await store.write({ ...value, work: undefined, state: "CANCELED" }, guard))) return;
  }
}
