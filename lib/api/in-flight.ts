import { type Clock, MINUTE } from "../model/clock.ts";
import { ServiceError } from "../model/errors.ts";
import { limits } from "../model/limits.ts";

/** One caller's requests. */
interface Load {
  /** Requests up to this ticket arrived before any of the caller's was running. */
  lastEarlyTicket: number;
  running: number;
  early: number;
  readonly waiting: (() => void)[];
  reportedAt: number;
}

export interface Place {
  readonly load: Load;
  readonly isEarly: boolean;
  readonly turn: Promise<void> | undefined;
}

const IDLE_CALLERS = 500;

const isIdle = ({ running, early }: Load): boolean => running + early === 0;

export const tooManyInFlight = (): ServiceError =>
  new ServiceError(
    "RESOURCE_EXHAUSTED",
    `You have ${limits.requestsInFlight} requests in flight, which is the limit for one caller. Send fewer at once.`,
    { retryAfterSeconds: 1 },
  );

/** Keeps one caller from taking the whole instance. */
export class InFlight {
  readonly #loads = new Map<string, Load>();
  readonly #clock: Clock;
  #tickets = 0;
  #tidyAt = IDLE_CALLERS;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Take one as a request arrives, before its caller is known. */
  ticket(): number {
    return ++this.#tickets;
  }

  /** Undefined when the caller has too many in flight. Otherwise wait for the place's turn, and `leave` it after. */
  enter(caller: string, ticket: number): Place | undefined {
    const load = this.#loads.get(caller) ?? this.#add(caller);
    if (isIdle(load)) load.lastEarlyTicket = this.#tickets;
    else if (ticket <= load.lastEarlyTicket) {
      // These piled up while we looked up the caller's groups, so they take turns and none is refused.
      const { waiting } = load;
      const mustWait = ++load.early > limits.requestsInFlight;
      return { load, isEarly: true, turn: mustWait ? new Promise((resolve) => waiting.push(resolve)) : undefined };
    }
    if (load.running >= limits.requestsInFlight) return undefined;
    load.running++;
    return { load, isEarly: false, turn: undefined };
  }

  leave({ load, isEarly }: Place): void {
    if (isEarly) {
      load.early--;
      load.waiting.shift()?.();
    } else load.running--;
  }

  /** True for a caller's first refusal, and then once a minute. */
  isWorthReporting(caller: string): boolean {
    const load = this.#loads.get(caller);
    if (!load || this.#clock() < load.reportedAt + MINUTE) return false;
    load.reportedAt = this.#clock();
    return true;
  }

  /** Idle callers are forgotten in bulk, since a map that changes with every request keeps the collector busy. */
  #add(caller: string): Load {
    if (this.#loads.size >= this.#tidyAt) {
      for (const [other, load] of this.#loads) if (isIdle(load)) this.#loads.delete(other);
      this.#tidyAt = this.#loads.size + IDLE_CALLERS;
    }
    const load = { lastEarlyTicket: 0, running: 0, early: 0, waiting: [], reportedAt: -Infinity };
    this.#loads.set(caller, load);
    return load;
  }
}
