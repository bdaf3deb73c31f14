// The service's end of a DuckDB process.

import { type ChildProcess, fork } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { SECOND } from "../../model/clock.ts";
import type { Operations, Reply } from "./query-worker.ts";

const IDLE_LIFE = 300 * SECOND;

/** DuckDB's own words, which may quote a value or a file that the caller must not see. */
export class DuckDbFailure extends Error {}

export class WorkerLost extends Error {
  /** Killed by its own watchdog or by the system, both of which mean memory. */
  readonly wasKilled: boolean;

  constructor(cause: string) {
    super(`The query process ended: ${cause}`);
    this.wasKilled = cause === "SIGKILL";
  }
}

type Answer<Name extends keyof Operations> = Awaited<ReturnType<Operations[Name]>>;

type TestMemberships = (names: readonly string[]) => Promise<boolean[]>;

const idle = new Set<WorkerProcess>();

export class WorkerProcess {
  readonly #child: ChildProcess;
  readonly #ended: Promise<WorkerLost>;
  #answer: ((reply: Reply | WorkerLost) => void) | undefined;
  #previous: Promise<unknown> = Promise.resolve();
  #lost: WorkerLost | undefined;
  #retirement: NodeJS.Timeout | undefined;
  #testMemberships: TestMemberships | undefined;
  /** Why the process was refused an answer, which is why its query fails. */
  #refusal: unknown;

  private constructor() {
    const fromSource = import.meta.url.endsWith(".ts");
    this.#child = fork(new URL(`query-worker.${fromSource ? "ts" : "js"}`, import.meta.url), {
      execArgv: ["--expose-gc", ...(fromSource ? ["--import", "tsx"] : [])],
      // The service's environment holds the secret of its managed identity.
      env: { TZ: "UTC" },
      stdio: ["pipe", "pipe", "inherit", "ipc"],
    });
    // A failure to write is followed by the process's exit, which says why.
    this.#child.stdin?.on("error", () => {});
    createInterface(this.#child.stdout as Readable).on("line", (line) => this.#answerMemberships(line));
    for (const pipe of [this.#child.stdin, this.#child.stdout]) (pipe as Socket).unref();
    this.#child.on("message", (reply: Reply) => this.#answer?.(reply));
    this.#ended = new Promise((resolve) => {
      const end = (cause: unknown): void => {
        this.#lost ??= new WorkerLost(String(cause));
        idle.delete(this);
        this.#answer?.(this.#lost);
        resolve(this.#lost);
      };
      this.#child.on("exit", (code, signal) => end(signal ?? code)).on("error", end);
    });
  }

  async #answerMemberships(question: string): Promise<void> {
    let answer: boolean[] | undefined;
    try {
      answer = await this.#testMemberships?.(JSON.parse(question));
    } catch (error) {
      this.#refusal = error;
    }
    this.#child.stdin?.write(`${JSON.stringify(answer ?? null)}\n`);
  }

  static take(testMemberships: TestMemberships): WorkerProcess {
    const [worker = new WorkerProcess()] = idle;
    idle.delete(worker);
    clearTimeout(worker.#retirement);
    worker.#child.ref();
    worker.#testMemberships = testMemberships;
    return worker;
  }

  /** Requests run one at a time, in the order in which they are made. */
  ask<Name extends keyof Operations>(name: Name, ...args: Parameters<Operations[Name]>): Promise<Answer<Name>> {
    const answer = this.#previous.then(() => this.#send(name, args));
    const before = this.#previous;
    this.#previous = answer.catch(() => before);
    this.#previous.catch(() => {});
    return answer as Promise<Answer<Name>>;
  }

  /** For a request that need not be waited for. If it fails, so does every later one. */
  tell<Name extends keyof Operations>(name: Name, ...args: Parameters<Operations[Name]>): void {
    this.#previous = this.#previous.then(() => this.#send(name, args));
    this.#previous.catch(() => {});
  }

  async #send(name: keyof Operations, args: readonly unknown[]): Promise<unknown> {
    const reply =
      this.#lost ??
      (await new Promise<Reply | WorkerLost>((resolve) => {
        this.#answer = resolve;
        // A failure to send is followed by the process's exit, which says why.
        this.#child.send([name, ...args], () => {});
      }));
    if (reply instanceof WorkerLost) throw reply;
    if (this.#refusal) throw this.#refusal;
    if ("failure" in reply) throw new DuckDbFailure(reply.failure);
    return reply.value;
  }

  async kill(): Promise<void> {
    idle.delete(this);
    this.#child.kill("SIGKILL");
    await this.#ended;
  }

  /** Keeps the process for the next query. An idle one does not keep the service running. */
  async release(): Promise<void> {
    this.#testMemberships = undefined;
    this.#refusal = undefined;
    if (!(await this.ask("end").catch(() => false))) return this.kill();
    this.#child.unref();
    this.#child.channel?.unref();
    this.#retirement = setTimeout(() => this.kill(), IDLE_LIFE).unref();
    idle.add(this);
  }
}
