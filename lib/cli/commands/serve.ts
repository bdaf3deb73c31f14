import { setFlagsFromString } from "node:v8";
import type { Command } from "commander";
import type { Serving } from "../../local/serve.ts";
import { jsonLogger } from "../../service/telemetry-logger.ts";
import { dataOption, wholeNumberUpTo } from "../options.ts";

const V8_FLAGS = [
  // On a large machine the heap may otherwise grow to four times what is live.
  "--heap-growing-percent=15",
  // Filling the cache would teach V8 to put short-lived objects in the old generation too.
  "--no-allocation-site-pretenuring",
  // Little survives a request, so helper threads cost more than they do.
  "--no-parallel-scavenge",
  // Optimising the WebAssembly behind `fetch` takes 8 MB, for a few calls to the directory.
  "--liftoff-only",
];

function greeting({ url, lakeUrl, signInLink, directory }: Serving, analyst: string | undefined): string {
  const name = analyst && directory.userNames.includes(analyst) ? analyst : (directory.adminNames[0] ?? "");
  return [
    `Lakewarden is serving ${url}, with a local lake at ${lakeUrl}/devstoreaccount1`,
    "",
    "Open the explorer with this link, which works once:",
    "",
    `  ${signInLink}`,
    "",
    `Or call the API as ${name}:`,
    "",
    `  export LAKEWARDEN_TOKEN=${directory.issueToken(name)}`,
    `  curl -H "Authorization: Bearer $LAKEWARDEN_TOKEN" ${url}/api/2.1/unity-catalog/${analyst ? "tables/prod.sales.orders_silver" : "catalogs"}`,
    "",
  ].join("\n");
}

export function serveCommand(program: Command): void {
  program
    .command("serve")
    .description("serve the API on loopback, with a local store, directory and lake")
    .addOption(dataOption())
    .option(
      "--port <number>",
      "the API's port; the lake and the directory take the next two",
      wholeNumberUpTo(65_533),
      8080,
    )
    .option("--directory <file>", "a JSON file of admins, users, service principals and groups")
    .option("--demo", "fill a new data folder with a small lake to try")
    .action(async (options: { data: string; port: number; directory?: string; demo?: boolean }) => {
      const [{ serve }, { DEMO_ANALYST }] = await Promise.all([
        import("../../local/serve.ts"),
        import("../../local/demo.ts"),
      ]);
      for (const flag of V8_FLAGS) setFlagsFromString(flag);
      const logger = jsonLogger(console.error, Date.now);
      const serving = await serve({ ...options, environment: process.env, logger });
      console.log(greeting(serving, options.demo ? DEMO_ANALYST : undefined));
      for (const signal of ["SIGINT", "SIGTERM"])
        process.once(signal, () => serving.close().finally(() => process.exit()));
    });
}
