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
  process: ServerProcess;
  /** Stops the server, and starts it on the same data. */
  restart(): Promise<ServerProcess>;
  close(): Promise<void>;
}

export function clientAt(url: string, token: string) {
  const overHttp = async (request: Request) => {
    const { pathname, search } = new URL(request.url);
    const headers = { ...Object.fromEntries(request.headers), "content-type": "application/json" };
    return fetch(url + pathname + search, {
      method: request.method,
      headers,
      body: request.body && (await request.text()),
    });
  };
  return new Client({ fetch: overHttp }, () => token);
}
