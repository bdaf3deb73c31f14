import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

/** A port that is free, as are the two after it. */
export async function freePorts(): Promise<number> {
  const first = 20_000 + 3 * Math.floor(Math.random() * 3000);
  const servers = [0, 1, 2].map((offset) => createServer().listen(first + offset, "127.0.0.1"));
  const outcomes = await Promise.allSettled(servers.map((server) => once(server, "listening")));
  await Promise.all(servers.map((server) => new Promise((resolve) => server.close(resolve))));
  return outcomes.every(({ status }) => status === "fulfilled") ? first : freePorts();
}

/** Starts a server, and times it to the first success of `probe`. */
export async function startProcess(
  command: string,
  args: string[],
  probe: () => Promise<Response>,
  options: SpawnOptions = {},
) {
  const started = performance.now();
  const child = spawn(command, args, { stdio: ["ignore", "ignore", "inherit"], ...options });
  const exited = once(child, "exit");
  process.once("exit", () => child.kill("SIGKILL"));
  while (
    !(await probe().then(
      (response) => response.ok,
      () => false,
    ))
  ) {
    if (child.exitCode !== null) throw new Error(`${command} exited with ${child.exitCode}`);
    if (performance.now() - started > 90_000) throw new Error(`${command} gave no answer in 90 seconds`);
    await sleep(10);
  }
  const megabytes = (field: string) =>
    Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1]) / 1000;
  return {
    startMilliseconds: performance.now() - started,
    /** The most that has been resident, mapped files included. */
    peakMegabytes: () => megabytes("VmHWM"),
    /** What is resident now, without mapped files, which the system takes back when it needs to. */
    privateMegabytes: () => megabytes("RssAnon"),
    /** User and system time, which the kernel counts in hundredths of a second. */
    cpuSeconds() {
      const [user, system] = readFileSync(`/proc/${child.pid}/stat`, "utf8").split(" ").slice(13, 15);
      return (Number(user) + Number(system)) / 100;
    },
    async stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      await exited;
    },
  };
}

export type ServerProcess = Awaited<ReturnType<typeof startProcess>>;
