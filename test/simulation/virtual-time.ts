// Importing this takes over the process's timers, clocks and random ids. Only a simulation's own process may.
import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers/promises";

const START = Date.UTC(2030, 0, 1);
const HANG_MS = 3_600_000;
/** A loop that waits for nothing lets no time pass. */
const HANG_STEPS_AT_ONE_INSTANT = 100_000;
const realImmediate = setImmediate;

interface Timer {
  readonly at: number;
  run?: () => void;
  unref(): Timer;
}

/** The soonest is last. Timers of one instant run in the order in which they were set. */
let queue: Timer[] = [];
let elapsed = 0;
let skipped = 0;
let state = 0;

/** From 0 up to 1: a Weyl sequence through MurmurHash3's finalizer. */
export function random(): number {
  state = (state + 0x9e3779b9) | 0;
  let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
}

export const chance = (share: number): boolean => random() < share;
export const pick = <T>(choices: readonly T[]): T => choices[Math.floor(random() * choices.length)] as T;

const hex = (): string => (2 ** 32 * (1 + random())).toString(16).slice(1);
export const uuid = (): string =>
  (hex() + hex() + hex() + hex()).replace(/^(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-4$3-8$4-");

export const now = (): number => START + skipped + Math.floor(elapsed);

/** Moves every clock on at once, as if all processes had been paused. */
export function skip(milliseconds: number): void {
  skipped += milliseconds;
}

function after(milliseconds: number, run: () => void): Timer {
  const timer: Timer = { at: elapsed + milliseconds, run, unref: () => timer };
  queue.splice(queue.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
  return timer;
}

export const sleep = (milliseconds = 0): Promise<void> => new Promise((resolve) => after(milliseconds, resolve));

/** Runs `work` from the start of time. Timers that are left when it ends never fire. */
export function inVirtualTime<T>(seed: number, work: () => Promise<T>): Promise<T> {
  [queue, elapsed, skipped, state] = [[], 0, 0, Math.imul(seed, 0x2c1b3c6d)];
  return new Promise((resolve, reject) => {
    let [ended, stepsAtThisInstant] = [false, 0];
    const outcome = work();
    const end = (): void => {
      ended = true;
    };
    outcome.then(end, end);
    // Node runs every pending promise between two immediates, so each timer finds the process at rest.
    const step = (): void => {
      const timer = queue.pop();
      stepsAtThisInstant = timer?.at === elapsed ? stepsAtThisInstant + 1 : 0;
      const hangs = !timer || timer.at > HANG_MS || stepsAtThisInstant > HANG_STEPS_AT_ONE_INSTANT;
      if (ended) outcome.then(resolve, reject);
      else if (hangs) reject(new Error("hang: a request or a job never ended"));
      else {
        elapsed = timer.at;
        timer.run?.();
        realImmediate(step);
      }
    };
    realImmediate(step);
  });
}

Object.assign(globalThis, {
  setTimeout: (run: () => void, milliseconds = 0) => after(milliseconds, run),
  setImmediate: (run: () => void) => after(0, run),
  clearTimeout: (timer?: Timer) => timer && Object.assign(timer, { run: undefined }),
});
Object.assign(timers, { setTimeout: sleep, setImmediate: () => sleep() });
Object.assign(crypto, { randomUUID: uuid });
Object.assign(performance, { now });
Date.now = now;
Math.random = random;
syncBuiltinESMExports();
