import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { Client } from "../support/client.ts";
import { range } from "./load.ts";
import type { ServerProcess } from "./server-process.ts";

export const USERS = 50;
export const userName = (index: number) => `user${index % USERS}@example.com`;

/** They may read every table, through a grant on the schema. */
export const READERS = range(10).map((index) => `reader${index}@example.com`);

/** A catalog server under test, with its users known and the schema bench.sales ready for tables. */
export interface Target {
  name: string;
  url: string;
  adminToken: string;
  tokenOf(user: string): string;
  /** Whom to grant to, so that this user gets access. */
  granteeFor(index: number): string;
  /** For a server that looks in storage for the commits that a writer says are backfilled. */
  publishCommits?(tableLocation: string): void;
  process: ServerProcess;
  /** Stops the server, and starts it on the same data. */
  restart(): Promise<ServerProcess>;
  close(): Promise<void>;
}

export function clientAt(url: string, token: string) {
  const overHttp = async (sent: Request) => {
    const { pathname, search } = new URL(sent.url);
    const headers = { ...Object.fromEntries(sent.headers), "content-type": "application/json" };
    return fetch(url + pathname + search, {
      method: sent.method,
      headers,
      body: sent.body && (await sent.text()),
    });
  };
  return new Client({ fetch: overHttp }, () => token);
}

/** As the admin, for filling: `fetch` takes more CPU for a request than the server does. */
export async function sendInBulk({ url, adminToken }: Target, method: string, path: string, body: object) {
  const headers = { authorization: `Bearer ${adminToken}`, "content-type": "application/json" };
  const [response] = await once(request(url + path, { method, headers }).end(JSON.stringify(body)), "response");
  const reply = await text(response);
  if (response.statusCode !== 200) throw new Error(`${method} ${path}: ${reply}`);
  return reply;
}
