// How commands reach a running service.
import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "commander";
import { SECOND } from "../model/clock.ts";
import { savedConnection } from "./sign-in.ts";

const LOCAL_URL = "http://127.0.0.1:8080";
const RETRIES = 5;
/** The other side closed a connection that was kept open, which says nothing of the service. */
const DROPPED = ["ECONNRESET", "UND_ERR_SOCKET"];

export interface ConnectionOptions {
  readonly url?: string;
  readonly token?: string;
}

/** A command that calls the API. */
export const apiCommand = (parent: Command, name: string): Command =>
  parent
    .command(name)
    .addOption(
      new Option("--url <url>", `the service (default: your sign-in's, or ${LOCAL_URL})`).env("LAKEWARDEN_URL"),
    )
    .addOption(new Option("--token <token>", "a bearer token (default: your sign-in's)").env("LAKEWARDEN_TOKEN"));

export type Query = Readonly<Record<string, string | number | boolean | undefined>>;

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export class ApiClient {
  readonly url: string;
  readonly #token: string;

  constructor(url: string, token: string) {
    this.url = url.replace(/\/+$/, "");
    this.#token = token;
  }

  /** A successful response. Throttled requests are retried, and so is a GET whose connection was dropped. */
  async fetch(
    path: string,
    query: Query = {},
    init: RequestInit & { headers?: Record<string, string> } = {},
  ): Promise<Response> {
    const url = new URL(this.url + path);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) url.searchParams.set(name, String(value));
    const headers = { authorization: `Bearer ${this.#token}`, "user-agent": "lakewarden-cli", ...init.headers };
    for (let attempt = 0; ; attempt++) {
      const response = await fetch(url, { ...init, headers }).catch((error: Error) => error);
      if (response instanceof Error) {
        const cause = Object(response.cause).code ?? response.message;
        if (DROPPED.includes(cause) && !init.method && attempt < RETRIES) continue;
        throw new Error(`${this.url} cannot be reached (${cause}). Check --url, or start \`lakewarden serve\`.`);
      }
      if (response.ok) return response;
      const { message = `${this.url} answered ${response.status}.` } = Object(
        await response.json().catch(() => undefined),
      );
      const canRetry = [429, 503].includes(response.status) && attempt < RETRIES;
      if (!canRetry) throw new ApiError(response.status, message);
      await sleep((Number(response.headers.get("retry-after")) || 1) * SECOND);
    }
  }

  async get<T>(path: string, query?: Query): Promise<T> {
    return (await (await this.fetch(path, query)).json()) as T;
  }

  async send<T>(method: "POST" | "PUT" | "PATCH" | "DELETE", path: string, body: object = {}): Promise<T> {
    const init = { method, body: JSON.stringify(body), headers: { "content-type": "application/json" } };
    return (await (await this.fetch(path, {}, init)).json()) as T;
  }

  /** The items under `key`, page after page, up to `limit`. */
  async list<T>(path: string, key: string, query: Query = {}, limit = Infinity): Promise<T[]> {
    const items: T[] = [];
    let page_token: string | undefined;
    do {
      const max_results = Math.min(limit - items.length, 1000);
      const page = await this.get<Record<string, T[]> & { next_page_token?: string }>(path, {
        ...query,
        max_results,
        page_token,
      });
      items.push(...(page[key] ?? []));
      page_token = page.next_page_token;
    } while (page_token && items.length < limit);
    return items.slice(0, limit);
  }
}

export async function connect({ url, token }: ConnectionOptions): Promise<ApiClient> {
  if (token) return new ApiClient(url ?? LOCAL_URL, token);
  const saved = await savedConnection(url);
  if (saved) return new ApiClient(saved.url, saved.token);
  throw new Error("There is no token. Run `lakewarden login`, or set LAKEWARDEN_TOKEN to one from `lakewarden token`.");
}
