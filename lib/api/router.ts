import { HonoRequest } from "hono/request";
import type { Result, Router } from "hono/router";
import { RegExpRouter } from "hono/router/reg-exp-router";
import { SmartRouter } from "hono/router/smart-router";
import { TrieRouter } from "hono/router/trie-router";
import { getPath } from "hono/utils/url";
import { type Route, UC } from "./route.ts";

const OLD_UC = UC.replace("2.1", "2.0");

/** Polars doubles the slash when its URL ends in one. */
function pathOf(request: Request): string {
  const path = getPath(request);
  const rooted = path.startsWith("//") ? path.slice(1) : path;
  return rooted.startsWith(OLD_UC) ? UC + rooted.slice(OLD_UC.length) : rooted;
}

/** Such as "/tables" for a path in Unity Catalog's API, and "" for any other. */
function collectionOf(path: string): string {
  if (!path.startsWith(UC)) return "";
  const end = path.indexOf("/", UC.length + 1);
  return path.slice(UC.length, end < 0 ? undefined : end);
}

/** Finds a request's route. Each collection has its own router, since matching costs more with every route in one. */
export function routerFor(routes: readonly Route[]): (raw: Request) => { request: HonoRequest; route?: Route } {
  const routers = new Map<string, Router<Route>>();
  for (const route of routes) {
    const collection = collectionOf(route.path);
    const router =
      routers.get(collection) ?? new SmartRouter({ routers: [new RegExpRouter<Route>(), new TrieRouter<Route>()] });
    routers.set(collection, router);
    router.add(route.method, route.path, route);
  }

  function match(method: string, path: string): Result<Route> {
    const found = routers.get(collectionOf(path))?.match(method, path) ?? [[]];
    return method === "HEAD" && found[0].length === 0 ? match("GET", path) : found;
  }

  return (raw) => {
    const path = pathOf(raw);
    const found = match(raw.method, path);
    // A request reads only the parameters of a match.
    return { request: new HonoRequest(raw, path, found as Result<never>), route: found[0][0]?.[0] };
  };
}
