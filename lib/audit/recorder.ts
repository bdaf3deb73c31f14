import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import type { AuditEvent } from "../model/audit-event.ts";
import { hasCode, ServiceError } from "../model/errors.ts";
import { describeError, type Logger } from "../model/logger.ts";
import { Draft, dayOf } from "./blocks.ts";
import type { Lanes } from "./lanes.ts";

const NOTE_DELAY_MS = 250;
/** Notes are written early at the first size, and readers wait at the second. Both are in characters. */
const NOTES_WORTH_WRITING = 256 * 1024;
const NOTES_LIMIT = 8 * 1024 * 1024;
const RETRY_DELAYS_MS = [0, 50, 200];

class Queue {
  drafts: Draft[] = [];
  size = 0;

  add(event: AuditEvent): void {
    const day = dayOf(event.time);
    let draft = this.drafts.findLast((each) => each.day === day);
    if (!draft || draft.isFinished) {
      draft = new Draft(day);
      this.drafts.push(draft);
    }
    this.size += draft.add(event);
  }
}

function refusal(cause: unknown): ServiceError {
  const throttled = hasCode(cause, "RESOURCE_EXHAUSTED");
  return new ServiceError(
    throttled ? "RESOURCE_EXHAUSTED" : "TEMPORARILY_UNAVAILABLE",
    `The request could not be audited because the store is ${throttled ? "throttled" : "unavailable"}. Try again shortly.`,
    { retryAfterSeconds: (throttled && cause.details.retryAfterSeconds) || 1, cause },
  );
}

/** Group commit: one write is in flight, and all that arrives meanwhile shares the next. */
export class Recorder {
  readonly #lanes: Lanes;
  readonly #logger: Logger;
  #records = new Queue();
  #notes = new Queue();
  #notesInFlight = 0;
  #notesDue = false;
  #timer: NodeJS.Timeout | undefined;
  #closed = false;
  #writing = false;
  /** The write that has not taken its events yet. */
  #next: Promise<void> | undefined;
  /** Resolves when the latest write ends, however it ends. */
  #settled: Promise<void> = Promise.resolve();

  constructor(lanes: Lanes, logger: Logger) {
    this.#lanes = lanes;
    this.#logger = logger;
  }

  record(event: AuditEvent): Promise<void> {
    this.#records.add(event);
    return this.#schedule();
  }

  note(event: AuditEvent): void {
    const before = this.#notes.size;
    this.#notes.add(event);
    if (before < NOTES_WORTH_WRITING && this.#notes.size >= NOTES_WORTH_WRITING) this.flush();
    else this.#startTimer();
  }

  ready(): Promise<void> | undefined {
    if (this.#notes.size + this.#notesInFlight < NOTES_LIMIT) return undefined;
    return this.flush().catch((error: ServiceError) => {
      throw new ServiceError("TEMPORARILY_UNAVAILABLE", error.message, error.details);
    });
  }

  flush(): Promise<void> {
    this.#notesDue = true;
    return this.#schedule();
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.flush();
  }

  #startTimer(): void {
    this.#timer ??= setTimeout(() => this.flush(), NOTE_DELAY_MS);
  }

  #schedule(): Promise<void> {
    if (!this.#next) {
      // Requests that the event loop has already received join in, unless they could while a write was in flight.
      this.#next = (this.#writing ? this.#settled : setImmediate()).then(() => this.#write());
      this.#settled = this.#next.catch((error: ServiceError) =>
        this.#logger.error({ error: describeError(error.details.cause) }, "Audit events could not be stored"),
      );
    }
    return this.#next;
  }

  async #write(): Promise<void> {
    this.#next = undefined;
    this.#writing = true;
    const records = this.#records;
    this.#records = new Queue();
    let notes = new Queue();
    if (this.#notesDue) {
      [notes, this.#notes] = [this.#notes, notes];
      this.#notesDue = false;
      clearTimeout(this.#timer);
      this.#timer = undefined;
    }
    this.#notesInFlight = notes.size;
    try {
      await this.#append([...records.drafts, ...notes.drafts]);
    } catch (error) {
      // Recorded requests are refused, but noted ones were served, so their events are kept.
      this.#notes.drafts.unshift(...notes.drafts);
      this.#notes.size += notes.size;
      if (this.#notes.size > 0 && !this.#closed) this.#startTimer();
      throw refusal(error);
    } finally {
      this.#notesInFlight = 0;
      this.#writing = false;
    }
  }

  async #append(drafts: readonly Draft[]): Promise<void> {
    for (const delay of RETRY_DELAYS_MS) {
      try {
        return await this.#lanes.append(drafts);
      } catch (error) {
        if (!hasCode(error, "OUTCOME_UNKNOWN", "TEMPORARILY_UNAVAILABLE", "RESOURCE_EXHAUSTED")) throw error;
        await sleep(delay);
      }
    }
    return this.#lanes.append(drafts);
  }
}
