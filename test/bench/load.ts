import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

const CONNECTIONS = 32;

export interface LoadRequest {
  method: string;
  path: string;
  token: string;
  body?: string;
}

export interface Load {
  requests: LoadRequest[];
  status: number;
  /** Every reply must hold this. */
  text: string;
  /** Where `{n}` starts counting. */
  first?: number;
}

export interface Measured {
  perSecond: number;
  p50: number;
  p99: number;
  /** Wrong replies, socket errors and timeouts. They do not count toward the rate. */
  failed: number;
  example: string;
}

/** Drives a server with wrk. Times are in milliseconds. */
export async function drive(url: string, load: Load, seconds: number, connections = CONNECTIONS): Promise<Measured> {
  const folder = await mkdtemp(join(tmpdir(), "lakewarden-load-"));
  const file = join(folder, "requests");
  await writeFile(
    file,
    load.requests.map(({ method, path, token, body = "" }) => [method, path, token, body].join("\t")).join("\n"),
  );
  const script = new URL("load.lua", import.meta.url).pathname;
  const options = ["-t1", `-c${connections}`, `-d${seconds}s`, "--timeout", "30s", "-s", script, url];
  try {
    const { stdout } = await promisify(execFile)("wrk", [
      ...options,
      "--",
      file,
      `${load.status}`,
      load.text,
      `${load.first ?? 0}`,
    ]);
    const [, ...found] = /RESULT (\d+) (\d+) (\d+) (\d+) (\d+) (.*)/.exec(stdout) ?? [];
    const [count, failed, microseconds, p50, p99] = found.map(Number);
    return {
      perSecond: (Math.max(0, count - failed) / microseconds) * 1e6,
      p50: p50 / 1000,
      p99: p99 / 1000,
      failed,
      example: found[5],
    };
  } catch (error) {
    throw Object(error).code === "ENOENT"
      ? new Error("The benchmark needs wrk. Install it with your package manager.")
      : error;
  } finally {
    await rm(folder, { recursive: true });
  }
}

export { inParallel } from "../support/in-parallel.ts";

export const range = (length: number) => Array.from({ length }, (_, index) => index);
